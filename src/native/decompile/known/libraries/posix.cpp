// POSIX, as Linux and macOS have it.

#include "native/decompile/known/libraries/headers.h"

namespace rea::native {
namespace {

constexpr std::string_view types = R"(
typedef unsigned long size_t;
typedef long ssize_t;
typedef long time_t;
typedef long long off64_t;
typedef int pid_t;
typedef $ wchar_t;
typedef unsigned uid_t;
typedef unsigned gid_t;
typedef unsigned socklen_t;
typedef struct DIR DIR;
struct tm { int tm_sec, tm_min, tm_hour, tm_mday, tm_mon, tm_year, tm_wday, tm_yday, tm_isdst; long tm_gmtoff;
  char *tm_zone; };
struct timespec { time_t tv_sec; long tv_nsec; };
struct iovec { void *iov_base; size_t iov_len; };
struct pollfd { int fd; short events, revents; };
struct option { char *name; int has_arg, *flag, val; };
struct group { char *gr_name, *gr_passwd; gid_t gr_gid; char **gr_mem; };
struct hostent { char *h_name, **h_aliases; int h_addrtype, h_length; char **h_addr_list; };
struct servent { char *s_name, **s_aliases; int s_port; char *s_proto; };
struct in_addr { unsigned s_addr; };
)";

constexpr std::string_view gnu_types = R"(
typedef long off_t;
typedef long clock_t;
typedef unsigned wint_t;
typedef unsigned long wctype_t;
typedef unsigned mode_t;
typedef unsigned long long dev_t;
typedef unsigned long pthread_t;
typedef unsigned pthread_key_t;
typedef unsigned long nfds_t;
typedef unsigned speed_t;
struct timeval { time_t tv_sec; long tv_usec; };
struct passwd { char *pw_name, *pw_passwd; uid_t pw_uid; gid_t pw_gid; char *pw_gecos, *pw_dir, *pw_shell; };
struct dirent { unsigned long d_ino; off_t d_off; unsigned short d_reclen; unsigned char d_type; char d_name[256]; };
struct dirent64 { unsigned long long d_ino; off64_t d_off; unsigned short d_reclen; unsigned char d_type;
  char d_name[256]; };
struct addrinfo { int ai_flags, ai_family, ai_socktype, ai_protocol; socklen_t ai_addrlen; struct sockaddr *ai_addr;
  char *ai_canonname; struct addrinfo *ai_next; };
struct termios { unsigned c_iflag, c_oflag, c_cflag, c_lflag; unsigned char c_line, c_cc[32];
  speed_t c_ispeed, c_ospeed; };
)";

constexpr std::string_view gnu_x86_64_status = R"(
struct stat# { dev_t st_dev; unsigned long st_ino, st_nlink; mode_t st_mode; uid_t st_uid; gid_t st_gid;
  dev_t st_rdev; off_t st_size; long st_blksize, st_blocks; struct timespec st_atim, st_mtim, st_ctim;
  long __glibc_reserved[3]; };
)";

constexpr std::string_view gnu_aarch64_status = R"(
struct stat# { dev_t st_dev; unsigned long st_ino; mode_t st_mode; unsigned st_nlink; uid_t st_uid; gid_t st_gid;
  dev_t st_rdev, __pad1; off_t st_size; int st_blksize; long st_blocks; struct timespec st_atim, st_mtim, st_ctim;
  int __glibc_reserved[2]; };
)";

constexpr std::string_view apple = R"(
typedef long long off_t;
typedef unsigned long clock_t;
typedef int wint_t;
typedef unsigned wctype_t;
typedef unsigned short mode_t;
typedef int dev_t;
typedef void *pthread_t;
typedef unsigned long pthread_key_t;
typedef unsigned nfds_t;
typedef unsigned long speed_t;
struct timeval { time_t tv_sec; int tv_usec; };
FILE *__stdinp, *__stdoutp, *__stderrp;
int *__error(void), __maskrune(int c, unsigned long kinds), __tolower(int c), __toupper(int c);
void __assert_rtn(char *function, char *file, int line, char *condition), __bzero(void *to, size_t size);
void memset_pattern16(void *to, void *pattern, size_t size);
int strerror_r(int error, char *buffer, size_t size);
)";

constexpr std::string_view streams = R"(
FILE *fdopen(int fd, char *mode), *popen(char *command, char *mode), *fmemopen(void *data, size_t size, char *mode);
FILE *open_memstream(char **data, size_t *size);
int pclose(FILE *stream), fileno(FILE *stream), ftrylockfile(FILE *stream);
void flockfile(FILE *stream), funlockfile(FILE *stream), setlinebuf(FILE *stream);
int getc_unlocked(FILE *stream), getchar_unlocked(void), putc_unlocked(int c, FILE *stream), putchar_unlocked(int c);
ssize_t getline(char **line, size_t *size, FILE *stream), getdelim(char **line, size_t *size, int end, FILE *stream);
int dprintf(int fd, char *format, ...), vdprintf(int fd, char *format, va_list args);
int asprintf(char **text, char *format, ...), vasprintf(char **text, char *format, va_list args);
int swprintf(wchar_t *buffer, size_t size, wchar_t *format, ...);
int vswprintf(wchar_t *buffer, size_t size, wchar_t *format, va_list args);
void err(int status, char *format, ...), errx(int status, char *format, ...);
void warn(char *format, ...), warnx(char *format, ...);
void openlog(char *name, int options, int facility), closelog(void);
void syslog(int priority, char *format, ...), vsyslog(int priority, char *format, va_list args);
)";

constexpr std::string_view text = R"(
char *stpcpy(char *to, char *from), *stpncpy(char *to, char *from, size_t size), *strndup(char *text, size_t size);
int strcasecmp(char *a, char *b), strncasecmp(char *a, char *b, size_t size), bcmp(void *a, void *b, size_t size);
char *strcasestr(char *text, char *part), *strsignal(int number), *strsep(char **text, char *separators);
char *strtok_r(char *text, char *separators, char **rest), *basename(char *path), *dirname(char *path);
size_t strlcpy(char *to, char *from, size_t size), strlcat(char *to, char *from, size_t size);
void *memmem(void *data, size_t size, void *part, size_t part_size);
void bzero(void *to, size_t size), bcopy(void *from, void *to, size_t size), explicit_bzero(void *to, size_t size);
int ffs(int x), ffsl(long x), ffsll(long long x);
int wcwidth(wchar_t c), wcswidth(wchar_t *text, size_t size), wcscasecmp(wchar_t *a, wchar_t *b);
int wcsncasecmp(wchar_t *a, wchar_t *b, size_t size);
wchar_t *wcstok(wchar_t *text, wchar_t *separators, wchar_t **rest);
size_t mbsnrtowcs(wchar_t *to, char **from, size_t from_size, size_t size, void *state);
size_t wcsnrtombs(char *to, wchar_t **from, size_t from_size, size_t size, void *state);
char *nl_langinfo(int item);
void *newlocale(int mask, char *name, void *base), *uselocale(void *locale), *duplocale(void *locale);
double strtod_l(char *text, char **end, void *locale);
void *iconv_open(char *to, char *from);
size_t iconv(void *converter, char **from, size_t *from_left, char **to, size_t *to_left);
int iconv_close(void *converter), fnmatch(char *pattern, char *text, int flags);
int regcomp(void *regex, char *pattern, int flags);
int regexec(void *regex, char *text, size_t count, void *matches, int flags);
size_t regerror(int error, void *regex, char *buffer, size_t size);
void regfree(void *regex);
char *gettext(char *text), *dgettext(char *domain, char *text), *dcgettext(char *domain, char *text, int category);
char *ngettext(char *one, char *many, unsigned long count);
char *dngettext(char *domain, char *one, char *many, unsigned long count);
char *dcngettext(char *domain, char *one, char *many, unsigned long count, int category);
char *textdomain(char *domain), *bindtextdomain(char *domain, char *folder);
char *bind_textdomain_codeset(char *domain, char *encoding);
)";

constexpr std::string_view files = R"(
int close(int fd), dup(int fd), dup2(int fd, int copy), pipe(int *fds), fsync(int fd), fdatasync(int fd);
ssize_t read(int fd, void *buffer, size_t size), write(int fd, void *data, size_t size);
ssize_t readv(int fd, struct iovec *parts, int count), writev(int fd, struct iovec *parts, int count);
int ioctl(int fd, unsigned long request, ...), flock(int fd, int operation);
int access(char *path, int mode), faccessat(int folder, char *path, int mode, int flags);
int chdir(char *path), fchdir(int fd), chroot(char *path), rmdir(char *path);
int mkdir(char *path, mode_t mode), mkdirat(int folder, char *path, mode_t mode), mkfifo(char *path, mode_t mode);
int mknod(char *path, mode_t mode, dev_t device), unlink(char *path), unlinkat(int folder, char *path, int flags);
int link(char *from, char *to), linkat(int from_folder, char *from, int to_folder, char *to, int flags);
int symlink(char *target, char *path), symlinkat(char *target, int folder, char *path);
int renameat(int from_folder, char *from, int to_folder, char *to);
ssize_t readlink(char *path, char *buffer, size_t size), readlinkat(int folder, char *path, char *buffer, size_t size);
int chmod(char *path, mode_t mode), fchmod(int fd, mode_t mode), fchmodat(int folder, char *path, mode_t mode, int flags);
int chown(char *path, uid_t user, gid_t group), lchown(char *path, uid_t user, gid_t group);
int fchown(int fd, uid_t user, gid_t group), fchownat(int folder, char *path, uid_t user, gid_t group, int flags);
mode_t umask(mode_t mask);
int utime(char *path, struct utimbuf *times), utimes(char *path, struct timeval *times);
int futimes(int fd, struct timeval *times), futimens(int fd, struct timespec *times);
int utimensat(int folder, char *path, struct timespec *times, int flags);
char *getcwd(char *buffer, size_t size), *realpath(char *path, char *buffer);
char *mkdtemp(char *pattern), *mktemp(char *pattern);
long pathconf(char *path, int name), fpathconf(int fd, int name), telldir(DIR *folder);
DIR *opendir(char *path), *fdopendir(int fd);
int closedir(DIR *folder), dirfd(DIR *folder);
void rewinddir(DIR *folder), seekdir(DIR *folder, long position), sync(void);
int poll(struct pollfd *fds, nfds_t count, int timeout);
int select(int count, void *readable, void *writable, void *failed, struct timeval *timeout);
int pselect(int count, void *readable, void *writable, void *failed, struct timespec *timeout, void *mask);
)";

// Each has a twin whose offsets have 64 bits.
constexpr std::string_view large_files = R"(
int open#(char *path, int flags, ...), openat#(int folder, char *path, int flags, ...), creat#(char *path, mode_t mode);
int fcntl#(int fd, int command, ...), lockf#(int fd, int command, $ size);
$ lseek#(int fd, $ offset, int whence), ftello#(FILE *stream);
int fseeko#(FILE *stream, $ offset, int whence), truncate#(char *path, $ size), ftruncate#(int fd, $ size);
ssize_t pread#(int fd, void *buffer, size_t size, $ offset), pwrite#(int fd, void *data, size_t size, $ offset);
ssize_t preadv#(int fd, struct iovec *parts, int count, $ offset);
ssize_t pwritev#(int fd, struct iovec *parts, int count, $ offset);
int stat#(char *path, struct stat# *status), lstat#(char *path, struct stat# *status);
int fstat#(int fd, struct stat# *status), fstatat#(int folder, char *path, struct stat# *status, int flags);
int statfs#(char *path, struct statfs# *status), fstatfs#(int fd, struct statfs# *status);
int statvfs#(char *path, struct statvfs# *status), fstatvfs#(int fd, struct statvfs# *status);
int mkstemp#(char *pattern), mkostemp#(char *pattern, int flags), mkstemps#(char *pattern, int suffix_size);
struct dirent# *readdir#(DIR *folder);
int scandir#(char *path, struct dirent# ***entries, void *filter, void *compare), alphasort#(void *a, void *b);
int glob#(char *pattern, int flags, void *on_error, void *found);
void globfree#(void *found), *mmap#(void *address, size_t size, int protection, int flags, int fd, $ offset);
int getrlimit#(int resource, struct rlimit# *limit), setrlimit#(int resource, struct rlimit# *limit);
int posix_fadvise#(int fd, $ offset, $ size, int advice), posix_fallocate#(int fd, $ offset, $ size);
)";

constexpr std::string_view processes = R"(
char **environ, *optarg, *tzname[2];
int optind, opterr, optopt;
int getopt(int argc, char **argv, char *options);
int getopt_long(int argc, char **argv, char *options, struct option *long_options, int *index);
int getopt_long_only(int argc, char **argv, char *options, struct option *long_options, int *index);
int setenv(char *name, char *value, int replace), unsetenv(char *name), putenv(char *setting);
pid_t fork(void), vfork(void), getpid(void), getppid(void), getpgrp(void), setsid(void);
pid_t getpgid(pid_t pid), getsid(pid_t pid), wait(int *status), waitpid(pid_t pid, int *status, int options);
pid_t wait3(int *status, int options, struct rusage *usage);
pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage);
int execve(char *path, char **argv, char **envp), execv(char *path, char **argv), execvp(char *file, char **argv);
int execl(char *path, char *arg, ...), execlp(char *file, char *arg, ...), execle(char *path, char *arg, ...);
int posix_spawn(pid_t *pid, char *path, void *actions, void *attributes, char **argv, char **envp);
int posix_spawnp(pid_t *pid, char *file, void *actions, void *attributes, char **argv, char **envp);
int setpgid(pid_t pid, pid_t group), nice(int change), daemon(int keep_folder, int keep_streams), sched_yield(void);
int getpriority(int which, unsigned who), setpriority(int which, unsigned who, int priority);
uid_t getuid(void), geteuid(void);
gid_t getgid(void), getegid(void);
int setuid(uid_t user), seteuid(uid_t user), setgid(gid_t group), setegid(gid_t group);
int setreuid(uid_t real, uid_t effective), setregid(gid_t real, gid_t effective), getgroups(int count, gid_t *groups);
struct passwd *getpwnam(char *name), *getpwuid(uid_t user), *getpwent(void);
int getpwnam_r(char *name, struct passwd *entry, char *buffer, size_t size, struct passwd **found);
int getpwuid_r(uid_t user, struct passwd *entry, char *buffer, size_t size, struct passwd **found);
struct group *getgrnam(char *name), *getgrgid(gid_t group), *getgrent(void);
action setpwent, endpwent, setgrent, endgrent, endservent;
char *getlogin(void), *getpass(char *prompt), *crypt(char *key, char *salt);
long sysconf(int name);
size_t confstr(int name, char *buffer, size_t size);
int getpagesize(void), getdtablesize(void), getrusage(int who, struct rusage *usage), uname(struct utsname *names);
clock_t times(struct tms *usage);
int kill(pid_t pid, int number), killpg(pid_t group, int number), pause(void), sigaltstack(void *stack, void *old);
int sigaction(int number, struct sigaction *action, struct sigaction *old), sigprocmask(int how, void *set, void *old);
int sigemptyset(void *set), sigfillset(void *set), sigpending(void *set), sigsuspend(void *set);
int sigaddset(void *set, int number), sigdelset(void *set, int number), sigismember(void *set, int number);
int sigwait(void *set, int *number), setjmp(void *state), _setjmp(void *state), sigsetjmp(void *state, int with_mask);
void _longjmp(void *state, int value), siglongjmp(void *state, int value);
int munmap(void *address, size_t size), mprotect(void *address, size_t size, int protection);
int madvise(void *address, size_t size, int advice), msync(void *address, size_t size, int flags);
int mlock(void *address, size_t size), munlock(void *address, size_t size), shm_unlink(char *name);
int posix_memalign(void **block, size_t alignment, size_t size), getentropy(void *buffer, size_t size);
void *reallocarray(void *block, size_t count, size_t size), *valloc(size_t size);
void *dlopen(char *path, int flags), *dlsym(void *library, char *name);
int dlclose(void *library), dladdr(void *address, void *info), backtrace(void **addresses, int count);
char *dlerror(void), **backtrace_symbols(void **addresses, int count);
long random(void), lrand48(void), mrand48(void);
double drand48(void);
void srandom(unsigned seed), srand48(long seed), arc4random_buf(void *buffer, size_t size);
unsigned arc4random(void), arc4random_uniform(unsigned limit);
int rand_r(unsigned *seed);
)";

constexpr std::string_view clocks = R"(
unsigned sleep(unsigned seconds), alarm(unsigned seconds);
int usleep(unsigned microseconds), nanosleep(struct timespec *time, struct timespec *left);
int gettimeofday(struct timeval *time, void *zone), settimeofday(struct timeval *time, void *zone);
int clock_gettime(int clock, struct timespec *time), clock_getres(int clock, struct timespec *step);
int setitimer(int which, struct itimerval *timer, struct itimerval *old), getitimer(int which, struct itimerval *timer);
struct tm *gmtime_r(time_t *time, struct tm *parts), *localtime_r(time_t *time, struct tm *parts);
char *ctime_r(time_t *time, char *buffer), *asctime_r(struct tm *time, char *buffer);
char *strptime(char *text, char *format, struct tm *time);
time_t timegm(struct tm *time);
)";

constexpr std::string_view terminals = R"(
int isatty(int fd), tcdrain(int fd), tcflow(int fd, int action), tcflush(int fd, int queue);
int tcgetattr(int fd, struct termios *modes), tcsetattr(int fd, int when, struct termios *modes);
int tcsetpgrp(int fd, pid_t group), tcsendbreak(int fd, int duration);
pid_t tcgetpgrp(int fd);
speed_t cfgetispeed(struct termios *modes), cfgetospeed(struct termios *modes);
int cfsetispeed(struct termios *modes, speed_t speed), cfsetospeed(struct termios *modes, speed_t speed);
void cfmakeraw(struct termios *modes);
char *ttyname(int fd), *ptsname(int fd);
int ttyname_r(int fd, char *buffer, size_t size), posix_openpt(int flags), grantpt(int fd), unlockpt(int fd);
int tgetent(char *buffer, char *terminal), tgetflag(char *name), tgetnum(char *name);
char *tgetstr(char *name, char **area), *tgoto(char *motion, int column, int row);
char PC, *BC, *UP;
int tputs(char *text, int lines, of_character *put);
)";

constexpr std::string_view sockets = R"(
int socket(int family, int type, int protocol), socketpair(int family, int type, int protocol, int *fds);
int bind(int fd, struct sockaddr *address, socklen_t size), connect(int fd, struct sockaddr *address, socklen_t size);
int listen(int fd, int backlog), accept(int fd, struct sockaddr *address, socklen_t *size), shutdown(int fd, int how);
int getsockname(int fd, struct sockaddr *address, socklen_t *size);
int getpeername(int fd, struct sockaddr *address, socklen_t *size);
int getsockopt(int fd, int level, int name, void *value, socklen_t *size);
int setsockopt(int fd, int level, int name, void *value, socklen_t size);
ssize_t send(int fd, void *data, size_t size, int flags), recv(int fd, void *buffer, size_t size, int flags);
ssize_t sendto(int fd, void *data, size_t size, int flags, struct sockaddr *address, socklen_t address_size);
ssize_t recvfrom(int fd, void *buffer, size_t size, int flags, struct sockaddr *address, socklen_t *address_size);
ssize_t sendmsg(int fd, struct msghdr *message, int flags), recvmsg(int fd, struct msghdr *message, int flags);
int getaddrinfo(char *host, char *service, struct addrinfo *hints, struct addrinfo **found);
int getnameinfo(struct sockaddr *address, socklen_t size, char *host, socklen_t host_size, char *service,
  socklen_t service_size, int flags);
void freeaddrinfo(struct addrinfo *list), setservent(int keep_open), freeifaddrs(struct ifaddrs *list);
struct hostent *gethostbyname(char *name), *gethostbyaddr(void *address, socklen_t size, int family);
struct servent *getservbyname(char *name, char *protocol), *getservbyport(int port, char *protocol), *getservent(void);
int gethostname(char *buffer, size_t size), getifaddrs(struct ifaddrs **list);
int inet_pton(int family, char *text, void *address), inet_aton(char *text, struct in_addr *address);
char *inet_ntop(int family, void *address, char *buffer, socklen_t size), *inet_ntoa(struct in_addr address);
char *gai_strerror(int error);
unsigned inet_addr(char *text), htonl(unsigned x), ntohl(unsigned x), if_nametoindex(char *name);
unsigned short htons(unsigned short x), ntohs(unsigned short x);
)";

constexpr std::string_view threads = R"(
typedef void *thread_function(void *);
int pthread_create(pthread_t *thread, void *attributes, thread_function *start, void *argument);
int pthread_join(pthread_t thread, void **result), pthread_detach(pthread_t thread), pthread_cancel(pthread_t thread);
int pthread_equal(pthread_t a, pthread_t b), pthread_kill(pthread_t thread, int number);
pthread_t pthread_self(void);
void pthread_exit(void *result), *pthread_getspecific(pthread_key_t key);
int pthread_key_create(pthread_key_t *key, callback *destructor), pthread_key_delete(pthread_key_t key);
int pthread_setspecific(pthread_key_t key, void *value), pthread_once(void *once, action *function);
int pthread_sigmask(int how, void *set, void *old), pthread_atfork(action *before, action *parent, action *child);
int pthread_setcancelstate(int state, int *old), pthread_setcanceltype(int type, int *old);
typedef int on_lock(void *lock);
on_lock pthread_mutex_lock, pthread_mutex_trylock, pthread_mutex_unlock, pthread_mutex_destroy, pthread_rwlock_rdlock,
  pthread_rwlock_wrlock, pthread_rwlock_tryrdlock, pthread_rwlock_trywrlock, pthread_rwlock_unlock,
  pthread_rwlock_destroy, pthread_spin_lock, pthread_spin_unlock, sem_wait, sem_trywait, sem_post, sem_destroy;
int pthread_mutex_init(void *lock, void *attributes), pthread_rwlock_init(void *lock, void *attributes);
int pthread_spin_init(void *lock, int is_shared), sem_init(void *lock, int is_shared, unsigned value);
int pthread_mutex_timedlock(void *lock, struct timespec *deadline), sem_timedwait(void *lock, struct timespec *deadline);
int pthread_cond_init(void *condition, void *attributes), pthread_cond_destroy(void *condition);
int pthread_cond_signal(void *condition), pthread_cond_broadcast(void *condition);
int pthread_cond_wait(void *condition, void *lock);
int pthread_cond_timedwait(void *condition, void *lock, struct timespec *deadline);
typedef int on_attributes(void *attributes);
on_attributes pthread_attr_init, pthread_attr_destroy, pthread_mutexattr_init, pthread_mutexattr_destroy,
  pthread_condattr_init, pthread_condattr_destroy;
int pthread_attr_setstacksize(void *attributes, size_t size), pthread_attr_setdetachstate(void *attributes, int state);
int pthread_mutexattr_settype(void *attributes, int type), pthread_condattr_setclock(void *attributes, int clock);
)";

}  // namespace

void add_posix_headers(Headers& headers, const Platform& platform) {
  const bool is_gnu_arm = platform.system == System::gnu && platform.is_arm();
  headers.push_back({types, {{"", is_gnu_arm ? "unsigned" : "int"}}});
  headers.insert(headers.end(), {{streams}, {text}, {files}, {processes}, {clocks}, {terminals}, {sockets}, {threads}});
  if (platform.system == System::apple) {
    headers.insert(headers.end(), {{apple}, {large_files, {{"", "off_t"}}}});
    return;
  }
  const std::vector<HeaderVariant> offsets{{"", "off_t"}, {"64", "off64_t"}};
  headers.insert(headers.end(), {{gnu_types}, {large_files, offsets}});
  if (platform.architecture == Architecture::x86_64) headers.push_back({gnu_x86_64_status, offsets});
  if (platform.architecture == Architecture::aarch64) headers.push_back({gnu_aarch64_status, offsets});
  add_gnu_headers(headers, platform);
}

}  // namespace rea::native

// What only Linux has, and the names that glibc's headers put in place of the standard ones.

#include "native/decompile/known/libraries/headers.h"

namespace rea::native {
namespace {

constexpr std::string_view internals = R"(
typedef int main_function(int argc, char **argv, char **envp);
int __libc_start_main(main_function *main, int argc, char **argv, action *init, action *fini, action *loader_fini,
  void *stack_end);
FILE *stdin, *stdout, *stderr;
char **__environ, *__progname, *__progname_full, *program_invocation_name, *program_invocation_short_name, *__tzname[2];
char __libc_single_threaded;
long timezone, __timezone;
int daylight, __daylight, signgam;
action __gmon_start__;
void _ITM_registerTMCloneTable(void *table, size_t count), _ITM_deregisterTMCloneTable(void *table);
void *__tls_get_addr(void *index);
int *__errno_location(void), *__h_errno_location(void), **__ctype_tolower_loc(void), **__ctype_toupper_loc(void);
unsigned short **__ctype_b_loc(void);
size_t __ctype_get_mb_cur_max(void), __mbrlen(char *text, size_t size, void *state);
void __assert_fail(char *condition, char *file, unsigned line, char *function);
int __libc_current_sigrtmin(void), __libc_current_sigrtmax(void), __sigsetjmp(void *state, int with_mask);
int __register_atfork(action *before, action *parent, action *child, void *module);
signal_handler *__sysv_signal(int number, signal_handler *handler);
int __xpg_strerror_r(int error, char *buffer, size_t size), __sched_cpucount(size_t size, void *set);
char *__xpg_basename(char *path), *__strdup(char *text);
long __sysconf(int name);
ssize_t __getdelim(char **line, size_t *size, int end, FILE *stream);
int __overflow(FILE *stream, int c), __uflow(FILE *stream), _IO_getc(FILE *stream), _IO_putc(int c, FILE *stream);
int __freading(FILE *stream), __fwriting(FILE *stream), __fsetlocking(FILE *stream, int mode);
size_t __fpending(FILE *stream);
void __fpurge(FILE *stream);
)";

constexpr std::string_view versioned = R"(
int __isoc#_scanf(char *format, ...), __isoc#_fscanf(FILE *stream, char *format, ...);
int __isoc#_sscanf(char *text, char *format, ...), __isoc#_swscanf(wchar_t *text, wchar_t *format, ...);
int __isoc#_vscanf(char *format, va_list args), __isoc#_vfscanf(FILE *stream, char *format, va_list args);
int __isoc#_vsscanf(char *text, char *format, va_list args);
)";

constexpr std::string_view c23 = R"(
long __isoc23_strtol(char *text, char **end, int base), __isoc23_wcstol(wchar_t *text, wchar_t **end, int base);
long long __isoc23_strtoll(char *text, char **end, int base);
unsigned long __isoc23_strtoul(char *text, char **end, int base);
unsigned long __isoc23_wcstoul(wchar_t *text, wchar_t **end, int base);
unsigned long long __isoc23_strtoull(char *text, char **end, int base);
intmax_t __isoc23_strtoimax(char *text, char **end, int base);
uintmax_t __isoc23_strtoumax(char *text, char **end, int base);
)";

constexpr std::string_view checked = R"(
int __printf_chk(int level, char *format, ...), __vprintf_chk(int level, char *format, va_list args);
int __fprintf_chk(FILE *stream, int level, char *format, ...);
int __vfprintf_chk(FILE *stream, int level, char *format, va_list args);
int __dprintf_chk(int fd, int level, char *format, ...), __vdprintf_chk(int fd, int level, char *format, va_list args);
int __asprintf_chk(char **text, int level, char *format, ...);
int __vasprintf_chk(char **text, int level, char *format, va_list args);
int __swprintf_chk(wchar_t *buffer, size_t size, int level, size_t room, wchar_t *format, ...);
void __syslog_chk(int priority, int level, char *format, ...);
void __vsyslog_chk(int priority, int level, char *format, va_list args);
char *__fgets_chk(char *buffer, size_t room, int size, FILE *stream);
char *__fgets_unlocked_chk(char *buffer, size_t room, int size, FILE *stream);
size_t __fread_chk(void *buffer, size_t room, size_t size, size_t count, FILE *stream);
size_t __fread_unlocked_chk(void *buffer, size_t room, size_t size, size_t count, FILE *stream);
ssize_t __read_chk(int fd, void *buffer, size_t size, size_t room);
ssize_t __readlink_chk(char *path, char *buffer, size_t size, size_t room);
ssize_t __readlinkat_chk(int folder, char *path, char *buffer, size_t size, size_t room);
ssize_t __recv_chk(int fd, void *buffer, size_t size, size_t room, int flags);
char *__getcwd_chk(char *buffer, size_t size, size_t room), *__realpath_chk(char *path, char *buffer, size_t room);
int __poll_chk(struct pollfd *fds, nfds_t count, int timeout, size_t room);
int __getgroups_chk(int count, gid_t *groups, size_t room), __gethostname_chk(char *buffer, size_t size, size_t room);
long __fdelt_chk(long fd);
void __longjmp_chk(void *state, int value), __explicit_bzero_chk(void *to, size_t size, size_t room);
size_t __mbstowcs_chk(wchar_t *to, char *from, size_t size, size_t room);
size_t __wcstombs_chk(char *to, wchar_t *from, size_t size, size_t room);
size_t __mbsrtowcs_chk(wchar_t *to, char **from, size_t size, void *state, size_t room);
size_t __wcrtomb_chk(char *to, wchar_t c, void *state, size_t room);
int __wctomb_chk(char *to, wchar_t c, size_t room);
wchar_t *__wmemcpy_chk(wchar_t *to, wchar_t *from, size_t count, size_t room);
wchar_t *__wmemset_chk(wchar_t *to, wchar_t c, size_t count, size_t room);
wchar_t *__wcscpy_chk(wchar_t *to, wchar_t *from, size_t room);
)";

constexpr std::string_view large_files = R"(
int __open#_2(char *path, int flags), __openat#_2(int folder, char *path, int flags);
int __xstat#(int version, char *path, struct stat# *status), __lxstat#(int version, char *path, struct stat# *status);
int __fxstat#(int version, int fd, struct stat# *status);
int __fxstatat#(int version, int folder, char *path, struct stat# *status, int flags);
ssize_t __pread#_chk(int fd, void *buffer, size_t size, $ offset, size_t room);
ssize_t sendfile#(int to, int from, $ *offset, size_t size);
int fallocate#(int fd, int mode, $ offset, $ size);
)";

constexpr std::string_view extensions = R"(
FILE *fopen64(char *path, char *mode), *freopen64(char *path, char *mode, FILE *stream), *tmpfile64(void);
int fflush_unlocked(FILE *stream), feof_unlocked(FILE *stream), ferror_unlocked(FILE *stream);
int fileno_unlocked(FILE *stream), fgetc_unlocked(FILE *stream);
int fputc_unlocked(int c, FILE *stream), fputs_unlocked(char *text, FILE *stream);
void clearerr_unlocked(FILE *stream);
char *fgets_unlocked(char *buffer, int size, FILE *stream);
size_t fread_unlocked(void *buffer, size_t size, size_t count, FILE *stream);
size_t fwrite_unlocked(void *data, size_t size, size_t count, FILE *stream);
void error(int status, int error, char *format, ...);
void error_at_line(int status, int error, char *file, unsigned line, char *format, ...);
void *rawmemchr(void *data, int c), *memrchr(void *data, int c, size_t size);
wchar_t *wmempcpy(wchar_t *to, wchar_t *from, size_t count);
char *strchrnul(char *text, int c), *strerror_r(int error, char *buffer, size_t size), *secure_getenv(char *name);
char *canonicalize_file_name(char *path), *get_current_dir_name(void);
int strverscmp(char *a, char *b), rpmatch(char *answer), clearenv(void), get_nprocs(void);
typedef int comparison_with_context(void *, void *, void *);
void qsort_r(void *base, size_t count, size_t size, comparison_with_context *compare, void *context);
void *memalign(size_t alignment, size_t size), *sbrk(ssize_t change), freelocale(void *locale);
size_t malloc_usable_size(void *block);
int malloc_trim(size_t keep);
unsigned long getauxval(unsigned long kind);
void *dlvsym(void *library, char *name, char *version);
int dl_iterate_phdr(void *visit, void *context), pthread_setname_np(pthread_t thread, char *name);
)";

constexpr std::string_view kernel = R"(
long syscall(long number, ...), ptrace(int request, ...);
int prctl(int option, ...), unshare(int flags), sysinfo(struct sysinfo *info), shm_open(char *name, int flags, mode_t mode);
pid_t gettid(void);
void *mremap(void *address, size_t size, size_t new_size, int flags, ...);
ssize_t getrandom(void *buffer, size_t size, unsigned flags);
int eaccess(char *path, int mode), euidaccess(char *path, int mode), pipe2(int *fds, int flags), syncfs(int fd);
int dup3(int fd, int copy, int flags), accept4(int fd, struct sockaddr *address, socklen_t *size, int flags);
int futimesat(int folder, char *path, struct timeval *times), memfd_create(char *name, unsigned flags);
int statx(int folder, char *path, int flags, unsigned mask, struct statx *status);
int renameat2(int from_folder, char *from, int to_folder, char *to, unsigned flags);
ssize_t copy_file_range(int from, off64_t *from_offset, int to, off64_t *to_offset, size_t size, unsigned flags);
int setresuid(uid_t real, uid_t effective, uid_t saved), setresgid(gid_t real, gid_t effective, gid_t saved);
int setgroups(size_t count, gid_t *groups), initgroups(char *user, gid_t group);
int sched_getaffinity(pid_t pid, size_t size, void *set), sched_setaffinity(pid_t pid, size_t size, void *set);
int clock_nanosleep(int clock, int flags, struct timespec *time, struct timespec *left);
int ppoll(struct pollfd *fds, nfds_t count, struct timespec *timeout, void *mask), eventfd(unsigned value, int flags);
int epoll_create(int size), epoll_create1(int flags), epoll_ctl(int set, int operation, int fd, struct epoll_event *event);
int epoll_wait(int set, struct epoll_event *events, int count, int timeout);
int inotify_init(void), inotify_init1(int flags), inotify_add_watch(int fd, char *path, unsigned mask);
int inotify_rm_watch(int fd, int watch), umount(char *path), umount2(char *path, int flags);
int mount(char *source, char *path, char *type, unsigned long flags, void *data);
ssize_t getxattr(char *path, char *name, void *value, size_t size), lgetxattr(char *path, char *name, void *value, size_t size);
ssize_t fgetxattr(int fd, char *name, void *value, size_t size), listxattr(char *path, char *names, size_t size);
int setxattr(char *path, char *name, void *value, size_t size, int flags);
int fsetxattr(int fd, char *name, void *value, size_t size, int flags);
int getfilecon(char *path, char **context), lgetfilecon(char *path, char **context), fgetfilecon(int fd, char **context);
void freecon(char *context);
)";

// 32-bit programs that are built for times past 2038 call these.
constexpr std::string_view wide_times = R"(
typedef long long time64_t;
time64_t __time64(time64_t *now), __mktime64(struct tm *time), __timegm64(struct tm *time);
double __difftime64(time64_t end, time64_t start);
struct tm *__gmtime64(time64_t *time), *__gmtime64_r(time64_t *time, struct tm *parts);
struct tm *__localtime64(time64_t *time), *__localtime64_r(time64_t *time, struct tm *parts);
int __clock_gettime64(int clock, void *time), __gettimeofday64(void *time, void *zone);
int __nanosleep64(void *time, void *left), __fstat64_time64(int fd, void *status);
int __stat64_time64(char *path, void *status), __lstat64_time64(char *path, void *status);
int __fcntl_time64(int fd, int command, ...), __ioctl_time64(int fd, unsigned long request, ...);
)";

}  // namespace

void add_gnu_headers(Headers& headers, const Platform& platform) {
  headers.insert(headers.end(), {{internals}, {c23}, {checked}, {extensions}, {kernel}});
  headers.push_back({versioned, {{"99"}, {"23"}}});
  headers.push_back({large_files, {{"", "off_t"}, {"64", "off64_t"}}});
  if (platform.is_narrow()) headers.push_back({wide_times});
}

}  // namespace rea::native

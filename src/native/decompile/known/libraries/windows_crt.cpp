// Microsoft's C runtime, old and universal, and MinGW's additions to it.

#include "native/decompile/known/libraries/headers.h"

namespace rea::native {
namespace {

// The functions that have neither 32 nor 64 in their names take a time_t as wide as a pointer.
constexpr std::string_view types = R"(
typedef unsigned $ size_t;
typedef $ ssize_t;
typedef $ intptr_t;
typedef unsigned $ uintptr_t;
typedef $ time_t;
typedef long clock_t;
typedef unsigned short wchar_t;
typedef unsigned short wint_t;
typedef unsigned short wctype_t;
struct tm { int tm_sec, tm_min, tm_hour, tm_mday, tm_mon, tm_year, tm_wday, tm_yday, tm_isdst; };
)";

constexpr std::string_view startup = R"(
int __getmainargs(int *argc, char ***argv, char ***envp, int expand, void *settings);
int __wgetmainargs(int *argc, wchar_t ***argv, wchar_t ***envp, int expand, void *settings);
void __set_app_type(int type), _set_app_type(int type), __setusermatherr(void *handler), _amsg_exit(int error);
void _initterm(action **first, action **last), _lock(int number), _unlock(int number);
int _initterm_e(void *first, void *last), _crt_atexit(action *function), _configthreadlocale(int mode);
void *_onexit(void *function);
action _cexit, _c_exit, _fpreset, _tzset, _invalid_parameter_noinfo, _invalid_parameter_noinfo_noreturn;
int *_errno(void), *__p__fmode(void), *__p__commode(void), *__p___argc(void), ___mb_cur_max_func(void);
char ***__p___argv(void), **__p__acmdln(void), **__initenv, *_acmdln;
unsigned ___lc_codepage_func(void), _controlfp(unsigned value, unsigned mask);
int __mb_cur_max, _fmode, _commode, _XcptFilter(unsigned long code, void *exception);
void _assert(char *condition, char *file, unsigned line), _wassert(wchar_t *condition, wchar_t *file, unsigned line);
void __stdcall _CxxThrowException(void *exception, void *type);
typedef unsigned __stdcall crt_thread_function(void *);
uintptr_t _beginthread(callback *start, unsigned stack_size, void *argument);
uintptr_t _beginthreadex(void *security, unsigned stack_size, crt_thread_function *start, void *argument,
  unsigned flags, unsigned *id);
void _endthread(void), _endthreadex(unsigned status);
)";

constexpr std::string_view streams = R"(
FILE *__iob_func(void), *__acrt_iob_func(unsigned index), *_wfopen(wchar_t *path, wchar_t *mode);
FILE *_fdopen(int fd, char *mode), *_popen(char *command, char *mode), *_fsopen(char *path, char *mode, int sharing);
int fopen_s(FILE **stream, char *path, char *mode), _wfopen_s(FILE **stream, wchar_t *path, wchar_t *mode);
int _pclose(FILE *stream), _fileno(FILE *stream), _fseeki64(FILE *stream, long long offset, int whence);
long long _ftelli64(FILE *stream), _lseeki64(int fd, long long offset, int whence);
void _lock_file(FILE *stream), _unlock_file(FILE *stream);
int _snprintf(char *buffer, size_t size, char *format, ...), _scprintf(char *format, ...);
int _vsnprintf(char *buffer, size_t size, char *format, va_list args), _vscprintf(char *format, va_list args);
int _snwprintf(wchar_t *buffer, size_t size, wchar_t *format, ...);
int _vsnwprintf(wchar_t *buffer, size_t size, wchar_t *format, va_list args);
int sprintf_s(char *buffer, size_t size, char *format, ...), swprintf_s(wchar_t *buffer, size_t size, wchar_t *format, ...);
int _snprintf_s(char *buffer, size_t room, size_t size, char *format, ...);
int __stdio_common_vfprintf(unsigned long long options, FILE *stream, char *format, void *locale, va_list args);
int __stdio_common_vfwprintf(unsigned long long options, FILE *stream, wchar_t *format, void *locale, va_list args);
int __stdio_common_vfscanf(unsigned long long options, FILE *stream, char *format, void *locale, va_list args);
int __stdio_common_vsprintf(unsigned long long options, char *buffer, size_t size, char *format, void *locale,
  va_list args);
int __stdio_common_vsprintf_s(unsigned long long options, char *buffer, size_t size, char *format, void *locale,
  va_list args);
int __stdio_common_vswprintf(unsigned long long options, wchar_t *buffer, size_t size, wchar_t *format, void *locale,
  va_list args);
int __stdio_common_vsscanf(unsigned long long options, char *text, size_t size, char *format, void *locale,
  va_list args);
int __mingw_printf(char *format, ...), __mingw_fprintf(FILE *stream, char *format, ...);
int __mingw_sprintf(char *buffer, char *format, ...), __mingw_snprintf(char *buffer, size_t size, char *format, ...);
int __mingw_vprintf(char *format, va_list args), __mingw_vfprintf(FILE *stream, char *format, va_list args);
int __mingw_vsprintf(char *buffer, char *format, va_list args);
int __mingw_vsnprintf(char *buffer, size_t size, char *format, va_list args);
int __mingw_scanf(char *format, ...), __mingw_sscanf(char *text, char *format, ...);
int __mingw_vsscanf(char *text, char *format, va_list args), __mingw_vfscanf(FILE *stream, char *format, va_list args);
int _getch(void), _kbhit(void), _wopen(wchar_t *path, int flags, ...), _open_osfhandle(intptr_t handle, int flags);
intptr_t _get_osfhandle(int fd);
)";

// Each is known with and without an underscore.
constexpr std::string_view from_posix = R"(
int #open(char *path, int flags, ...), #close(int fd), #dup(int fd), #dup2(int fd, int copy), #isatty(int fd);
int #read(int fd, void *buffer, unsigned size), #write(int fd, void *data, unsigned size), #setmode(int fd, int mode);
long #lseek(int fd, long offset, int whence);
int #access(char *path, int mode), #chmod(char *path, int mode), #unlink(char *path), #getpid(void);
int #mkdir(char *path), #rmdir(char *path), #chdir(char *path), #putenv(char *setting);
char *#getcwd(char *buffer, int size), *#strlwr(char *text), *#strupr(char *text), *#strrev(char *text);
int #stricmp(char *a, char *b), #strnicmp(char *a, char *b, size_t size), #memicmp(void *a, void *b, size_t size);
int #wcsicmp(wchar_t *a, wchar_t *b), #wcsnicmp(wchar_t *a, wchar_t *b, size_t size);
char *#itoa(int x, char *buffer, int base), *#ltoa(long x, char *buffer, int base);
char *#ultoa(unsigned long x, char *buffer, int base);
)";

constexpr std::string_view others = R"(
char *_strdup(char *text), *_fullpath(char *buffer, char *path, size_t size);
wchar_t *_wcsdup(wchar_t *text), *_wgetenv(wchar_t *name), *_wcslwr(wchar_t *text), *_wcsupr(wchar_t *text);
int _wtoi(wchar_t *text), _isctype(int c, int kinds), _isnan(double x), _finite(double x);
long long _atoi64(char *text), _strtoi64(char *text, char **end, int base);
unsigned long long _strtoui64(char *text, char **end, int base);
int strcpy_s(char *to, size_t room, char *from), strncpy_s(char *to, size_t room, char *from, size_t size);
int strcat_s(char *to, size_t room, char *from), wcscat_s(wchar_t *to, size_t room, wchar_t *from);
int wcscpy_s(wchar_t *to, size_t room, wchar_t *from), wcsncpy_s(wchar_t *to, size_t room, wchar_t *from, size_t size);
int memcpy_s(void *to, size_t room, void *from, size_t size), memmove_s(void *to, size_t room, void *from, size_t size);
void *_aligned_malloc(size_t size, size_t alignment), _aligned_free(void *block);
size_t _msize(void *block);
)";

constexpr std::string_view sized_times = R"(
$ _time#($ *now), _mktime#(struct tm *time);
double _difftime#($ end, $ start);
struct tm *_gmtime#($ *time), *_localtime#($ *time);
int _gmtime#_s(struct tm *parts, $ *time), _localtime#_s(struct tm *parts, $ *time);
char *_ctime#($ *time);
int _stat#(char *path, void *status), _fstat#(int fd, void *status);
)";

}  // namespace

void add_windows_headers(Headers& headers, const Platform& platform) {
  headers.push_back({types, {{"", platform.is_narrow() ? "int" : "long long"}}});
  headers.insert(headers.end(), {{startup}, {streams}, {others}, {from_posix, {{""}, {"_"}}}});
  headers.push_back({sized_times, {{"32", "long"}, {"64", "long long"}}});
  add_win32_headers(headers);
}

}  // namespace rea::native

// ISO C, and the few additions to it that every platform has.

#include "native/decompile/known/libraries/headers.h"

namespace rea::native {
namespace {

constexpr std::string_view stdio = R"(
typedef struct FILE FILE;
typedef void *va_list;
FILE *fopen(char *path, char *mode), *freopen(char *path, char *mode, FILE *stream), *tmpfile(void);
int fclose(FILE *stream), fflush(FILE *stream), feof(FILE *stream), ferror(FILE *stream);
void clearerr(FILE *stream), rewind(FILE *stream), perror(char *message), setbuf(FILE *stream, char *buffer);
int setvbuf(FILE *stream, char *buffer, int mode, size_t size);
int fgetc(FILE *stream), getc(FILE *stream), getchar(void), ungetc(int c, FILE *stream);
int fputc(int c, FILE *stream), putc(int c, FILE *stream), putchar(int c);
int fputs(char *text, FILE *stream), puts(char *text);
char *fgets(char *buffer, int size, FILE *stream), *gets(char *buffer), *tmpnam(char *buffer);
size_t fread(void *buffer, size_t size, size_t count, FILE *stream);
size_t fwrite(void *data, size_t size, size_t count, FILE *stream);
int fseek(FILE *stream, long offset, int whence);
long ftell(FILE *stream);
int fgetpos(FILE *stream, void *position), fsetpos(FILE *stream, void *position);
int remove(char *path), rename(char *from, char *to);
int printf(char *format, ...), fprintf(FILE *stream, char *format, ...);
int sprintf(char *buffer, char *format, ...), snprintf(char *buffer, size_t size, char *format, ...);
int vprintf(char *format, va_list args), vfprintf(FILE *stream, char *format, va_list args);
int vsprintf(char *buffer, char *format, va_list args);
int vsnprintf(char *buffer, size_t size, char *format, va_list args);
int scanf(char *format, ...), fscanf(FILE *stream, char *format, ...), sscanf(char *text, char *format, ...);
int vscanf(char *format, va_list args), vfscanf(FILE *stream, char *format, va_list args);
int vsscanf(char *text, char *format, va_list args);
)";

constexpr std::string_view stdlib = R"(
typedef long long intmax_t;
typedef unsigned long long uintmax_t;
typedef struct { int quot, rem; } div_t;
typedef struct { long quot, rem; } ldiv_t;
typedef struct { long long quot, rem; } lldiv_t;
typedef struct { intmax_t quot, rem; } imaxdiv_t;
typedef int comparison(void *, void *);
typedef void action(void);
typedef void callback(void *);
typedef void signal_handler(int);
void *malloc(size_t size), *calloc(size_t count, size_t size), *realloc(void *block, size_t size), free(void *block);
void *aligned_alloc(size_t alignment, size_t size);
void abort(void), exit(int status), _exit(int status), _Exit(int status), quick_exit(int status);
int atexit(action *function), at_quick_exit(action *function), system(char *command);
char *getenv(char *name);
int atoi(char *text), abs(int x), rand(void);
long atol(char *text), labs(long x), strtol(char *text, char **end, int base);
long long atoll(char *text), llabs(long long x), strtoll(char *text, char **end, int base);
unsigned long strtoul(char *text, char **end, int base);
unsigned long long strtoull(char *text, char **end, int base);
intmax_t strtoimax(char *text, char **end, int base), imaxabs(intmax_t x);
uintmax_t strtoumax(char *text, char **end, int base);
double atof(char *text), strtod(char *text, char **end);
float strtof(char *text, char **end);
div_t div(int dividend, int divisor);
ldiv_t ldiv(long dividend, long divisor);
lldiv_t lldiv(long long dividend, long long divisor);
imaxdiv_t imaxdiv(intmax_t dividend, intmax_t divisor);
void srand(unsigned seed), qsort(void *base, size_t count, size_t size, comparison *compare);
void *bsearch(void *key, void *base, size_t count, size_t size, comparison *compare);
signal_handler *signal(int number, signal_handler *handler);
int raise(int number);
void longjmp(void *state, int value);
char *setlocale(int category, char *locale);
struct lconv *localeconv(void);
int fegetround(void), fesetround(int mode), feclearexcept(int flags), fetestexcept(int flags), feraiseexcept(int flags);
int fegetenv(void *state), fesetenv(void *state), feholdexcept(void *state), feupdateenv(void *state);
)";

constexpr std::string_view strings = R"(
void *memcpy(void *to, void *from, size_t size), *memmove(void *to, void *from, size_t size);
void *memset(void *to, int c, size_t size), *memchr(void *data, int c, size_t size);
void *mempcpy(void *to, void *from, size_t size), *memccpy(void *to, void *from, int c, size_t size);
int memcmp(void *a, void *b, size_t size);
size_t strlen(char *text), strnlen(char *text, size_t size), strxfrm(char *to, char *from, size_t size);
size_t strspn(char *text, char *set), strcspn(char *text, char *set);
char *strcpy(char *to, char *from), *strncpy(char *to, char *from, size_t size);
char *strcat(char *to, char *from), *strncat(char *to, char *from, size_t size);
int strcmp(char *a, char *b), strncmp(char *a, char *b, size_t size), strcoll(char *a, char *b);
char *strchr(char *text, int c), *strrchr(char *text, int c), *strstr(char *text, char *part);
char *strpbrk(char *text, char *set), *strtok(char *text, char *separators);
char *strdup(char *text), *strerror(int error);
typedef int of_character(int c);
of_character isalnum, isalpha, isblank, iscntrl, isdigit, isgraph, islower, isprint, ispunct, isspace, isupper,
  isxdigit, isascii, toascii, tolower, toupper;
)";

constexpr std::string_view wide_strings = R"(
size_t wcslen(wchar_t *text), wcsnlen(wchar_t *text, size_t size), wcsxfrm(wchar_t *to, wchar_t *from, size_t size);
size_t wcsspn(wchar_t *text, wchar_t *set), wcscspn(wchar_t *text, wchar_t *set);
wchar_t *wcscpy(wchar_t *to, wchar_t *from), *wcsncpy(wchar_t *to, wchar_t *from, size_t size);
wchar_t *wcscat(wchar_t *to, wchar_t *from), *wcsncat(wchar_t *to, wchar_t *from, size_t size);
int wcscmp(wchar_t *a, wchar_t *b), wcsncmp(wchar_t *a, wchar_t *b, size_t size), wcscoll(wchar_t *a, wchar_t *b);
wchar_t *wcschr(wchar_t *text, wchar_t c), *wcsrchr(wchar_t *text, wchar_t c), *wcsstr(wchar_t *text, wchar_t *part);
wchar_t *wcspbrk(wchar_t *text, wchar_t *set), *wcsdup(wchar_t *text);
wchar_t *wmemcpy(wchar_t *to, wchar_t *from, size_t count), *wmemmove(wchar_t *to, wchar_t *from, size_t count);
wchar_t *wmemset(wchar_t *to, wchar_t c, size_t count), *wmemchr(wchar_t *text, wchar_t c, size_t count);
int wmemcmp(wchar_t *a, wchar_t *b, size_t count);
long wcstol(wchar_t *text, wchar_t **end, int base);
long long wcstoll(wchar_t *text, wchar_t **end, int base);
unsigned long wcstoul(wchar_t *text, wchar_t **end, int base);
unsigned long long wcstoull(wchar_t *text, wchar_t **end, int base);
double wcstod(wchar_t *text, wchar_t **end);
float wcstof(wchar_t *text, wchar_t **end);
int mblen(char *text, size_t size), mbtowc(wchar_t *to, char *from, size_t size), wctomb(char *to, wchar_t c);
size_t mbstowcs(wchar_t *to, char *from, size_t size), wcstombs(char *to, wchar_t *from, size_t size);
size_t mbrlen(char *text, size_t size, void *state), mbrtowc(wchar_t *to, char *from, size_t size, void *state);
size_t wcrtomb(char *to, wchar_t c, void *state), mbsrtowcs(wchar_t *to, char **from, size_t size, void *state);
size_t wcsrtombs(char *to, wchar_t **from, size_t size, void *state);
int mbsinit(void *state), wctob(wint_t c), iswctype(wint_t c, wctype_t kind), fwide(FILE *stream, int mode);
wint_t btowc(int c), towlower(wint_t c), towupper(wint_t c);
wctype_t wctype(char *name);
typedef int of_wide_character(wint_t c);
of_wide_character iswalnum, iswalpha, iswblank, iswcntrl, iswdigit, iswgraph, iswlower, iswprint, iswpunct, iswspace,
  iswupper, iswxdigit;
wint_t fgetwc(FILE *stream), getwc(FILE *stream), getwchar(void), ungetwc(wint_t c, FILE *stream);
wint_t fputwc(wchar_t c, FILE *stream), putwc(wchar_t c, FILE *stream), putwchar(wchar_t c);
wchar_t *fgetws(wchar_t *buffer, int size, FILE *stream);
int fputws(wchar_t *text, FILE *stream), wprintf(wchar_t *format, ...), fwprintf(FILE *stream, wchar_t *format, ...);
int vwprintf(wchar_t *format, va_list args), vfwprintf(FILE *stream, wchar_t *format, va_list args);
int swscanf(wchar_t *text, wchar_t *format, ...);
)";

constexpr std::string_view times = R"(
time_t time(time_t *now), mktime(struct tm *time);
clock_t clock(void);
double difftime(time_t end, time_t start);
struct tm *gmtime(time_t *time), *localtime(time_t *time);
char *asctime(struct tm *time), *ctime(time_t *time);
size_t strftime(char *buffer, size_t size, char *format, struct tm *time);
size_t wcsftime(wchar_t *buffer, size_t size, wchar_t *format, struct tm *time);
void tzset(void);
)";

constexpr std::string_view math = R"(
typedef $ unary#($ x);
typedef $ binary#($ x, $ y);
unary# sin#, cos#, tan#, asin#, acos#, atan#, sinh#, cosh#, tanh#, asinh#, acosh#, atanh#;
unary# exp#, exp2#, exp10#, expm1#, log#, log2#, log10#, log1p#, logb#, sqrt#, cbrt#, erf#, erfc#, lgamma#, tgamma#;
unary# fabs#, ceil#, floor#, trunc#, round#, roundeven#, rint#, nearbyint#, j0#, j1#, y0#, y1#;
binary# atan2#, pow#, hypot#, fmod#, remainder#, copysign#, nextafter#, fdim#, fmax#, fmin#;
$ fma#($ x, $ y, $ z), frexp#($ x, int *exponent), ldexp#($ x, int exponent), modf#($ x, $ *whole), nan#(char *tag);
$ scalbn#($ x, int exponent), scalbln#($ x, long exponent), remquo#($ x, $ y, int *quotient);
$ jn#(int order, $ x), yn#(int order, $ x);
long lround#($ x), lrint#($ x);
long long llround#($ x), llrint#($ x);
int ilogb#($ x), finite#($ x), isnan#($ x), isinf#($ x);
int __fpclassify#($ x), __signbit#($ x), __isnan#($ x), __isinf#($ x), __finite#($ x);
void sincos#($ x, $ *sine, $ *cosine);
)";

constexpr std::string_view long_double_text = R"(
long double strtold(char *text, char **end), wcstold(wchar_t *text, wchar_t **end);
)";

}  // namespace

void add_standard_headers(Headers& headers, const Platform& platform) {
  headers.insert(headers.end(), {{stdio}, {stdlib}, {strings}, {wide_strings}, {times}});
  headers.push_back({math, {{"", "double"}, {"f", "float"}}});
  // On Windows the same names take a double from Microsoft's compiler, and an x87 number from MinGW's.
  if (platform.system != System::windows && platform.long_double()->is_scalar())
    headers.insert(headers.end(), {{math, {{"l", "long double"}}}, {long_double_text}});
}

}  // namespace rea::native

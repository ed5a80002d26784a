// What compilers call unasked: the Itanium C++ ABI, the unwinder, libgcc's arithmetic, and checked copies.

#include "native/decompile/known/libraries/headers.h"

namespace rea::native {
namespace {

constexpr std::string_view cxx = R"(
int __cxa_atexit(callback *function, void *argument, void *module);
int __cxa_thread_atexit(callback *function, void *argument, void *module);
int __cxa_thread_atexit_impl(callback *function, void *argument, void *module);
void __cxa_finalize(void *module), *__cxa_allocate_exception(size_t size), __cxa_free_exception(void *exception);
void __cxa_throw(void *exception, void *type, callback *destructor);
void *__cxa_begin_catch(void *exception), *__cxa_get_exception_ptr(void *exception);
void __cxa_call_unexpected(void *exception), *__cxa_get_globals(void), *__cxa_current_exception_type(void);
action __cxa_end_catch, __cxa_rethrow, __cxa_pure_virtual, __cxa_deleted_virtual, __cxa_bad_cast, __cxa_bad_typeid,
  __cxa_throw_bad_array_new_length, _ZSt9terminatev, _ZSt17__throw_bad_allocv, _ZSt16__throw_bad_castv,
  _ZSt25__throw_bad_function_callv, _ZSt28__throw_bad_array_new_lengthv;
int __cxa_guard_acquire(long long *guard);
void __cxa_guard_release(long long *guard), __cxa_guard_abort(long long *guard);
char *__cxa_demangle(char *name, char *buffer, size_t *size, int *status);
void *__dynamic_cast(void *object, void *from, void *to, ssize_t hint);
typedef void thrower(char *message);
thrower _ZSt19__throw_logic_errorPKc, _ZSt20__throw_length_errorPKc, _ZSt20__throw_out_of_rangePKc,
  _ZSt21__throw_runtime_errorPKc, _ZSt24__throw_invalid_argumentPKc;
void _ZSt24__throw_out_of_range_fmtPKcz(char *format, ...), _ZSt20__throw_system_errori(int error);
int __gxx_personality_v0(int version, int actions, unsigned long long kind, void *exception, void *context);
void _Unwind_Resume(void *exception), _Unwind_DeleteException(void *exception);
int _Unwind_RaiseException(void *exception);
void _ZdlPv(void *block), _ZdaPv(void *block);
void _ZdlPvRKSt9nothrow_t(void *block, void *nothrow), _ZdaPvRKSt9nothrow_t(void *block, void *nothrow);
void _ZdlPvSt11align_val_t(void *block, size_t alignment), _ZdaPvSt11align_val_t(void *block, size_t alignment);
)";

// The suffix is size_t, as it is mangled.
constexpr std::string_view sized_allocation = R"(
void *_Znw#(size_t size), *_Zna#(size_t size);
void *_Znw#RKSt9nothrow_t(size_t size, void *nothrow), *_Zna#RKSt9nothrow_t(size_t size, void *nothrow);
void *_Znw#St11align_val_t(size_t size, size_t alignment), *_Zna#St11align_val_t(size_t size, size_t alignment);
void _ZdlPv#(void *block, size_t size), _ZdaPv#(void *block, size_t size);
void _ZdlPv#St11align_val_t(void *block, size_t size, size_t alignment);
void _ZdaPv#St11align_val_t(void *block, size_t size, size_t alignment);
)";

constexpr std::string_view arithmetic = R"(
typedef int of_32_bits(unsigned x);
typedef int of_64_bits(unsigned long long x);
of_32_bits __popcountsi2, __paritysi2, __clzsi2, __ctzsi2;
of_64_bits __popcountdi2, __paritydi2, __clzdi2, __ctzdi2, __ffsdi2;
long long __divdi3(long long a, long long b), __moddi3(long long a, long long b), __muldi3(long long a, long long b);
long long __divmoddi4(long long a, long long b, long long *remainder);
unsigned long long __udivdi3(unsigned long long a, unsigned long long b);
unsigned long long __umoddi3(unsigned long long a, unsigned long long b);
unsigned long long __udivmoddi4(unsigned long long a, unsigned long long b, unsigned long long *remainder);
long long __ashldi3(long long x, int count), __ashrdi3(long long x, int count), __lshrdi3(long long x, int count);
long long __fixdfdi(double x), __fixsfdi(float x);
unsigned long long __fixunsdfdi(double x), __fixunssfdi(float x);
double __floatdidf(long long x), __floatundidf(unsigned long long x), __powidf2(double x, int exponent);
float __floatdisf(long long x), __floatundisf(unsigned long long x), __powisf2(float x, int exponent);
typedef struct { double real, imaginary; } complex_double;
complex_double __muldc3(double a, double b, double c, double d), __divdc3(double a, double b, double c, double d);
)";

// Only on 64-bit Unix do these values travel as such records do.
constexpr std::string_view wide_arithmetic = R"(
typedef struct { float real, imaginary; } complex_float;
complex_float __mulsc3(float a, float b, float c, float d), __divsc3(float a, float b, float c, float d);
typedef struct { unsigned long long low, high; } int128;
int128 __divti3(int128 a, int128 b), __modti3(int128 a, int128 b), __multi3(int128 a, int128 b);
int128 __udivti3(int128 a, int128 b), __umodti3(int128 a, int128 b);
int128 __divmodti4(int128 a, int128 b, int128 *remainder), __udivmodti4(int128 a, int128 b, int128 *remainder);
int128 __fixdfti(double x), __fixunsdfti(double x), __fixsfti(float x), __fixunssfti(float x);
double __floattidf(int128 x), __floatuntidf(int128 x);
float __floattisf(int128 x), __floatuntisf(int128 x);
)";

// What a processor has no instruction for. The suffix is a size in bytes.
constexpr std::string_view atomics = R"(
$ __atomic_load_#($ *place, int order), __atomic_exchange_#($ *place, $ value, int order);
void __atomic_store_#($ *place, $ value, int order);
bool __atomic_compare_exchange_#($ *place, $ *expected, $ value, int order, int order_if_not);
$ __atomic_fetch_add_#($ *place, $ value, int order), __atomic_fetch_sub_#($ *place, $ value, int order);
$ __atomic_fetch_and_#($ *place, $ value, int order), __atomic_fetch_or_#($ *place, $ value, int order);
$ __atomic_fetch_xor_#($ *place, $ value, int order);
)";

// The suffix is an alignment.
constexpr std::string_view aeabi_memory = R"(
void __aeabi_memcpy#(void *to, void *from, size_t size), __aeabi_memmove#(void *to, void *from, size_t size);
void __aeabi_memset#(void *to, size_t size, int c), __aeabi_memclr#(void *to, size_t size);
)";

constexpr std::string_view checked = R"(
action __stack_chk_fail, __stack_chk_fail_local, __chk_fail;
size_t __stack_chk_guard;
void *__memcpy_chk(void *to, void *from, size_t size, size_t room);
void *__memmove_chk(void *to, void *from, size_t size, size_t room);
void *__mempcpy_chk(void *to, void *from, size_t size, size_t room);
void *__memset_chk(void *to, int c, size_t size, size_t room);
char *__strcpy_chk(char *to, char *from, size_t room), *__strncpy_chk(char *to, char *from, size_t size, size_t room);
char *__stpcpy_chk(char *to, char *from, size_t room), *__stpncpy_chk(char *to, char *from, size_t size, size_t room);
char *__strcat_chk(char *to, char *from, size_t room), *__strncat_chk(char *to, char *from, size_t size, size_t room);
int __sprintf_chk(char *buffer, int level, size_t room, char *format, ...);
int __snprintf_chk(char *buffer, size_t size, int level, size_t room, char *format, ...);
int __vsprintf_chk(char *buffer, int level, size_t room, char *format, va_list args);
int __vsnprintf_chk(char *buffer, size_t size, int level, size_t room, char *format, va_list args);
)";

}  // namespace

void add_runtime_headers(Headers& headers, const Platform& platform) {
  headers.insert(headers.end(), {{cxx}, {arithmetic}, {checked}});
  headers.push_back(
      {atomics, {{"1", "unsigned char"}, {"2", "unsigned short"}, {"4", "unsigned"}, {"8", "unsigned long long"}}});
  if (platform.architecture == Architecture::arm) headers.push_back({aeabi_memory, {{""}, {"4"}, {"8"}}});
  const bool is_long = platform.system == System::apple || platform.data_model.long_size == 8;
  headers.push_back({sized_allocation, {{is_long ? "m" : platform.is_narrow() ? "j" : "y"}}});
  if (!platform.is_narrow() && platform.system != System::windows) headers.push_back({wide_arithmetic});
}

}  // namespace rea::native

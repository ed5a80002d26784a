// Workers inherit no variables, and a test does not see what they print. So options are built in, and reports are
// files.

#include <sys/resource.h>

// Some tests end a worker with SIGSEGV or SIGBUS on purpose. Any other that dies so fails its test.
#define COMMON \
  "log_path=" REPORTS "/report:external_symbolizer_path=/usr/bin/llvm-symbolizer-19:handle_segv=0:handle_sigbus=0"

// LLVM's libraries are not instrumented, so its headers may not poison what they allocate.
const char* __asan_default_options(void) { return COMMON ":allow_user_poisoning=0:detect_leaks=0:handle_abort=1"; }
const char* __ubsan_default_options(void) { return COMMON ":print_stacktrace=1"; }
const char* __tsan_default_options(void) { return COMMON; }

int __real_setrlimit(int resource, const struct rlimit* limit);

// A sanitizer reserves terabytes, which would count against a worker's limit.
int __wrap_setrlimit(int resource, const struct rlimit* limit) {
  return resource == RLIMIT_DATA ? 0 : __real_setrlimit(resource, limit);
}

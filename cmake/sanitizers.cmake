# A sanitized build has a folder of its own. `./dev sanitize` tests it, and `./dev fuzz` links its libraries.
set(REA_SANITIZE "" CACHE STRING "address (with undefined behaviour, and libFuzzer's coverage) or thread")
# The three that are left out are a third of the build, and ASan sees nearly all that they would.
set(sanitize_address -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=null,object-size,vptr)
set(sanitize_thread -fsanitize=thread)

if(REA_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG -gline-tables-only")
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${sanitize_${REA_SANITIZE}}>")
  add_link_options(${sanitize_${REA_SANITIZE}} LINKER:--wrap=setrlimit)
  add_library(sanitizer_options OBJECT cmake/sanitizer_options.c)
  target_compile_definitions(sanitizer_options PRIVATE REPORTS="${PROJECT_BINARY_DIR}/reports")
  link_libraries(sanitizer_options)
endif()

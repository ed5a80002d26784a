cmake_minimum_required(VERSION 3.25)
project(rea VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffunction-sections -fdata-sections
                    -fstack-protector-strong)
# clang 19 reports libstdc++ 12's own use of a deprecated function in std::stable_sort.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
add_compile_options("$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
# Targets are hostile: an index past the end of a container must stop the worker, not corrupt it.
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(LINKER:--gc-sections LINKER:--as-needed LINKER:-z,relro)

include(cmake/dependencies.cmake)
include(cmake/layer.cmake)

add_subdirectory(src/base)
add_subdirectory(src/domain)
add_subdirectory(src/native)
add_subdirectory(src/process)
add_subdirectory(src/providers/builtin)
add_subdirectory(src/workspace)
add_subdirectory(src/session)
add_subdirectory(src/tools)
add_subdirectory(src/replay)
add_subdirectory(src/mcp)
add_subdirectory(src/cli)
add_subdirectory(tests/unit)
add_subdirectory(tests/lifters)

# `./dev test` builds this by name, so that the targets keep compiling.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(fuzz_sources PRIVATE rea_builtin)
rea_use_common_headers(fuzz_sources)

# Only what reads the input is compiled again with the sanitizers. The rest is linked from the ordinary build.
function(rea_instrument target)
  target_compile_options(${target} PRIVATE -O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined
                                           -fno-sanitize-recover=all)
  target_link_libraries(${target} PRIVATE rea_builtin)
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

add_library(fuzz_driver OBJECT EXCLUDE_FROM_ALL driver.cpp ${PROJECT_SOURCE_DIR}/src/base/bytes.cpp)
rea_instrument(fuzz_driver)
target_precompile_headers(fuzz_driver PRIVATE ${common_headers})

# rea_fuzzer(NAME PATTERN...) makes fuzz_NAME of NAME.cpp, and instruments the files of src that match.
function(rea_fuzzer name)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/src/ OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE instrumented CONFIGURE_DEPENDS ${patterns})
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.cpp ${instrumented})
  rea_instrument(fuzz_${name})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_driver)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer,address,undefined)
  target_precompile_headers(fuzz_${name} REUSE_FROM fuzz_driver)
endfunction()
rea_fuzzer(dalvik dalvik/[b-z]*.cpp dalvik/analysis.cpp dalvik/app_code.cpp bytecode/*.cpp
           providers/builtin/dalvik_program.cpp)
rea_fuzzer(dotnet dotnet/*.cpp bytecode/*.cpp providers/builtin/dotnet_program.cpp)

rea_fuzzer(wasm wasm/*.cpp bytecode/*.cpp providers/builtin/wasm_program.cpp)
rea_fuzzer(android dalvik/android/*.cpp)
rea_fuzzer(har providers/har/*.cpp domain/redaction.cpp domain/echoes.cpp domain/network_capture.cpp domain/capture_kinds.cpp
           base/lenient_json.cpp)
rea_fuzzer(loaders native/load/*.cpp)
rea_fuzzer(native native/arch/*.cpp native/discover/*.cpp native/lift/*.cpp native/ir/*.cpp native/decompile/*.cpp)
target_link_libraries(fuzz_loaders PRIVATE rea::llvm)
target_link_libraries(fuzz_native PRIVATE rea::llvm)
rea_fuzzer(javascript javascript/*.cpp providers/builtin/javascript_program.cpp)
rea_fuzzer(containers containers/*.cpp)
target_link_libraries(fuzz_containers PRIVATE rea_containers)
rea_fuzzer(bundle workspace/bundle*.cpp domain/evidence.cpp domain/unknown.cpp domain/annotations.cpp base/json*.cpp
           base/saved_text.cpp)
target_link_libraries(fuzz_bundle PRIVATE rea_workspace)
rea_fuzzer(rpc mcp/transport.cpp session/parameters.cpp base/json*.cpp base/line_reader.cpp base/text.cpp)
target_link_libraries(fuzz_rpc PRIVATE rea_tools)

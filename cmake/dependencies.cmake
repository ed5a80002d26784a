find_package(Threads REQUIRED)
find_package(Boost 1.81 REQUIRED CONFIG)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_path(TOML_HEADERS toml++/toml.h REQUIRED)

# rea starts once for each call and again for each worker, and every shared library costs it time to load.
function(rea_library name file)
  find_library(REA_${name}_LIBRARY NAMES lib${file}.a ${file} REQUIRED)
  add_library(rea::${name} UNKNOWN IMPORTED)
  set_target_properties(rea::${name} PROPERTIES IMPORTED_LOCATION ${REA_${name}_LIBRARY})
endfunction()

rea_library(archive archive)
rea_library(bzip2 bz2)
rea_library(crypto crypto)
rea_library(expat expat)
rea_library(fdt fdt)
rea_library(json boost_json)
rea_library(lz4 lz4)
rea_library(lzma lzma)
rea_library(re2 re2)
rea_library(sqlite sqlite3)
rea_library(tree_sitter tree-sitter)
rea_library(xxhash xxhash)
rea_library(zlib z)
rea_library(zstd zstd)
rea_library(zydis Zydis)
file(REAL_PATH ${REA_zydis_LIBRARY} zydis_file)
string(REGEX MATCH "[0-9.]+$" ZYDIS_VERSION ${zydis_file})

# Debian has no grammars for tree-sitter. ./dev installs them from npm, as C source.
set(REA_GRAMMARS ${PROJECT_SOURCE_DIR}/packages/grammars/node_modules CACHE PATH "Holds the tree-sitter grammars")
add_library(rea_grammars STATIC)
foreach(grammar javascript typescript/typescript typescript/tsx)
  set(folder ${REA_GRAMMARS}/tree-sitter-${grammar}/src)
  target_sources(rea_grammars PRIVATE ${folder}/parser.c ${folder}/scanner.c)
  set_source_files_properties(${folder}/parser.c ${folder}/scanner.c PROPERTIES INCLUDE_DIRECTORIES ${folder})
endforeach()
target_compile_options(rea_grammars PRIVATE -w)
target_link_libraries(rea_grammars PUBLIC rea::tree_sitter)

# LLVM's own CMake package would link Z3, libxml2 and libedit, none of which the components below call.
find_program(LLVM_CONFIG llvm-config-19 REQUIRED)
function(rea_llvm_config result)
  execute_process(COMMAND ${LLVM_CONFIG} --link-static ${ARGN} OUTPUT_VARIABLE output
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(output)
  set(${result} ${output} PARENT_SCOPE)
endfunction()

rea_llvm_config(LLVM_VERSION --version)
rea_llvm_config(llvm_headers --includedir)
rea_llvm_config(llvm_archives --libfiles demangle debuginfodwarf aarch64disassembler armdisassembler
                 mipsdesc mipsdisassembler powerpcdesc powerpcdisassembler riscvdisassembler)
add_library(rea::llvm INTERFACE IMPORTED)
target_include_directories(rea::llvm INTERFACE ${llvm_headers})
target_link_libraries(rea::llvm INTERFACE ${llvm_archives} rea::zlib rea::zstd)
# In src/native/load, demangle.cpp and debug/llvm_bounds.cpp add the checks on hostile input that LLVM lacks.
foreach(symbol realloc _ZNK4llvm13DataExtractor10getULEB128EPmPNS_5ErrorE
               _ZNK4llvm13DataExtractor10getSLEB128EPmPNS_5ErrorE)
  target_link_options(rea::llvm INTERFACE LINKER:--wrap=${symbol} LINKER:--undefined=__wrap_${symbol})
endforeach()

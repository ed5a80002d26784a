rea_layer(builtin PUBLIC rea_domain PRIVATE rea_containers rea_dalvik rea_dotnet rea_javascript rea_native rea_wasm)

# Results are cached and named by the build that made them, so the digest covers sources and library versions,
# and nothing that differs between machines.
file(GLOB_RECURSE all_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.cpp ${PROJECT_SOURCE_DIR}/src/*.h)
add_custom_command(
  OUTPUT build_identity.cpp
  COMMAND ${CMAKE_COMMAND} -DSOURCES=${PROJECT_SOURCE_DIR}/src -DVERSION=${PROJECT_VERSION}
          -DLIBRARIES=llvm-${LLVM_VERSION},zydis-${ZYDIS_VERSION} -P ${PROJECT_SOURCE_DIR}/cmake/build_identity.cmake
  DEPENDS ${all_sources} ${PROJECT_SOURCE_DIR}/cmake/build_identity.cmake
  COMMENT "Digesting the sources")
target_sources(rea_builtin PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/build_identity.cpp)

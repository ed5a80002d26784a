rea_layer(bridge PUBLIC rea_builtin rea_native rea_process)

# The scripts that run inside the engines are built into rea, so that there is nothing to install beside it.
file(GLOB_RECURSE scripts CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bridges/*.java ${PROJECT_SOURCE_DIR}/bridges/*.py)
add_custom_command(
  OUTPUT scripts.cpp
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/bridges -P ${PROJECT_SOURCE_DIR}/cmake/embed_scripts.cmake
  DEPENDS ${scripts} ${PROJECT_SOURCE_DIR}/cmake/embed_scripts.cmake
  COMMENT "Embedding the bridges")
target_sources(rea_bridge PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/scripts.cpp)

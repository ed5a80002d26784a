# Parsing these is most of the cost of a typical file. None of our own is among them, so they are compiled once.
set(common_headers algorithm array chrono condition_variable filesystem functional map memory mutex optional ranges set
                   span string thread unordered_map unordered_set variant vector boost/describe.hpp boost/json/value.hpp
                   fmt/core.h)
list(TRANSFORM common_headers REPLACE "(.+)" "<\\1>")

function(rea_use_common_headers target)
  if(target STREQUAL rea_base)
    target_precompile_headers(${target} PRIVATE ${common_headers})
  else()
    target_precompile_headers(${target} REUSE_FROM rea_base)
  endif()
endfunction()

# rea_layer(NAME PUBLIC ... PRIVATE ...) makes the library rea_NAME of every source below the current folder.
function(rea_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(rea_${name} STATIC ${sources})
  target_include_directories(rea_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(rea_${name} ${ARGN})
  rea_use_common_headers(rea_${name})
endfunction()

# rea_embed(TARGET NAME FOLDER PATTERN...) builds text files into TARGET, so that rea needs nothing beside it.
function(rea_embed target name folder)
  list(TRANSFORM ARGN PREPEND ${folder}/ OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${folder} ${patterns})
  list(TRANSFORM files PREPEND ${folder}/ OUTPUT_VARIABLE paths)
  set(script ${PROJECT_SOURCE_DIR}/cmake/embed_files.cmake)
  add_custom_command(
    OUTPUT ${name}.cpp
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DFOLDER=${folder} "-DFILES=${files}" -P ${script}
    DEPENDS ${paths} ${script}
    COMMENT "Embedding ${name}"
    VERBATIM)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
endfunction()

# `./dev test` builds this by name.
add_executable(list_assembly EXCLUDE_FROM_ALL list_assembly.cpp)
target_link_libraries(list_assembly PRIVATE rea_dotnet)
rea_use_common_headers(list_assembly)
set_target_properties(list_assembly PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

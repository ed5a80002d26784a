# Unicorn is under the GPL, so it is linked into this program alone, which rea starts as a worker.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(rea-replay ${sources})
# The GPL lets it use OpenSSL only as a library of the system, so the shared one comes first.
target_link_libraries(rea-replay PRIVATE crypto rea_session rea_native rea::re2 unicorn)
rea_use_common_headers(rea-replay)
set_target_properties(rea-replay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

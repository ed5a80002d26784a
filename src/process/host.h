#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace rea::process {

inline constexpr const char* usual_search_path = "/usr/local/bin:/usr/bin:/bin";

struct HostIdentity {
  std::string system;  // "Linux 6.1.0"
  std::string architecture;
};
HostIdentity host_identity();

// The cores that this process may run on.
unsigned usable_cores();
// The machine's memory, or its container's limit where that is less.
uint64_t usable_memory();
// In the absolute folders of a list like PATH.
std::optional<std::string> find_program(const std::string& name, std::string_view search_path);
// The absolute path of this program's file.
std::string own_path();
// The id of some visible process of this program, if there is one.
std::optional<std::string> process_running(const std::string& program);
// 64 hex digits that nobody can guess.
std::string random_token();
// The name that `ps` shows for this process.
void set_process_name(const char* name);

}  // namespace rea::process

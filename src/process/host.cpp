#include "process/host.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "base/text.h"
#include "process/owned_process.h"

namespace rea::process {

HostIdentity host_identity() {
  utsname names{};
  uname(&names);
  return {std::string(names.sysname) + ' ' + names.release, names.machine};
}

unsigned usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : sysconf(_SC_NPROCESSORS_ONLN);
}

uint64_t usable_memory() {
  const uint64_t installed = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  uint64_t limit = 0;
  return std::ifstream("/sys/fs/cgroup/memory.max") >> limit ? std::min(installed, limit) : installed;
}

std::optional<std::string> find_program(const std::string& name, std::string_view search_path) {
  for (const std::string_view folder : split(search_path, ':')) {
    std::filesystem::path path = std::filesystem::path(folder) / name;
    if (std::error_code problem;
        path.is_absolute() && std::filesystem::is_regular_file(path, problem) && access(path.c_str(), X_OK) == 0)
      return path;
  }
  return std::nullopt;
}

std::string own_path() { return std::filesystem::read_symlink(own_executable); }

std::optional<std::string> process_running(const std::string& program) {
  std::error_code problem, unreadable;
  for (std::filesystem::directory_iterator entry("/proc", problem), end; !problem && entry != end;
       entry.increment(problem)) {
    if (std::filesystem::equivalent(entry->path() / "exe", program, unreadable)) return entry->path().filename();
  }
  return std::nullopt;
}

std::string random_token() {
  std::array<uint8_t, 32> bytes{};
  if (getentropy(bytes.data(), bytes.size()) != 0)
    throw Error(ErrorCode::internal_error, with_errno("cannot get random bytes"));
  return hex_digits(bytes);
}

void set_process_name(const char* name) { prctl(PR_SET_NAME, name); }

}  // namespace rea::process

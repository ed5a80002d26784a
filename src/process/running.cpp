#include "process/running.h"

#include <sys/stat.h>
#include <unistd.h>

#include <ctime>
#include <fstream>
#include <optional>
#include <sstream>

#include "base/address.h"
#include "base/text.h"

namespace rea::process {
namespace {

namespace fs = std::filesystem;
using std::chrono::system_clock;

std::string content_of(const fs::path& file) {
  std::ostringstream content;
  content << std::ifstream(file).rdbuf();
  return content.str();
}

system_clock::time_point boot_time() {
  timespec up{};
  clock_gettime(CLOCK_BOOTTIME, &up);
  return system_clock::now() - std::chrono::seconds(up.tv_sec) - std::chrono::nanoseconds(up.tv_nsec);
}

// From "PID (NAME) STATE ...", where NAME may hold anything.
std::optional<std::chrono::milliseconds> start_after_boot(std::string_view status) {
  constexpr size_t start_field = 20;
  const std::vector<std::string_view> fields = split(status.substr(status.rfind(')') + 1), ' ');
  const auto ticks = fields.size() > start_field ? parse_unsigned(fields[start_field], 10) : std::nullopt;
  if (!ticks) return std::nullopt;
  return std::chrono::milliseconds(*ticks * 1000 / sysconf(_SC_CLK_TCK));
}

std::optional<Running> read_process(const fs::path& folder, system_clock::time_point boot) {
  constexpr std::string_view deleted = " (deleted)";
  const std::optional<uint64_t> id = parse_unsigned(folder.filename().native(), 10);
  struct stat status{};
  if (!id || stat(folder.c_str(), &status) != 0 || status.st_uid != geteuid()) return std::nullopt;
  std::error_code problem;
  std::string executable = fs::read_symlink(folder / "exe", problem);
  const auto start = start_after_boot(content_of(folder / "stat"));
  if (problem || !start) return std::nullopt;

  Running process{
      .id = static_cast<pid_t>(*id), .is_replaced = executable.ends_with(deleted), .started = boot + *start};
  process.executable = executable.substr(0, executable.size() - (process.is_replaced ? deleted.size() : 0));
  const std::string words = content_of(folder / "cmdline");
  for (const std::string_view word : split(words, '\0')) process.words.emplace_back(word);
  if (process.words.empty()) process.words.emplace_back();
  return process;
}

}  // namespace

std::vector<Running> running_processes() {
  const system_clock::time_point boot = boot_time();
  std::vector<Running> found;
  std::error_code problem;
  for (fs::directory_iterator entry("/proc", problem), end; !problem && entry != end; entry.increment(problem)) {
    if (std::optional<Running> process = read_process(entry->path(), boot)) found.push_back(std::move(*process));
  }
  return found;
}

}  // namespace rea::process

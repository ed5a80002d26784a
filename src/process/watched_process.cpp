#include "process/watched_process.h"

#include "base/error.h"
#include "base/text.h"

namespace rea::process {
namespace {

Command with_one_output(Command command) {
  command.merges_errors = true;
  return command;
}

}  // namespace

WatchedProcess::WatchedProcess(Command command, PrivateFolder folder)
    : process_(with_one_output(std::move(command)), std::move(folder)) {
  process_.close_input();
}

// It may close its output and go on, and its keeper may be stuck, so no wait here is without an end.
void WatchedProcess::watch(const std::stop_token& stop) {
  constexpr size_t most_kept = 32 << 10;
  std::array<char, 4096> buffer{};
  for (bool is_running = true; is_running && !stop.stop_requested();) {
    const Deadline soon = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
    size_t count = 0;
    try {
      count = process_.read(buffer, soon);
      if (count == 0) process_.wait(soon);
    } catch (const Error&) {
      continue;
    }
    const std::lock_guard lock(mutex_);
    log_.append(buffer.data(), count);
    log_.erase(0, log_.size() - std::min(log_.size(), most_kept));
    is_running = count != 0;
    has_ended_ = !is_running;
  }
  changed_.notify_all();
}

bool WatchedProcess::ends_within(std::chrono::milliseconds time) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, time, [this] { return has_ended_; });
}

std::string WatchedProcess::last_words() const {
  constexpr size_t most_lines = 4, longest_line = 300;
  const std::lock_guard lock(mutex_);
  std::vector<std::string> lines, errors;
  for (const std::string_view line : split(trimmed(log_), '\n')) {
    lines.push_back(shortened(valid_utf8(trimmed(line)), longest_line));
    if (lowercase(line).contains("error") && errors.size() < most_lines) errors.push_back(lines.back());
  }
  const std::string said =
      joined(errors.empty() ? std::span(lines).last(std::min(lines.size(), most_lines)) : errors, "; ");
  return said.empty() ? "it said nothing" : said;
}

}  // namespace rea::process

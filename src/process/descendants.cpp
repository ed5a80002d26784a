#include "process/descendants.h"

#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <fstream>

namespace rea::process {
namespace {

constexpr size_t longest_command = 4096;

std::string start_of(pid_t task, std::string_view name) {
  std::string text(longest_command, '\0');
  text.resize(std::ifstream(fmt::format("/proc/{}/{}", task, name)).read(text.data(), std::ssize(text)).gcount());
  return text;
}

// The kernel escapes a newline in the name, which comes first.
pid_t field_of(std::string_view status, std::string_view label) {
  const size_t at = status.find(label);
  if (at == std::string_view::npos) return 0;
  const std::string_view rest = status.substr(at + label.size());
  return static_cast<pid_t>(parse_unsigned(trimmed(rest.substr(0, rest.find('\n'))), 10).value_or(0));
}

pid_t task_in_event(pid_t task) {
  uintptr_t other = 0;
  ptrace(PTRACE_GETEVENTMSG, task, nullptr, &other);
  return static_cast<pid_t>(other);
}

ProcessEnd outcome_of(int status) {
  if (WIFEXITED(status)) return {.exit_status = WEXITSTATUS(status)};
  return {.signal = signal_name(WTERMSIG(status))};
}

bool seize(pid_t process) {
  constexpr uintptr_t options =
      PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL;
  return ptrace(PTRACE_SEIZE, process, nullptr, options) == 0;
}

}  // namespace

std::string signal_name(int number) {
  const char* name = sigabbrev_np(number);
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("SIG{}", number);
}

Descendants::Descendants(pid_t root, bool follows)
    : root_(root), is_following_(follows && seize(root)), tasks_{root}, numbers_{{root, 0}} {}

void Descendants::take_events() {
  // A program that forks without end must not keep the recorder from its deadline.
  constexpr int most_at_once = 256;
  for (int taken = 0; taken < most_at_once; ++taken) {
    int status = 0;
    const pid_t task = waitpid(-1, &status, WNOHANG | __WALL);
    are_all_gone_ = task < 0;
    if (task <= 0) return;
    WIFSTOPPED(status) ? resume(task, status) : note_end(task, status);
  }
  raise(SIGCHLD);
}

uint64_t Descendants::add_row(ChildProcess row) {
  row.number = ++count_;
  if (rows_.size() < most_listed_processes) rows_.push_back(std::move(row));
  return count_;
}

ChildProcess* Descendants::row_of(pid_t process) {
  const auto known = numbers_.find(process);
  return known == numbers_.end() || known->second == 0 || known->second > rows_.size() ? nullptr
                                                                                       : &rows_[known->second - 1];
}

// Its parent is still stopped in the fork, so it cannot have been orphaned yet.
void Descendants::adopt(pid_t task) {
  tasks_.insert(task);
  const std::string status = start_of(task, "status");
  if (field_of(status, "\nTgid:") != task) return;
  const auto parent = numbers_.find(field_of(status, "\nPPid:"));
  numbers_[task] = add_row({.parent = parent != numbers_.end() ? parent->second : 0});
}

void Descendants::note_program(pid_t process) {
  // A thread that calls exec takes the id of its process.
  if (const pid_t thread = task_in_event(process); thread != process) tasks_.erase(thread);
  if (!std::exchange(has_started_, true)) return;
  std::string command = start_of(process, "cmdline");
  if (command.size() == longest_command) command += "…";
  if (command.ends_with('\0')) command.pop_back();
  const std::vector<std::string_view> words = split(command, '\0');
  std::vector<std::string> arguments(words.begin(), words.end());
  if (ChildProcess* row = row_of(process); row != nullptr && !row->arguments) {
    row->arguments = std::move(arguments);
  } else if (row != nullptr || process == root_) {
    numbers_[process] = add_row({.parent = numbers_[process], .arguments = arguments, .replaces_parent = true});
  }
}

void Descendants::note_end(pid_t task, int status) {
  const ProcessEnd outcome = outcome_of(status);
  if (task == root_ && !root_outcome_.is_known()) root_outcome_ = outcome;
  if (ChildProcess* row = row_of(task))
    std::tie(row->exit_status, row->signal) = std::tie(outcome.exit_status, outcome.signal);
  tasks_.erase(task);
  numbers_.erase(task);
}

void Descendants::resume(pid_t task, int status) {
  const int event = status >> 16, signal = WSTOPSIG(status);
  if (!tasks_.contains(task)) {
    adopt(task);
    unannounced_.insert(task);
  }
  if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK || event == PTRACE_EVENT_CLONE) {
    if (const pid_t child = task_in_event(task); child != 0 && unannounced_.erase(child) == 0) adopt(child);
  }
  if (event == PTRACE_EVENT_EXEC) note_program(task);
  // One that was stopped by a signal stays so, as it would with no tracer.
  const bool is_suspended = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
  ptrace(is_suspended ? PTRACE_LISTEN : PTRACE_CONT, task, nullptr, static_cast<uintptr_t>(event == 0 ? signal : 0));
}

void Descendants::write_to(Recording& recording) const {
  recording.outcome = root_outcome_;
  recording.left_any_running = !are_all_gone_;
  if (!is_following_) return;
  std::vector<ChildProcess>& rows = recording.processes.emplace(rows_);
  recording.unlisted_processes = count_ - rows_.size();
  for (const auto& [process, number] : numbers_) {
    if (number != 0 && number <= rows.size()) rows[number - 1].left_running = true;
  }
}

}  // namespace rea::process

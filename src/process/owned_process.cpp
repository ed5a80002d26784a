#include "process/owned_process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <fstream>

#include "base/error.h"
#include "process/host.h"
#include "process/keeper.h"

namespace rea::process {
namespace {

using Event = KeeperReport::Event;

constexpr size_t error_tail_bytes = 4096;
constexpr std::chrono::seconds cleanup_time{5};

Error exhausted(std::string_view action) {
  return {ErrorCode::resource_constraint, with_errno(action), "Make fewer calls at once, or raise the system's limit."};
}

struct Channel {
  Descriptor ours;
  Descriptor theirs;
};

// What rea writes to is a socket, because only a send can be told not to raise SIGPIPE.
Channel to_child(int type) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0) throw exhausted("cannot make a socket");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Channel from_child() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw exhausted("cannot make a pipe");
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

std::vector<std::string> environment_of(const Command& command, const std::string& folder) {
  std::map<std::string, std::string> variables = command.environment;
  variables.insert({{"PATH", usual_search_path}, {"LANG", "C.UTF-8"}, {"HOME", folder}, {"TMPDIR", folder}});
  std::vector<std::string> settings;
  settings.reserve(variables.size());
  for (const auto& [name, value] : variables) settings.push_back(fmt::format("{}={}", name, value));
  return settings;
}

// The keeper has a session of its own, so that a signal to rea's group leaves it alive to clean up.
pid_t spawn_keeper(const Command& command, const std::string& folder, std::span<const int> descriptors) {
  std::vector<std::string> words{"rea", std::string(keeper_command), folder, std::to_string(command.memory_limit)};
  words.insert(words.end(), command.words.begin(), command.words.end());
  std::vector<std::string> environment = environment_of(command, folder);

  // Copies above the range to be filled, so that placing one cannot overwrite another.
  const int count = static_cast<int>(descriptors.size());
  std::vector<Descriptor> copies;
  for (const int descriptor : descriptors) {
    if (!copies.emplace_back(fcntl(descriptor, F_DUPFD_CLOEXEC, count))) throw exhausted("cannot copy a descriptor");
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int number = 0; number < count; ++number)
    posix_spawn_file_actions_adddup2(&actions, copies[number].get(), number);
  posix_spawn_file_actions_addclosefrom_np(&actions, count);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);

  pid_t keeper = 0;
  const int cause = posix_spawn(&keeper, own_executable, &actions, &attributes, pointers_to(words).data(),
                                pointers_to(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  errno = cause;
  if (cause != 0) throw exhausted("cannot start a process");
  return keeper;
}

uint64_t resident_bytes_of(pid_t process, bool with_descendants) {
  // Pages of mapped files are left out: the kernel can drop them at any time.
  uint64_t total = 0, resident = 0, of_files = 0;
  std::ifstream(fmt::format("/proc/{}/statm", process)) >> total >> resident >> of_files;
  uint64_t bytes = (resident - of_files) * sysconf(_SC_PAGESIZE);
  if (!with_descendants) return bytes;
  std::error_code problem;
  for (std::filesystem::directory_iterator thread(fmt::format("/proc/{}/task", process), problem), end;
       !problem && thread != end; thread.increment(problem)) {
    std::ifstream children(thread->path() / "children");
    for (pid_t child = 0; children >> child;) bytes += resident_bytes_of(child, true);
  }
  return bytes;
}

// A keeper that is gone was killed, and its child with it.
KeeperReport receive_report(int control) {
  KeeperReport report{Event::signalled, SIGKILL};
  while (recv(control, &report, sizeof report, 0) < 0 && errno == EINTR) {
  }
  return report;
}

Error late(const std::string& program) {
  return {ErrorCode::provider_timeout, program + " did not answer before its deadline"};
}

}  // namespace

std::string Exit::describe() const {
  return by_signal ? fmt::format("signal {} ({})", number, strsignal(number)) : fmt::format("exit status {}", number);
}

OwnedProcess::OwnedProcess(const Command& command, PrivateFolder folder)
    : folder_(std::move(folder)), program_(command.words.at(0)) {
  {
    Channel input = to_child(SOCK_STREAM), output = from_child(), errors = from_child();
    Channel control = to_child(SOCK_SEQPACKET);
    keeper_ = spawn_keeper(
        command, folder_.path(),
        std::array{input.theirs.get(), output.theirs.get(), (command.merges_errors ? output : errors).theirs.get(),
                   control.theirs.get(), folder_.lock()});
    input_ = std::move(input.ours);
    output_ = std::move(output.ours);
    errors_ = std::move(errors.ours);
    control_ = std::move(control.ours);
  }
  const KeeperReport report = receive_report(control_.get());
  if (report.event != Event::started) {
    waitpid(keeper_, nullptr, 0);
    errno = report.event == Event::not_started ? report.number : ECHILD;
    throw Error(ErrorCode::provider_unavailable, with_errno("cannot start " + program_));
  }
  child_ = report.number;
}

OwnedProcess::~OwnedProcess() {
  try {
    release();
  } catch (const std::exception& error) {
    // The keeper goes on trying by itself.
    (void)std::fprintf(stderr, "rea: %s\n", error.what());
  }
}

bool OwnedProcess::write(std::string_view input, Deadline deadline) {
  const Sent sent = send_until(input_.get(), input, deadline);
  if (sent == Sent::late) throw late(program_);
  return sent == Sent::all;
}

size_t OwnedProcess::read(std::span<char> buffer, Deadline deadline) {
  while (true) {
    await(output_.get(), deadline);
    if (const ssize_t count = ::read(output_.get(), buffer.data(), buffer.size()); count >= 0) return count;
    if (errno != EAGAIN && errno != EINTR) return 0;
  }
}

Exit OwnedProcess::wait(Deadline deadline) {
  if (!exit_) {
    await(control_.get(), deadline);
    const KeeperReport report = receive_report(control_.get());
    exit_ = {report.event == Event::signalled, report.number};
    while (errors_ && take_errors()) {
    }
  }
  return *exit_;
}

void OwnedProcess::close_input() { shutdown(input_.get(), SHUT_WR); }

void OwnedProcess::kill() { send(control_.get(), "k", 1, MSG_NOSIGNAL | MSG_DONTWAIT); }

void OwnedProcess::release() {
  if (keeper_ != 0) {
    shutdown(control_.get(), SHUT_WR);
    // With no events asked for, only the keeper's hanging up ends the wait.
    pollfd hang_up{control_.get(), 0, 0};
    if (!poll_until({&hang_up, 1}, std::chrono::steady_clock::now() + cleanup_time)) {
      throw Error(ErrorCode::cleanup_incomplete, "a process started by " + program_ + " has not ended yet");
    }
    waitpid(std::exchange(keeper_, 0), nullptr, 0);
  }
  if (!remove_tree(folder())) throw Error(ErrorCode::cleanup_incomplete, "cannot remove " + folder().string());
}

uint64_t OwnedProcess::resident_bytes(bool with_descendants) const {
  return resident_bytes_of(child_, with_descendants);
}

// Standard error is drained meanwhile, or a child that fills it would block for ever.
void OwnedProcess::await(int descriptor, Deadline deadline) {
  while (true) {
    std::array<pollfd, 2> sources{{{descriptor, POLLIN, 0}, {errors_.get(), POLLIN, 0}}};
    if (!poll_until(sources, deadline)) throw late(program_);
    if (sources[1].revents != 0) take_errors();
    if (sources[0].revents != 0) return;
  }
}

bool OwnedProcess::take_errors() {
  std::array<char, error_tail_bytes> buffer{};
  const ssize_t count = ::read(errors_.get(), buffer.data(), buffer.size());
  if (count == 0) errors_ = Descriptor();
  if (count <= 0) return false;
  error_tail_.append(buffer.data(), count);
  error_tail_.erase(0, error_tail_.size() - std::min(error_tail_.size(), error_tail_bytes));
  return true;
}

}  // namespace rea::process

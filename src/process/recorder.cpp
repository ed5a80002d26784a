#include "process/recorder.h"

#include <fcntl.h>
#include <pty.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "base/digest.h"
#include "base/error.h"
#include "base/line_reader.h"
#include "process/descendants.h"
#include "process/host.h"
#include "process/input_player.h"

namespace rea::process {
namespace {

using Clock = std::chrono::steady_clock;

// For the last of a pipeline to finish, once the program itself has.
constexpr std::chrono::milliseconds grace{500};

struct Pipe {
  Descriptor reader, writer;

  Pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error(ErrorCode::resource_constraint, with_errno("no pipe"));
    reader = Descriptor(ends[0]);
    writer = Descriptor(ends[1]);
  }
};

// Both ends of standard input, output and error.
struct Wiring {
  std::array<Descriptor, 3> ours, theirs;

  explicit Wiring(bool is_terminal) {
    is_terminal ? make_terminal() : make_pipes();
    for (const Descriptor& end : ours) fcntl(end.get(), F_SETFL, O_NONBLOCK);
  }

  void make_pipes() {
    for (size_t stream = 0; stream < ours.size(); ++stream) {
      Pipe pipe;
      ours[stream] = std::move(stream == STDIN_FILENO ? pipe.writer : pipe.reader);
      theirs[stream] = std::move(stream == STDIN_FILENO ? pipe.reader : pipe.writer);
    }
  }

  void make_terminal() {
    const winsize size{.ws_row = 24, .ws_col = 80};
    int master = -1, slave = -1;
    if (openpty(&master, &slave, nullptr, nullptr, &size) != 0)
      throw Error(ErrorCode::resource_constraint, with_errno("no terminal"));
    const Descriptor our_end(master), their_end(slave);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) ours[stream] = Descriptor(fcntl(master, F_DUPFD_CLOEXEC, 0));
    for (Descriptor& end : theirs) end = Descriptor(fcntl(slave, F_DUPFD_CLOEXEC, 0));
  }
};

// Returns only if the program cannot be started.
void become_program(const RecorderOrders& orders, const Wiring& wiring, char** command) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  const rlimit file_size{most_file_bytes, most_file_bytes};
  setrlimit(RLIMIT_FSIZE, &file_size);
  umask(S_IWGRP | S_IWOTH);
  setsid();
  for (int stream = 0; stream < 3; ++stream) dup2(wiring.theirs[stream].get(), stream);
  if (orders.terminal) ioctl(STDIN_FILENO, TIOCSCTTY, 0);
  clearenv();
  for (const auto& [name, value] : orders.variables) setenv(name.c_str(), value.c_str(), 1);
  if (chdir(orders.folder.c_str()) == 0) execv(command[0], command);
}

class Stream {
 public:
  explicit Stream(Descriptor source) : source_(std::move(source)) {}

  int descriptor() const { return source_.get(); }
  uint64_t size() const { return size_; }

  // Empty if nothing more has come.
  std::string_view take() {
    constexpr size_t end_bytes = 1000;
    const ssize_t count = source_ ? read(source_.get(), buffer_.data(), buffer_.size()) : 0;
    if (count == 0 || (count < 0 && errno != EAGAIN)) source_ = Descriptor();
    const std::string_view bytes(buffer_.data(), std::max<ssize_t>(count, 0));
    size_ += bytes.size();
    digest_.add(as_bytes(bytes));
    start_ += bytes.substr(0, kept_output_bytes - start_.size());
    end_ += bytes.substr(bytes.size() - std::min(bytes.size(), end_bytes));
    end_.erase(0, end_.size() - std::min(end_.size(), end_bytes));
    return bytes;
  }

  RecordedStream finish() {
    // Whoever is still writing would never let this end.
    constexpr int most_blocks_in_a_pipe = 32;
    for (int block = 0; block < most_blocks_in_a_pipe && !take().empty(); ++block) {
    }
    return {{size_, digest_.finish(), ExactBytes::of(start_)}, ExactBytes::of(end_)};
  }

 private:
  Descriptor source_;
  std::string buffer_ = std::string(64 << 10, '\0');
  uint64_t size_ = 0;
  Sha256 digest_;
  std::string start_, end_;
};

void discard_signals(int source) {
  for (signalfd_siginfo received{}; read(source, &received, sizeof received) > 0;) {
  }
}

struct Run {
  Descendants descendants;
  InputPlayer player;
  Stream output, errors;

  // The errno that kept the program from starting. A signal may stop the child before that, until its tracer sees it.
  std::optional<int> await_start(int child_signals, int failure, Deadline deadline) {
    std::array<pollfd, 2> sources{{{failure, POLLIN, 0}, {child_signals, POLLIN, 0}}};
    while (poll_until(sources, deadline) && sources[0].revents == 0) {
      discard_signals(child_signals);
      descendants.take_events();
    }
    int cause = 0;
    return sources[0].revents != 0 && read(failure, &cause, sizeof cause) > 0 ? std::optional(cause) : std::nullopt;
  }

  // Why it was cut short, if it was.
  std::optional<Ending> watch(int child_signals, Deadline deadline) {
    for (Deadline last_chance = never;;) {
      descendants.take_events();
      for (Stream* stream : {&output, &errors}) player.hear(stream->take());
      if (descendants.are_all_gone()) return finish_steps();
      player.advance();
      if (output.size() + errors.size() > most_output_bytes) return Ending::output_limit;
      if (descendants.are_too_many()) return Ending::process_limit;
      if (last_chance == never && descendants.root_outcome().is_known() && player.is_done())
        last_chance = Clock::now() + grace;
      if (Clock::now() >= last_chance) return std::nullopt;
      if (Clock::now() >= deadline) return Ending::deadline;
      std::array<pollfd, 5> sources{{{STDIN_FILENO, POLLIN, 0},
                                     {child_signals, POLLIN, 0},
                                     {output.descriptor(), POLLIN, 0},
                                     {errors.descriptor(), POLLIN, 0},
                                     {player.awaited_descriptor(), POLLOUT, 0}}};
      poll_until(sources, std::min({deadline, last_chance, player.awaited_time()}));
      if (sources[0].revents != 0) return Ending::memory_limit;
      discard_signals(child_signals);
    }
  }

  // A last step may only expect the program's last words.
  std::nullopt_t finish_steps() {
    for (Stream* stream : {&output, &errors}) {
      for (std::string_view bytes = stream->take(); !bytes.empty(); bytes = stream->take()) player.hear(bytes);
    }
    player.advance();
    return std::nullopt;
  }
};

Recording record(const RecorderOrders& orders, char** command) {
  for (const InputStep& step : orders.steps) {
    if (step.file && access(step.file->c_str(), R_OK) != 0)
      return {.start_failure = with_errno("from the sandbox, a step cannot read " + *step.file)};
  }
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGCHLD);
  const Descriptor child_signals(signalfd(-1, &blocked, SFD_CLOEXEC | SFD_NONBLOCK));
  sigaddset(&blocked, SIGPIPE);
  sigprocmask(SIG_BLOCK, &blocked, nullptr);
  prctl(PR_SET_CHILD_SUBREAPER, 1);

  Wiring wiring(orders.terminal);
  Pipe go, failure;
  const pid_t child = fork();
  if (child < 0) return {.start_failure = with_errno("cannot fork")};
  if (child == 0) {
    go.writer = Descriptor();
    if (char byte = 0; read(go.reader.get(), &byte, 1) == 0) become_program(orders, wiring, command);
    const int cause = errno;
    _exit(write(failure.writer.get(), &cause, sizeof cause) > 0 ? 127 : 126);
  }
  Run run{{child, orders.follows_children},
          {orders.steps, std::move(wiring.ours[STDIN_FILENO]), orders.terminal, child},
          Stream(std::move(wiring.ours[STDOUT_FILENO])),
          Stream(std::move(wiring.ours[STDERR_FILENO]))};
  // The program could otherwise write its own record, through /proc.
  prctl(PR_SET_DUMPABLE, 0);
  for (Descriptor& end : wiring.theirs) end = Descriptor();
  failure.writer = Descriptor();
  const Deadline started = Clock::now();
  const Deadline deadline = started + std::chrono::milliseconds(orders.timeout_ms);
  go.writer = Descriptor();
  if (const std::optional<int> cause = run.await_start(child_signals.get(), failure.reader.get(), deadline)) {
    errno = *cause;
    return {.start_failure = with_errno("it cannot be started")};
  }

  Recording recording;
  recording.cut_short_by = run.watch(child_signals.get(), deadline);
  recording.duration_ms = std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - started).count();
  recording.steps_done = run.player.steps_done();
  run.descendants.write_to(recording);
  recording.output = run.output.finish();
  recording.errors = run.errors.finish();
  return recording;
}

}  // namespace

// Whatever is left ends with the recorder: by the sandbox, or else by its keeper.
int run_recorder(char** command) {
  constexpr size_t longest_orders = 256 << 20;
  set_process_name("rea-recorder");
  Recording recording;
  try {
    const std::optional<std::string> line = LineReader(STDIN_FILENO, longest_orders).next();
    if (!line || command[0] == nullptr) return 2;
    recording = record(from_json<RecorderOrders>(parse_json(*line, "the orders")), command);
  } catch (const std::exception& error) {
    recording.start_failure = error.what();
  }
  return write_all(STDOUT_FILENO, json_text(to_json(recording)) + '\n') ? 0 : 1;
}

}  // namespace rea::process

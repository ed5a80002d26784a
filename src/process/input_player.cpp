#include "process/input_player.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

namespace rea::process {

InputPlayer::InputPlayer(std::vector<InputStep> steps, Descriptor input, bool is_terminal, pid_t group)
    : steps_(std::move(steps)), input_(std::move(input)), is_terminal_(is_terminal), group_(group) {}

void InputPlayer::hear(std::string_view output) {
  // What came before a step's turn still counts, within reason.
  constexpr size_t most_remembered = 2 << 20;
  if (is_done()) return;
  if (heard_.size() > 2 * most_remembered) heard_.erase(0, heard_.size() - most_remembered);
  heard_ += output;
}

bool InputPlayer::has_heard(const std::string& wanted) {
  const size_t at = heard_.find(wanted);
  const bool is_found = at != std::string::npos;
  heard_.erase(0, is_found ? at + wanted.size() : heard_.size() - std::min(heard_.size(), wanted.size()));
  return is_found;
}

// True once all is sent, or the program will read no more. A large file goes a block at a time, between other work.
bool InputPlayer::send_pending() {
  if (pending_.empty() && file_) {
    pending_.resize(64 << 10);
    pending_.resize(std::max<ssize_t>(read(file_.get(), pending_.data(), pending_.size()), 0));
    if (pending_.empty()) file_ = Descriptor();
  }
  if (pending_.empty()) return true;
  const ssize_t count = write(input_.get(), pending_.data(), pending_.size());
  if (count < 0 && errno != EAGAIN) {
    pending_.clear();
    file_ = Descriptor();
  } else if (count > 0) {
    is_within_line_ = pending_[count - 1] != '\n' && pending_[count - 1] != '\r';
    pending_.erase(0, count);
  }
  return pending_.empty() && !file_;
}

void InputPlayer::finish(const InputStep& step) {
  if (step.signal != 0) kill(-group_, step.signal);
  if (step.close && !is_terminal_) input_ = Descriptor();
  has_closed_ = false;
  part_ = Part::expect;
  ++next_;
}

void InputPlayer::advance() {
  while (!is_done()) {
    const InputStep& step = steps_[next_];
    if (part_ == Part::expect) {
      if (!has_heard(step.expect.bytes())) return;
      wake_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(step.wait_ms);
      part_ = Part::wait;
    }
    if (part_ == Part::wait) {
      if (std::chrono::steady_clock::now() < wake_) return;
      pending_ = step.send.bytes();
      if (step.file) file_ = Descriptor(open(step.file->c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
      part_ = Part::send;
    }
    if (!send_pending()) return;
    if (step.close && is_terminal_ && !std::exchange(has_closed_, true)) {
      // Control-D ends a terminal's input only at the start of a line.
      pending_.assign(is_within_line_ ? 2 : 1, '\x04');
    } else {
      finish(step);
    }
  }
  if (!is_terminal_) input_ = Descriptor();
}

}  // namespace rea::process

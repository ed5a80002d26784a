#pragma once

#include "base/descriptor.h"
#include "process/recorder.h"
#include "process/waiting.h"

namespace rea::process {

// Gives a program its scripted input, and never blocks.
class InputPlayer {
 public:
  // A pipe is closed after the last step. `input` must not block.
  InputPlayer(std::vector<InputStep> steps, Descriptor input, bool is_terminal, pid_t group);

  void hear(std::string_view output);
  // Does all that can be done now.
  void advance();

  // Until one of these, or more output, there is nothing to do.
  int awaited_descriptor() const { return part_ == Part::send && !is_done() ? input_.get() : -1; }
  Deadline awaited_time() const { return part_ == Part::wait && !is_done() ? wake_ : never; }

  size_t steps_done() const { return next_; }
  bool is_done() const { return next_ == steps_.size(); }

 private:
  enum class Part : uint8_t { expect, wait, send };

  bool has_heard(const std::string& wanted);
  bool send_pending();
  void finish(const InputStep& step);

  std::vector<InputStep> steps_;
  Descriptor input_, file_;
  bool is_terminal_;
  pid_t group_;
  size_t next_ = 0;
  Part part_ = Part::expect;
  Deadline wake_;
  std::string heard_, pending_;
  bool is_within_line_ = false, has_closed_ = false;
};

}  // namespace rea::process

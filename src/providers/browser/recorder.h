#pragma once

// Listens to a debuggee, its frames and its workers, and keeps them running.

#include "providers/browser/console.h"
#include "providers/browser/observer.h"
#include "providers/browser/traffic.h"

namespace rea::browser {

class Recorder {
 public:
  // Counting calls slows a target down, so it is done only if asked.
  Recorder(DevTools& devtools, const Debuggee& debuggee, bool counts_calls);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  // What is seen from now on belongs to it. `action` is null for one that does nothing to the target.
  void begin_step(uint64_t number, const Action* action);
  // After this, a dialog in the user's own page is not ours to answer, and a message may come of our own reading.
  void end_steps();
  void take_counts();

  bool counts_calls() const { return counts_calls_; }
  bool is_loading() const { return is_loading_; }
  bool is_busy() const { return is_loading_ || traffic.is_waiting(step_); }
  // Why no script can run, if none can.
  std::optional<std::string> hold_up() const;
  bool has_exited() const { return has_exited_; }
  const Coverage& coverage() const { return coverage_; }

  Scripts scripts;
  Traffic traffic;
  Console console;
  std::string url;

 private:
  void listen(const std::string& session, bool is_document);
  void take(const Event& event);
  void take_own(const Event& event);
  void adopt(const Event& attached);
  void answer_dialog(const Event& event);

  DevTools& devtools_;
  const Debuggee& debuggee_;
  const bool counts_calls_;
  std::set<std::string> sessions_;
  uint64_t step_ = 0;
  const Action* action_ = nullptr;
  bool are_steps_over_ = false;
  bool is_loading_ = false, is_paused_ = false, has_dialog_ = false, has_exited_ = false;
  Coverage coverage_;
};

}  // namespace rea::browser

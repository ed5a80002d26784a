#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "cli/terminal/screen.h"
#include "session/caller.h"

namespace rea::cli {

// One line on standard error, if that is a terminal and the work is not quick. It is wiped when this object goes.
class ProgressBar {
 public:
  ProgressBar();

  // It must not outlive the bar.
  Caller caller();
  // Wipes any bar that is drawn, and draws no more. A signal handler may call it.
  static void end_all();

 private:
  void draw_until(const std::stop_token& stop);

  const Screen screen_;
  std::mutex mutex_;
  std::condition_variable_any stopped_;
  std::string stage_ = "working";
  std::jthread drawing_;
};

// Gives what `work(const Caller&)` gives, once its bar is gone.
auto with_progress(auto work) {
  ProgressBar bar;
  return work(bar.caller());
}

}  // namespace rea::cli

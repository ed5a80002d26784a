#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "process/owned_process.h"

namespace rea::process {

// An owned process that is spoken to in some other way, and whose output is only a log.
class WatchedProcess {
 public:
  WatchedProcess(Command command, PrivateFolder folder);
  ~WatchedProcess() { process_.kill(); }

  bool ends_within(std::chrono::milliseconds time);
  // The lines of its log that tell of errors, or else the last few.
  std::string last_words() const;

 private:
  void watch(const std::stop_token& stop);

  OwnedProcess process_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::string log_;  // its end
  bool has_ended_ = false;
  std::jthread reader_{[this](const std::stop_token& stop) { watch(stop); }};
};

}  // namespace rea::process

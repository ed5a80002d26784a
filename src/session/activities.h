#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <thread>

#include "session/caller.h"
#include "session/reply.h"

namespace rea {

struct ActivityStatus {
  std::string tool;
  std::string target;
  std::string stage;
  uint64_t elapsed_ms = 0;
};
BOOST_DESCRIBE_STRUCT(ActivityStatus, (), (tool, target, stage, elapsed_ms))

struct ActivityLabel {
  std::string tool;
  std::string target;    // canonical; empty for a tool that has none
  std::string key;       // equal for the same call; empty where nobody will ask for the outcome
  bool is_live = false;  // it watches the world, so its outcome soon grows old
};

// Work on threads of its own, which can outlast the call that began it.
class Activities {
 public:
  using Work = std::function<std::optional<Reply>(const Caller&)>;

  // Stops everything, and waits for that.
  ~Activities();

  // Waits for `work`, or for the same work left from an earlier call. After `patience` it throws
  // `provider_timeout` and leaves the work going. A caller that cancels stops it.
  Reply run(ActivityLabel label, Work work, const Caller& caller, std::chrono::milliseconds patience);
  // For work whose only outcome is a warm cache.
  void start(ActivityLabel label, Work work);

  // Stops what is going on for `target` with nobody waiting, and waits for that.
  void stop_unattended(const std::string& target);
  void wait_for_all();
  std::vector<ActivityStatus> status() const;

 private:
  struct Activity {
    ActivityLabel label;
    std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
    std::optional<std::chrono::steady_clock::time_point> expiry;
    std::string stage = "starting";
    bool is_attended = false;
    bool is_done = false;
    std::optional<Reply> reply;
    std::optional<Error> failure;
    std::jthread thread;

    bool can_be_picked_up() const {
      return !label.key.empty() && !thread.get_stop_token().stop_requested() &&
             (!expiry || std::chrono::steady_clock::now() < *expiry);
    }
  };
  using Entry = std::list<Activity>::iterator;

  Entry begin(ActivityLabel label, Work work);

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::list<Activity> activities_;
};

}  // namespace rea

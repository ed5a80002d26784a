#pragma once

#include <list>
#include <memory>
#include <set>

#include "session/worker.h"
#include "workspace/settings.h"

namespace rea {

struct WorkerStatus {
  std::string target;
  std::string provider;
  uint64_t resident_bytes = 0;
  bool busy = false;
  std::optional<std::string> cleanup_error;
};
BOOST_DESCRIBE_STRUCT(WorkerStatus, (), (target, provider, resident_bytes, busy, cleanup_error))

// One worker for each key, shared by its callers. Idle ones go, least recently used first, to make room or to stay
// under the memory cap. One that is at work for nobody is killed, which is how cancelling stops work.
class WorkerPool {
 public:
  WorkerPool(const Settings& settings, std::filesystem::path cache_folder)
      : settings_(settings), cache_folder_(std::move(cache_folder)) {}

  // Throws `artifact_changed` if a file changed meanwhile, whatever the worker made of it.
  Json ask(const WorkerSpec& spec, std::string_view task, const JsonObject& arguments, const Caller& caller);

  // Ends the idle workers for which `is_unwanted` holds.
  void evict(const std::function<bool(const WorkerSpec&)>& is_unwanted);
  // Ends the idle workers that served only this target, other than those of `kept_provider`.
  void close(const std::string& target, std::string_view kept_provider = "");
  // A worker that could not be cleaned away stays owned. These try again, and throw `cleanup_incomplete` for one.
  void retry_cleanup();
  void require_released(const std::string& target);
  std::vector<WorkerStatus> status() const;

 private:
  struct Entry {
    std::shared_ptr<Worker> worker;
    size_t callers = 0;
    std::set<std::string> targets;  // those with its bytes that it has served, less any that were closed
    std::optional<Error> failure;   // of its cleanup
  };
  using Entries = std::list<Entry>;
  // Ends its workers when it goes.
  struct Leavers : Entries {
    explicit Leavers(WorkerPool& pool) : pool(pool) {}
    ~Leavers();
    WorkerPool& pool;
  };

  Entries::iterator acquire(const WorkerSpec& spec, const Caller& caller);
  void release(Entries::iterator entry);
  // Evicts what it can. False if that was not enough and `worker` is the largest of the rest.
  bool fits_in_memory(const Worker* worker);

  const Settings& settings_;
  const std::filesystem::path cache_folder_;
  mutable std::mutex mutex_;
  std::condition_variable_any released_;
  Entries entries_;  // the least recently used first
  Entries lingering_;
};

}  // namespace rea

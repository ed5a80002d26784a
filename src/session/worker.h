#pragma once

#include <condition_variable>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "base/file.h"
#include "base/json.h"
#include "process/owned_process.h"
#include "session/caller.h"
#include "session/worker_protocol.h"

namespace rea {

struct WorkerSpec {
  std::string target;              // for people
  std::vector<FileVersion> files;  // the target's, then any debug files
  Opening opening;
  std::string executable = process::own_executable;
  uint64_t reserved_bytes = 0;              // of address space that it takes and hardly touches
  std::function<JsonObject()> annotations;  // which are read only if the worker does not have them
  std::string annotations_digest;
  std::optional<std::chrono::seconds> longest_task;
};

// The server's side of one worker process, which it kills when destroyed. Threads may share it.
class Worker {
 public:
  Worker(WorkerSpec spec, const std::filesystem::path& cache_folder, uint64_t memory_limit);
  ~Worker();

  // Calls `while_waiting` a few times a second. If that throws, or the caller cancels, the task is abandoned.
  Json ask(const WorkerSpec& asked, std::string_view task, const JsonObject& arguments, const Caller& caller,
           const std::function<void()>& while_waiting);

  const WorkerSpec& spec() const { return spec_; }
  // False once it has died, or one of its files has changed.
  bool is_usable() const;
  // Whether it is still at a task, wanted or abandoned.
  bool is_busy() const;
  uint64_t resident_bytes() const { return process_.resident_bytes(spec_.opening.setup.has_value()); }
  // Ends it and all that it started. After `cleanup_incomplete` it is still owned: call this again.
  void release();

 private:
  void read_replies();
  Error describe_death();

  const WorkerSpec spec_;
  process::OwnedProcess process_;
  std::mutex writing_;
  std::string annotations_sent_;  // their digest
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  int64_t last_id_ = 0;
  size_t unanswered_ = 0;
  std::map<int64_t, Json> awaited_;  // null until the reply comes
  std::string stage_;
  std::optional<Error> death_;
  std::jthread reader_;
};

}  // namespace rea

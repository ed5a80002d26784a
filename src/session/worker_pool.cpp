#include "session/worker_pool.h"

#include <fmt/core.h>

#include <algorithm>

// Ending a worker takes time, so an entry is first moved to a list of leavers that outlives the lock.

namespace rea {
namespace {

constexpr size_t most_workers = 16;

}  // namespace

Json WorkerPool::ask(const WorkerSpec& spec, std::string_view task, const JsonObject& arguments, const Caller& caller) {
  const auto entry = acquire(spec, caller);
  const std::shared_ptr<Worker> worker = entry->worker;
  const auto watch_memory = [&] {
    if (fits_in_memory(worker.get())) return;
    throw Error(ErrorCode::resource_constraint,
                fmt::format("analysis needs more than REA_MAX_MEMORY_BYTES ({})", settings_.max_memory_bytes),
                "Raise the limit, or analyse fewer large files at once.");
  };
  Json result;
  std::optional<Error> failure;
  try {
    result = worker->ask(task, arguments, caller, watch_memory);
  } catch (const std::exception&) {
    failure = Error::current();
  }
  release(entry);
  for (const FileVersion& file : spec.files) file.require_current();
  // The worker may have been reading another file with the same bytes, which has changed since.
  if (!std::ranges::all_of(worker->spec().files, &FileVersion::is_current)) return ask(spec, task, arguments, caller);
  if (failure) throw Error(*failure);
  return result;
}

WorkerPool::Entries::iterator WorkerPool::acquire(const WorkerSpec& spec, const Caller& caller) {
  Entries leavers;
  std::unique_lock lock(mutex_);
  while (true) {
    caller.throw_if_cancelled();
    auto entry = std::ranges::find_if(entries_, [&](const Entry& known) {
      return known.worker->spec().opening.key == spec.opening.key && known.worker->is_usable();
    });
    if (const auto idle = std::ranges::find(entries_, 0, &Entry::callers);
        entry == entries_.end() && entries_.size() == most_workers && idle != entries_.end()) {
      leavers.splice(leavers.end(), entries_, idle);
    }
    if (entry == entries_.end() && entries_.size() < most_workers) {
      // Address space that is reserved and never touched, such as thread stacks, counts against this limit too.
      constexpr uint64_t reserve = uint64_t{1} << 30;
      entry = entries_.insert(
          entry,
          {std::make_shared<Worker>(spec, cache_folder_, settings_.max_memory_bytes + reserve + spec.reserved_bytes)});
    }
    if (entry != entries_.end()) {
      ++entry->callers;
      return entry;
    }
    released_.wait(lock, caller.stop, [&] {
      return entries_.size() < most_workers || std::ranges::count(entries_, 0, &Entry::callers) != 0;
    });
  }
}

void WorkerPool::release(Entries::iterator entry) {
  {
    Entries leavers;
    const std::lock_guard lock(mutex_);
    const bool is_spent = --entry->callers == 0 && (entry->worker->is_busy() || !entry->worker->is_usable());
    Entries& home = is_spent ? leavers : entries_;
    home.splice(home.end(), entries_, entry);
    released_.notify_all();
  }
  fits_in_memory(nullptr);
}

bool WorkerPool::fits_in_memory(const Worker* worker) {
  Entries leavers;
  const std::lock_guard lock(mutex_);
  uint64_t total = 0;
  std::pair<uint64_t, const Worker*> largest_in_use{0, nullptr};
  for (const Entry& entry : entries_) {
    const uint64_t bytes = entry.worker->resident_bytes();
    total += bytes;
    if (entry.callers != 0 && bytes > largest_in_use.first) largest_in_use = {bytes, entry.worker.get()};
  }
  while (total > settings_.max_memory_bytes) {
    const auto idle = std::ranges::find(entries_, 0, &Entry::callers);
    if (idle == entries_.end()) return largest_in_use.second != worker;
    total -= std::min(total, idle->worker->resident_bytes());
    leavers.splice(leavers.end(), entries_, idle);
  }
  return true;
}

void WorkerPool::evict(const std::function<bool(const WorkerSpec&)>& is_unwanted) {
  Entries leavers;
  const std::lock_guard lock(mutex_);
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto entry = next++;
    if (entry->callers == 0 && is_unwanted(entry->worker->spec())) leavers.splice(leavers.end(), entries_, entry);
  }
  released_.notify_all();
}

std::vector<WorkerStatus> WorkerPool::status() const {
  const std::lock_guard lock(mutex_);
  std::vector<WorkerStatus> rows;
  for (const auto& [worker, callers] : entries_)
    rows.push_back({worker->spec().target, worker->resident_bytes(), callers != 0});
  return rows;
}

}  // namespace rea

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
  const auto watch = [&, start = std::chrono::steady_clock::now()] {
    if (spec.longest_task && std::chrono::steady_clock::now() - start > *spec.longest_task)
      throw Error(ErrorCode::provider_timeout, fmt::format("{} did not end in {} s", task, spec.longest_task->count()),
                  "Ask for less work.")
          .not_retryable();
    if (fits_in_memory(worker.get())) return;
    throw Error(ErrorCode::resource_constraint,
                fmt::format("analysis needs more than REA_MAX_MEMORY_BYTES ({})", settings_.max_memory_bytes),
                "Raise the limit, or analyse fewer large files at once.");
  };
  Json result;
  std::optional<Error> failure;
  try {
    result = worker->ask(spec, task, arguments, caller, watch);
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
  Leavers leavers(*this);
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
      entry->targets.insert(spec.target);
      return entry;
    }
    released_.wait(lock, caller.stop, [&] {
      return entries_.size() < most_workers || std::ranges::count(entries_, 0, &Entry::callers) != 0;
    });
  }
}

void WorkerPool::release(Entries::iterator entry) {
  {
    Leavers leavers(*this);
    const std::lock_guard lock(mutex_);
    const bool is_spent = --entry->callers == 0 && (entry->worker->is_busy() || !entry->worker->is_usable());
    Entries& home = is_spent ? static_cast<Entries&>(leavers) : entries_;
    home.splice(home.end(), entries_, entry);
    released_.notify_all();
  }
  fits_in_memory(nullptr);
}

bool WorkerPool::fits_in_memory(const Worker* worker) {
  Leavers leavers(*this);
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
  Leavers leavers(*this);
  const std::lock_guard lock(mutex_);
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto entry = next++;
    if (entry->callers == 0 && is_unwanted(entry->worker->spec())) leavers.splice(leavers.end(), entries_, entry);
  }
  released_.notify_all();
}

void WorkerPool::close(const std::string& target, std::string_view kept_provider) {
  Leavers leavers(*this);
  const std::lock_guard lock(mutex_);
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto entry = next++;
    if (!entry->targets.contains(target) || entry->worker->spec().opening.provider == kept_provider) continue;
    if (entry->targets.size() > 1)
      entry->targets.erase(target);
    else if (entry->callers == 0)
      leavers.splice(leavers.end(), entries_, entry);
  }
  released_.notify_all();
}

void WorkerPool::require_released(const std::string& target) {
  const auto is_its = [&](const Entry& entry) { return entry.targets.contains(target); };
  const std::lock_guard lock(mutex_);
  if (const auto entry = std::ranges::find_if(lingering_, is_its); entry != lingering_.end())
    throw Error(*entry->failure);
}

void WorkerPool::retry_cleanup() {
  Leavers leavers(*this);
  const std::lock_guard lock(mutex_);
  leavers.splice(leavers.end(), lingering_);
}

WorkerPool::Leavers::~Leavers() {
  for (auto next = begin(); next != end();) {
    const auto entry = next++;
    try {
      entry->worker->release();
    } catch (const Error& error) {
      entry->failure = error;
      const std::lock_guard lock(pool.mutex_);
      pool.lingering_.splice(pool.lingering_.end(), *this, entry);
    }
  }
}

std::vector<WorkerStatus> WorkerPool::status() const {
  const std::lock_guard lock(mutex_);
  std::vector<WorkerStatus> rows;
  for (const Entries* list : {&entries_, &lingering_}) {
    for (const auto& [worker, callers, targets, failure] : *list) {
      const std::string& provider = worker->spec().opening.provider;
      rows.push_back({*targets.begin(), provider, worker->resident_bytes(), callers != 0,
                      failure ? std::optional(failure->message()) : std::nullopt});
    }
  }
  return rows;
}

}  // namespace rea

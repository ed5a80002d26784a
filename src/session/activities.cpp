#include "session/activities.h"

#include <fmt/core.h>

#include <algorithm>

namespace rea {
namespace {

using Clock = std::chrono::steady_clock;

// Clients that give a call more time whenever it reports progress hear at least this often.
constexpr std::chrono::seconds heartbeat{5};
// Outcomes that wait to be picked up. An analysis that drops out is still in the cache.
constexpr size_t most_unclaimed = 16;
constexpr std::chrono::minutes live_outcome_time{2};

}  // namespace

Activities::~Activities() {
  for (Activity& activity : activities_) activity.thread.request_stop();
  wait_for_all();
}

// Called with the lock held.
Activities::Entry Activities::begin(ActivityLabel label, Work work) {
  size_t unclaimed = 0;
  for (auto entry = activities_.end(); entry != activities_.begin();) {
    --entry;
    if (!entry->is_done || entry->is_attended) continue;
    if (!entry->can_be_picked_up() || ++unclaimed > most_unclaimed) entry = activities_.erase(entry);
  }

  std::list<Activity> fresh(1);
  const auto entry = fresh.begin();
  entry->label = std::move(label);
  entry->thread = std::jthread([this, entry, work = std::move(work)](const std::stop_token& stop) {
    const Progress progress = [&](std::string_view stage) {
      const std::lock_guard lock(mutex_);
      entry->stage = stage;
      changed_.notify_all();
    };
    std::optional<Reply> reply;
    std::optional<Error> failure;
    try {
      reply = work({stop, progress});
    } catch (const std::exception&) {
      failure = Error::current();
    }
    const std::lock_guard lock(mutex_);
    entry->reply = std::move(reply);
    entry->failure = std::move(failure);
    entry->is_done = true;
    if (entry->label.is_live) entry->expiry = Clock::now() + live_outcome_time;
    changed_.notify_all();
  });
  activities_.splice(activities_.end(), fresh);
  return entry;
}

Reply Activities::run(ActivityLabel label, Work work, const Caller& caller, std::chrono::milliseconds patience) {
  const auto deadline = Clock::now() + patience;
  std::unique_lock lock(mutex_);
  auto entry = std::ranges::find_if(activities_, [&](const Activity& left) {
    return left.label.key == label.key && !left.is_attended && left.can_be_picked_up();
  });
  if (entry == activities_.end()) entry = begin(std::move(label), std::move(work));
  entry->is_attended = true;

  for (std::string stage = "starting";;) {
    changed_.wait_until(lock, caller.stop, std::min(deadline, Clock::now() + heartbeat),
                        [&] { return entry->is_done || entry->stage != stage; });
    if (entry->is_done || caller.stop.stop_requested() || Clock::now() >= deadline) break;
    stage = entry->stage;
    lock.unlock();
    caller.progress(stage);
    lock.lock();
  }
  entry->is_attended = false;
  if (!entry->is_done) {
    if (caller.stop.stop_requested()) entry->thread.request_stop();
    caller.throw_if_cancelled();
    throw Error(ErrorCode::provider_timeout, fmt::format("{} is still at work ({})", entry->label.tool, entry->stage),
                "The work goes on. Make the same call again to pick it up; binary_session shows its progress.");
  }
  Activity finished = std::move(*entry);
  activities_.erase(entry);
  lock.unlock();
  if (!finished.reply) throw Error(*finished.failure);
  return std::move(*finished.reply);
}

void Activities::start(ActivityLabel label, Work work) {
  const std::lock_guard lock(mutex_);
  begin(std::move(label), std::move(work));
}

void Activities::stop_unattended(const std::string& target) {
  const auto is_stopping = [&](const Activity& activity) {
    return activity.label.target == target && !activity.is_done && activity.thread.get_stop_token().stop_requested();
  };
  std::unique_lock lock(mutex_);
  for (Activity& activity : activities_) {
    if (activity.label.target == target && !activity.is_attended) activity.thread.request_stop();
  }
  changed_.wait(lock, [&] { return std::ranges::none_of(activities_, is_stopping); });
}

void Activities::wait_for_all() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return std::ranges::all_of(activities_, &Activity::is_done); });
}

std::vector<ActivityStatus> Activities::status() const {
  const std::lock_guard lock(mutex_);
  std::vector<ActivityStatus> rows;
  for (const Activity& activity : activities_) {
    if (activity.is_done || (activity.label.target.empty() && !activity.label.is_live)) continue;
    const auto elapsed = std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - activity.started);
    rows.push_back(
        {activity.label.tool, activity.label.target, activity.stage, static_cast<uint64_t>(elapsed.count())});
  }
  return rows;
}

}  // namespace rea

#pragma once

#include <atomic>

#include "native/decompile/draft.h"

namespace rea::native::decompile {

// The drafts that interfaces are read from. They are large, so only the latest are kept.
class Drafts {
 public:
  Drafts(const Subject& subject, const Outlines& outlines) : subject_(subject), outlines_(outlines) {}

  std::shared_ptr<const Draft> of(FunctionRow function) const {
    constexpr size_t most_nodes = 1'000'000;
    std::unique_lock lock(mutex_);
    if (const auto kept = kept_.find(function); kept != kept_.end()) return kept->second;
    lock.unlock();
    std::shared_ptr<Draft> draft = make_draft(subject_, outlines_, function);
    lock.lock();
    if (kept_.emplace(function, draft).second) {
      order_.push_back(function);
      nodes_ += draft->graph.node_count();
    }
    for (; nodes_ > most_nodes; order_.pop_front()) release(order_.front());
    return draft;
  }

  bool holds(FunctionRow function) const {
    const std::lock_guard lock(mutex_);
    return kept_.contains(function);
  }

  // The draft itself, to be changed, if it is kept and no other thread is reading it.
  std::shared_ptr<Draft> take(FunctionRow function) const {
    const std::lock_guard lock(mutex_);
    const auto kept = kept_.find(function);
    if (kept == kept_.end() || kept->second.use_count() != 1) return nullptr;
    std::atomic_thread_fence(std::memory_order_acquire);
    return release(function);
  }

 private:
  std::shared_ptr<Draft> release(FunctionRow function) const {
    auto kept = kept_.extract(function);
    if (kept.empty()) return nullptr;
    nodes_ -= kept.mapped()->graph.node_count();
    return std::move(kept.mapped());
  }
  const Subject& subject_;
  const Outlines& outlines_;
  mutable std::mutex mutex_;
  mutable std::unordered_map<FunctionRow, std::shared_ptr<Draft>> kept_;
  mutable std::deque<FunctionRow> order_;
  mutable size_t nodes_ = 0;
};

}  // namespace rea::native::decompile

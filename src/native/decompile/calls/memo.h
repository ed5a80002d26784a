#pragma once

#include <mutex>
#include <optional>
#include <unordered_map>

#include "native/decompile/subject.h"

namespace rea::native::decompile {

// What has been worked out for each function. Two threads may both work one out, so it must not depend on which.
template <class Result>
class Memo {
 public:
  const Result* find(FunctionRow function) const {
    const std::lock_guard lock(mutex_);
    const auto found = results_.find(function);
    return found == results_.end() ? nullptr : &found->second;
  }

  const Result& keep(FunctionRow function, Result&& result) const {
    const std::lock_guard lock(mutex_);
    return results_.try_emplace(function, std::move(result)).first->second;
  }

  const Result& get(FunctionRow function, const auto& work_out) const {
    const Result* known = find(function);
    return known != nullptr ? *known : keep(function, work_out());
  }

 private:
  mutable std::mutex mutex_;
  mutable std::unordered_map<FunctionRow, Result> results_;
};

}  // namespace rea::native::decompile

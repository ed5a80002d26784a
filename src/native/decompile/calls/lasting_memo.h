#pragma once

#include "domain/findings.h"
#include "native/decompile/calls/memo.h"

namespace rea::native::decompile {

enum class Topic : uint8_t { usage, results, taken, may_take, count };

// A Memo that also reads what earlier processes found, and leaves its own results for later ones.
template <class Result>
class LastingMemo {
 public:
  struct Coding {
    Topic topic;
    Findings::Numbers (*encode)(const Result&);
    Result (*decode)(const Findings::Numbers&);
  };

  // With no findings it is a plain Memo.
  LastingMemo(const CodeIndex& index, Findings* findings, Coding coding)
      : first_(index.functions().data()), findings_(findings), coding_(coding) {}

  const Result* find(FunctionRow function) const {
    if (const Result* known = memo_.find(function); known != nullptr || findings_ == nullptr) return known;
    const std::optional<Findings::Numbers> earlier = findings_->earlier(key_of(function));
    return earlier ? &memo_.keep(function, coding_.decode(*earlier)) : nullptr;
  }

  const Result& keep(FunctionRow function, Result&& result) const {
    const Result& kept = memo_.keep(function, std::move(result));
    if (findings_ != nullptr) findings_->add(key_of(function), coding_.encode(kept));
    return kept;
  }

  const Result& get(FunctionRow function, const auto& work_out) const {
    const Result* known = find(function);
    return known != nullptr ? *known : keep(function, work_out());
  }

 private:
  uint64_t key_of(FunctionRow function) const {
    return (function - first_) * static_cast<uint64_t>(Topic::count) + static_cast<uint64_t>(coding_.topic);
  }

  FunctionRow first_;
  Findings* findings_;
  Coding coding_;
  Memo<Result> memo_;
};

}  // namespace rea::native::decompile

#include "providers/lldb/lessons.h"

#include <fmt/core.h>

#include <set>

#include "domain/names.h"
#include "domain/seen_calls.h"
#include "domain/uses.h"

namespace rea::lldb {
namespace {

constexpr size_t longest_answer = 400;

class Learner {
 public:
  explicit Learner(const CodeModel& model) : model_(model), index_(model.index()) {}

  Lessons learn(std::span<const IndirectCall> calls, Grounds& grounds) && {
    std::map<std::pair<Address, ReferenceKind>, std::vector<const IndirectCall*>> by_caller;
    uint64_t strays = 0;
    for (const IndirectCall& call : calls) {
      const CodeIndex::Function* caller = index_.function_containing(call.at);
      const auto kind = caller != nullptr ? indirect_kind(index_, *caller, call.at) : std::nullopt;
      if (!kind) continue;
      by_caller[{caller->entry, *kind}].push_back(&call);
      if (!call.to_address) continue;
      const Address to = index_.destination(*call.to_address);
      const bool is_callee = index_.function_at(to) != nullptr || is_import(index_, to);
      // A jump within its function is a switch.
      strays += is_callee || (kind == ReferenceKind::jump && index_.function_containing(to) == caller) ? 0 : 1;
      if (!is_callee) continue;
      lessons_.edges.push_back({call.at, to});
      answer_for_pointer(call, to);
    }
    for (const auto& [asked, seen] : by_caller) answer_for_caller(*index_.function_at(asked.first), asked.second, seen);
    if (strays != 0)
      grounds.limitations.push_back(counted(strays, "target") +
                                    " at no function's entry made no edge; annotate can define one");
    return std::move(lessons_);
  }

 private:
  // Whole once each site of that kind has been seen to lead somewhere, in this run or an earlier one.
  void answer_for_caller(const CodeIndex::Function& caller, ReferenceKind kind,
                         std::span<const IndirectCall* const> seen) {
    std::set<Address> open;
    for (const Flow& flow : index_.flows(caller)) {
      const Note* note = model_.annotations().at(flow.from);
      if (indirect_kind(index_, caller, flow.from) == kind && (note == nullptr || !note->seen)) open.insert(flow.from);
    }
    std::vector<std::string> parts;
    for (const IndirectCall* call : seen) {
      open.erase(call->at);
      parts.push_back(fmt::format("{} led to {}", hex(call->at), call->to));
    }
    for (const Reference& call : open.empty() ? std::vector<Reference>() : model_.resolved_calls(caller))
      open.erase(call.from);
    const Obstacle reason = kind == ReferenceKind::call ? Obstacle::unresolved_call : Obstacle::unresolved_jump;
    const std::string rest = open.empty() ? "" : fmt::format("; {} not seen", counted(open.size(), "site"));
    lessons_.answered.push_back({{place_at(index_, caller.entry), reason, seen.front()->at},
                                 open.empty(),
                                 "In a run, " + shortened(joined(parts, ", "), longest_answer) + rest});
  }

  // Where a function's address is taken at several places, a run does not say which of them it came from.
  void answer_for_pointer(const IndirectCall& call, Address callee) {
    const std::vector<Address> taken = where_address_is_taken(index_, callee);
    std::set<Address> places(taken.begin(), taken.end());
    for (const Use& use : uses_of(index_, {callee, callee + 1})) {
      if (use.via) places.insert(use.site);
    }
    for (const Address place : places) {
      if (!answered_places_.insert(place).second) continue;
      lessons_.answered.push_back({{place_at(index_, callee), Obstacle::address_taken, place},
                                   taken.size() == 1,
                                   fmt::format("In a run, {} called {} at {}", call.function, call.to, hex(call.at))});
    }
  }

  const CodeModel& model_;
  const CodeIndex& index_;
  Lessons lessons_;
  std::set<Address> answered_places_;
};

}  // namespace

Lessons lessons_of(const CodeModel& model, std::span<const IndirectCall> calls, Grounds& grounds) {
  return calls.empty() ? Lessons() : Learner(model).learn(calls, grounds);
}

}  // namespace rea::lldb

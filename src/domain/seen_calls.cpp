#include "domain/seen_calls.h"

#include <algorithm>

namespace rea {

SeenCalls::SeenCalls(const CodeModel& model) {
  for (const auto& [site, note] : model.annotations().notes) {
    const CodeIndex::Function* caller = note.seen ? model.index().function_containing(site) : nullptr;
    const auto kind = caller != nullptr ? indirect_kind(model.index(), *caller, site) : std::nullopt;
    if (!kind) continue;
    for (const SeenTarget& seen : *note.seen)
      by_caller_.push_back({caller->entry, site, seen.target, *kind, seen.evidence_id});
  }
  by_callee_ = by_caller_;
  std::ranges::stable_sort(by_caller_, {}, &SeenCall::caller);
  std::ranges::stable_sort(by_callee_, {}, &SeenCall::to);
}

std::span<const SeenCall> SeenCalls::from(Address caller) const {
  const auto found = std::ranges::equal_range(by_caller_, caller, {}, &SeenCall::caller);
  return {found.begin(), found.end()};
}

std::span<const SeenCall> SeenCalls::into(Address callee) const {
  const auto found = std::ranges::equal_range(by_callee_, callee, {}, &SeenCall::to);
  return {found.begin(), found.end()};
}

std::optional<ReferenceKind> indirect_kind(const CodeIndex& index, const CodeIndex::Function& function, Address site) {
  for (const Flow& flow : std::ranges::equal_range(index.flows(function), site, {}, &Flow::from)) {
    if (is_unresolved(flow)) return flow.kind == FlowKind::unresolved_call ? ReferenceKind::call : ReferenceKind::jump;
  }
  return std::nullopt;
}

bool add_seen(Repair& repair, const SeenTarget& seen) {
  std::vector<SeenTarget>& all = repair.seen ? *repair.seen : repair.seen.emplace();
  const auto place = std::ranges::lower_bound(all, seen.target, {}, &SeenTarget::target);
  if (place != all.end() && place->target == seen.target) return false;
  all.insert(place, seen);
  return true;
}

bool corrects_discovery(const Repair& repair) {
  return !Repair{repair.is_function, repair.no_return, repair.targets}.is_empty();
}

bool may_be_traced(const Overview& overview) {
  const std::string& processor = overview.architecture;
  return overview.format == "elf" && (overview.kind.ends_with("executable") || overview.kind == "shared library") &&
         (processor == "x86_64" || processor == "x86" || processor == "aarch64");
}

}  // namespace rea

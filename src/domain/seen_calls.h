#pragma once

// The indirect calls that were seen in a run. They are laid over the index, and change nothing in it: a site stays
// unresolved, since it may lead elsewhere too.

#include "domain/code_model.h"

namespace rea {

struct SeenCall {
  Address caller;  // the entry of the function that holds `site`
  Address site;
  Address to;
  ReferenceKind kind = ReferenceKind::call;
  std::string evidence_id;
};

class SeenCalls {
 public:
  // Leaves out those at a site that is no longer unresolved, as when an analyst gave its targets.
  explicit SeenCalls(const CodeModel& model);

  // Each is in order of `site`.
  std::span<const SeenCall> from(Address caller) const;
  std::span<const SeenCall> into(Address callee) const;

 private:
  std::vector<SeenCall> by_caller_, by_callee_;
};

// What the unresolved instruction at `site` does. Nothing if there is none.
std::optional<ReferenceKind> indirect_kind(const CodeIndex& index, const CodeIndex::Function& function, Address site);

// False if the target was known: the first run that saw it stands.
bool add_seen(Repair& repair, const SeenTarget& seen);
// Whether it says more than what was seen.
bool corrects_discovery(const Repair& repair);

// Whether trace_runtime_calls takes such a file, on a machine of its processor.
bool may_be_traced(const Overview& overview);

}  // namespace rea

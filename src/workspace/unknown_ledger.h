#pragma once

#include "domain/unknown.h"
#include "workspace/store.h"

namespace rea {

// Revisions are only ever appended, and the Evidence that they name is kept.
class UnknownLedger {
 public:
  explicit UnknownLedger(Store& store) : store_(store) {}

  // By any unique prefix. Throws `not_found` or `ambiguous`.
  std::string whole_id(std::string_view prefix);
  // As they are stored. Empty if there is no such unknown.
  std::vector<Json> history(std::string_view id);
  // The last revision of each, in the order of asking.
  std::vector<Unknown> latest();

  // Gives what stands, which is an earlier record where the question was asked before.
  Unknown open(const Unknown& unknown);
  void open_all(std::span<const Unknown> unknowns);
  // Throws `revision_conflict` if `expected` is not the last revision, and whatever `change` or its result deserves.
  Unknown revise(std::string_view id, std::optional<uint64_t> expected, const std::function<void(Unknown&)>& change);
  // Takes in a verified history from elsewhere. False if it told nothing new.
  bool merge(std::span<const Json> revisions);

 private:
  void append(const Json& revision);
  void check_dependencies(const Unknown& unknown);
  // Fills in the Evidence of a resolution as verified. Throws `unsupported_claim` if there is none that will do.
  void verify(Unknown& unknown);

  Store& store_;
};

}  // namespace rea

#pragma once

// Looks for a case on which the two sides differ, and gives the verdict.

#include <unordered_set>

#include "replay/blocks.h"
#include "replay/trial.h"

namespace rea::replay {

class Search {
 public:
  Search(Runner& runner, Judge& judge, Explorer& explorer, const CodeIndex::Function& function, c::Type type)
      : runner_(runner), judge_(judge), explorer_(explorer), type_(type), blocks_(runner.world, function) {}

  // It is bounded by work and not by time, so that one seed has one verdict.
  void run(std::span<const std::pair<Case, Origin>> first, uint64_t most_cases);
  void conclude(Answer<Verification>& answer, const std::optional<std::string>& why_never_agrees);

 private:
  struct Witness {
    Case inputs;
    Trial trial;
    Origin origin = Origin::made;
  };

  void try_case(const Case& inputs, Origin origin);
  Counterexample simplest(Witness witness);
  bool is_poorly_covered() const;
  std::optional<std::string> why_unknown() const;

  Runner& runner_;
  Judge& judge_;
  Explorer& explorer_;
  const c::Type type_;
  BlockCoverage blocks_;
  Unmodelled unmodelled_;
  std::unordered_set<uint64_t> tried_;
  uint64_t agreed_ = 0, set_aside_ = 0, doubted_ = 0;
  bool has_seen_effect_ = false, has_run_out_of_inputs_ = false;
  std::map<std::string, uint64_t> causes_;  // of setting aside
  std::string typical_fault_;
  std::optional<std::string> unsupported_;
  std::optional<Witness> different_, doubtful_;
};

}  // namespace rea::replay

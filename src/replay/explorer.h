#pragma once

// Makes the next case from those that have shown something new.

#include <deque>

#include "replay/cells.h"
#include "replay/values.h"

namespace rea::replay {

class Explorer {
 public:
  Explorer(const Runner& runner, const Prototype& prototype, uint64_t seed);

  Case next();
  // After each run of a case, while its trace is there.
  void observe(const Trace& trace, bool ended_normally);
  // After all the runs of a case. `candidate` may be null.
  void learn(const Case& inputs, const Outcome& original, const Outcome* candidate);

  Values values;

 private:
  struct Entry {
    Case inputs;
    std::vector<Cell> cells;
    std::vector<Comparison> comparisons;
    std::vector<TextComparison> texts;
  };

  Case fresh();
  void mutate(Case& inputs, const Entry& entry);
  void change(Case& inputs, const Entry& entry, const Cell& cell);
  void edit_bytes(Case& inputs, const Entry& entry, const Cell& cell);
  void satisfy(Case& inputs, const Entry& entry, Comparison comparison);
  bool satisfy_by_text(Case& inputs, uint64_t have, uint64_t want, uint64_t size);
  void plan_repairs(const Entry& entry, const Stop& stop);
  Value as_value(const Case& inputs, uint64_t bits) const;

  const Runner& runner_;
  const World& world_;
  const Prototype& prototype_;
  const Cells cells_;
  std::vector<uint8_t> seen_ = std::vector<uint8_t>(Trace::feature_count);
  std::deque<Entry> entries_;
  std::vector<size_t> favoured_;  // those that were new in the function itself, and ended normally
  std::deque<Case> planned_;
  uint64_t made_ = 0;

  // Of the case that is being run.
  Entry pending_;
  bool is_new_ = false, is_favoured_ = false;
};

}  // namespace rea::replay

#pragma once

// The parts of a case that a run depended on. Nothing need be declared of an object or a global: what the code reads
// of it shows where its fields are.

#include "replay/runner.h"

namespace rea::replay {

struct Cell {
  enum class Kind : uint8_t { argument, object, global, call_result, call_output, allocation };

  Kind kind = Kind::argument;
  uint64_t number = 0;  // of the argument, object or call; a global's address
  uint64_t offset = 0;  // in the object
  uint64_t size = 0;
  c::Type type = nullptr;  // if it is sure

  auto operator<=>(const Cell&) const = default;
};

class Cells {
 public:
  Cells(const World& world, const Prototype& prototype) : world_(world), prototype_(prototype) {}

  // In the order in which they were first read. `candidate` may be null.
  std::vector<Cell> of(const Case& inputs, const Outcome& original, const Outcome* candidate) const;
  bool may_point(const Cell& cell) const {
    return cell.type != nullptr ? is_pointer(cell.type) : cell.size == world_.abi.word_size();
  }
  Value get(const Case& inputs, const Cell& cell) const;
  void set(Case& inputs, const Cell& cell, Value value) const;

 private:
  bool is_input(Span global, const Outcome* candidate, bool precedes_fault) const;

  const World& world_;
  const Prototype& prototype_;
};

}  // namespace rea::replay

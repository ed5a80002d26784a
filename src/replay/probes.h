#pragma once

// Unicorn reports the comparisons of x86 alone. Those of other processors are found in the lifted instruction, and
// their operands are read just before it runs.

#include <optional>
#include <vector>

#include "replay/interface.h"

namespace rea::replay {

struct Probe {
  struct Operand {
    std::optional<Location> location;
    uint64_t constant = 0;

    bool operator==(const Operand&) const = default;
  };

  uint64_t address = 0;
  Operand left, right;
  uint64_t size = 0;
  bool negates = false;  // the two are added, so it is `-right` that `left` is held against

  bool operator==(const Probe&) const = default;
};

void add_probes(const native::ir::Code& instruction, uint64_t address, std::vector<Probe>& probes);

}  // namespace rea::replay

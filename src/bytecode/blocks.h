#pragma once

#include <span>
#include <vector>

#include "bytecode/method.h"
#include "domain/program.h"

namespace rea::bytecode {

// Where control goes from one instruction.
struct Step {
  AddressRange range;
  bool falls_through = true;
  std::vector<Address> targets;
};

// `steps` are in address order. A block in a guarded range has its handlers among its successors.
std::vector<BasicBlock> basic_blocks(std::span<const Step> steps, std::span<const Handler> handlers = {});

}  // namespace rea::bytecode

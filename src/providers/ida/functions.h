#pragma once

// ida-pro-mcp calls a cross-reference only `code` or `data`, and counts the step to the next instruction as one. So
// whether it is a call, a tail call or a case of a switch is told here, from the mnemonic and from where it leads.

#include "base/json.h"
#include "native/load/image.h"
#include "providers/bridge/engine.h"

namespace rea::ida {

struct Instruction {
  Address address;
  std::string text;
  std::vector<Address> code_targets, data_targets;
};

struct FlowChart {
  // From a list of ida-pro-mcp's blocks, less the empty ones that stand for other functions.
  explicit FlowChart(const JsonArray& listed);

  std::vector<AddressRange> ranges() const;

  std::vector<bridge::EngineBlock> blocks;
  bool never_returns = false;
};

// The instructions are in address order.
bridge::EngineFunction function_from(Address entry, const FlowChart& chart, std::span<const Instruction> instructions,
                                     const native::Image& image);

}  // namespace rea::ida

#pragma once

#include <map>

#include "oracle.h"

namespace rea::native::check {

// A sample's instructions, each lifted for every state in which it can be reached.
class Lifted {
 public:
  using Place = std::pair<Address, LiftState>;
  struct Step {
    ir::Code code;
    Place next;
  };

  // Takes as much of `bytes` as is lifted together. The sample is empty if they are no instructions.
  Lifted(const Lifter& lifter, Bytes bytes, bool is_thumb);

  Place start() const { return {code_address, {sample.is_thumb}}; }
  Address end() const { return code_address + sample.bytes.size(); }
  bool has(std::initializer_list<ir::Op> ops) const;

  Sample sample;
  std::map<Place, Step> steps;
};

}  // namespace rea::native::check

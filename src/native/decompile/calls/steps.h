#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <mutex>

#include "native/decompile/subject.h"

namespace rea::native::decompile {

// What one instruction does to the registers, and where it leads.
struct Step {
  Registers read, written;  // a write to part of a register is no reading of the rest
  std::optional<Address> target;
  std::optional<Callee> callee;  // if it may go to another function
  LiftState next_state;
  uint8_t length = 0;  // zero if the bytes are no instruction
  ir::Op last = ir::Op::constant;
  bool may_be_skipped = false;
};

// The code after a call is walked for its callee, and again for each function whose result that one returns.
// This keeps the latest steps, so that an instruction is seldom lifted twice for it.
class Steps {
 public:
  explicit Steps(const Subject& subject) : subject_(subject) {}

  // `scratch` is overwritten.
  Step at(Address address, LiftState state, ir::Code& scratch) const;

 private:
  const Subject& subject_;
  mutable std::mutex mutex_;
  mutable boost::unordered_flat_map<std::pair<uint64_t, uint32_t>, Step> kept_;
};

}  // namespace rea::native::decompile

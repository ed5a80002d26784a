#pragma once

#include "base/address.h"
#include "base/bytes.h"
#include "native/ir/code.h"
#include "native/load/image.h"

namespace rea::native {

// What an instruction's meaning takes from those before it. One address may be reached in several states, and is
// then lifted for each. A function's entry and the destination of a jump have `settled()`.
struct LiftState {
  bool is_thumb = false;
  // What is owed to the next instructions, such as the rest of an IT block. Only the lifter reads it.
  uint8_t pending = 0;
  // One more than the number of an ARM condition that is known to hold, or zero.
  uint8_t known = 0;

  LiftState settled() const { return {is_thumb}; }
  // For a `branch` to the next instruction, which skips the rest of this one.
  LiftState after_skip() const {
    return {is_thumb, pending, static_cast<uint8_t>(known == 0 ? 0 : ((known - 1) ^ 1) + 1)};
  }
  auto operator<=>(const LiftState&) const = default;
};

// The meaning of one architecture's instructions. Any thread may use a lifter.
class Lifter {
 public:
  virtual ~Lifter() = default;

  virtual ir::RegisterFile registers() const = 0;
  // Appends one instruction and gives its length, or appends nothing and gives zero if the bytes are none. `state`
  // becomes that of the next instruction. A MIPS branch and its delay slot are one instruction.
  // An instruction whose meaning is not known here becomes an intrinsic over the registers that it uses.
  virtual size_t lift(Bytes bytes, Address address, ir::Code& code, LiftState& state) const = 0;

  size_t lift(Bytes bytes, Address address, ir::Code& code) const {
    LiftState state;
    return lift(bytes, address, code, state);
  }
};

// Null for an architecture that has none.
const Lifter* lifter_for(const Image& image);
const Lifter* lifter_for(Architecture architecture);

}  // namespace rea::native

#pragma once

// What becomes of a function's constants. Nothing in the code marks one as an address, so its use has to.

#include "wasm/body.h"

namespace rea::wasm {

enum class Usage : uint8_t {
  read,        // the address of a load
  write,       // of a store
  passed,      // stored, returned, given to a call or added to: it may be an address
  arithmetic,  // masked, multiplied or compared
  callee,      // the slot of an indirect call
  placement,   // where memory.init puts the whole of a segment
};

// What a value is counted from. One that is `loaded` is whatever memory holds at that address.
enum class Base : uint8_t { zero, memory, table, loaded };

struct UsedConstant {
  uint32_t offset = 0;  // of the instruction that spells it; for a callee, of the call
  Usage usage = Usage::passed;
  Base base = Base::zero;
  bool is_padded = false;
  uint64_t value = 0;
  uint64_t segment = 0;  // of a placement
};

std::vector<UsedConstant> used_constants(const Module& module, const Body& body);

}  // namespace rea::wasm

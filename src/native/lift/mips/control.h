#pragma once

// A branch reads its operands and links before the instruction in its delay slot, and leaves after it.

#include <optional>

#include "native/lift/mips/context.h"

namespace rea::native::mips_lifting {

struct Transfer {
  Op op;  // jump, call or ret
  Term condition;
  Term destination;
  bool is_likely = false;  // the slot runs only if the branch is taken
};

// Emits what comes before the slot. Nothing for an instruction that has none.
std::optional<Transfer> begin_transfer(const Context& context);
void finish_transfer(const Context& context, const Transfer& transfer);

}  // namespace rea::native::mips_lifting

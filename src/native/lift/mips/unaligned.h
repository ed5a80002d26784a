#pragma once

// `lwl` and `lwr`, or `swl` and `swr`, each move the part of an unaligned word that lies in one aligned word. Alone,
// each is a tangle of shifts and masks. So where the other half follows, the first is lifted as the whole access, and
// the second as nothing.

#include <optional>

#include "base/bytes.h"
#include "native/lift/mips/context.h"

namespace rea::native::mips_lifting {

bool is_partial_access(Fields fields);
bool lift_partial_access(const Context& context);

// Lifts the whole access if its other half is among the `following` instructions and nothing before that can tell.
// Gives how many lie between the two.
std::optional<unsigned> lift_whole_access(const Context& context, Bytes following, ir::RegisterFile registers);

}  // namespace rea::native::mips_lifting

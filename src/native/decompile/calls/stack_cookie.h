#pragma once

// Microsoft's compiler guards a frame with routines that follow no convention: they keep the result's register, and
// on ARM64 they move the stack pointer. A stripped file does not name them, so they are known by their code.

#include <optional>

#include "native/decompile/subject.h"

namespace rea::native::decompile {

// It holds the value that the C runtime's cookie has until start-up.
bool is_stack_cookie(const Subject& subject, Address address);

// What the routine adds to the stack pointer, which is all that its caller sees of it. Nothing for other code.
std::optional<int64_t> cookie_routine_at(const Subject& subject, Address entry);

}  // namespace rea::native::decompile

#pragma once

// The functions of the C and C++ libraries and of Windows through which a name or a table may pass.

#include "native/registrations/walk.h"

namespace rea::native::registrations {

// Sets the variables that a loader would, and gives the thread pointer.
Partial start_c_library(const Image& image, Memory& memory);

// Nothing for a function that it does not know.
std::optional<Reply> answer_as_c_library(Machine& machine, const Call& call);

// Stands for the function that the loader puts in the descriptor of a thread-local variable.
inline constexpr std::string_view tls_descriptor = "<descriptor>";

// Whether its callers count on every register but the result.
inline bool keeps_registers(std::string_view name) {
  return name == tls_descriptor || name == "_tlv_bootstrap" || name.ends_with("chkstk_darwin");
}

}  // namespace rea::native::registrations

#pragma once

// What a call passes, as far as the caller's own code shows.

#include "native/decompile/draft.h"

namespace rea::native::decompile {

// From a library's prototype or from debug information, if either has it.
std::optional<Signature> known_signature(const Subject& subject, Callee callee);

// Only if it is from an analyst's prototype.
std::optional<Signature> analysts_signature(const Subject& subject, Callee callee);

// Null if the draft has none there.
ssa::Value operand_at(const Draft& draft, ssa::Value call, Location location);

// The values that reach `value` through phis and choices.
std::vector<ssa::Value> sources_of(std::span<const ssa::Value> values);

// The low bits that were last written, where the rest of a register is left over from before.
ssa::Value written_part(ssa::Value value);
// The same, unless the processor writes this location only whole.
ssa::Value written_part(const Abi& abi, Location location, ssa::Value value);
// Whether a float register holds a float of 32 bits.
bool holds_single(ssa::Value value);

// Whether an argument register holds only what an earlier call left in it.
bool is_left_by_call(const Abi& abi, ssa::Value value);

// For a callee that is not known: the locations that were set for the call, and those that come before them.
std::vector<Location> evident_arguments(const Subject& subject, const Draft& draft, ssa::Value call);

// Adds the arguments that a literal format calls for, so that the signature is whole. False if there is none.
bool add_formatted_arguments(const Subject& subject, const Draft& draft, ssa::Value call, Signature& signature);

// For a variadic callee that is not known: how many integers it is given if one of them is a format like printf's.
size_t most_formatted(const Subject& subject, const Draft& draft, ssa::Value call);

// The bits of one of its words that a parameter has.
uint64_t bits_of(const Abi& abi, const Parameter& parameter, Location word);

}  // namespace rea::native::decompile

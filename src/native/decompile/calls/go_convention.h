#pragma once

// Since 1.17, Go on x86-64 passes up to nine words in registers, both ways, and keeps the goroutine in r14.

#include "native/decompile/subject.h"

namespace rea::native::decompile {

// Go's convention for a program that has no C in it, and otherwise `platform`.
Abi with_go_convention(Abi platform, const Image& image, const CodeIndex& index);

// Nothing under any other convention.
std::optional<Location> goroutine_register(const Abi& abi);

// A function loads exactly its arguments again once its stack has grown. Nothing for one that never grows it.
std::optional<Registers> go_arguments(const Subject& subject, FunctionRow function);

// The variable that this function tests before it tells the garbage collector of a store.
std::optional<Address> write_barrier_flag(const Subject& subject, FunctionRow function);

}  // namespace rea::native::decompile

#pragma once

#include <optional>
#include <set>

#include "domain/code_index.h"
#include "native/load/image.h"

namespace rea::native::c {

std::optional<Address> main_of(const CodeIndex& index);

// The functions that compilers and linkers add to every program, and so will add again: the entry point and what
// only it leads to, .init and .fini, and the like. Stubs are not listed.
std::set<Address> startup_functions(const Image& image, const CodeIndex& index);

}  // namespace rea::native::c

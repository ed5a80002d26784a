#pragma once

#include "domain/details.h"
#include "native/load/load.h"

namespace rea::native {

// `files` are those found at the Identity::debug_paths of a core file.
void add_details(const Image& image, DebugFiles files, ProgramDetails& details);

// The property list in a Mach-O file's signature. Empty where there is none.
Bytes entitlements_of(const Image& image);

// Names the vtables that RTTI shows, and the functions in them, where they have no name. Reading the classes needs no
// facts, so it is a step of its own.
using ClassNamer = std::function<void(CodeFacts&)>;
ClassNamer read_class_names(const Image& image);

}  // namespace rea::native

#pragma once

// The readers behind `add_details`. Each adds what it can, and throws `unsupported_target` where it can go no further.

#include <optional>
#include <string>
#include <string_view>

#include "domain/details.h"
#include "native/load/damage.h"
#include "native/load/load.h"

namespace rea::native {

// The target's text, cut so that no row can fill a reply.
std::string row_text(std::string_view text);

// Nothing if the program has no build information.
std::optional<std::string> go_version(const Image& image);
void add_go_build(const Image& image, ProgramDetails& details);

void add_rust_crates(const Image& image, ProgramDetails& details);

void add_objc_classes(const Image& image, ProgramDetails& details);
void add_objc_methods(const Image& image, Names& names);

void add_cpp_classes(const Image& image, ProgramDetails& details);

void add_signature(const Image& image, ProgramDetails& details);

}  // namespace rea::native

#pragma once

#include "native/decompile/known/declared_types.h"
#include "native/decompile/known/platform.h"

namespace rea::native {

// As DeclaredTypes::format_arguments. The types live for ever.
std::optional<std::vector<c::Type>> format_argument_types(std::string_view format, FormatStyle style,
                                                          const Platform& platform);

}  // namespace rea::native

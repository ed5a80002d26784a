#pragma once

// Which third-party package some code is from. Each gives nothing if it cannot tell.

#include "javascript/syntax.h"

namespace rea::javascript::bundles {

std::optional<std::string> package_in_path(std::string_view path);
// These two infer it: from a licence comment with a name and a version, and from text that only one package has.
std::optional<std::string> package_in_banner(const Syntax& syntax, Span span);
std::optional<std::string> package_by_marks(std::string_view code);

}  // namespace rea::javascript::bundles

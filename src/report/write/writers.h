#pragma once

#include "report/document.h"

namespace rea::report {

// One page that needs no other file, and is forbidden to fetch any.
std::string as_html(const Document& document);
// GitHub's dialect, with graphs as Mermaid.
std::string as_markdown(const Document& document);

inline constexpr std::string_view too_large_to_draw =
    "This graph is too large to draw here. A report with --format dot holds it.";

}  // namespace rea::report

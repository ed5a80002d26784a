#pragma once

#include <string>
#include <string_view>

namespace rea::report {

// Each also spells out what is invisible or would reorder text.

// For an element's content, or an attribute in quotes.
std::string html_text(std::string_view text);
// For a paragraph, a heading or a table's cell.
std::string markdown_text(std::string_view text);
std::string markdown_code(std::string_view text, bool is_in_table);
// `lines` are escaped already. No run of backticks among them can end it.
std::string markdown_fence(std::string_view language, std::string_view lines);

}  // namespace rea::report

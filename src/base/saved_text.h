#pragma once

#include <string>

namespace rea {

// What a person saved, as UTF-8. A byte-order mark, of UTF-8 or UTF-16, is honoured and dropped.
std::string saved_text(std::string bytes);

// Takes the first line off `text`, and gives it without its LF or CRLF.
std::string_view take_line(std::string_view& text);

}  // namespace rea

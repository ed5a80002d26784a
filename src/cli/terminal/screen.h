#pragma once

#include <string>
#include <string_view>

#include "domain/highlight.h"

namespace rea::cli {

enum class Style : uint8_t { plain, bold, faint, red, green, yellow, blue, magenta, cyan };

// Where standard output or standard error leads.
class Screen {
 public:
  explicit Screen(int descriptor);

  bool is_terminal() const { return is_terminal_; }
  // Whether a line can be drawn over.
  bool can_redraw() const { return can_redraw_; }
  bool has_colour() const { return has_colour_; }
  size_t width() const;

  // Each gives the text as it is where there is no colour.
  std::string styled(Style style, std::string_view text) const;
  std::string code(std::string_view line, Language language) const;

 private:
  int descriptor_;
  bool is_terminal_, can_redraw_, has_colour_;
};

// The columns that text with no control character takes up.
size_t display_width(std::string_view text);

}  // namespace rea::cli

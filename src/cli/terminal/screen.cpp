#include "cli/terminal/screen.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <clocale>
#include <cwchar>

#include "base/text.h"
#include "workspace/settings.h"

namespace rea::cli {

Screen::Screen(int descriptor)
    : descriptor_(descriptor),
      is_terminal_(isatty(descriptor) != 0),
      can_redraw_(is_terminal_ && environment_variable("TERM") != "dumb"),
      has_colour_(can_redraw_ && !environment_variable("NO_COLOR")) {}

size_t Screen::width() const {
  winsize size{};
  return ioctl(descriptor_, TIOCGWINSZ, &size) == 0 && size.ws_col != 0 ? size.ws_col : 80;
}

std::string Screen::styled(Style style, std::string_view text) const {
  static constexpr std::array codes{0, 1, 2, 31, 32, 33, 34, 35, 36};
  if (!has_colour_ || style == Style::plain || text.empty()) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", codes[std::to_underlying(style)], text);
}

std::string Screen::code(std::string_view line, Language language) const {
  static constexpr std::array styles{Style::plain,  Style::magenta, Style::cyan, Style::bold,
                                     Style::yellow, Style::green,   Style::faint};
  std::string text;
  for (const Token& token : highlight(line, language))
    text += styled(styles[std::to_underlying(token.kind)], token.text);
  return text;
}

size_t display_width(std::string_view text) {
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = uselocale(unicode);
  size_t width = 0;
  while (!text.empty()) {
    const CodePoint point = first_code_point(text);
    const int columns = wcwidth(static_cast<wchar_t>(point.value));
    width += columns < 0 || point.length == 0 ? 1 : columns;
    text.remove_prefix(std::max<size_t>(point.length, 1));
  }
  uselocale(before);
  return width;
}

}  // namespace rea::cli

#include "javascript/view/line_breaker.h"

#include "javascript/view/pieces.h"

namespace rea::javascript {
namespace {

constexpr size_t width = 110;
constexpr size_t deepest_indentation = 60;

// Whether two tokens would read as others with nothing between them.
bool would_merge(std::string_view before, std::string_view after) {
  const char last = before.back(), first = after.front();
  return (is_in_word(last) && is_in_word(first) && after != "${") || ((last == '+' || last == '-') && first == last) ||
         (last == '/' && (first == '/' || first == '*')) ||
         (first == '.' && before.find_first_not_of("0123456789_") == std::string_view::npos);
}

}  // namespace

// From inside `depth` groups, as far as the first place outside them where the line could end.
bool LineBreaker::fits(size_t first, size_t depth, Group group, size_t column) const {
  bool has_left = false;
  for (const Item& item : std::span(items_).subspan(first)) {
    column += item.text.size();
    if (column > width) return false;
    if (item.type == Type::open) ++depth;
    if (item.type == Type::close) has_left |= depth <= 1, depth -= depth != 0 ? 1 : 0;
    if (item.type == Type::hug && (has_left || group == Group::hugging)) return true;
    if (item.type != Type::gap && item.type != Type::closing_gap) continue;
    if (has_left || depth == 0) return true;
    if (item.kind >= Break::hard) return group == Group::hugging;
    if (item.kind != Break::soft) ++column;
  }
  return true;
}

std::vector<LaidLine> LineBreaker::lines() const {
  struct Open {
    bool is_broken;
    size_t indentation;
  };
  std::vector<Open> open{{true, 0}};
  std::vector<LaidLine> lines;
  std::optional<size_t> new_line = 0;  // its indentation, until it has text
  std::string_view last;
  for (size_t place = 0; const Item& item : items_) {
    ++place;
    const size_t column = new_line ? *new_line : lines.back().text.size();
    if (item.type == Type::open) {
      const bool is_broken = item.group == Group::broken || !fits(place, 1, item.group, column);
      const size_t step = is_broken && item.group != Group::flush ? 2 : 0;
      open.push_back({is_broken, std::min(open.back().indentation + step, deepest_indentation)});
    } else if (item.type == Type::close) {
      open.pop_back();
    } else if (item.type == Type::gap || item.type == Type::closing_gap) {
      const bool is_taken =
          item.kind >= Break::hard ||
          (open.back().is_broken && (item.kind != Break::fill || !fits(place, 0, Group::whole, column + 1)));
      if (is_taken && (item.kind != Break::kept || !new_line))
        new_line = open[open.size() - (item.type == Type::gap ? 1 : 2)].indentation;
      if (!new_line && item.kind != Break::soft) lines.back().text += last = " ";
    } else if (item.type == Type::space) {
      if (!new_line && last != " ") lines.back().text += last = item.text;
    } else if (!item.text.empty()) {
      if (new_line) {
        lines.push_back({std::string(*std::exchange(new_line, std::nullopt), ' '), item.offset});
      } else if (would_merge(last, item.text)) {
        lines.back().text += ' ';
      }
      lines.back().text += last = item.text;
    }
  }
  return lines;
}

}  // namespace rea::javascript

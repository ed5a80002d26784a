#include "cli/terminal/display.h"

#include "base/text.h"
#include "cli/reference.h"

namespace rea::cli {
namespace {

using Row = std::vector<std::string_view>;

std::vector<std::string_view> lines_of(std::string_view text) {
  return split(text.substr(0, text.size() - (text.ends_with('\n') ? 1 : 0)), '\n');
}

Style style_of_word(std::string_view word) {
  static constexpr std::array styles{Style::plain, Style::green, Style::yellow, Style::red, Style::faint};
  return styles[std::to_underlying(tone_of(word))];
}

class Display {
 public:
  explicit Display(const Screen& screen) : screen_(screen) {}

  std::string of(std::string_view reply) && {
    const std::vector<std::string_view> lines = lines_of(reply);
    add_provenance(lines.front());
    for (auto line = lines.begin() + 1; line != lines.end();) {
      const auto end = std::find_if(line + 1, lines.end(), [](std::string_view row) { return !row.starts_with(' '); });
      end == line + 1 ? add_field(*line) : add_list(*line, {line + 1, end});
      line = end;
    }
    return std::move(text_);
  }

 private:
  void add_provenance(std::string_view line) {
    for (const std::string_view word : split(line, ' ')) {
      const Style style = text_.empty() ? Style::bold : style_of_word(word.substr(0, word.find(';')));
      text_ += screen_.styled(style, word) + ' ';
    }
    text_.back() = '\n';
  }

  // Only prose is broken into lines: a name, a path or a command stays whole, to be copied.
  std::string folded(std::string_view prose, size_t indent) const {
    const std::string lines = wrapped(trimmed(prose), std::max<size_t>(screen_.width(), 40) - indent - 1);
    std::string text;
    for (const std::string_view line : split(lines, '\n'))
      text.append(text.empty() ? 1 : indent + 1, ' ').append(line) += '\n';
    return text;
  }

  void add_field(std::string_view line) {
    const size_t end = std::min(line.find(": "), line.size() - 1) + 1;
    const std::string_view label = line.substr(0, end), value = line.substr(end);
    const bool is_caveat = label == "gap:" || label == "limit:" || label == "unavailable:";
    text_ += screen_.styled(is_caveat ? Style::yellow : Style::bold, label);
    text_ += is_caveat ? folded(value, label.size())
                       : screen_.styled(label == "next:" ? Style::faint : style_of_word(trimmed(value)), value) + '\n';
  }

  // The heading is "NAME (COUNT): COLUMN COLUMN".
  void add_list(std::string_view heading, std::span<const std::string_view> lines) {
    const size_t end = std::min(heading.find("):"), heading.size() - 2) + 2;
    const std::string_view name = heading.substr(0, heading.find(' '));
    text_ += screen_.styled(Style::bold, heading.substr(0, end)) + '\n';
    if (end == heading.size()) {
      for (const std::string_view line : lines) text_ += "  " + plain_row(name, line.substr(1)) + '\n';
      return;
    }
    std::vector<Row> rows{split(heading.substr(end + 1), ' ')};
    for (const std::string_view line : lines) rows.push_back(split(line.substr(1), '\t'));
    add_table(name, rows);
  }

  std::string plain_row(std::string_view list, std::string_view row) const {
    if (list == "pseudocode") return screen_.code(row, Language::c);
    if (list != "diff") return std::string(row);
    const Style style = row.starts_with('+') ? Style::green : row.starts_with('-') ? Style::red : Style::plain;
    return screen_.styled(row.starts_with("@@") ? Style::cyan : style, row);
  }

  std::string cell(std::string_view list, std::string_view column, std::string_view text) const {
    if (list == "assembly" && column != "address") return screen_.code(text, Language::assembly);
    if (column == "instruction") return screen_.code(text, Language::assembly);
    if (column == "code") return screen_.code(text, Language::c);
    if (text.starts_with("0x")) return screen_.styled(Style::cyan, text);
    if (column == "status") return screen_.styled(style_of_word(text), text);
    return screen_.styled(text.starts_with('"') ? Style::green : Style::plain, text);
  }

  // The first row names the columns. A cell that is very long pushes on its own row, and widens no other.
  void add_table(std::string_view list, const std::vector<Row>& rows) {
    const size_t widest = screen_.width() / 2;
    const Row& names = rows.front();
    std::vector<size_t> widths(names.size());
    for (const Row& row : rows) {
      for (size_t column = 0; column < std::min(row.size() - 1, names.size()); ++column) {
        if (const size_t width = display_width(row[column]); width <= widest)
          widths[column] = std::max(widths[column], width);
      }
    }
    for (const Row& row : rows) {
      size_t used = 0, start = 0;
      for (size_t column = 0; column < row.size(); ++column) {
        const size_t gap = 2 + start - std::min(start, used);
        const bool is_named = column < names.size();
        text_.append(gap, ' ') += &row == &names ? screen_.styled(Style::faint, row[column])
                                                 : cell(list, is_named ? names[column] : "", row[column]);
        used += gap + display_width(row[column]);
        start += 2 + (is_named ? widths[column] : 0);
      }
      text_ += '\n';
    }
  }

  const Screen& screen_;
  std::string text_;
};

}  // namespace

std::string displayed_reply(const Screen& screen, std::string_view text) {
  return screen.is_terminal() ? Display(screen).of(text) : std::string(text);
}

std::string displayed_error(const Screen& screen, std::string_view text) {
  std::string shown;
  for (const std::string_view line : lines_of(text)) {
    const std::string_view label = line.substr(0, line.find(':') + 1);
    shown += screen.styled(shown.empty() ? Style::red : Style::bold, label).append(line.substr(label.size())) + '\n';
  }
  return shown;
}

std::string displayed_statuses(const Screen& screen, std::string_view text) {
  constexpr size_t deepest_status = 2;
  std::string shown;
  for (const std::string_view line : text.empty() ? Row() : lines_of(text)) {
    const size_t start = std::min({line.find_first_not_of(' '), deepest_status, line.size()});
    const std::string_view word = line.substr(start, line.find(' ', start) - start);
    shown.append(line.substr(0, start)).append(screen.styled(style_of_word(word), word));
    shown.append(line.substr(start + word.size())) += '\n';
  }
  return shown;
}

std::string displayed_c(const Screen& screen, std::string_view text) {
  if (!screen.has_colour()) return std::string(text);
  std::string shown;
  for (const std::string_view line : lines_of(text)) shown += screen.code(line, Language::c) + '\n';
  return shown;
}

}  // namespace rea::cli

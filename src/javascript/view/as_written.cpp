#include "javascript/lines.h"
#include "javascript/view/layout.h"

namespace rea::javascript {
namespace {

// A tab is two spaces.
size_t indentation(std::string_view line) {
  const std::string_view blanks = line.substr(0, line.find_first_not_of(" \t"));
  return blanks.size() + std::ranges::count(blanks, '\t');
}

std::vector<LaidLine> split_lines(const Excerpt& excerpt, std::span<const Replacement> replacements) {
  const std::string_view text = excerpt.syntax().text;
  std::vector<LaidLine> lines{{"", excerpt.span().start}};
  for (uint32_t at = excerpt.span().start; at < excerpt.span().end;) {
    if (!replacements.empty() && replacements.front().start <= at) {
      lines.back().text += replacements.front().text;
      at = replacements.front().end;
      replacements = replacements.subspan(1);
    } else if (text[at] == '\n' || text[at] == '\r') {
      at += ending_size(text.substr(at));
      lines.push_back({"", at});
    } else {
      lines.back().text += text[at++];
    }
  }
  return lines;
}

// The space in these is part of a value.
class Literals {
 public:
  explicit Literals(const Syntax& syntax) {
    for (const Node& node : syntax.nodes) {
      if (node.kind == Kind::string) spans_.push_back(node);
      for (const Node& part : node.kind == Kind::template_string ? node.children() : decltype(node.children())()) {
        if (part.kind == Kind::fragment) spans_.push_back(part);
      }
    }
    std::ranges::sort(spans_, {}, &Span::start);
  }

  bool has(uint32_t offset) const {
    const auto after = std::ranges::upper_bound(spans_, offset, {}, &Span::start);
    return after != spans_.begin() && offset < std::prev(after)->end;
  }

 private:
  std::vector<Span> spans_;
};

// Of the line of the file on which the function starts.
size_t outer_indentation(const Excerpt& excerpt) {
  constexpr size_t farthest_back = 1000;
  const size_t offset = excerpt.address_of(excerpt.span().start) - excerpt.file().base;
  const std::string_view before =
      excerpt.file().text.substr(0, offset).substr(offset - std::min(offset, farthest_back));
  return indentation(before.substr(before.find_last_of("\r\n") + 1));
}

}  // namespace

std::vector<LaidLine> as_written(const Excerpt& excerpt, std::span<const Replacement> replacements) {
  std::vector<LaidLine> lines = split_lines(excerpt, replacements);
  const Literals literals(excerpt.syntax());
  const auto starts_in_literal = [&](const LaidLine& line) {
    return line.offset != 0 && literals.has(line.offset - 1);
  };
  const auto is_blank = [](const LaidLine& line) { return line.text.find_first_not_of(" \t") == std::string::npos; };
  size_t common = excerpt.root().kind == Kind::program ? SIZE_MAX : outer_indentation(excerpt);
  for (const LaidLine& line : std::span(lines).subspan(excerpt.root().kind == Kind::program ? 0 : 1)) {
    if (!is_blank(line) && !starts_in_literal(line)) common = std::min(common, indentation(line.text));
  }
  for (size_t number = 0; number < lines.size(); ++number) {
    LaidLine& line = lines[number];
    if (number + 1 == lines.size() || !starts_in_literal(lines[number + 1]))
      line.text.erase(line.text.find_last_not_of(" \t") + 1);
    if (starts_in_literal(line) || line.text.empty()) continue;
    const size_t width = indentation(line.text),
                 blanks = std::min(line.text.find_first_not_of(" \t"), line.text.size());
    line.text.replace(0, blanks, width - std::min(width, common), ' ');
    line.offset += blanks;
  }
  lines.erase(lines.begin(), std::ranges::find_if_not(lines, is_blank));
  while (!lines.empty() && is_blank(lines.back())) lines.pop_back();
  return lines;
}

}  // namespace rea::javascript

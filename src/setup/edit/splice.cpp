#include "setup/edit/splice.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace rea::setup {
namespace {

constexpr std::string_view line_ends = "\r\n", blanks = " \t", white_space = " \t\r\n";

size_t start_of_line(std::string_view text, size_t at) { return text.substr(0, at).find_last_of(line_ends) + 1; }

bool is_blank(std::string_view text, Span span) { return text.find_first_not_of(white_space, span.begin) >= span.end; }

}  // namespace

std::string_view line_end_of(std::string_view text) {
  const std::string_view rest = text.substr(end_of_line(text, 0));
  if (rest.starts_with("\r\n")) return "\r\n";
  return rest.starts_with('\r') ? "\r" : "\n";
}

size_t line_number(std::string_view text, size_t at) {
  return 1 + std::ranges::count(text.substr(0, at), line_end_of(text).back());
}

std::string_view indentation(std::string_view text, size_t at) {
  const std::string_view line = text.substr(start_of_line(text, at));
  return line.substr(0, line.find_first_not_of(blanks));
}

bool starts_line(std::string_view text, size_t at) { return is_blank(text, {start_of_line(text, at), at}); }

size_t end_of_line(std::string_view text, size_t at) {
  return std::min(text.find_first_of(line_ends, at), text.size());
}

std::string spliced(std::string_view text, Span span, std::string_view replacement) {
  return std::string(text).replace(span.begin, span.end - span.begin, replacement);
}

std::string without_lines(std::string_view text, Span span) {
  span = {start_of_line(text, span.begin), end_of_line(text, span.end)};
  // The line end before them goes, so that a file which lacks a last one stays so.
  if (span.begin > 0) {
    span.begin -= text.substr(0, span.begin).ends_with("\r\n") ? 2 : 1;
  } else if (span.end < text.size()) {
    span.end += line_end_of(text.substr(span.end)).size();
  }
  return spliced(text, span, "");
}

std::string with_member(std::string_view text, Span braces, std::span<const Member> members, std::string_view addition,
                        std::optional<std::string_view> indent) {
  const size_t closing = braces.end - 1;
  const bool has_trailing_comma = !members.empty() && members.back().comma;
  std::string piece = fmt::format("{}{}", addition, has_trailing_comma ? "," : "");
  size_t at = braces.begin + 1;
  if (indent) {
    // Past any comment, which belongs to what it follows.
    at = std::min(closing, end_of_line(text, text.find_last_not_of(white_space, closing - 1)));
    piece = fmt::format("{}{}{}", line_end_of(text), *indent, piece);
    if (members.empty() && at == closing)
      piece += fmt::format("{}{}", line_end_of(text), indentation(text, braces.begin));
  } else if (!members.empty()) {
    at = has_trailing_comma ? *members.back().comma + 1 : members.back().end;
    piece.insert(0, " ");
  }
  std::string edited = spliced(text, {at, at}, piece);
  if (!members.empty() && !has_trailing_comma) edited.insert(members.back().end, ",");
  return edited;
}

std::string without_member(std::string_view text, Span braces, std::span<const Member> members, size_t index) {
  const Member& member = members[index];
  const Span inside{braces.begin + 1, braces.end - 1};
  if (is_blank(text, {inside.begin, member.begin}) && is_blank(text, {member.end, inside.end}))
    return spliced(text, inside, "");

  std::string edited(text);
  if (member.comma) edited.erase(*member.comma, 1);
  if (!starts_line(edited, member.begin)) {
    edited = spliced(edited, {edited.find_last_not_of(blanks, member.begin - 1) + 1, member.end}, "");
  } else if (is_blank(edited, {member.end, end_of_line(edited, member.end)})) {
    edited = without_lines(edited, member);
  } else {
    edited = spliced(edited, {member.begin, edited.find_first_not_of(blanks, member.end)}, "");
  }
  if (!member.comma && index > 0) edited.erase(*members[index - 1].comma, 1);
  return edited;
}

}  // namespace rea::setup

#pragma once

// Edits of text that JSON and TOML share. Each removal is the inverse of an insertion.

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace rea::setup {

struct Span {
  size_t begin = 0;
  size_t end = 0;
};

// A key and its value between braces.
struct Member : Span {
  std::optional<size_t> comma;  // the one after it
};

// Whichever the text uses first.
std::string_view line_end_of(std::string_view text);
size_t line_number(std::string_view text, size_t at);
// Of the line that holds `at`.
std::string_view indentation(std::string_view text, size_t at);
bool starts_line(std::string_view text, size_t at);
size_t end_of_line(std::string_view text, size_t at);

std::string spliced(std::string_view text, Span span, std::string_view replacement);
// Without the lines that the span touches.
std::string without_lines(std::string_view text, Span span);

// Puts `addition` last among the members: on a line of its own if `indent` is given, and else beside them.
std::string with_member(std::string_view text, Span braces, std::span<const Member> members, std::string_view addition,
                        std::optional<std::string_view> indent);
// Comments outside the member stay.
std::string without_member(std::string_view text, Span braces, std::span<const Member> members, size_t index);

}  // namespace rea::setup

#include "domain/capture.h"

#include <fmt/core.h>

#include <charconv>

namespace rea {

std::optional<std::string> bytes_of_hex(std::string_view digits) {
  std::string bytes;
  bytes.reserve(digits.size() / 2);
  for (digits = trimmed(digits); !digits.empty(); digits.remove_prefix(2)) {
    while (digits[0] == ' ') digits.remove_prefix(1);
    uint8_t byte = 0;
    if (digits.size() < 2 || std::from_chars(digits.begin(), digits.begin() + 2, byte, 16).ptr != digits.begin() + 2)
      return std::nullopt;
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

ExactBytes ExactBytes::of(std::string_view bytes) {
  if (!bytes.contains('\0') && valid_utf8(bytes).size() == bytes.size()) return {.text = std::string(bytes)};
  return {.hex = hex_digits(as_bytes(bytes))};
}

std::string ExactBytes::bytes() const { return text ? *text : bytes_of_hex(hex.value_or("")).value_or(""); }

std::vector<OutputLine> output_lines(std::string_view& bytes, bool is_terminal) {
  constexpr size_t most_rows = 20'000, longest_row = 2000, fewest_folded = 5;
  std::vector<OutputLine> rows;
  while (!bytes.empty() && rows.size() < most_rows) {
    const size_t end = std::min(bytes.substr(0, longest_row + 1).find('\n'), bytes.size());
    if (end > longest_row) {
      size_t cut = longest_row;
      while (cut > longest_row - 3 && (bytes[cut] & 0xc0) == 0x80) --cut;
      rows.push_back({std::string(bytes.substr(0, cut)), true});
      bytes.remove_prefix(cut);
      continue;
    }
    const std::string_view line = bytes.substr(0, end + 1), text = bytes.substr(0, end);
    const bool starts_line = rows.empty() || !rows.back().continues;
    size_t times = 1;
    while (starts_line && bytes.substr(times * line.size()).starts_with(line)) ++times;
    rows.push_back({std::string(text.substr(0, end - (is_terminal && text.ends_with('\r') ? 1 : 0)))});
    if (times >= fewest_folded) rows.back().times = times;
    bytes.remove_prefix(rows.back().times.value_or(1) * line.size());
  }
  return rows;
}

std::string ProcessEnd::describe() const {
  return exit_status ? fmt::format("exit status {}", *exit_status) : signal.value_or("still running");
}

}  // namespace rea

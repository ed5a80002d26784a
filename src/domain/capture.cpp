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

std::string ProcessEnd::describe() const {
  return exit_status ? fmt::format("exit status {}", *exit_status) : signal.value_or("still running");
}

}  // namespace rea

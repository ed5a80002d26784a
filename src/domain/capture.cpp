#include "domain/capture.h"

#include <fmt/core.h>

namespace rea {

std::optional<std::string> bytes_of_hex(std::string_view digits) {
  std::string bytes;
  for (digits = trimmed(digits); !digits.empty(); digits = trimmed(digits.substr(2))) {
    const auto byte = digits.size() < 2 ? std::nullopt : parse_unsigned(digits.substr(0, 2), 16);
    if (!byte) return std::nullopt;
    bytes += static_cast<char>(*byte);
  }
  return bytes;
}

ExactBytes ExactBytes::of(std::string_view bytes) {
  if (valid_utf8(bytes).size() == bytes.size()) return {.text = std::string(bytes)};
  return {.hex = hex_digits(as_bytes(bytes))};
}

std::string ExactBytes::bytes() const { return text ? *text : bytes_of_hex(hex.value_or("")).value_or(""); }

std::string ProcessEnd::describe() const {
  return exit_status ? fmt::format("exit status {}", *exit_status) : signal.value_or("still running");
}

}  // namespace rea

#include "base/address.h"

#include <fmt/core.h>

#include <charconv>

#include "base/text.h"

namespace rea {

std::string hex(uint64_t value) { return fmt::format("{:#x}", value); }

std::optional<uint64_t> parse_unsigned(std::string_view digits, int base) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (error != std::errc{} || end != digits.end()) return std::nullopt;
  return value;
}

std::optional<Address> parse_address(std::string_view text) {
  const std::string spelling = lowercase(text);
  std::string_view digits;
  for (const std::string_view prefix : {"0x", "sub_", "g_", "fun_", "fcn.", "loc_", "lab_", "dat_", "off_", "unk_",
                                        "_dat_", "byte_", "word_", "dword_", "qword_"}) {
    if (spelling.starts_with(prefix)) digits = std::string_view(spelling).substr(prefix.size());
  }
  // Ghidra names a pointer by where it leads, and then by where it is.
  if (text.starts_with("PTR_") && text.size() - text.rfind('_') > 8)
    digits = std::string_view(spelling).substr(text.rfind('_') + 1);
  // Ghidra names 16-bit code by its segment and its offset.
  if (const auto segment =
          digits.size() == 9 && digits[4] == '_' ? parse_unsigned(digits.substr(0, 4), 16) : std::nullopt) {
    const auto offset = parse_unsigned(digits.substr(5), 16);
    return offset ? std::optional(Address{*segment * 16 + *offset}) : std::nullopt;
  }
  if (digits.empty() && spelling.ends_with('h')) digits = std::string_view(spelling).substr(0, spelling.size() - 1);
  const auto value = parse_unsigned(digits, 16);
  return value ? std::optional(Address{*value}) : std::nullopt;
}

}  // namespace rea

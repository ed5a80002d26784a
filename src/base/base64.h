#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace rea {

// Negative for what is no digit of the standard alphabet.
inline int base64_digit(char letter) {
  static constexpr auto digits = [] {
    constexpr std::string_view letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::array<int16_t, 256> table{};
    for (size_t byte = 0; byte < table.size(); ++byte)
      table[byte] = static_cast<int16_t>(letters.find(static_cast<char>(byte)));
    return table;
  }();
  return digits[static_cast<uint8_t>(letter)];
}

// The alphabet for URLs is read too, and whatever is in neither is passed over.
inline std::string from_base64(std::string_view digits) {
  std::string bytes;
  uint32_t bits = 0, count = 0;
  for (const char letter : digits) {
    const int digit = base64_digit(letter == '-' ? '+' : letter == '_' ? '/' : letter);
    if (digit < 0) continue;
    bits = bits << 6 | static_cast<uint32_t>(digit);
    count += 6;
    if (count < 8) continue;
    count -= 8;
    bytes += static_cast<char>(bits >> count);
  }
  return bytes;
}

}  // namespace rea

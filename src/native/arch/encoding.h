#pragma once

#include <cstdint>

#include "native/arch/instruction.h"

namespace rea::native {

// The bit fields of one instruction word.
class Encoding {
 public:
  explicit Encoding(uint32_t word) : word_(word) {}

  uint32_t word() const { return word_; }
  uint32_t bits(unsigned high, unsigned low) const { return (word_ >> low) & ((2U << (high - low)) - 1); }
  bool bit(unsigned position) const { return bits(position, position) != 0; }
  int64_t signed_bits(unsigned high, unsigned low) const { return sign_extended(bits(high, low), high - low + 1); }
  bool matches(uint32_t mask, uint32_t value) const { return (word_ & mask) == value; }

 private:
  uint32_t word_;
};

}  // namespace rea::native

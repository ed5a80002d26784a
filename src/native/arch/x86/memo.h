#pragma once

// Compilers use a few thousand instructions over and over, and to look one up is much quicker than to decode it.
// No encoding starts with another, so bytes that equal a remembered instruction are that instruction. Its length is
// only guessed, from the first bytes, and a wrong guess is a miss.

#include <array>

#include "base/bytes.h"
#include "native/arch/instruction.h"

namespace rea::native {

class InstructionMemo {
 public:
  struct Layout {
    uint8_t head = 0;  // the bytes that decide the length
    // The bytes at the end that give the target, or else the address of memory, as a distance from the end.
    uint8_t distance = 0;
  };

  // No other thread has it, until this one ends.
  static InstructionMemo& of_this_thread();

  bool recall(Bytes bytes, Address address, uint8_t word_size, Instruction& instruction) const;
  void remember(Bytes bytes, uint8_t word_size, Layout layout, const Instruction& instruction);

 private:
  using Key = std::array<uint64_t, 2>;
  struct Entry {
    Key key{};
    Instruction instruction;
  };

  static constexpr size_t shortest_head = 2, longest_head = 5;
  static constexpr unsigned entry_bits = 13;

  static Key key_of(Bytes bytes, size_t length, uint8_t word_size);
  static size_t place_of(const Key& key);
  static size_t place_of_head(Bytes bytes, size_t head);

  // The length of the key, or zero where a longer head decides it.
  std::array<std::array<uint8_t, 1 << (8 * shortest_head)>, longest_head - shortest_head + 1> guesses_{};
  std::array<Entry, 1 << entry_bits> entries_{};
};

}  // namespace rea::native

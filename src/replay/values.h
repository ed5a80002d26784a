#pragma once

// Chooses values that are likely to matter: boundaries, small numbers, and what either side holds as constants.

#include <random>
#include <set>

#include "native/arch/instruction.h"
#include "replay/case.h"

namespace rea::replay {

class Values {
 public:
  Values(uint64_t seed, Words words) : random_(seed), words_(words) {}

  void add_constant(uint64_t value);
  void add_constants(std::span<const native::Instruction> instructions);
  void add_text(std::string_view text);

  uint64_t below(uint64_t bound) { return random_() % bound; }
  bool one_in(uint64_t count) { return below(count) == 0; }
  template <class List>
  const auto& pick(const List& list) {
    return list[below(std::size(list))];
  }

  uint64_t integer(uint64_t size);
  uint64_t real(uint64_t size);
  // A few characters, and a text of several such.
  std::string token();
  std::string text();
  // For a scalar or a record. What it points to is added to `inputs`.
  Value value(c::Type type, Case& inputs, unsigned depth = 0);
  // Of any kind, for a null type.
  Value object(c::Type type, Case& inputs, unsigned depth = 0);

 private:
  std::mt19937_64 random_;
  Words words_;
  std::vector<uint64_t> constants_;
  std::vector<std::string> texts_;
};

}  // namespace rea::replay

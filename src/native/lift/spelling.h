#pragma once

// What its disassembly tells of an instruction that has no semantics.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "native/ir/builder.h"

namespace rea::native {

using Places = std::vector<size_t>;

struct Spelling {
  // The mnemonic and each operand that is a word, as one C name: `mrs r0, primask` has `mrs_primask`.
  std::string name;
  Places registers;  // in the order of the operands
  std::vector<uint64_t> numbers;

  // `places_of` gives nothing for a word that is no register. It may give no places for one that is.
  Spelling(std::string_view text, const std::function<std::optional<Places>(std::string_view)>& places_of);
  // For registers that are spelled as the file names them. One called `zero` is the number.
  Spelling(std::string_view text, ir::RegisterFile file);

  // The intrinsic takes `read`, and then the numbers.
  void emit(ir::Builder& builder, const Places& read, const Places& written) const;
};

std::optional<size_t> place_named(ir::RegisterFile file, std::string_view name);

}  // namespace rea::native

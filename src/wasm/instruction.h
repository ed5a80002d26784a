#pragma once

#include <optional>
#include <vector>

#include "wasm/opcodes.h"
#include "wasm/value_type.h"

namespace rea::wasm {

// Where a branch goes, or a clause of a try_table.
struct Label {
  uint32_t depth = 0;
  uint32_t block = 0;           // of the Body, once that is made
  std::optional<uint32_t> tag;  // that a clause catches; none for all
  bool with_reference = false;  // the clause also hands on the exception
};

struct Instruction {
  const Opcode* opcode = nullptr;
  uint32_t offset = 0, end = 0;  // in the file
  // The first index, the bits of a constant, or the offset of a memory access.
  uint64_t first = 0;
  uint64_t second = 0;  // the second index, the memory, or the high half of a vector
  uint8_t lane = 0;
  bool has_type_index = false;  // `first` is the type of a block
  // A linker wrote `first` in a field of fixed width, as it does for what it relocates.
  bool is_padded = false;
  std::vector<ValueType> types;  // the result of a block, or what is tested, selected or null
  std::vector<Label> labels;     // a table's default is last

  Code code() const { return opcode->code; }
  bool is(Code other) const { return code() == other; }
};

// `reader` counts from the start of the file.
Instruction read_instruction(ByteReader& reader);

}  // namespace rea::wasm

#include "wasm/instruction.h"

#include <fmt/core.h>

namespace rea::wasm {
namespace {

void read_first(ByteReader& reader, Instruction& instruction, bool is_signed) {
  constexpr uint64_t padded_size = 5, least_that_fills_it = 1 << 27;
  const uint64_t start = reader.offset();
  instruction.first = is_signed ? reader.sleb128() : reader.uleb128();
  instruction.is_padded = reader.offset() - start >= padded_size && instruction.first < least_that_fills_it;
}

void read_block_type(ByteReader& reader, Instruction& instruction) {
  constexpr uint8_t empty = 0x40;
  const uint8_t byte = peek(reader);
  if (byte == empty) {
    reader.u8();
  } else if (byte > empty && byte < 0x80) {
    instruction.types.push_back(read_value_type(reader));
  } else {
    instruction.first = read_index(reader);
    instruction.has_type_index = true;
  }
}

Label read_clause(ByteReader& reader) {
  const uint8_t kind = reader.u8();
  if (kind > 3) reader.fail(fmt::format("{} is no kind of catch clause", kind));
  Label clause{.with_reference = kind % 2 == 1};
  if (kind < 2) clause.tag = read_index(reader);
  clause.depth = read_index(reader);
  return clause;
}

ValueType read_reference(ByteReader& reader, bool is_nullable) {
  return {is_nullable ? ValueType::nullable_reference : ValueType::reference, read_heap_type(reader)};
}

void read_immediates(ByteReader& reader, Instruction& instruction) {
  constexpr uint32_t names_memory = 0x40;
  switch (instruction.opcode->immediate) {
    case Immediate::none:
      break;
    case Immediate::one_index:
      read_first(reader, instruction, false);
      break;
    case Immediate::two_indexes:
      instruction.first = read_index(reader);
      instruction.second = read_index(reader);
      break;
    case Immediate::block_type:
      read_block_type(reader, instruction);
      break;
    case Immediate::try_table:
      read_block_type(reader, instruction);
      for (uint32_t left = read_count(reader); left > 0; --left) instruction.labels.push_back(read_clause(reader));
      break;
    case Immediate::label_table:
      for (uint32_t left = read_count(reader); left > 0; --left) instruction.labels.push_back({read_index(reader)});
      [[fallthrough]];
    case Immediate::label:
      instruction.labels.push_back({read_index(reader)});
      break;
    case Immediate::cast_branch: {
      const uint8_t nullable = reader.u8();
      instruction.labels.push_back({read_index(reader)});
      instruction.types = {read_reference(reader, (nullable & 1) != 0), read_reference(reader, (nullable & 2) != 0)};
      break;
    }
    case Immediate::heap_type:
      instruction.types = {read_reference(reader, !instruction.is(Code::ref_test) && !instruction.is(Code::ref_cast))};
      break;
    case Immediate::value_types:
      for (uint32_t left = read_count(reader); left > 0; --left) instruction.types.push_back(read_value_type(reader));
      break;
    case Immediate::integer:
      read_first(reader, instruction, true);
      break;
    case Immediate::float32:
      instruction.first = reader.u32();
      break;
    case Immediate::float64:
      instruction.first = reader.u64();
      break;
    case Immediate::vector:
      instruction.first = reader.u64();
      instruction.second = reader.u64();
      break;
    case Immediate::memory:
    case Immediate::memory_lane:
      if ((read_index(reader) & names_memory) != 0) instruction.second = read_index(reader);
      read_first(reader, instruction, false);
      if (instruction.opcode->immediate == Immediate::memory) break;
      [[fallthrough]];
    case Immediate::lane:
    case Immediate::reserved:
      instruction.lane = reader.u8();
      break;
  }
}

}  // namespace

Instruction read_instruction(ByteReader& reader) {
  Instruction instruction{.offset = static_cast<uint32_t>(reader.offset())};
  const uint8_t byte = reader.u8();
  const uint8_t prefix = is_prefix(byte) ? byte : 0;
  const uint32_t number = prefix != 0 ? read_index(reader) : byte;
  instruction.opcode = find_opcode(prefix, number);
  if (instruction.opcode == nullptr) {
    reader.seek(instruction.offset)
        .fail(fmt::format("opcode {:#04x}{} is not known", byte, prefix != 0 ? fmt::format(" {:#x}", number) : ""));
  }
  read_immediates(reader, instruction);
  instruction.end = reader.offset();
  return instruction;
}

}  // namespace rea::wasm

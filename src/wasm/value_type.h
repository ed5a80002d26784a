#pragma once

#include <string>

#include "base/bytes.h"

namespace rea::wasm {

struct ValueType {
  // As the binary format has them. Any other is short for a nullable reference to an abstract type.
  enum Code : uint8_t { i32 = 0x7f, i64 = 0x7e, f32 = 0x7d, f64 = 0x7c, v128 = 0x7b, i8 = 0x78, i16 = 0x77 };
  static constexpr uint8_t reference = 0x64, nullable_reference = 0x63;

  uint8_t code = i32;
  int64_t heap = 0;  // of a reference: the number of a type, or negative for an abstract one

  bool is_reference() const { return code < i16; }
};

// An index or a count, which has 32 bits.
uint32_t read_index(ByteReader& reader);
// A count of items, each of at least a byte.
uint32_t read_count(ByteReader& reader);
std::string_view read_name(ByteReader& reader);
uint8_t peek(ByteReader reader);

int64_t read_heap_type(ByteReader& reader);
ValueType read_value_type(ByteReader& reader);

// As the text format spells them.
std::string heap_type_name(int64_t heap);
std::string type_name(ValueType type);

}  // namespace rea::wasm

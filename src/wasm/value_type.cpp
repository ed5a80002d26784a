#include "wasm/value_type.h"

#include <fmt/core.h>

#include <array>

namespace rea::wasm {
namespace {

constexpr uint8_t first_abstract = 0x69;
constexpr auto abstract_types = std::to_array<std::string_view>(
    {"exn", "array", "struct", "i31", "eq", "any", "extern", "func", "none", "noextern", "nofunc", "noexn"});
constexpr auto number_types =
    std::to_array<std::string_view>({"i16", "i8", "", "", "v128", "f64", "f32", "i64", "i32"});

bool is_abstract(int64_t code) { return code >= first_abstract && code - first_abstract < std::ssize(abstract_types); }

}  // namespace

uint32_t read_index(ByteReader& reader) {
  const uint64_t value = reader.uleb128();
  if (value > UINT32_MAX) reader.fail(fmt::format("{} is too large for an index", value));
  return value;
}

uint32_t read_count(ByteReader& reader) {
  const uint32_t count = read_index(reader);
  if (count > reader.remaining())
    reader.fail(fmt::format("{} items do not fit in {} bytes", count, reader.remaining()));
  return count;
}

std::string_view read_name(ByteReader& reader) { return as_text(reader.take(read_index(reader))); }

uint8_t peek(ByteReader reader) { return reader.u8(); }

int64_t read_heap_type(ByteReader& reader) {
  const int64_t heap = reader.sleb128();
  if (heap < 0 && !is_abstract(heap + 0x80)) reader.fail(fmt::format("{} is no heap type", heap));
  return heap;
}

ValueType read_value_type(ByteReader& reader) {
  const uint8_t code = reader.u8();
  if (code == ValueType::reference || code == ValueType::nullable_reference) return {code, read_heap_type(reader)};
  if (is_abstract(code)) return {ValueType::nullable_reference, code - 0x80};
  if (code < ValueType::i16 || code > ValueType::i32 || number_types[code - ValueType::i16].empty())
    reader.fail(fmt::format("{:#x} is no value type", code));
  return {code};
}

std::string heap_type_name(int64_t heap) {
  return heap < 0 ? std::string(abstract_types[heap + 0x80 - first_abstract]) : std::to_string(heap);
}

std::string type_name(ValueType type) {
  if (!type.is_reference()) return std::string(number_types[type.code - ValueType::i16]);
  const std::string heap = heap_type_name(type.heap);
  if (type.code == ValueType::reference) return fmt::format("(ref {})", heap);
  return type.heap < 0 && !heap.starts_with("no") ? heap + "ref" : fmt::format("(ref null {})", heap);
}

}  // namespace rea::wasm

#pragma once

// What an XML attribute or a resource holds.

#include <functional>

#include "dalvik/android/chunks.h"
#include "dalvik/android/message.h"

namespace rea::dalvik::android {

enum class ValueType : uint8_t {
  null = 0,
  reference = 1,
  theme_attribute = 2,
  string = 3,
  real = 4,
  dimension = 5,
  fraction = 6,
  dynamic_reference = 7,
  dynamic_theme_attribute = 8,
  decimal = 0x10,
  hexadecimal = 0x11,
  boolean = 0x12,
  first_colour = 0x1c,
  last_colour = 0x1f,
  unreadable = 0xff,  // ours, for a string that its pool lacks
};

struct Value {
  ValueType type = ValueType::null;
  uint32_t data = 0;
  std::string text;  // of a string

  bool is_reference() const { return type == ValueType::reference; }
  bool is_integer() const { return type >= ValueType::decimal && type <= ValueType::last_colour; }
};

// A dynamic reference becomes a plain one.
Value make_value(uint8_t type, uint32_t data, const StringPool& strings, native::Allowance& allowance);
Value read_value(ByteReader& reader, const StringPool& strings, native::Allowance& allowance);
Value value_of_item(const Message& item);

// "string/title", or the id in hexadecimal.
using ResourceNamer = std::function<std::string(uint32_t id)>;
std::string id_text(uint32_t id);

// As it would be written in a source file. A string is neither quoted nor escaped.
std::string value_text(const Value& value, const ResourceNamer& name = id_text);

}  // namespace rea::dalvik::android

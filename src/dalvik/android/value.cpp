#include "dalvik/android/value.h"

#include <fmt/core.h>

#include <array>
#include <map>
#include <utility>

namespace rea::dalvik::android {
namespace {

// A signed mantissa of 24 bits, two bits that place its point, and four for the unit.
float complex_number(uint32_t data) {
  constexpr std::array fraction_bits{0, 7, 15, 23};
  return static_cast<float>(static_cast<int32_t>(data) >> 8) / static_cast<float>(1 << fraction_bits[data >> 4 & 3]);
}

Value primitive(const Message& message) {
  static const std::map<uint64_t, uint8_t> types{{3, 4},     {6, 0x10},  {7, 0x11},  {8, 0x12}, {9, 0x1c},
                                                 {10, 0x1d}, {11, 0x1e}, {12, 0x1f}, {13, 5},   {14, 6}};
  constexpr uint64_t empty_field = 2;
  for (const auto& [number, type] : types) {
    if (message.has(number)) return {ValueType{type}, message.scalar(number)};
  }
  return {ValueType::null, message.has(empty_field) ? 1U : 0U};
}

}  // namespace

Value make_value(uint8_t type, uint32_t data, const StringPool& strings, native::Allowance& allowance) {
  switch (ValueType{type}) {
    case ValueType::dynamic_reference:
      return {ValueType::reference, data};
    case ValueType::dynamic_theme_attribute:
      return {ValueType::theme_attribute, data};
    case ValueType::string: {
      std::optional<std::string> text = strings.at(data, allowance);
      return {text ? ValueType::string : ValueType::unreadable, data, std::move(text).value_or("")};
    }
    default:
      return {ValueType{type}, data};
  }
}

Value read_value(ByteReader& reader, const StringPool& strings, native::Allowance& allowance) {
  reader.take(3);  // its size, and a zero
  const uint8_t type = reader.u8();
  return make_value(type, reader.u32(), strings, allowance);
}

Value value_of_item(const Message& item) {
  enum Item { reference = 1, string, raw_string, styled_string, file, id, number };
  if (item.has(reference)) {
    const Message target = item.message(reference);
    return {target.scalar(1) == 0 ? ValueType::reference : ValueType::theme_attribute, target.scalar(2)};
  }
  for (const Item kind : {string, raw_string, styled_string, file}) {
    if (item.has(kind)) return {ValueType::string, 0, item.message(kind).text(1)};
  }
  return item.has(id) ? Value{ValueType::boolean} : primitive(item.message(number));
}

std::string id_text(uint32_t id) { return fmt::format("{:#010x}", id); }

std::string value_text(const Value& value, const ResourceNamer& name) {
  constexpr std::array units{"px", "dp", "sp", "pt", "in", "mm"};
  const uint32_t data = value.data, unit = data & 0xf;
  switch (value.type) {
    case ValueType::null:
      return data == 1 ? "@empty" : "@null";
    case ValueType::reference:
      return data == 0 ? "@null" : '@' + name(data);
    case ValueType::theme_attribute:
      return '?' + name(data);
    case ValueType::string:
      return value.text;
    case ValueType::real:
      return fmt::format("{}", std::bit_cast<float>(data));
    case ValueType::dimension:
      return fmt::format("{:g}{}", complex_number(data), unit < units.size() ? units[unit] : " of an unknown unit");
    case ValueType::fraction:
      return fmt::format("{:g}{}", complex_number(data) * 100, unit == 1 ? "%p" : "%");
    case ValueType::decimal:
      return std::to_string(static_cast<int32_t>(data));
    case ValueType::hexadecimal:
      return fmt::format("{:#x}", data);
    case ValueType::boolean:
      return data != 0 ? "true" : "false";
    case ValueType::unreadable:
      return "(unreadable)";
    default:
      if (value.is_integer() && value.type >= ValueType::first_colour) return fmt::format("#{:08x}", data);
      return fmt::format("({:#x} of type {})", data, std::to_underlying(value.type));
  }
}

}  // namespace rea::dalvik::android

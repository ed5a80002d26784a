#include "domain/data_type.h"

#include <re2/re2.h>

#include <map>

#include "base/text.h"

namespace rea {
namespace {

using Kind = DataType::Kind;

std::optional<DataType> element_named(std::string name, const DataModel& model) {
  if (name.ends_with('*')) return DataType{Kind::pointer, model.pointer_size};
  std::string sign;
  int bits = 0;
  if (RE2::FullMatch(name, "(u|i|s|uint|int)(8|16|32|64)(?:_t)?", &sign, &bits)) {
    return DataType{sign.starts_with('u') ? Kind::unsigned_integer : Kind::signed_integer, size_t(bits) / 8};
  }
  const bool is_unsigned = RE2::Replace(&name, "^unsigned ?", "");
  const bool has_sign = is_unsigned || RE2::Replace(&name, "^signed ?", "");
  RE2::Replace(&name, " int$", "");
  const std::map<std::string, size_t> integers{
      {"char", 1}, {"short", 2}, {"int", 4}, {"long", model.long_size}, {"long long", 8}};
  if (const auto found = integers.find(has_sign && name.empty() ? "int" : name); found != integers.end()) {
    return DataType{is_unsigned ? Kind::unsigned_integer : Kind::signed_integer, found->second};
  }
  const std::map<std::string, DataType> others{{"bytes", {Kind::bytes}},
                                               {"string", {Kind::string}},
                                               {"utf16", {Kind::utf16, 2}},
                                               {"pointer", {Kind::pointer, model.pointer_size}},
                                               {"float", {Kind::floating, 4}},
                                               {"f32", {Kind::floating, 4}},
                                               {"double", {Kind::floating, 8}},
                                               {"f64", {Kind::floating, 8}},
                                               {"bool", {Kind::unsigned_integer, 1}},
                                               {"byte", {Kind::unsigned_integer, 1}},
                                               {"word", {Kind::unsigned_integer, 2}},
                                               {"dword", {Kind::unsigned_integer, 4}},
                                               {"qword", {Kind::unsigned_integer, 8}},
                                               {"size_t", {Kind::unsigned_integer, model.pointer_size}},
                                               {"uintptr_t", {Kind::unsigned_integer, model.pointer_size}},
                                               {"ssize_t", {Kind::signed_integer, model.pointer_size}},
                                               {"intptr_t", {Kind::signed_integer, model.pointer_size}}};
  const auto found = others.find(name == "strings" || name == "pointers" ? name.substr(0, name.size() - 1) : name);
  return found == others.end() || has_sign ? std::nullopt : std::optional(found->second);
}

}  // namespace

std::optional<DataType> parse_data_type(std::string_view text, const DataModel& model) {
  std::string name = lowercase(text);
  RE2::GlobalReplace(&name, R"(\b(const|volatile)\b)", "");
  RE2::GlobalReplace(&name, R"(\s+)", " ");
  uint32_t count = 0;
  const bool is_array =
      RE2::PartialMatch(name, R"(\[ ?(0x[0-9a-f]+|[1-9]\d*) ?\] ?$)", RE2::CRadix(&count)) && count != 0;
  if (is_array) name.resize(name.rfind('['));
  std::optional<DataType> type = element_named(std::string(trimmed(name)), model);
  if (type && is_array) type->count = count;
  return type;
}

}  // namespace rea

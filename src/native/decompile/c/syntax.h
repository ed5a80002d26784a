#pragma once

// How C spells literals, operators and declarations.

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "native/decompile/c/tree.h"

namespace rea::native::c {

// clang-format off
enum class Precedence : uint8_t {
  comma, assignment, conditional, logical_or, logical_and, bit_or, bit_xor, bit_and, equality, relation, shift, sum,
  product, prefix, postfix,
};
// clang-format on

// A printed expression, and how tightly its outermost operator binds.
struct Text {
  std::string text;
  Precedence precedence = Precedence::postfix;
};

std::string_view spelling(Operator op);
Precedence precedence_of(Operator op);
// In parentheses if it binds less tightly than `least`.
std::string within(Text operand, Precedence least);
Text prefixed(std::string_view prefix, Text operand);

// Decimal for small and round numbers, hex for the rest and for masks.
std::string digits(uint64_t value, bool is_mask = false);
Text signed_digits(int64_t value, bool is_mask = false);
// What gives a literal this type: u, LL, ULL or nothing.
std::string_view suffix_of(Type integer);
std::optional<std::string> character_literal(int64_t value);
// The fewest digits that read back as the same number; nothing for one that is not finite.
std::optional<Text> float_literal(const Expression& floating);
// With `keeps_utf8`, visible characters beyond ASCII stay as they are.
std::string string_literal(std::string_view bytes, bool keeps_utf8, bool is_wide = false);
// Letters, digits and underscores, with no digit first.
std::string identifier_from(std::string_view name);

// Such as u32. Nothing for a pointer, an array, a record or a function.
std::optional<std::string> basic_name(Type type);

struct TypeSpelling {
  // Nothing for a type that is to be spelled by its parts.
  std::function<std::optional<std::string>(Type)> name;
  bool is_for_compiler = false;

  // "int (*name)[4]". With no name it is the type alone.
  std::string declaration(Type type, std::string declarator = "") const;
  // "int name(PARAMETERS)", of a function type.
  std::string heading(Type function, const std::string& declarator, std::vector<std::string> parameters) const;
  // "int" and "(*name)[4]".
  std::pair<std::string, std::string> split(Type type, std::string declarator) const;
  Text cast(Type type, Text operand) const;
  Text cast_to_pointer(Type target, Text operand) const;

 private:
  std::string parameter_list(Type function, std::vector<std::string> parameters) const;
  std::string convention_of(Type function) const;
};

}  // namespace rea::native::c

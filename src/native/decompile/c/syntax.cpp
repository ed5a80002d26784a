#include "native/decompile/c/syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "base/ascii.h"
#include "base/text.h"

namespace rea::native::c {
namespace {

struct OperatorRow {
  std::string_view spelling;
  Precedence precedence;
};

const OperatorRow& row_of(Operator op) {
  using enum Precedence;
  // clang-format off
  static constexpr auto rows = std::to_array<OperatorRow>({
      {"", postfix},
      {"-", prefix}, {"~", prefix}, {"!", prefix}, {"*", prefix}, {"&", prefix},
      {"*", product}, {"/", product}, {"%", product}, {"+", sum}, {"-", sum}, {"<<", shift}, {">>", shift},
      {"<", relation}, {"<=", relation}, {">", relation}, {">=", relation}, {"==", equality}, {"!=", equality},
      {"&", bit_and}, {"^", bit_xor}, {"|", bit_or}, {"&&", logical_and}, {"||", logical_or}, {",", comma},
  });
  // clang-format on
  static_assert(rows.size() == static_cast<size_t>(Operator::comma) + 1);
  return rows.at(static_cast<size_t>(op));
}

std::optional<std::string> short_escape(int64_t value) {
  constexpr std::string_view plain = "\a\b\t\n\v\f\r\\";
  constexpr std::string_view letters = "abtnvfr\\";
  const size_t found = value > 0 && value < 0x7f ? plain.find(static_cast<char>(value)) : std::string_view::npos;
  return found == std::string_view::npos ? std::nullopt : std::optional(std::string{'\\', letters[found]});
}

// C has no universal names for the controls that follow ASCII.
std::string letter_escape(uint32_t point) {
  if (point < 0xa0) return fmt::format("\\{:o}", point);
  return point <= 0xffff ? fmt::format("\\u{:04x}", point) : fmt::format("\\U{:08x}", point);
}

}  // namespace

std::string_view spelling(Operator op) { return row_of(op).spelling; }
Precedence precedence_of(Operator op) { return row_of(op).precedence; }

std::string within(Text operand, Precedence least) {
  return operand.precedence < least ? '(' + operand.text + ')' : std::move(operand.text);
}

Text prefixed(std::string_view prefix, Text operand) {
  const bool would_fuse = (prefix == "-" || prefix == "&") && operand.text.starts_with(prefix);
  return {std::string(prefix) + within(std::move(operand), would_fuse ? Precedence::postfix : Precedence::prefix),
          Precedence::prefix};
}

std::string digits(uint64_t value, bool is_mask) {
  const bool is_round = (value % 100 == 0 && value < 100'000 && value % 256 != 0) || value % 1000 == 0;
  const bool is_decimal =
      is_mask ? value < 10 : value <= 1024 || is_round || (value < 10'000 && value % 256 % 255 != 0);
  return is_decimal ? std::to_string(value) : hex(value);
}

Text signed_digits(int64_t value, bool is_mask) {
  const auto bits = static_cast<uint64_t>(value);
  if (value >= 0) return {digits(bits, is_mask)};
  return {is_mask && value != -1 ? '~' + digits(~bits, true) : '-' + digits(-bits), Precedence::prefix};
}

std::string_view suffix_of(Type integer) {
  if (integer->size == 8) return integer->is_signed ? "LL" : "ULL";
  return integer->size == 4 && !integer->is_signed ? "u" : "";
}

std::optional<std::string> character_literal(int64_t value) {
  if (const auto escape = short_escape(value)) return '\'' + *escape + '\'';
  if (value == '\'') return "'\\''";
  if (value < ' ' || value > '~') return std::nullopt;
  return std::string{'\'', static_cast<char>(value), '\''};
}

std::optional<Text> float_literal(const Expression& floating) {
  const bool is_single = floating.type->size == 4;
  const auto single = std::bit_cast<float>(static_cast<uint32_t>(floating.number));
  const double value = is_single ? single : std::bit_cast<double>(floating.number);
  if (!std::isfinite(value)) return std::nullopt;
  std::string text = is_single ? fmt::format("{}", single) : fmt::format("{}", value);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return Text{is_single ? text + 'f' : text, std::signbit(value) ? Precedence::prefix : Precedence::postfix};
}

std::string string_literal(std::string_view bytes, bool keeps_utf8, bool is_wide) {
  std::string text = is_wide ? "L\"" : "\"";
  while (!bytes.empty()) {
    const auto byte = static_cast<uint8_t>(bytes[0]);
    const CodePoint point = keeps_utf8 && byte >= 0x80 ? first_code_point(bytes) : CodePoint();
    const bool is_visible = point.length != 0 && !is_invisible(point.value);
    if (is_visible) {
      text += bytes.substr(0, point.length);
    } else if (is_wide && point.length != 0) {
      text += letter_escape(point.value);
    } else if (const auto escape = short_escape(byte)) {
      text += *escape;
    } else if (byte < ' ' || byte > '~') {
      // An octal escape ends after three digits, where one in hex would run on.
      text += fmt::format("\\{:0{}o}", byte, bytes.size() > 1 && is_digit(bytes[1]) ? 3 : 1);
    } else {
      if (byte == '"' || (byte == '?' && text.back() == '?')) text += '\\';
      text += bytes[0];
    }
    bytes.remove_prefix(is_visible || (is_wide && point.length != 0) ? point.length : 1);
  }
  return text + '"';
}

std::string identifier_from(std::string_view name) {
  std::string identifier;
  for (const char letter : name) {
    const bool is_valid = is_digit(letter) || letter == '_' || ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z');
    if (is_valid || !identifier.ends_with('_')) identifier += is_valid ? letter : '_';
  }
  return identifier.empty() || is_digit(identifier[0]) ? 'x' + identifier : identifier;
}

std::optional<std::string> basic_name(Type type) {
  switch (type->kind) {
    case TypeKind::none:
      return "void";
    case TypeKind::boolean:
      return "bool";
    case TypeKind::floating:
      return type->size == 4 ? "float" : type->size == 8 ? "double" : "long double";
    case TypeKind::integer:
      if (!type->is_signed) return fmt::format("u{}", 8 * type->size);
      return type->size == 1 ? "char" : type->size == 2 ? "short" : type->size == 4 ? "int" : "i64";
    default:
      return std::nullopt;
  }
}

std::string TypeSpelling::convention_of(Type function) const {
  if (function->convention == Convention::standard) return "";
  constexpr std::array names{"", "stdcall", "fastcall", "thiscall"};
  const std::string word = names.at(static_cast<size_t>(function->convention));
  return is_for_compiler ? "__attribute__((" + word + ")) " : "__" + word + ' ';
}

std::string TypeSpelling::parameter_list(Type function, std::vector<std::string> parameters) const {
  if (is_for_compiler && parameters.empty()) return function->has_prototype && !function->is_variadic ? "(void)" : "()";
  if (function->is_variadic) parameters.emplace_back("...");
  return '(' + joined(parameters, ", ") + ')';
}

std::pair<std::string, std::string> TypeSpelling::split(Type type, std::string declarator) const {
  for (;; type = type->target) {
    if (std::optional<std::string> base = name(type)) return {std::move(*base), std::move(declarator)};
    if (type->is(TypeKind::pointer)) {
      declarator.insert(0, "*");
      continue;
    }
    const bool is_pointed_to = declarator.starts_with('*');
    declarator.insert(0, convention_of(type));
    if (is_pointed_to) declarator = fmt::format("({})", declarator);
    if (type->is(TypeKind::array)) {
      const uint64_t length = type->target->size == 0 ? 0 : type->size / type->target->size;
      declarator += length == 0 ? "[]" : fmt::format("[{}]", length);
    } else {
      std::vector<std::string> parameters;
      parameters.reserve(type->members.size());
      for (const Member& parameter : type->members) parameters.push_back(declaration(parameter.type));
      declarator += parameter_list(type, std::move(parameters));
    }
  }
}

std::string TypeSpelling::declaration(Type type, std::string declarator) const {
  const bool is_named = !declarator.empty();
  const auto [base, rest] = split(type, std::move(declarator));
  return base + (is_named || rest.starts_with('_') ? " " : "") + rest;
}

std::string TypeSpelling::heading(Type function, const std::string& declarator,
                                  std::vector<std::string> parameters) const {
  return declaration(function->target,
                     convention_of(function) + declarator + parameter_list(function, std::move(parameters)));
}

Text TypeSpelling::cast(Type type, Text operand) const {
  return prefixed('(' + declaration(type) + ')', std::move(operand));
}

Text TypeSpelling::cast_to_pointer(Type target, Text operand) const {
  const auto [base, rest] = split(target, "*");
  return prefixed('(' + base + rest + ')', std::move(operand));
}

}  // namespace rea::native::c

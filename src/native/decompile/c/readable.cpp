#include "native/decompile/c/readable.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "domain/made_up_names.h"
#include "domain/names.h"
#include "native/decompile/c/algebra.h"
#include "native/decompile/c/locals.h"
#include "native/decompile/c/printer.h"
#include "native/load/demangle.h"

namespace rea::native::c {
namespace {

constexpr size_t longest_name = 80;
constexpr int64_t lowest_shown_as_negative = -4096;

// Whether a target's name can stand among code and not pass for any.
bool is_plain(std::string_view name, bool was_mangled) {
  int depth = 0;
  for (const char letter : name) {
    depth += letter == '(' ? 1 : letter == ')' ? -1 : 0;
    if (depth < 0) return false;
  }
  // Go's methods are the one other kind of name with parentheses.
  const bool has_odd_call = !was_mangled && name.contains('(') && !name.contains(".(");
  return depth == 0 && !name.empty() && !has_odd_call && escaped(name) == name && !name.contains("/*") &&
         !name.contains("*/") && !name.contains("//") &&
         name.find_first_of(was_mangled ? ";\"\\" : ";\"\\' ={}") == std::string_view::npos;
}

// "std::vector<int>::at" gives "std::vector<>::at".
std::string abridged(std::string_view name) {
  if (name.size() <= longest_name) return std::string(name);
  const size_t end = std::min(name.rfind("operator"), name.size());
  std::string text;
  int depth = 0;
  for (const char letter : name.substr(0, end)) {
    if (letter == '>') --depth;
    if (depth <= 0) text += letter;
    if (letter == '<') ++depth;
  }
  return shortened(text.append(name.substr(end)), 2 * longest_name);
}

std::optional<std::string> symbol_name(const CodeIndex& index, const CodeIndex::Symbol& symbol) {
  const bool was_mangled = symbol.mangled.count != 0;
  std::string_view name = index.text(symbol.name);
  if (was_mangled && symbol.kind != SymbolKind::data) name = without_parameters(name);
  if (!is_plain(name, was_mangled)) return std::nullopt;
  const std::string text = abridged(name);
  return symbol.name_is_shared || text != name ? text + '@' + hex(symbol.address) : text;
}

std::optional<std::string> type_name(Type type) {
  if (!type->name.empty()) return is_plain(type->name, true) ? abridged(type->name) : identifier_from(type->name);
  return type->is(TypeKind::record) ? fmt::format("struct{}", type->size) : basic_name(type);
}

std::string part_of_long_double(uint64_t first_bit, uint64_t size) {
  if (first_bit == 0 && size == 8) return "significand";
  if (first_bit == 64 && size == 2) return "sign_and_exponent";
  return fmt::format("bits_{}_to_{}", first_bit, first_bit + (8 * size) - 1);
}

std::string builtin_name(const Expression& builtin) {
  using enum ir::Op;
  // clang-format off
  static const std::map<ir::Op, std::string_view> names{
      {umul_high, "mulhi"}, {smul_high, "smulhi"}, {leading_zeros, "clz"}, {trailing_zeros, "ctz"},
      {byte_swap, "bswap"}, {bit_reverse, "bitrev"}, {fsqrt, "sqrt"}, {funordered, "isunordered"}, {copy, "memcpy"},
      {exchange, "atomic_exchange"}, {fetch_add, "atomic_fetch_add"}, {fetch_and, "atomic_fetch_and"},
      {fetch_or, "atomic_fetch_or"}, {fetch_xor, "atomic_fetch_xor"}, {compare_swap, "atomic_compare_swap"},
      {allocate, "alloca"}, {system_call, "syscall"}};
  // clang-format on
  const std::vector<Expression>& operands = builtin.operands;
  switch (builtin.operation) {
    case fill:
      return operands.at(1).type->size == 1 ? "memset" : fmt::format("memset{}", 8 * operands[1].type->size);
    case entry:
      return operands.empty() ? "thread_pointer" : "return_address";
    case extract:
      return part_of_long_double(builtin.number, builtin.type->size);
    case insert:
      return "with_" + part_of_long_double(builtin.number, operands.at(1).type->size);
    default:
      const auto found = names.find(builtin.operation);
      return std::string(found == names.end() ? ir::info(builtin.operation).name : found->second);
  }
}

void drop_speculation(Expression& expression) {
  if (expression.is(ExpressionKind::call))
    std::erase_if(expression.operands,
                  [](const Expression& next) { return next.is_speculative && !has_side_effects(next); });
  for (Expression& operand : expression.operands) drop_speculation(operand);
}

// `ends_function` says that nothing runs after these statements, so that a last "return;" says nothing.
void keep_what_a_reader_needs(std::vector<Statement>& statements, bool hides_result, bool ends_function) {
  std::vector<Statement> kept;
  for (Statement& statement : statements) {
    const bool is_last = ends_function && &statement == &statements.back();
    if (statement.value) drop_speculation(*statement.value);
    if (statement.kind == StatementKind::leave && hides_result && statement.value) {
      Expression value = *std::exchange(statement.value, std::nullopt);
      while (value.is(ExpressionKind::cast)) value = Expression(std::move(value.operands[0]));
      if (has_side_effects(value)) kept.push_back({.value = std::move(value), .origins = statement.origins});
    }
    for (auto* inner : {&statement.start, &statement.step, &statement.body, &statement.otherwise})
      keep_what_a_reader_needs(*inner, hides_result, is_last && statement.kind == StatementKind::if_else);
    const bool is_idle = statement.kind == StatementKind::leave && !statement.value && is_last && !kept.empty() &&
                         kept.back().kind != StatementKind::label;
    if (statement.kind != StatementKind::unreachable && !is_idle) kept.push_back(std::move(statement));
  }
  statements = std::move(kept);
}

const TypeSpelling& readable_types() {
  static const TypeSpelling types{type_name};
  return types;
}

class ReadablePrinter final : public Printer {
 public:
  ReadablePrinter(const Image& image, const CodeIndex& index, const Function& function)
      : Printer(readable_types()),
        image_(image),
        index_(index),
        function_(function),
        declarations_(place_declarations(function.variables, function.body)) {}

  std::vector<SourceVariable> variables() const {
    std::vector<SourceVariable> shown;
    for (size_t number = 0; const Variable& variable : function_.variables) {
      if (declarations_.is_used[number] || (variable.storage == Storage::parameter && !variable.is_speculative))
        shown.push_back({variable.key, name_of(number), types_.declaration(variable.type)});
      ++number;
    }
    return shown;
  }

  std::vector<SourceLine> lines() && {
    std::vector<std::string> parameters;
    for (size_t number = 0; number < function_.variables.size(); ++number) {
      const Variable& variable = function_.variables[number];
      if (variable.storage == Storage::parameter && (!variable.is_speculative || declarations_.is_used[number]))
        parameters.push_back(types_.declaration(variable.type, name_of(number)));
    }
    TypeNode type = *function_.type;
    if (function_.is_result_speculative) type.target = void_type();
    add_line(0, types_.heading(&type, function_name(function_.entry), std::move(parameters)) + " {", {function_.entry});
    std::vector<std::pair<Type, std::string>> locals;
    locals.reserve(declarations_.at_top.size());
    for (const size_t number : declarations_.at_top)
      locals.emplace_back(function_.variables[number].type, name_of(number));
    add_declarations(locals);
    add_statements(function_.body, 1);
    add_line(0, "}");
    return std::move(lines_);
  }

 private:
  std::string name_of(size_t variable) const { return identifier_from(function_.variables.at(variable).name); }

  std::string function_name(Address entry) const {
    const auto symbols = index_.symbols_at(entry);
    const auto name = symbols.empty() ? std::nullopt : symbol_name(index_, symbols.front());
    return name ? *name : made_up_name(entry);
  }

  std::string import_name(const Import& import) const {
    const std::string name = demangled(import.name);
    const bool was_mangled = name != import.name;
    const std::string_view bare = was_mangled ? without_parameters(name) : name;
    return is_plain(bare, was_mangled) ? abridged(bare) : "import(" + string_literal(import.name, true) + ')';
  }

  // Such as table+0x10, which counts bytes. Nothing where a name says it all.
  std::optional<Text> inner_address(Address address) const {
    const CodeIndex::Symbol* symbol = index_.symbol_containing(address);
    const auto name = symbol != nullptr && symbol->address != address ? symbol_name(index_, *symbol) : std::nullopt;
    if (!name) return std::nullopt;
    return Text{*name + '+' + hex(address - symbol->address), Precedence::sum};
  }

  Text global(const Expression& object) const {
    const Address address{object.number};
    if (const std::optional<Text> inner = inner_address(address)) {
      if (object.type->is(TypeKind::array)) return types_.cast_to_pointer(object.type->target, *inner);
      return prefixed("*", types_.cast_to_pointer(object.type, *inner));
    }
    const auto symbols = index_.symbols_at(address);
    const auto name = symbols.empty() ? std::nullopt : symbol_name(index_, symbols.front());
    return {name ? *name : fmt::format("g_{:x}", address.value)};
  }

  std::optional<Text> address_of(const Expression& object) override {
    if (object.is(ExpressionKind::function) ||
        (object.is(ExpressionKind::import) && object.type->is(TypeKind::function)))
      return term(object);
    const auto inner = object.is(ExpressionKind::global) ? inner_address({object.number}) : std::nullopt;
    return inner ? std::optional(types_.cast_to_pointer(object.type, *inner)) : std::nullopt;
  }

  std::string effect(const Statement& statement) override {
    if (!statement.value || !declarations_.assignments.contains(&statement)) return Printer::effect(statement);
    const Expression& assignment = *statement.value;
    const size_t number = assignment.operands[0].number;
    return types_.declaration(function_.variables[number].type, name_of(number)) + " = " +
           within(print(assignment.operands[1], &assignment), Precedence::assignment);
  }

  // Whether the type of a literal decides that of the operation, as in 1LL << n and n < 10u.
  static bool needs_suffix(const Expression& literal, const Expression& parent) {
    if (!parent.is(ExpressionKind::binary) || parent.op >= Operator::logical_and) return false;
    const bool is_left = &literal != &parent.operands[1] && parent.operands[0].is(ExpressionKind::integer);
    if (precedence_of(parent.op) == Precedence::shift) return is_left;
    const Type other = parent.operands[is_left ? 1 : 0].type;
    if (!other->is(TypeKind::integer) || other->size > literal.type->size) return false;
    if (precedence_of(parent.op) == Precedence::equality) return false;
    return other->size < literal.type->size || (other->is_signed && !literal.type->is_signed);
  }

  // A magic number or a hash's constant is known by its bits, and means the same beside a value of its own width.
  static bool is_bit_pattern(const Expression& literal, const Expression& parent) {
    const uint64_t size = literal.type->size;
    const int64_t value = extended_value(literal);
    const bool is_stored = parent.is(ExpressionKind::assign) && parent.op == Operator::none;
    const bool is_compared = parent.is(ExpressionKind::binary) && precedence_of(parent.op) == Precedence::equality;
    return (is_stored || is_compared) && size >= 4 && parent.operands[0].type->is(TypeKind::integer) &&
           parent.operands[0].type->size == size && value < -(int64_t{1} << (8 * size - 12)) && value % 1000 != 0;
  }

  Text integer(const Expression& literal, const Expression* parent) override {
    int64_t value = extended_value(literal);
    const Type type = literal.type;
    const auto named = std::ranges::find(type->enumerators, value, &Enumerator::value);
    if (named != type->enumerators.end()) return {identifier_from(named->name)};
    if (const auto character = literal.is_character ? character_literal(value) : std::nullopt) return {*character};

    if (parent != nullptr && type->is(TypeKind::integer) && type->size <= 8 && is_bit_pattern(literal, *parent))
      return {hex(type->size == 4 ? static_cast<uint32_t>(value) : static_cast<uint64_t>(value))};

    const Operator op = parent == nullptr ? Operator::none : parent->op;
    const bool is_mask = op >= Operator::bit_and && op <= Operator::bit_or;
    const bool is_suffixed = parent != nullptr && type->is(TypeKind::integer) && needs_suffix(literal, *parent);
    const bool is_magnitude = op == Operator::divide || op == Operator::remainder || op == Operator::shift_right ||
                              precedence_of(op) == Precedence::relation;
    const int64_t as_signed = type->size == 4 ? static_cast<int32_t>(value) : value;
    const bool is_near_top = as_signed < 0 && as_signed >= lowest_shown_as_negative;
    if (is_near_top && !is_magnitude && !is_suffixed) value = as_signed;
    const bool is_signed = type->is_signed ? !is_mask || is_near_top : is_near_top && !is_magnitude && !is_suffixed;
    const uint64_t bits = type->size == 4 ? static_cast<uint32_t>(value) : static_cast<uint64_t>(value);
    Text text = is_signed ? signed_digits(value, is_mask) : Text{digits(bits, is_mask)};
    if (is_suffixed) text.text += suffix_of(type);
    if (!type->is(TypeKind::pointer) || value == 0) return text;
    return types_.cast(type, std::move(text));
  }

  Text call(const std::string& callee, std::span<const Expression> arguments, std::string_view brackets = "()") {
    std::vector<std::string> texts;
    for (const Expression& next : arguments) texts.push_back(argument(next));
    return {callee + brackets[0] + joined(texts, ", ") + brackets[1]};
  }

  Text builtin(const Expression& expression) {
    const std::span<const Expression> operands = expression.operands;
    constexpr std::array roundings{"rint", "floor", "ceil", "trunc", "round"};
    if (expression.operation == ir::Op::fround && shown(operands[1]).is(ExpressionKind::integer) &&
        shown(operands[1]).number < roundings.size())
      return call(roundings.at(shown(operands[1]).number), operands.first(1));
    return call(builtin_name(expression), expression.operation == ir::Op::entry ? operands.first(0) : operands);
  }

  // Go and Rust lay their strings end to end, so the next zero may be pages away.
  std::string narrow_string(const Expression& literal) const {
    const Address start{literal.number};
    const CodeIndex::String* own = index_.string_containing(start);
    const bool runs_on = own != nullptr && unit_of(own->encoding) == 1 && own->range.end - start < literal.text.size();
    return runs_on ? string_literal(literal.text.substr(0, own->range.end - start), true) + "..."
                   : string_literal(literal.text, true);
  }

  static Text floating(const Expression& literal) {
    if (std::optional<Text> text = float_literal(literal)) return std::move(*text);
    const bool is_single = literal.type->size == 4;
    const Text text{literal.number << (is_single ? 41 : 12) == 0 ? "INFINITY" : "NAN"};
    return (literal.number >> (is_single ? 31 : 63) & 1) == 0 ? text : prefixed("-", text);
  }

  Text term(const Expression& expression) override {
    const std::span<const Expression> operands = expression.operands;
    switch (expression.kind) {
      case ExpressionKind::floating:
        return floating(expression);
      case ExpressionKind::string: {
        const bool is_wide = expression.type->target != nullptr && expression.type->target->size > 1;
        return {is_wide ? string_literal(expression.text, true, true) : narrow_string(expression)};
      }
      case ExpressionKind::variable:
        return {name_of(expression.number)};
      case ExpressionKind::global:
        return global(expression);
      case ExpressionKind::function:
        return {function_name({expression.number})};
      case ExpressionKind::import:
        return {import_name(image_.imports.at(expression.number))};
      case ExpressionKind::cast:
        return types_.cast(expression.type, print(operands[0]));
      case ExpressionKind::reinterpret:
        return call("as_" + identifier_from(basic_name(expression.type).value_or("pointer")), operands);
      case ExpressionKind::member:
        return member(expression, identifier_from(expression.text));
      case ExpressionKind::call:
        return call(within(print(operands[0]), Precedence::postfix), operands.subspan(1));
      case ExpressionKind::aggregate:
        return call('(' + types_.declaration(expression.type) + ')', operands, "{}");
      case ExpressionKind::builtin:
        return builtin(expression);
      case ExpressionKind::intrinsic:
        return call("__" + identifier_from(expression.text), operands);
      default:
        return {"undefined"};
    }
  }

  const Image& image_;
  const CodeIndex& index_;
  const Function& function_;
  Declarations declarations_;
};

// False unless the other fields are speculative.
bool keep_first_field(Expression& value) {
  if (value.is(ExpressionKind::conditional) && keep_first_field(value.operands[1]) &&
      keep_first_field(value.operands[2])) {
    value.type = value.operands[1].type;
    return true;
  }
  if (!value.is(ExpressionKind::aggregate) || !value.operands.back().is_speculative) return false;
  value = Expression(std::move(value.operands[0].operands[0]));
  return true;
}

// Of a record whose other fields are only possible results, a reader is shown the first, as if nothing else were.
void show_first_result(Function& function) {
  walk_statements(function.body, [&](Statement& statement) {
    if (statement.kind != StatementKind::leave || !statement.value || !keep_first_field(*statement.value)) return;
    TypeNode shown = *function.type;
    shown.target = statement.value->type;
    function.type = function.types->add(std::move(shown));
  });
}

}  // namespace

Pseudocode readable(const Image& image, const CodeIndex& index, Function function) {
  Pseudocode code{.limitations = function.limitations,
                  .assumptions = function.assumptions,
                  .failure = function.failure,
                  .unapplied = function.unapplied};
  if (function.failure) return code;
  for (const ResolvedCall& call : function.resolved_calls) code.resolved_calls.push_back({call.from, call.to});
  show_first_result(function);
  keep_what_a_reader_needs(function.body, function.is_result_speculative, true);
  ReadablePrinter printer(image, index, function);
  code.variables = printer.variables();
  code.lines = std::move(printer).lines();
  return code;
}

}  // namespace rea::native::c

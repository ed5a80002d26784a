#include "bytecode/value_text.h"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "base/text.h"
#include "bytecode/literals.h"

namespace rea::bytecode {

// clang-format off
enum class ValueText::Level : uint8_t {
  sequence, assignment, choice, coalesce, logical_or, logical_and, bit_or, bit_xor, bit_and, equality, relation, shift,
  sum, product, prefix, primary,
};
// clang-format on

struct ValueText::Text {
  std::string text;
  Level level = Level::primary;
};

namespace {

// A string with a `number` is only what that number may point to.
std::string guessed_string_text(const Value& value, Style style) {
  std::string text = string_text(value.text, style);
  for (size_t end = text.find("*/"); end != std::string::npos; end = text.find("*/", end)) text.insert(end + 1, "\\");
  return std::to_string(value.number) + " /* " + text + " */";
}

struct Symbol {
  Op op;
  std::string_view text;
  std::string_view method;  // by which .NET overloads it
};

constexpr std::array<Symbol, 22> symbols{{
    {Op::add, "+", "op_Addition"},
    {Op::subtract, "-", "op_Subtraction"},
    {Op::multiply, "*", "op_Multiply"},
    {Op::divide, "/", "op_Division"},
    {Op::remainder, "%", "op_Modulus"},
    {Op::shift_left, "<<", "op_LeftShift"},
    {Op::shift_right, ">>", "op_RightShift"},
    {Op::bit_and, "&", "op_BitwiseAnd"},
    {Op::bit_or, "|", "op_BitwiseOr"},
    {Op::bit_xor, "^", "op_ExclusiveOr"},
    {Op::equal, "==", "op_Equality"},
    {Op::not_equal, "!=", "op_Inequality"},
    {Op::less, "<", "op_LessThan"},
    {Op::less_equal, "<=", "op_LessThanOrEqual"},
    {Op::greater, ">", "op_GreaterThan"},
    {Op::greater_equal, ">=", "op_GreaterThanOrEqual"},
    {Op::logical_and, "&&", ""},
    {Op::logical_or, "||", ""},
    {Op::coalesce, "??", ""},
    {Op::negate, "-", ""},
    {Op::complement, "~", ""},
    {Op::logical_not, "!", ""},
}};

std::string_view symbol_of(Op op) { return std::ranges::find(symbols, op, &Symbol::op)->text; }

// `checked` covers all that is written inside it.
void enter_checked(Value& value) {
  value.is_checked = false;
  for (Value& part : value.operands) {
    const bool narrows = part.is(Op::cast) && bits_of(part.type.kind) <= bits_of(part.operands[0].type.kind);
    const bool may_wrap = narrows || part.is(Op::negate) || (part.op >= Op::add && part.op <= Op::multiply);
    if (part.is_checked || !may_wrap || !is_integer(part.type.kind)) {
      enter_checked(part);
    } else {
      part = unary(Op::call, {}, std::move(part));
      part.text = "unchecked";
    }
  }
}

bool is_zero_test(const Value& value) {
  return (value.is(Op::equal) || value.is(Op::not_equal)) && is_number(value.operands[1], 0) &&
         is_integer(value.operands[1].type.kind);
}

}  // namespace

std::string ValueText::type(const Type& type) const { return escaped(type_name(type, style_)); }

std::string ValueText::declaration(uint32_t variable) const {
  const Local& local = graph_.locals[variable];
  std::string text = type(local.type);
  if (style_ == Style::csharp && text.ends_with('&')) text = "ref " + text.substr(0, text.size() - 1);
  return text + (style_ == Style::c && text.ends_with('*') ? "" : " ") + escaped(local.name);
}

std::string ValueText::value(const Value& value) const {
  const bool is_passed_on = value.type.name.ends_with('&') && !value.is(Op::address_of) && !value.is(Op::select);
  return (is_passed_on ? "ref " : "") + operand(value, Level::assignment);
}
std::string ValueText::test(const Value& value) const { return write_test(value).text; }

std::string ValueText::effect(const Value& value) const {
  if (value.is(Op::sequence)) return effect(value.operands[0]) + ", " + effect(value.operands[1]);
  const auto op = static_cast<Op>(value.number);
  if (value.is(Op::assign) && (op == Op::add || op == Op::subtract) && is_number(value.operands[1], 1) &&
      (is_integer(value.type.kind) || value.type.kind == Kind::pointer)) {
    return operand(value.operands[0], Level::primary) + (op == Op::add ? "++" : "--");
  }
  const bool is_statement = is_store(value) || value.op >= Op::lock ||
                            (value.op >= Op::call && value.op <= Op::create) || value.is(Op::construct);
  const bool is_read = value.is_property && value.type.kind != Kind::none;
  if (is_statement && !is_read) return write(value).text;
  return style_ == Style::c ? "(void)" + operand(value, Level::prefix) : "_ = " + this->value(value);
}

std::string ValueText::operand(const Value& value, Level least) const {
  Text text = write(value);
  return text.level < least ? '(' + text.text + ')' : std::move(text.text);
}

std::string ValueText::list(std::span<const Value> values) const {
  std::string text;
  for (const Value& one : values) {
    if (&one != values.data()) text += ", ";
    text += value(one);
  }
  return text;
}

std::string ValueText::object(const Value& value) const {
  const Value& target = receiver(value);
  const bool is_self = target.is(Op::variable) && graph_.locals[target.number].role == Role::self;
  if (!value.is_base || !is_self) return operand(target, Level::primary);
  return style_ == Style::java ? "super" : "base";
}

std::string ValueText::static_name(std::string_view name) const {
  const bool is_own = !owner_.empty() && !name.ends_with(".class") && name.starts_with(owner_) &&
                      name.substr(owner_.size()).starts_with('.');
  return escaped(is_own ? name.substr(owner_.size() + 1) : name);
}

ValueText::Text ValueText::write_test(const Value& value) const {
  if (style_ != Style::c || !is_zero_test(value)) return write(value);
  if (value.is(Op::equal)) return {'!' + operand(value.operands[0], Level::prefix), Level::prefix};
  const Value& tested = value.operands[0];
  return is_store(tested) ? write(value) : write(tested);
}

ValueText::Text ValueText::write_number(const Value& value) const {
  std::string text = number_text(value, style_);
  Level level = text.starts_with('-') || text.starts_with('(') ? Level::prefix : Level::primary;
  if (value.type.enumerators && text.contains(" | ")) level = Level::bit_or;
  return {std::move(text), level};
}

ValueText::Text ValueText::write_binary(const Value& value, Op op) const {
  const auto level_of = [](Op one) {
    using enum Op;
    if (one == add || one == subtract) return Level::sum;
    if (one >= multiply && one <= remainder) return Level::product;
    if (one == shift_left || one == shift_right) return Level::shift;
    if (one == equal || one == not_equal) return Level::equality;
    if (is_comparison(one)) return Level::relation;
    if (one == bit_and || one == bit_or) return one == bit_and ? Level::bit_and : Level::bit_or;
    if (one == logical_and || one == logical_or) return one == logical_and ? Level::logical_and : Level::logical_or;
    return one == bit_xor ? Level::bit_xor : Level::coalesce;
  };
  const Level level = level_of(op);
  const bool is_logical = level == Level::logical_and || level == Level::logical_or;
  const bool is_bitwise = level == Level::shift || (level >= Level::bit_or && level <= Level::bit_and);
  const auto side = [&](size_t index) {
    Text text = is_logical ? write_test(value.operands[index]) : write(value.operands[index]);
    const bool is_chain = text.level == level && (index == 0 || is_logical) && !is_comparison(op);
    // Few readers know these orders by heart.
    const bool is_doubtful = (is_bitwise && text.level < Level::prefix) ||
                             (is_logical && text.level < Level::equality) ||
                             (level == Level::equality && text.level == Level::relation);
    return is_chain || (text.level > level && !is_doubtful) ? std::move(text.text) : '(' + text.text + ')';
  };
  const bool fills_with_zeros = op == Op::shift_right && value.is_unsigned;
  return {fmt::format("{} {} {}", side(0), fills_with_zeros ? ">>>" : symbol_of(op), side(1)), level};
}

std::optional<ValueText::Text> ValueText::write_operator(const Value& value) const {
  if (style_ != Style::csharp || !value.is(Op::call) || !value.text.contains(".op_")) return std::nullopt;
  if (value.operands.size() == 1 && (calls(value, "op_Implicit") || calls(value, "op_Explicit")))
    return Text{'(' + type(value.type) + ')' + operand(value.operands[0], Level::prefix), Level::prefix};
  for (const Symbol& symbol : symbols) {
    if (value.operands.size() == 2 && !symbol.method.empty() && calls(value, symbol.method))
      return write_binary(value, symbol.op);
  }
  return std::nullopt;
}

// `name` is get_X or set_X, and `object` is what precedes it, less the dot.
ValueText::Text ValueText::write_property(const Value& value, const std::string& object, std::string_view name) const {
  std::span<const Value> arguments = std::span(value.operands).subspan(value.is(Op::method) ? 1 : 0);
  const bool is_set = name.starts_with("set_") && !arguments.empty();
  if (is_set) arguments = arguments.first(arguments.size() - 1);
  std::string place = (object.empty() ? "" : object + '.') + escaped(name.substr(4));
  const bool is_indexer = value.is(Op::method) && (name.substr(4) == "Item" || name.substr(4) == "Chars");
  if (!arguments.empty()) place = (is_indexer ? object : place) + '[' + list(arguments) + ']';
  if (!is_set) return {place};
  return {place + " = " + this->value(value.operands.back()), Level::assignment};
}

ValueText::Text ValueText::write_call(const Value& value) const {
  if (auto text = write_operator(value)) return std::move(*text);
  const std::span<const Value> all = value.operands;
  if (value.is(Op::method)) {
    if (value.is_property && (value.text.starts_with("get_") || value.text.starts_with("set_")))
      return write_property(value, object(value), value.text);
    return {fmt::format("{}.{}({})", object(value), escaped(value.text), list(all.subspan(1)))};
  }
  const size_t dot = value.text.rfind('.');
  const std::string_view last = std::string_view(value.text).substr(dot + 1);
  if (value.is_property && dot != std::string::npos && (last.starts_with("get_") || last.starts_with("set_"))) {
    const std::string holder = value.text.substr(0, dot);
    return write_property(value, escaped(holder), last);
  }
  return {fmt::format("{}({})", static_name(value.text), list(all))};
}

ValueText::Text ValueText::write_memory(const Value& value) const {
  const Value& first = value.operands[0];
  if (value.is(Op::field)) {
    const bool is_pointer = first.type.name.ends_with('*') && !first.is(Op::address_of);
    return {object(value) + (is_pointer ? "->" : ".") + escaped(value.text)};
  }
  if (value.is(Op::element)) return {object(value) + '[' + list(std::span(value.operands).subspan(1)) + ']'};
  if (value.is(Op::address_of)) {
    const bool is_managed = style_ == Style::csharp;
    return {(is_managed ? "ref " : "&") + operand(first, Level::prefix),
            is_managed ? Level::assignment : Level::prefix};
  }
  // C# reads through a managed reference by itself.
  const bool is_self = first.is(Op::variable) && graph_.locals[first.number].role == Role::self;
  if (style_ == Style::csharp && !first.is(Op::address_of) && (first.type.name.ends_with('&') || is_self))
    return write(first);
  const std::string pointer = type(value.type) + (style_ == Style::c ? " *" : "*");
  if (first.is(Op::add) && type(first.type) == pointer && type(first.operands[0].type) == pointer)
    return {operand(first.operands[0], Level::primary) + '[' + this->value(first.operands[1]) + ']'};
  return {(type(first.type) == pointer ? "*" : "*(" + pointer + ')') + operand(first, Level::prefix), Level::prefix};
}

ValueText::Text ValueText::write_creation(const Value& value) const {
  const std::span<const Value> all = value.operands;
  if (value.is(Op::create)) return {fmt::format("new {}({})", type(value.type), list(all))};
  if (value.is(Op::allocate)) return {fmt::format("allocate({})", type(value.type))};
  if (value.is(Op::array)) return {fmt::format("new {} {{ {} }}", type(value.type), list(all)), Level::prefix};
  if (value.is(Op::new_array)) {
    size_t end = value.text.size();
    while (std::string_view(value.text).substr(0, end).ends_with("[]")) end -= 2;
    return {fmt::format("new {}[{}]{}", escaped(value.text.substr(0, end)), list(all), value.text.substr(end)),
            Level::prefix};
  }
  if (!all[0].is(Op::variable) || graph_.locals[all[0].number].role != Role::self)
    return {fmt::format("{}.constructor({})", escaped(value.text), list(all))};
  const std::string_view parent = style_ == Style::java ? "super" : "base";
  return {fmt::format("{}({})", value.text == owner_ ? "this" : parent, list(all.subspan(1)))};
}

ValueText::Text ValueText::write(const Value& value) const {
  const std::vector<Value>& parts = value.operands;
  if (value.is_checked) {
    Value unchecked = value;
    enter_checked(unchecked);
    return {"checked(" + write(unchecked).text + ')'};
  }
  if (is_arithmetic(value.op) || is_comparison(value.op) || (value.op >= Op::logical_and && value.op <= Op::coalesce))
    return write_binary(value, value.op);
  if (value.op >= Op::field && value.op <= Op::indirect) return write_memory(value);
  if (value.op >= Op::create && value.op <= Op::construct) return write_creation(value);
  switch (value.op) {
    case Op::variable:
      return {escaped(graph_.locals[value.number].name)};
    case Op::number:
      return write_number(value);
    case Op::string:
      return {value.number == 0 ? string_text(value.text, style_) : guessed_string_text(value, style_)};
    case Op::null:
      return {style_ == Style::c ? "NULL" : "null"};
    case Op::name:
      return {static_name(value.text)};
    case Op::negate:
    case Op::complement:
    case Op::logical_not: {
      const std::string inner = operand(parts[0], Level::prefix);
      return {std::string(symbol_of(value.op)) + (inner.starts_with('-') ? '(' + inner + ')' : inner), Level::prefix};
    }
    case Op::compare:
      if (value.number == 0) return {"compare(" + list(parts) + ')'};
      return {fmt::format("compare({}, /* if NaN */ {})", list(parts), static_cast<int64_t>(value.number))};
    case Op::cast:
      if (value.is_implicit) return write(parts[0]);
      if (style_ == Style::csharp && parts[0].is(Op::address_of))
        return {'(' + type(value.type) + ")&" + operand(parts[0].operands[0], Level::prefix), Level::prefix};
      return {'(' + type(value.type) + ')' + operand(parts[0], Level::prefix), Level::prefix};
    case Op::is_type:
      return {operand(parts[0], Level::shift) + (style_ == Style::java ? " instanceof " : " is ") + escaped(value.text),
              Level::relation};
    case Op::as_type:
      return {operand(parts[0], Level::shift) + " as " + type(value.type), Level::relation};
    case Op::select: {
      const Text test = write_test(parts[0]);
      return {fmt::format("{} ? {} : {}", test.level <= Level::choice ? '(' + test.text + ')' : test.text,
                          operand(parts[1], Level::coalesce), operand(parts[2], Level::choice)),
              Level::choice};
    }
    case Op::assign:
      return {fmt::format("{} {}= {}", operand(parts[0], Level::prefix),
                          value.number == 0 ? "" : symbol_of(static_cast<Op>(value.number)), this->value(parts[1])),
              Level::assignment};
    case Op::step:
      return {operand(parts[0], Level::primary) + (static_cast<Op>(value.number) == Op::add ? "++" : "--")};
    case Op::sequence:
      return {effect(parts[0]) + ", " + write_test(parts[1]).text, Level::sequence};
    case Op::lock:
    case Op::unlock:
      return {(value.is(Op::lock) ? "monitorEnter(" : "monitorExit(") + list(parts) + ')'};
    default:
      return write_call(value);
  }
}

}  // namespace rea::bytecode

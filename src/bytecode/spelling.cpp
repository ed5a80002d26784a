// Until here a value means what its instruction does. Afterwards it means what its language takes it to: each has a
// type, tests are boolean, and where the sign of an operation is not that of its operands there is a cast.

#include <utility>

#include "bytecode/conversions.h"
#include "bytecode/exact.h"
#include "bytecode/graph.h"
#include "bytecode/pointers.h"

namespace rea::bytecode {
namespace {

Type integer_type(unsigned bits, bool is_unsigned) {
  if (bits == 64) return {is_unsigned ? Kind::uint64 : Kind::int64};
  return {is_unsigned ? Kind::uint32 : Kind::int32};
}

bool is_wide_unsigned(const Value& value) { return value.type.kind == Kind::uint32 || value.type.kind == Kind::uint64; }
bool is_whole(const Value& value) {
  const Kind kind = value.type.kind;
  if (kind == Kind::unknown) return value.is(Op::number) || (value.is(Op::select) && is_whole(value.operands[1]));
  return is_integer(kind) || kind == Kind::boolean;
}
bool is_truth(const Value& value) {
  if (value.is(Op::select)) return is_truth(value.operands[1]) && is_truth(value.operands[2]);
  return value.is(Op::number) ? value.number <= 1 : value.type.kind == Kind::boolean;
}

Op mirrored(Op comparison) {
  using enum Op;
  if (comparison == less || comparison == greater) return comparison == less ? greater : less;
  if (comparison == equal || comparison == not_equal) return comparison;
  return comparison == less_equal ? greater_equal : less_equal;
}

class Speller {
 public:
  explicit Speller(Graph& graph) : graph_(graph), style_(graph.style) {}

  void spell(Line& line) {
    Value& value = *line.value;
    spell(value);
    if (line.action == Action::branch || line.action == Action::end_filter) make_test(value);
    if (line.action == Action::leave) convert(value, graph_.result, style_);
    if (line.action == Action::switch_on && !is_integer(value.type.kind)) convert(value, {Kind::int32}, style_);
    // An enum of another assembly.
    if (line.action == Action::switch_on && !is_integer(value.type.kind)) force(value, {Kind::int32});
    if (line.action == Action::evaluate && value.is(Op::step)) value.op = Op::assign;
  }

 private:
  Type string_type() const { return {Kind::reference, style_ == Style::java ? "String" : "string"}; }

  void spell(Value& value) {
    if (is_comparison(value.op)) fuse_compare(value);
    for (Value& operand : value.operands) {
      const Type wanted = operand.wanted;
      spell(operand);
      operand.wanted = wanted;
    }
    if (is_comparison(value.op)) {
      spell_comparison(value);
    } else if (is_arithmetic(value.op)) {
      spell_arithmetic(value);
    } else if (is_store(value)) {
      spell_store(value);
    } else {
      spell_other(value);
    }
  }

  void spell_other(Value& value) {
    std::vector<Value>& parts = value.operands;
    switch (value.op) {
      case Op::variable:
        value.type = graph_.locals[value.number].type;
        return;
      case Op::string:
        value.type = string_type();
        return;
      case Op::null:
        value.type.kind = Kind::reference;
        return;
      case Op::logical_not:
        make_test(parts[0]);
        value = negated(std::move(parts[0]));
        return;
      case Op::logical_and:
      case Op::logical_or:
        for (Value& part : parts) make_test(part);
        return;
      case Op::is_type:
        value.type = {Kind::boolean};
        return;
      case Op::coalesce:
        value.type = parts[0].type;
        return;
      case Op::select:
        return spell_choice(value);
      case Op::cast:
        return spell_cast(value);
      case Op::negate:
      case Op::complement:
        return spell_unary(value);
      default:
        return spell_form(value);
    }
  }

  // An instruction gives little more than the width of what it loads or stores, and the array or the pointer the rest.
  void refine(Type& said, const Type& declared) const {
    if (style_ == Style::c || declared.kind == Kind::unknown) return;
    const unsigned bits = declared.kind == Kind::boolean ? 8 : bits_of(declared.kind);
    const bool is_alike =
        declared.kind <= Kind::uint64 && is_integer(said.kind) && bits == bits_of(said.kind) &&
        (bits >= 32 || declared.kind == Kind::boolean || is_unsigned(said.kind) == is_unsigned(declared.kind));
    if (said.kind == Kind::unknown || said.kind == declared.kind || is_alike) said = declared;
  }

  void spell_form(Value& value) {
    // `base` says what the cast of `this` would.
    if (value.is_base && value.operands[0].is(Op::cast) && value.operands[0].effect == Effect::none) {
      const Value& object = value.operands[0].operands[0];
      if (object.is(Op::variable) && graph_.locals[object.number].role == Role::self)
        keep_operand(value.operands[0], 0);
    }
    const bool has_overloads = style_ != Style::c && !value.is(Op::element) && !value.is(Op::new_array);
    for (Value& part : value.operands) {
      const Type wanted = part.wanted;
      convert(part, wanted, style_);
      if (has_overloads && part.type.kind == Kind::character && wanted.kind == Kind::int32) force(part, wanted);
    }
    if (value.is(Op::element) && value.operands[0].type.name.ends_with("[]")) {
      const std::string& array = value.operands[0].type.name;
      refine(value.type, type_named(array.substr(0, array.size() - 2), style_));
    }
    if (value.is(Op::indirect)) refine(value.type, pointed_to(value.operands[0].type, style_));
    if (style_ == Style::csharp && value.is(Op::call)) spell_string_call(value);
    if (style_ == Style::java && calls(value, "toString")) spell_builder(value);
  }

  // Joins the parts with +, which needs a string among the first two.
  void concatenate(Value& value, std::vector<Value> parts) const {
    if (parts.size() < 2 || (!is_string(parts[0]) && !is_string(parts[1])))
      parts.insert(parts.begin(), {.op = Op::string, .type = string_type()});
    value = std::move(parts[0]);
    for (Value& part : parts | std::views::drop(1)) {
      const Effect effect = is_string(part) || part.type.kind < Kind::reference ? Effect::none : Effect::writes;
      value = binary(Op::add, string_type(), std::move(value), std::move(part));
      value.effect = effect;
    }
  }

  void spell_string_call(Value& value) const {
    std::vector<Value>& parts = value.operands;
    const auto is = [&](std::string_view name) {
      return calls(value, name) && (value.text.starts_with("string.") || value.text.starts_with("String."));
    };
    if (parts.size() == 2 && (is("op_Equality") || is("op_Inequality"))) {
      const Op op = is("op_Equality") ? Op::equal : Op::not_equal;
      value = binary(op, {Kind::boolean}, std::move(parts[0]), std::move(parts[1]));
    } else if (is("Concat") && parts.size() > 1 && !parts[0].wanted.name.contains("Span")) {
      concatenate(value, std::move(parts));
    } else if (is("Concat") && parts.size() == 1 && parts[0].is(Op::array) && !parts[0].operands.empty()) {
      concatenate(value, std::move(parts[0].operands));
    }
  }

  void spell_builder(Value& value) const {
    if (!value.is(Op::method) || value.operands.size() != 1) return;
    std::vector<Value*> pieces;
    Value* link = value.operands.data();
    for (; link->is(Op::method) && link->text == "append" && link->operands.size() == 2; link = link->operands.data()) {
      if (link->operands[1].wanted.name == "char[]") return;
      pieces.push_back(&link->operands[1]);
    }
    if (!link->is(Op::create) || link->type.name != "StringBuilder" || pieces.empty()) return;
    if (!link->operands.empty() && !link->operands[0].is(Op::string)) return;
    std::vector<Value> parts = std::move(link->operands);
    for (Value* piece : pieces | std::views::reverse) parts.push_back(std::move(*piece));
    concatenate(value, std::move(parts));
  }

  void spell_choice(Value& value) const {
    std::vector<Value>& parts = value.operands;
    make_test(parts[0]);
    if (parts[0].is(Op::logical_not)) {
      keep_operand(parts[0], 0);
      std::swap(parts[1], parts[2]);
    }
    const size_t leader = parts[1].is(Op::number) || parts[1].is(Op::null) ? 2 : 1;
    value.type = parts[leader].type;
    const bool are_whole = is_whole(parts[1]) && is_whole(parts[2]);
    if (are_whole && value.type.kind == Kind::boolean && !is_truth(value)) value.type = {Kind::int32};
    if (are_whole && !parts[3 - leader].is(Op::number) && parts[1].type.kind != parts[2].type.kind && !is_truth(value))
      value.type = integer_type(bits_of(value.type.kind), false);
    if (parts[leader].is(Op::number)) return;
    convert(value, Type(value.type), style_);
  }

  // Has an integer be extended, divided or compared with or without its sign.
  void give_sign(Value& value, const Type& type) const {
    if (value.type.kind == Kind::boolean || value.is(Op::select)) convert(value, type, style_);
    const Kind kind = value.type.kind;
    if (value.is(Op::number) && kind == Kind::unknown) return force(value, type);
    if (!is_integer(kind) || (kind == type.kind && !value.type.enumerators)) return;
    const bool is_narrow = bits_of(kind) < 32 && (is_unsigned(kind) || !is_unsigned(type.kind));
    if (!is_narrow || value.type.enumerators) force(value, type);
  }

  void spell_cast(Value& value) const {
    Value& source = value.operands[0];
    if (is_exact(value)) {
      make_exact(source, value.type);
      return keep_operand(value, 0);
    }
    const bool is_box = style_ == Style::csharp && value.is_implicit && value.type.name == "object";
    if (is_box && is_whole(source)) return make_exact(source, Type(source.wanted));
    const Kind to = value.type.kind;
    const bool is_numeric = is_integer(to) || is_float(to);
    if (!is_numeric || is_float(source.wanted.kind) || source.is(Op::number))
      convert(source, Type(source.wanted), style_);
    if (!is_numeric || !is_whole(source)) return;
    if (value.is_implicit) return keep_operand(value, 0);
    if (source.type.kind == Kind::boolean || source.type.kind == Kind::unknown) convert(source, {Kind::int32}, style_);
    const unsigned bits = std::max(32U, bits_of(source.type.kind));
    const bool minds_sign = value.is_checked || is_float(to) || bits_of(to) > bits;
    if (minds_sign && style_ != Style::java) give_sign(source, integer_type(bits, value.is_unsigned));
    value.is_unsigned = false;
    if (value.is_checked || is_float(to)) return;
    if (source.is(Op::number)) force(source, value.type);
    const bool is_recast = source.is(Op::cast) && is_integer(source.operands[0].type.kind) && !source.is_checked;
    if (source.type.kind == to && source.type.name == value.type.name) {
      keep_operand(value, 0);
    } else if (is_recast && bits_of(to) <= bits_of(source.type.kind)) {
      keep_operand(source, 0);
    }
  }

  void spell_unary(Value& value) const {
    Value& operand = value.operands[0];
    if (is_float(value.type.kind)) convert(operand, value.type, style_);
    if (value.is(Op::complement) && operand.type.enumerators) {
      value.type = operand.type;
    } else if (is_whole(operand)) {
      const unsigned bits = std::max({32U, bits_of(operand.type.kind), bits_of(value.type.kind)});
      value.type = integer_type(bits, value.is(Op::complement) && is_wide_unsigned(operand));
      give_sign(operand, value.type);
    }
  }

  // Makes both operands fit one type of integer, which it returns.
  Type balance(Value& value, bool minds_sign, unsigned bits) const {
    std::vector<Value>& parts = value.operands;
    const auto operands = std::span(parts).first(value.is(Op::shift_left) || value.is(Op::shift_right) ? 1 : 2);
    for (const Value& part : operands) bits = std::max(bits, bits_of(part.type.kind));
    const auto is_varying_unsigned = [](const Value& part) { return !part.is(Op::number) && is_wide_unsigned(part); };
    const auto is_signed = [](const Value& part) {
      return part.is(Op::number) ? false : !is_unsigned(part.type.kind) || part.type.enumerators != nullptr;
    };
    bool is_unsigned = value.is_unsigned;
    if (!minds_sign) {
      is_unsigned = std::ranges::any_of(operands, is_varying_unsigned) &&
                    (style_ == Style::c || std::ranges::none_of(operands, is_signed));
    }
    if (style_ == Style::java) is_unsigned = false;
    const Type type = integer_type(bits, is_unsigned);
    for (Value& part : operands) {
      const bool converts_itself = style_ == Style::c && !minds_sign && !part.is(Op::number);
      if (!converts_itself) give_sign(part, type);
    }
    // A number alone makes the operation unsigned only if it is too large for an int.
    const auto decides = [&](const Value& part) {
      return part.type.kind == type.kind && (!part.is(Op::number) || bits == 64 || part.number > INT32_MAX);
    };
    if (style_ != Style::java) value.is_unsigned = false;
    return std::ranges::any_of(operands, decides) ? type : integer_type(bits, false);
  }

  bool spell_logic(Value& value) const {
    std::vector<Value>& parts = value.operands;
    const auto enumeration =
        std::ranges::find_if(parts, [](const Value& part) { return part.type.enumerators != nullptr; });
    if (enumeration != parts.end()) {
      value.type = enumeration->type;
    } else if (style_ != Style::c && is_truth(parts[0]) && is_truth(parts[1]) &&
               (parts[0].type.kind == Kind::boolean || parts[1].type.kind == Kind::boolean)) {
      value.type = {Kind::boolean};
    } else if (value.is(Op::bit_xor) && is_number(parts[1], -1)) {
      parts.pop_back();
      value.op = Op::complement;
      spell_unary(value);
      return true;
    } else {
      return false;
    }
    for (Value& part : parts) convert(part, value.type, style_);
    if (value.type.kind == Kind::boolean && value.is(Op::bit_xor) && is_number(parts[1], 1))
      value = negated(std::move(parts[0]));
    return true;
  }

  void spell_arithmetic(Value& value) const {
    std::vector<Value>& parts = value.operands;
    if (style_ == Style::csharp && spell_pointer_sum(value)) return;
    if (is_float(value.type.kind) || !is_whole(parts[0]) || !is_whole(parts[1])) {
      for (Value& part : parts) convert(part, is_float(value.type.kind) ? value.type : Type(), style_);
      if (value.type.kind == Kind::unknown) value.type = parts[0].type;
      return;
    }
    if (value.op >= Op::bit_and && spell_logic(value)) return;
    const bool minds_sign =
        value.is_checked || value.is(Op::divide) || value.is(Op::remainder) || value.is(Op::shift_right);
    if ((value.is(Op::add) || value.is(Op::subtract)) && !minds_sign && parts[1].is(Op::number)) {
      if (const auto amount = static_cast<int64_t>(parts[1].number); amount < 0 && amount > -0x10000) {
        value.op = value.is(Op::add) ? Op::subtract : Op::add;
        parts[1].number = -parts[1].number;
      }
    }
    value.type = balance(value, minds_sign, std::max(32U, bits_of(value.type.kind)));
    if (!value.is(Op::shift_left) && !value.is(Op::shift_right)) return;
    // The language masks the count by itself.
    if (style_ != Style::c && parts[1].is(Op::bit_and) && is_number(parts[1].operands[1], bits_of(value.type.kind) - 1))
      keep_operand(parts[1], 0);
    convert(parts[1], {Kind::int32}, style_);
  }

  // `compare(a, b) < 0` is `a < b`.
  static void fuse_compare(Value& value) {
    if (!value.operands[0].is(Op::compare) || !is_number(value.operands[1], 0)) return;
    Value inner = std::move(value.operands[0]);
    value.is_unsigned = inner.number != 0 && holds(value.op, static_cast<int64_t>(inner.number));
    value.operands = std::move(inner.operands);
  }

  // Says whether `value` was a test for zero, null or false.
  static bool spell_zero_test(Value& value) {
    std::vector<Value>& parts = value.operands;
    const bool is_zero = parts[1].is(Op::null) || is_number(parts[1], 0);
    if (is_zero && value.is_unsigned && value.is(Op::greater)) value.op = Op::not_equal;
    if (is_zero && value.is_unsigned && value.is(Op::less_equal)) value.op = Op::equal;
    if (!value.is(Op::equal) && !value.is(Op::not_equal)) return false;
    if (!is_zero && !(is_number(parts[1], 1) && is_truth(parts[0]))) return false;
    const bool is_negative = value.is(Op::equal) == is_zero;
    keep_operand(value, 0);
    make_test(value);
    if (is_negative) value = negated(std::move(value));
    return true;
  }

  void spell_comparison(Value& value) const {
    std::vector<Value>& parts = value.operands;
    value.type = {Kind::boolean};
    for (const size_t side : {0, 1}) {
      const Type& hint = is_float(parts[side].wanted.kind) ? parts[side].wanted : parts[1 - side].type;
      if (is_float(hint.kind)) convert(parts[side], Type(hint), style_);
    }
    const bool is_equality = value.is(Op::equal) || value.is(Op::not_equal);
    if (is_literal(parts[0]) && !is_literal(parts[1])) {
      std::swap(parts[0], parts[1]);
      value.op = mirrored(value.op);
    }
    if (is_float(parts[0].type.kind)) {
      if (!std::exchange(value.is_unsigned, false) || is_equality) return;
      value.op = opposite(value.op);
      value = negated(std::move(value));
    } else if (!spell_zero_test(value)) {
      spell_ordering(value, is_equality);
    }
  }

  void spell_ordering(Value& value, bool is_equality) const {
    std::vector<Value>& parts = value.operands;
    const Type& first = parts[0].type;
    const bool has_own_sign = is_equality || value.is_unsigned == is_wide_unsigned(parts[0]) ||
                              (is_unsigned(first.kind) && bits_of(first.kind) < 32);
    if (!is_whole(parts[0]) || !is_whole(parts[1])) {
      if (style_ == Style::csharp && is_string(parts[0]) && is_string(parts[1])) force(parts[0], {Kind::reference});
      const bool is_native = first.kind == Kind::other && value.is_unsigned && !is_equality;
      for (Value& part : parts)
        part = is_native ? unary(Op::cast, {Kind::other, "nuint"}, std::move(part)) : std::move(part);
    } else if (is_equality && first.kind == Kind::boolean && is_truth(parts[1])) {
      make_test(parts[1]);
    } else if (has_own_sign && (first.enumerators || first.kind == Kind::character) &&
               (parts[1].is(Op::number) || (first.kind == parts[1].type.kind && first.name == parts[1].type.name))) {
      convert(parts[1], first, style_);
    } else {
      // C would take `a == b` as unsigned if either is, which is the same test.
      balance(value, !is_equality, 32);
    }
    value.is_unsigned = false;
  }

  void spell_store(Value& value) const {
    Value& place = value.operands[0];
    Value& source = value.operands[1];
    // A store has no sign.
    if (style_ == Style::csharp && is_integer(place.type.kind) && (place.is(Op::element) || place.is(Op::indirect))) {
      const std::string& holder = place.operands[0].type.name;
      const Type held = type_named(holder.substr(0, holder.find_first_of("[&*")), style_);
      if (is_integer(held.kind) && bits_of(held.kind) == bits_of(place.type.kind)) place.type = held;
    }
    value.type = place.type;
    if (!is_plain_assignment(value)) {
      const auto op = static_cast<Op>(value.number);
      const bool is_narrow = is_integer(place.type.kind) && bits_of(place.type.kind) < 32;
      if (op != Op::shift_left && !is_narrow && (op >= Op::bit_and || !place.type.enumerators))
        convert(source, place.type, style_);
      if (op == Op::add && is_integer(place.type.kind) && is_number(source, -1)) {
        value.number = std::to_underlying(Op::subtract);
        source.number = 1;
      }
      return;
    }
    convert(source, place.type, style_);
    const bool is_narrowed = source.is(Op::cast) && !source.is_checked && is_integer(source.type.kind) &&
                             source.type.kind == place.type.kind && is_integer(source.operands[0].type.kind);
    if (style_ == Style::c && is_narrowed) keep_operand(source, 0);
    if (!is_arithmetic(source.op) || source.is_checked || source.is_unsigned || !equal(place, source.operands[0]))
      return;
    if (contains(place, [](const Value& part) { return part.effect == Effect::writes || is_store(part); })) return;
    value.number = std::to_underlying(source.op);
    value.effect = source.effect;
    keep_operand(source, 1);
  }

  Graph& graph_;
  Style style_;
};

}  // namespace

void spell_values(Graph& graph) {
  Speller speller(graph);
  graph.each_line([&](Line& line) { speller.spell(line); });
}

}  // namespace rea::bytecode

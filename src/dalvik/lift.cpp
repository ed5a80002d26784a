#include "dalvik/lift.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "dalvik/constants.h"
#include "dalvik/debug_names.h"
#include "dalvik/lift_values.h"
#include "dalvik/listing.h"
#include "dalvik/spelling.h"

namespace rea::dalvik {
namespace {

using bytecode::Action;
using bytecode::Effect;
using bytecode::Kind;
using bytecode::Type;
using bytecode::Value;
using Operator = bytecode::Op;

constexpr size_t longest_literal = 1 << 16, longest_note = 200, most_notes = 16;

std::string modifiers(Access access) {
  constexpr std::array<std::pair<uint32_t, std::string_view>, 7> words{{{Access::is_public, "public "},
                                                                        {Access::is_private, "private "},
                                                                        {Access::is_protected, "protected "},
                                                                        {Access::is_abstract, "abstract "},
                                                                        {Access::is_static, "static "},
                                                                        {Access::is_final, "final "},
                                                                        {Access::is_synchronized, "synchronized "}}};
  std::string text;
  for (const auto& [flag, word] : words) text += access.has(flag) ? word : "";
  return text;
}

// A register is a variable. A pair of them is the first one's.
class Lifter {
 public:
  Lifter(const AppCode& app, const MethodView& view, const CodeIndex* index)
      : app_(app), view_(view), dex_(view.dex), index_(index), code_(view.code()) {}

  bytecode::Method lift() && {
    if (code_.fault) throw Error(ErrorCode::unsupported_target, *code_.fault);
    DebugNames names;
    if (const auto fault = fault_in([&] { names = read_debug_names(dex_, code_); }))
      method_.limitations.push_back("the names of its variables are not read: " + *fault);
    add_heading(names);
    for (const Instruction& instruction : code_.instructions) {
      for (const uint32_t target : code_.targets(instruction)) targets_.insert(target);
    }
    for (const Catch& one : code_.catches) {
      targets_.insert(one.handler);
      method_.handlers.push_back({.guarded = {code_.address(one.start), code_.address(one.end)},
                                  .entry = code_.address(one.handler),
                                  .type = one.type.empty() ? "" : short_type_name(one.type)});
    }
    for (position_ = 0; position_ < code_.instructions.size(); ++position_) {
      at_ = code_.address(current().offset);
      add(current());
    }
    for (const LocalVariable& local : names.locals) {
      if (local.name.empty() || !variables_.contains(local.reg)) continue;
      method_.local_names.push_back({variables_[local.reg],
                                     {code_.address(local.start), code_.address(local.end)},
                                     identifier(local.name),
                                     lifted_type(local.type)});
    }
    return std::move(method_);
  }

 private:
  const Instruction& current() const { return code_.instructions[position_]; }

  // The one `distance` before or after this, if nothing jumps to the later of the two that meet there.
  const Instruction* neighbour(ptrdiff_t distance) const {
    const size_t other = position_ + distance;
    if (other >= code_.instructions.size()) return nullptr;
    return targets_.contains(code_.instructions[distance < 0 ? other + 1 : other].offset) ? nullptr
                                                                                          : &code_.instructions[other];
  }

  void add_heading(const DebugNames& names) {
    const MethodId id = view_.id();
    const Prototype prototype = dex_.prototype(id.prototype);
    const Access access = view_.method.access;
    method_.style = bytecode::Style::java;
    method_.owner = short_type_name(id.owner);
    method_.result = lifted_type(prototype.result);
    method_.heading = id.name == "<init>"
                          ? modifiers(access) + method_.owner
                          : fmt::format("{}{} {}.{}", modifiers(access), short_type_name(prototype.result),
                                        method_.owner, analyst_name(view_.method.entry).value_or(identifier(id.name)));
    uint32_t next = code_.registers - code_.argument_registers;
    if (!access.has(Access::is_static))
      variables_[next++] = method_.add({bytecode::Role::self, lifted_type(id.owner), "this", true});
    for (size_t number = 0; number < prototype.parameters.size(); ++number) {
      const std::string_view type = prototype.parameters[number];
      const bool is_named = number < names.parameters.size() && !names.parameters[number].empty();
      std::string_view name = is_named ? names.parameters[number] : "";
      // One with a generic type is named as a local is.
      for (const LocalVariable& local : names.locals) {
        if (local.start != 0) break;
        if (name.empty() && local.reg == next) name = local.name;
      }
      variables_[next] =
          method_.add({bytecode::Role::parameter, lifted_type(type), name.empty() ? "" : identifier(name), true});
      next += is_wide(type) ? 2 : 1;
    }
    if (!code_.instructions.empty() && (next != code_.registers || code_.argument_registers > code_.registers))
      throw Error(ErrorCode::unsupported_target, "its registers do not fit its parameters");
    if (const auto fault = fault_in([&] { add_annotations(); }))
      method_.limitations.push_back("its annotations are not read: " + *fault);
  }

  void add_annotations() {
    for (const Annotation& one : method_annotations(dex_, view_.owner(), view_.method.id)) {
      method_.preamble.push_back(shortened(one.text, 4 * longest_note) +
                                 (one.parameter ? fmt::format("  // on parameter {}", *one.parameter + 1) : ""));
    }
  }

  void note(const std::string& name, std::string_view verb, std::string_view value) {
    if (noted_.size() < most_notes && noted_.insert(name).second)
      method_.preamble.push_back(fmt::format("// {} {} {}", name, verb, shortened(value, longest_note)));
  }

  std::optional<std::string> analyst_name(std::optional<Address> address) const {
    if (index_ == nullptr || !address) return std::nullopt;
    const auto symbols = index_->symbols_at(*address);
    if (symbols.empty() || symbols.front().source != NameSource::analyst) return std::nullopt;
    return std::string(index_->text(symbols.front().name));
  }

  // What the instruction's field or method resolves to.
  std::optional<Address> referent() const {
    const CodeIndex::Function* function = index_ != nullptr ? index_->function_at(view_.method.entry) : nullptr;
    if (function == nullptr) return std::nullopt;
    for (const auto& edge : std::ranges::equal_range(index_->edges(*function), at_, {}, &CodeIndex::Edge::from)) {
      if (edge.kind != ReferenceKind::address && edge.confidence != Confidence::inferred) return edge.to;
    }
    return std::nullopt;
  }

  std::string member_name(std::string_view name) const { return analyst_name(referent()).value_or(identifier(name)); }

  Value reg(size_t number) {
    if (number >= current().register_count || current().reg(number) >= code_.registers)
      throw Error(ErrorCode::unsupported_target, fmt::format("the instruction at {} lacks a register", hex(at_)));
    const auto [known, is_new] = variables_.try_emplace(current().reg(number));
    if (is_new) known->second = method_.add({});
    return bytecode::variable(known->second);
  }

  void set(Value value) { method_.assign(at_, reg(0), std::move(value)); }

  // Of a call or of filled-new-array.
  void give_result(Value value) {
    const Instruction* next = neighbour(1);
    if (next == nullptr || !next->is_in(Op::move_result, Op::move_result_object))
      return method_.emit(at_, Action::evaluate, std::move(value));
    ++position_;
    set(std::move(value));
  }

  void add(const Instruction& instruction) {
    const uint8_t opcode = instruction.listed_opcode();
    if (opcode == Op::nop) return;
    if (opcode < Op::move_result) return set(reg(1));
    if (opcode < Op::move_exception)
      throw Error(ErrorCode::unsupported_target, fmt::format("the move-result at {} follows no call", hex(at_)));
    if (opcode == Op::move_exception) return set(bytecode::make(Operator::caught, {Kind::reference}));
    if (opcode == Op::return_void) return method_.emit(at_, Action::leave);
    if (opcode <= Op::return_object) return method_.emit(at_, Action::leave, reg(0));
    if (opcode < Op::const_string) return set(constant(instruction));
    if (opcode <= Op::throw_object || opcode >= Op::const_method_handle) return add_object_operation(instruction);
    if (instruction.operand == Operand::target) return add_jump(instruction);
    if (instruction.is_in(Op::aget, Op::iget - 1)) return add_element(opcode);
    if (instruction.operand == Operand::field) return add_field(instruction);
    if (instruction.operand == Operand::method) return add_call(instruction);
    if (instruction.operand == Operand::call_site) return add_call_site(read_call_site(dex_, instruction.index()));
    add_arithmetic(instruction);
  }

  std::optional<Value> resource(int64_t id) {
    const std::optional<std::string> name = app_.resource_name(id);
    if (!name) return std::nullopt;
    if (const auto text = app_.app().resource_text(id)) note(*name, "is", in_quotes(*text));
    return fixed_name(*name, {Kind::int32});
  }

  static Value fixed_name(std::string text, Type type) {
    Value value = bytecode::make(Operator::name, std::move(type), {}, std::move(text));
    value.effect = Effect::none;
    return value;
  }

  Value constant(const Instruction& instruction) {
    if (auto named = may_load_resource(instruction) ? resource(instruction.value) : std::nullopt) return *named;
    return bytecode::number(instruction.value);
  }

  void add_arithmetic(const Instruction& instruction) {
    std::vector<Value> operands;
    const bool updates = instruction.is_in(Op::add_int_2addr, Op::add_int_lit16 - 1);
    for (size_t number = updates ? 0 : 1; number < instruction.register_count; ++number)
      operands.push_back(reg(number));
    if (instruction.operand == Operand::literal) operands.push_back(bytecode::number(instruction.value, {Kind::int32}));
    set(lifted_arithmetic(instruction.opcode, std::move(operands)));
  }

  void add_object_operation(const Instruction& instruction) {
    using bytecode::make;
    const std::string_view type = instruction.operand == Operand::type ? dex_.type(instruction.index()) : "";
    const auto object = [&](size_t number) { return as({Kind::reference}, reg(number)); };
    switch (instruction.listed_opcode()) {
      case Op::const_class:
        return set(fixed_name(short_type_name(type) + ".class", {Kind::reference, "Class"}));
      case Op::monitor_enter:
        return method_.emit(at_, Action::lock, object(0));
      case Op::monitor_exit:
        return method_.emit(at_, Action::unlock, object(0));
      case Op::check_cast:
        return set(make(Operator::cast, lifted_type(type), {object(0)}));
      case Op::instance_of:
        return set(make(Operator::is_type, {Kind::boolean}, {object(1)}, short_type_name(type)));
      case Op::array_length:
        return set(make(Operator::field, {Kind::int32}, {object(1)}, "length"));
      case Op::new_instance:
        return set(make(Operator::allocate, lifted_type(type)));
      case Op::new_array:
        return add_new_array(type);
      case Op::filled_new_array: {
        const std::vector<std::string_view> types(instruction.register_count, element_of(type));
        return give_result(make(Operator::array, lifted_type(type), arguments(types, 0)));
      }
      case Op::fill_array_data:
        return add_array_copy();
      case Op::throw_object:
        return method_.emit(at_, Action::raise, object(0));
      case Op::const_method_handle:
        return set(
            fixed_name(reference_to(dex_.method_handle(instruction.index())), {Kind::reference, "MethodHandle"}));
      case Op::const_method_type:
        return set(make(Operator::call, {Kind::reference, "MethodType"},
                        {bytecode::string_literal(decoded(dex_.prototype(instruction.index()).descriptor()))},
                        "MethodType.fromMethodDescriptorString"));
      default:
        return set(bytecode::string_literal(literal(instruction.index())));
    }
  }

  std::string literal(uint32_t index) {
    const std::string_view text = dex_.string(index, literal_bytes_left_ + longest_note);
    literal_bytes_left_ -= std::min(text.size(), literal_bytes_left_);
    const bool is_cut = dex_.string(index, text.size() + 1).size() > text.size();
    if (is_cut) method_.limitations.push_back(fmt::format("the string at {} is cut short", hex(at_)));
    return decoded(text);
  }

  static std::string_view element_of(std::string_view array) { return array.substr(array.empty() ? 0 : 1); }

  Value array_of(const ArrayData& data, std::string_view type) {
    const Type element = lifted_type(element_of(type));
    std::vector<Value> elements;
    elements.reserve(data.size());
    for (size_t number = 0; number < data.size(); ++number) {
      const int64_t bits = element.kind == Kind::character ? data.at(number) & 0xffff : data.at(number);
      auto named = element.kind == Kind::int32 ? resource(bits) : std::nullopt;
      elements.push_back(named ? std::move(*named) : bytecode::number(bits, element));
    }
    return bytecode::make(Operator::array, lifted_type(type), std::move(elements));
  }

  void add_new_array(std::string_view type) {
    const Instruction &made = current(), *before = neighbour(-1), *after = neighbour(1);
    const auto data = after != nullptr ? code_.arrays.find(after->offset) : code_.arrays.end();
    array_types_[made.reg(0)] = type;
    if (data != code_.arrays.end() && after->reg(0) == made.reg(0) && before != nullptr &&
        before->is_in(Op::const_4, Op::const_wide_16 - 1) && before->reg(0) == made.reg(1) &&
        std::cmp_equal(before->value, data->second.size())) {
      set(array_of(data->second, type));
      ++position_;
      return;
    }
    set(bytecode::make(Operator::new_array, lifted_type(type), {as({Kind::int32}, reg(1))},
                       short_type_name(element_of(type))));
  }

  void add_array_copy() {
    const ArrayData& data = code_.arrays.at(current().offset);
    constexpr std::array<std::string_view, 4> by_width{"[B", "[S", "[I", "[J"};
    const auto known = array_types_.find(current().reg(0));
    const std::string_view type =
        known != array_types_.end() ? known->second : by_width.at(std::countr_zero(data.width));
    const auto count = [](size_t value) { return bytecode::number(static_cast<int64_t>(value), {Kind::int32}); };
    method_.emit(
        at_, Action::evaluate,
        bytecode::make(Operator::call, {Kind::none},
                       {array_of(data, type), count(0), as({Kind::reference}, reg(0)), count(0), count(data.size())},
                       "System.arraycopy"));
  }

  void add_jump(const Instruction& instruction) {
    std::vector<Address> targets;
    for (const uint32_t target : code_.targets(instruction)) targets.push_back(code_.address(target));
    if (instruction.is_goto()) return method_.emit(at_, Action::jump, std::nullopt, std::move(targets));
    if (instruction.is_switch()) {
      method_.emit(at_, Action::switch_on, as({Kind::int32}, reg(0)), std::move(targets));
      for (const SwitchCase& one : code_.switches.at(instruction.offset)) {
        method_.instructions.back().keys.push_back(one.key);
        if (const auto name = app_.resource_name(one.key)) note(*name, "is", hex(static_cast<uint32_t>(one.key)));
      }
      return;
    }
    constexpr std::array tests{Operator::equal,         Operator::not_equal, Operator::less,
                               Operator::greater_equal, Operator::greater,   Operator::less_equal};
    const size_t which = (instruction.opcode - Op::if_eq) % tests.size();
    // Only integers have an order.
    const Type taken{which < 2 ? Kind::unknown : Kind::int32};
    Value other = instruction.opcode < Op::if_eqz ? reg(1) : bytecode::number(0);
    method_.emit(at_, Action::branch,
                 bytecode::make(tests.at(which), {Kind::boolean}, {as(taken, reg(0)), as(taken, std::move(other))}),
                 std::move(targets));
  }

  void add_element(uint8_t opcode) {
    // The first two serve an integer and a float alike.
    constexpr std::array kinds{Kind::unknown, Kind::unknown,   Kind::reference, Kind::boolean,
                               Kind::int8,    Kind::character, Kind::int16};
    Value element = bytecode::make(Operator::element, {kinds.at((opcode - Op::aget) % kinds.size())},
                                   {as({Kind::reference}, reg(1)), as({Kind::int32}, reg(2))});
    if (opcode < Op::aput) return set(std::move(element));
    method_.assign(at_, std::move(element), reg(0));
  }

  void add_field(const Instruction& instruction) {
    const FieldId field = dex_.field(instruction.index());
    const bool is_static = instruction.opcode >= Op::sget;
    std::string name = member_name(field.name);
    if (is_static) name = short_type_name(field.owner) + '.' + name;
    Value place = is_static ? bytecode::make(Operator::name, lifted_type(field.type), {}, name)
                            : bytecode::make(Operator::field, lifted_type(field.type),
                                             {as(lifted_type(field.owner), reg(1))}, name);
    if (instruction.opcode >= (is_static ? Op::sput : Op::iput)) return method_.assign(at_, std::move(place), reg(0));
    if (const auto address = is_static ? referent() : std::nullopt) {
      if (const auto value = initial_value(app_, *address)) note(name, "starts as", *value);
    }
    set(std::move(place));
  }

  std::vector<Value> arguments(std::span<const std::string_view> types, size_t first) {
    std::vector<Value> values;
    for (const std::string_view type : types) {
      values.push_back(as(lifted_type(type), reg(first)));
      first += is_wide(type) ? 2 : 1;
    }
    return values;
  }

  void add_call(const Instruction& instruction) {
    const uint8_t opcode = instruction.listed_opcode();
    const MethodId id = dex_.method(instruction.index());
    Prototype prototype = dex_.prototype(opcode == Op::invoke_polymorphic ? instruction.prototype : id.prototype);
    if (opcode != Op::invoke_static) prototype.parameters.insert(prototype.parameters.begin(), id.owner);
    const auto call = [&](Operator op, std::string name) {
      return bytecode::make(op, lifted_type(prototype.result), arguments(prototype.parameters, 0), std::move(name));
    };
    if (opcode == Op::invoke_static)
      return give_result(call(Operator::call, short_type_name(id.owner) + '.' + member_name(id.name)));
    if (id.name == "<init>") return give_result(call(Operator::construct, short_type_name(id.owner)));
    Value value = call(Operator::method, member_name(id.name));
    value.is_base = opcode == Op::invoke_super;
    give_result(std::move(value));
  }

  std::string reference_to(MethodHandle handle) const {
    const std::string_view owner = handle.is_field ? dex_.field(handle.id).owner : dex_.method(handle.id).owner;
    const std::string_view name = handle.is_field ? dex_.field(handle.id).name : dex_.method(handle.id).name;
    return short_type_name(owner) + "::" + (name == "<init>" ? "new" : identifier(name));
  }

  // A lambda reads as `lambda(Main::lambda$0, captured)`, and any other site as its name with its constants.
  void add_call_site(const CallSite& site) {
    const Prototype prototype = dex_.prototype(site.prototype);
    std::vector<Value> operands = arguments(prototype.parameters, 0), constants;
    for (const MethodHandle handle : site.arguments.handles)
      constants.push_back(fixed_name(reference_to(handle), {Kind::reference}));
    for (const uint32_t string : site.arguments.strings) constants.push_back(bytecode::string_literal(literal(string)));
    operands.insert(operands.begin(), constants.begin(), constants.end());
    const bool is_lambda =
        !site.bootstrap.is_field && dex_.method(site.bootstrap.id).owner == "Ljava/lang/invoke/LambdaMetafactory;";
    give_result(bytecode::make(Operator::call, lifted_type(prototype.result), std::move(operands),
                               is_lambda ? "lambda" : "dynamic." + identifier(site.name)));
  }

  const AppCode& app_;
  const MethodView& view_;
  const Dex& dex_;
  const CodeIndex* index_;
  const Code code_;
  bytecode::Method method_;
  std::set<uint32_t> targets_;
  std::map<uint32_t, uint32_t> variables_;            // by register
  std::map<uint32_t, std::string_view> array_types_;  // of the last new-array into each register
  std::set<std::string> noted_;
  size_t literal_bytes_left_ = 16 * longest_literal;
  size_t position_ = 0;
  Address at_;
};

}  // namespace

bytecode::Method lift(const AppCode& app, const MethodView& method, const CodeIndex* index) {
  return Lifter(app, method, index).lift();
}

}  // namespace rea::dalvik

#include "dotnet/code/lift.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/text.h"
#include "bytecode/exact.h"
#include "dotnet/code/body.h"
#include "dotnet/code/types.h"
#include "dotnet/metadata/declarations.h"

// Each slot of the evaluation stack becomes a variable. The depth before an instruction is the same on every path, so
// each is lifted once, when flow first reaches it.

namespace rea::dotnet {
namespace {

using bytecode::Action;
using bytecode::as;
using bytecode::Effect;
using bytecode::HandlerKind;
using bytecode::Kind;
using bytecode::make;
using bytecode::Op;
using bytecode::Role;
using bytecode::Value;

const std::map<std::string_view, Op> arithmetic{
    {"add", Op::add},        {"sub", Op::subtract},   {"mul", Op::multiply}, {"div", Op::divide},
    {"rem", Op::remainder},  {"and", Op::bit_and},    {"or", Op::bit_or},    {"xor", Op::bit_xor},
    {"shl", Op::shift_left}, {"shr", Op::shift_right}};
// By what follows the b of a branch or the c of a comparison.
const std::map<std::string_view, Op> comparisons{{"eq", Op::equal}, {"ne", Op::not_equal},  {"gt", Op::greater},
                                                 {"lt", Op::less},  {"le", Op::less_equal}, {"ge", Op::greater_equal}};

Value with_effect(Effect effect, Value value) {
  value.effect = effect;
  return value;
}

class Lifter {
 public:
  Lifter(const Assembly& assembly, const Namesakes& namesakes, const CodeIndex* index, uint32_t row)
      : assembly_(assembly),
        namesakes_(namesakes),
        index_(index),
        declared_(read_member(assembly, {Table::method, row})),
        speller_(assembly, declared_.token),
        type_(assembly, declared_.token),
        body_(read_body(assembly, row)),
        depths_(body_.instructions.size()) {}

  bytecode::Method lift() && {
    declare();
    for (const Fault& fault : body_.faults) add_gap(method_.limitations, fault.cause);
    if (body_.instructions.empty() && !body_.faults.empty()) throw damaged(body_.faults.front().cause);
    for (const Type& local : locals_of(assembly_, body_)) locals_.push_back(method_.add({Role::local, type_(local)}));
    for (const Clause& clause : body_.clauses) add_handler(clause);
    reach(body_.code.start, 0);
    while (!pending_.empty()) {
      const size_t number = pending_.back();
      pending_.pop_back();
      lift_one(number);
    }
    std::ranges::stable_sort(method_.instructions, {}, &bytecode::Instruction::address);
    return std::move(method_);
  }

 private:
  void declare() {
    const Token owner = declared_.owner.token;
    if (owner) {
      method_.owner = type_(owner).name;
      attempt(method_.limitations, [&] { method_.preamble.push_back("// in " + type_declaration(assembly_, owner)); });
    }
    attempt(method_.limitations,
            [&] { std::ranges::move(attribute_lines(assembly_, declared_), std::back_inserter(method_.preamble)); });
    method_.result = type_(declared_.signature.result);
    const std::string name = (owner ? method_.owner + '.' : "") +
                             speller_.simple_name(renamed(declared_, assembly_.address_of(declared_.token)));
    method_.heading = fmt::format("{}{} {}", modifiers_of(assembly_, declared_.token),
                                  speller_.type(declared_.signature.result, Spelling::brief), name);
    if (declared_.signature.has_this) {
      const bool is_value = owner && type_(owner).kind != Kind::reference;
      arguments_.push_back(method_.add(
          {Role::self, is_value ? pointer_to(type_(owner)) : bytecode::Type{Kind::reference, method_.owner}}));
    }
    const std::vector<Parameter> parameters = parameters_of(assembly_, declared_);
    for (size_t number = 1; const Type& type : declared_.signature.parameters)
      arguments_.push_back(method_.add({Role::parameter, type_(type), parameters[number++].name}));
  }

  Member renamed(Member member, Address address) const {
    if (index_ == nullptr) return member;
    const auto symbols = index_->symbols_at(address);
    if (!symbols.empty() && symbols.front().source == NameSource::analyst)
      member.name = index_->text(symbols.front().name);
    return member;
  }

  // Of the member that the instruction at hand names, which is its first reference.
  std::string shown_name(const Member& member) const {
    const auto* function = index_ != nullptr ? index_->function_at(assembly_.address_of(declared_.token)) : nullptr;
    if (function == nullptr) return speller_.simple_name(member);
    const auto edges = std::ranges::equal_range(index_->edges(*function), at_, {}, &CodeIndex::Edge::from);
    return speller_.simple_name(edges.empty() ? member : renamed(member, edges.front().to));
  }

  // Casts the object of a field or a call, if a derived type has another member of that name.
  Value selecting(const Member& member, Value use, bool is_dispatched) {
    if (!namesakes_.is_hidden(member)) return use;
    const bytecode::Type owner = type_(member.owner);
    if (owner.kind != Kind::reference) return use;
    use.operands[0] = bytecode::exactly(owner, std::move(use.operands[0]));
    use.is_base |= !is_dispatched && member.owner.token == assembly_.base_of(declared_.owner.token);
    return use;
  }

  void select_overload(const Member& callee, std::span<Value> arguments) const {
    for (size_t number = 0; const bool decides : namesakes_.deciding_parameters(callee)) {
      Value& argument = arguments[number++];
      const bytecode::Type type = argument.wanted;
      if (decides && type.kind != Kind::pointer) argument = bytecode::exactly(type, std::move(argument));
    }
  }

  void add_handler(const Clause& clause) {
    bytecode::Type caught{Kind::reference, "object"};
    if (clause.caught) attempt(method_.limitations, [&] { caught = type_(clause.caught); });
    method_.handlers.push_back({clause.guarded, clause.kind, clause.handler.start,
                                caught.name == "object" ? "" : caught.name, clause.filter, clause.handler.end});
    const auto enter = [&](Address entry) {
      if (reach(entry, 1)) method_.assign(entry, slot(0), make(Op::caught, caught));
    };
    if (clause.kind == HandlerKind::filtered) enter(clause.filter);
    if (clause.kind == HandlerKind::filtered || clause.kind == HandlerKind::typed) return enter(clause.handler.start);
    reach(clause.handler.start, 0);
  }

  // Whether this is the first path to get there.
  bool reach(Address address, size_t depth) {
    const std::optional<size_t> number = body_.number_at(address);
    if (!number) {
      if (body_.code.contains(address) && traps_.insert(address).second) trap(address);
      return false;
    }
    if (depths_[*number] && depths_[*number] != depth)
      add_gap(method_.limitations, fmt::format("paths reach {} with stacks of different depths", hex(address)));
    if (depths_[*number]) return false;
    depths_[*number] = depth;
    pending_.push_back(*number);
    return true;
  }

  void trap(Address address) { method_.emit(address, Action::trap, make(Op::call, {Kind::none}, {}, "unreadable")); }

  void lift_one(size_t number) {
    const Instruction& next = body_.instructions[number];
    at_ = next.range.start;
    depth_ = *depths_[number];
    try {
      if (!lift_variable(next) && !lift_operator(next) && !lift_flow(next) && !lift_memory(next) && !lift_object(next))
        lift_other(next);
    } catch (const Error& error) {
      add_gap(method_.limitations,
              fmt::format("{} at {} is not shown: {}", next.opcode->name, hex(at_), error.message()));
      return trap(at_);
    }
    for (const Address target : next.targets) reach(target, depth_);
    if (!next.opcode->falls_through) return;
    if (!body_.code.contains(next.range.end)) return trap(at_);
    reach(next.range.end, depth_);
    const bool is_overlapped =
        number + 1 < body_.instructions.size() && body_.instructions[number + 1].range.start < next.range.end;
    if (is_overlapped) method_.emit(at_, Action::jump, {}, {next.range.end});
  }

  Value slot(size_t depth) {
    while (slots_.size() <= depth) slots_.push_back(method_.add({}));
    return bytecode::variable(slots_[depth]);
  }

  void push(Value value) { method_.assign(at_, slot(depth_++), std::move(value)); }

  // In the order in which they were pushed.
  std::vector<Value> pop(size_t count) {
    if (count > depth_) throw damaged("the stack is empty");
    depth_ -= count;
    std::vector<Value> values;
    while (values.size() < count) values.push_back(slot(depth_ + values.size()));
    return values;
  }
  Value pop() { return std::move(pop(1).front()); }

  void deliver(Value value) {
    value.type.kind == Kind::none ? method_.emit(at_, Action::evaluate, std::move(value)) : push(std::move(value));
  }

  static bytecode::Type pointer_to(const bytecode::Type& type) {
    return type.name.empty() ? bytecode::Type() : bytecode::Type{Kind::pointer, type.name + '&'};
  }

  // By how the stem starts and ends: it stores `stored`, takes the address, or loads.
  void access(const Instruction& next, Value place, const bytecode::Type& type, std::optional<Value> stored) {
    if (stored) return method_.assign(at_, std::move(place), std::move(*stored));
    push(next.opcode->stem.ends_with('a') ? make(Op::address_of, pointer_to(type), {std::move(place)})
                                          : std::move(place));
  }
  std::optional<Value> pop_if_stored(const Instruction& next) {
    return next.opcode->stem.starts_with("st") ? std::optional(pop()) : std::nullopt;
  }

  bool lift_variable(const Instruction& next) {
    const std::string_view what = next.opcode->stem.substr(2, 3);
    if ((what != "arg" && what != "loc") ||
        !(next.opcode->stem.starts_with("ld") || next.opcode->stem.starts_with("st")))
      return false;
    const std::vector<uint32_t>& variables = what == "arg" ? arguments_ : locals_;
    if (static_cast<size_t>(next.number) >= variables.size()) throw damaged("there is no such variable");
    const uint32_t number = variables[next.number];
    const bytecode::Type type = method_.variables[number].type;
    access(next, bytecode::variable(number), type, pop_if_stored(next));
    return true;
  }

  Value operation(const Instruction& next, Op op, bytecode::Type type, size_t operands) {
    Value value = make(op, std::move(type), pop(operands));
    value.is_unsigned = next.opcode->is_unsigned;
    value.is_checked = next.opcode->is_checked;
    if (value.is_checked) value.effect = Effect::throws;
    return value;
  }

  bool lift_operator(const Instruction& next) {
    const std::string_view stem = next.opcode->stem;
    const Element element = next.opcode->element;
    if (const auto known = arithmetic.find(stem); known != arithmetic.end()) {
      push(operation(next, known->second, {}, 2));
    } else if (const auto test = comparisons.find(stem.substr(1)); test != comparisons.end()) {
      Value condition = operation(next, test->second, {Kind::boolean}, 2);
      if (test->second == Op::not_equal) condition.is_unsigned = false;
      stem.starts_with('c') ? push(std::move(condition))
                            : method_.emit(at_, Action::branch, std::move(condition), next.targets);
    } else if (next.is("neg") || next.is("not")) {
      push(operation(next, next.is("neg") ? Op::negate : Op::complement, {}, 1));
    } else if (next.is("conv")) {
      Value cast = operation(next, Op::cast, type_(element), 1);
      cast.is_unsigned |= !cast.is_checked && (element == Element::uint64 || element == Element::native_uint);
      push(std::move(cast));
    } else if (next.is("ldc")) {
      // A bool, a char and an enum are all loaded as an int.
      push(bytecode::number(next.number, element == Element::int32 ? bytecode::Type() : type_(element)));
    } else {
      return false;
    }
    return true;
  }

  bool lift_flow(const Instruction& next) {
    if (next.is("br") || next.is("leave")) {
      if (next.is("leave")) depth_ = 0;
      method_.emit(at_, Action::jump, {}, next.targets);
    } else if (next.is("brtrue") || next.is("brfalse")) {
      method_.emit(at_, Action::branch, next.is("brtrue") ? pop() : make(Op::logical_not, {Kind::boolean}, pop(1)),
                   next.targets);
    } else if (next.is("switch")) {
      method_.emit(at_, Action::switch_on, pop(), next.targets);
      std::vector<int64_t>& keys = method_.instructions.back().keys;
      keys.resize(next.targets.size());
      std::iota(keys.begin(), keys.end(), 0);
    } else if (next.is("ret")) {
      method_.emit(at_, Action::leave, method_.result.kind == Kind::none ? std::nullopt : std::optional(pop()));
    } else if (next.is("throw") || next.is("rethrow")) {
      method_.emit(at_, Action::raise, next.is("throw") ? std::optional(pop()) : std::nullopt);
    } else if (next.is("endfinally")) {
      method_.emit(at_, Action::end_finally);
    } else if (next.is("endfilter")) {
      method_.emit(at_, Action::end_filter, pop());
    } else if (next.is("jmp")) {
      for (const uint32_t argument : arguments_) push(bytecode::variable(argument));
      lift_call(next);
      method_.emit(at_, Action::leave, method_.result.kind == Kind::none ? std::nullopt : std::optional(pop()));
    } else {
      return false;
    }
    return true;
  }

  // The instruction gives only the width, so a bool or an enum is best told by the array or the pointer.
  bytecode::Type accessed_type(const Instruction& next) {
    if (next.has_type()) return type_(next.token());
    return next.opcode->element == Element::object ? bytecode::Type() : type_(next.opcode->element);
  }

  bool lift_memory(const Instruction& next) {
    const std::string_view what = next.opcode->stem.substr(2);
    if (next.opcode->operand == Operand::field) {
      const Member field = read_member(assembly_, next.token());
      const bytecode::Type type = type_(field.arguments.applied(field.signature.result));
      std::optional<Value> stored = pop_if_stored(next);
      access(next,
             what.starts_with('s') ? make(Op::name, type, {}, qualified(field))
                                   : selecting(field, make(Op::field, type, pop(1), shown_name(field)), false),
             type, std::move(stored));
    } else if (what.starts_with("elem") || what == "ind" || next.is("ldobj") || next.is("stobj")) {
      const bytecode::Type type = accessed_type(next);
      std::optional<Value> stored = pop_if_stored(next);
      access(next, what.starts_with("elem") ? make(Op::element, type, pop(2)) : make(Op::indirect, type, pop(1)), type,
             std::move(stored));
    } else if (next.is("initobj") || next.is("cpobj")) {
      const bytecode::Type type = type_(next.token());
      Value value = next.is("cpobj") ? make(Op::indirect, type, pop(1)) : constant(type, "default(" + type.name + ')');
      method_.assign(at_, make(Op::indirect, type, pop(1)), std::move(value));
    } else if (next.is("ldlen")) {
      push(make(Op::field, type_(Element::int32), pop(1), "Length"));
    } else {
      return false;
    }
    return true;
  }

  static Value constant(bytecode::Type type, std::string text) {
    return with_effect(Effect::none, make(Op::name, std::move(type), {}, std::move(text)));
  }

  std::string qualified(const Member& member) {
    return (member.owner.is(Element::none) ? "" : type_(member.owner).name + '.') + shown_name(member);
  }

  bool lift_object(const Instruction& next) {
    if (next.is("call") || next.is("callvirt") || next.is("newobj")) {
      lift_call(next);
    } else if (next.is("calli")) {
      const Signature called = called_signature(assembly_, next.token());
      Value target = pop();
      std::vector<Value> operands = pop_arguments(called, called.has_this);
      operands.push_back(std::move(target));
      deliver(make(Op::call, type_(called.result), std::move(operands), "calli"));
    } else if (next.is("ldftn") || next.is("ldvirtftn")) {
      const std::string name = qualified(read_member(assembly_, next.token()));
      if (next.is("ldvirtftn")) pop();
      push(constant(type_(Element::native_int), name));
    } else if (next.is("box")) {
      Value boxed = make(Op::cast, type_(Element::object), {as(type_(next.token()), pop())});
      boxed.is_implicit = true;
      push(with_effect(Effect::none, std::move(boxed)));
    } else if (next.is("castclass") || next.is("unbox")) {
      const bytecode::Type type = type_(next.token());
      push(with_effect(Effect::throws, make(Op::cast, next.opcode->name == "unbox" ? pointer_to(type) : type, pop(1))));
    } else if (next.is("isinst")) {
      push(make(Op::as_type, {Kind::reference, type_(next.token()).name}, pop(1)));
    } else if (next.is("newarr")) {
      const std::string item = type_(next.token()).name;
      push(make(Op::new_array, {Kind::reference, item + "[]"}, pop(1), item));
    } else if (next.is("ldstr")) {
      push(bytecode::string_literal(utf8_from_utf16(literal(assembly_, next.token()))));
    } else if (next.is("ldtoken")) {
      push(constant({Kind::other, "RuntimeHandle"}, handle_of(next)));
    } else {
      return false;
    }
    return true;
  }

  std::string handle_of(const Instruction& next) {
    constexpr size_t most_shown = 256;
    if (next.has_type()) return "typeof(" + type_(next.token()).name + ')';
    const Member member = read_member(assembly_, next.token());
    const Bytes data = member.token.is(Table::field) ? assembly_.initial_data(member.token.row) : Bytes();
    if (data.empty()) return (member.signature.is_field ? "fieldof(" : "methodof(") + qualified(member) + ')';
    return data.size() <= most_shown
               ? "bytes(" + hex_digits(data) + ')'
               : fmt::format("bytes_at({}, {})", hex(assembly_.address_of(member.token)), data.size());
  }

  std::vector<Value> pop_arguments(const Signature& called, bool with_receiver) {
    std::vector<Value> values = pop(called.parameters.size() + (with_receiver ? 1 : 0));
    for (size_t number = with_receiver ? 1 : 0; const Type& type : called.parameters)
      values[number++].wanted = type_(type);
    return values;
  }

  void lift_call(const Instruction& next) {
    const Member callee = read_member(assembly_, next.token());
    const Signature called = callee.arguments.applied(callee.signature);
    const bytecode::Type owner = type_(callee.owner), result = type_(called.result);
    std::vector<Value> operands = pop_arguments(called, called.has_this && !next.is("newobj"));
    // Every string.Concat reads as +.
    if (owner.name != "string" || callee.name != "Concat")
      select_overload(callee, std::span(operands).last(called.parameters.size()));
    if (next.is("newobj")) return push(make(Op::create, owner, std::move(operands)));
    if (callee.name == ".ctor" && called.has_this)
      return deliver(make(Op::construct, {Kind::none}, std::move(operands), owner.name));
    if (callee.owner.is(Element::array) && called.has_this && (callee.name == "Get" || callee.name == "Set"))
      return lift_array_access(called, std::move(operands));
    if (callee.name == "GetTypeFromHandle" && owner.name == "Type" && operands.size() == 1) {
      Value type = make(Op::cast, result, std::move(operands));
      type.is_implicit = true;
      return push(with_effect(Effect::none, std::move(type)));
    }
    Value call = called.has_this ? make(Op::method, result, std::move(operands), shown_name(callee))
                                 : make(Op::call, result, std::move(operands), qualified(callee));
    const bool is_accessor = !callee.token.is(Table::method) || accessed_by(assembly_, callee.token);
    call.is_property = is_accessor && (callee.name.starts_with("get_") || callee.name.starts_with("set_"));
    call.is_base = next.is("call") && called.has_this && is_of_base(callee);
    deliver(called.has_this ? selecting(callee, std::move(call), next.is("callvirt")) : std::move(call));
  }

  void lift_array_access(const Signature& called, std::vector<Value> operands) {
    if (!called.result.is(Element::none)) return push(make(Op::element, type_(called.result), std::move(operands)));
    if (operands.size() < 3) throw damaged("an array's Set has too few arguments");
    Value stored = std::move(operands.back());
    operands.pop_back();
    method_.assign(at_, make(Op::element, stored.wanted, std::move(operands)), stored);
  }

  // Whether another assembly's method is virtual is not known, but base.M() is mostly written in an override of M.
  bool is_of_base(const Member& callee) {
    if (!declared_.signature.has_this || callee.owner.token == declared_.owner.token) return false;
    if (type_(callee.owner).kind != Kind::reference) return false;
    if (callee.token.is(Table::method)) return (assembly_.flags_of(callee.token) & flag::is_virtual) != 0;
    return callee.name == declared_.name && (assembly_.flags_of(declared_.token) & flag::is_virtual) != 0;
  }

  // What is left changes only the stack, or is shown as a call of its own name.
  void lift_other(const Instruction& next) {
    static const std::map<std::string_view, std::pair<size_t, Kind>> calls{
        {"arglist", {0, Kind::other}},    {"sizeof", {0, Kind::int32}},   {"localloc", {1, Kind::other}},
        {"ckfinite", {1, Kind::float64}}, {"mkrefany", {1, Kind::other}}, {"refanyval", {1, Kind::other}},
        {"refanytype", {1, Kind::other}}, {"cpblk", {3, Kind::none}},     {"initblk", {3, Kind::none}},
        {"break", {0, Kind::none}}};
    if (next.is("ldnull")) return push(make(Op::null, {Kind::reference}));
    if (next.is("pop")) pop();
    if (next.is("dup")) {
      const Value top = pop();
      ++depth_;
      push(top);
    }
    const auto call = calls.find(next.opcode->stem);
    if (call == calls.end()) return;
    const auto [count, kind] = call->second;
    const std::string type = next.has_type() ? type_(next.token()).name : "";
    if (next.is("sizeof")) return push(constant({kind}, "sizeof(" + type + ')'));
    deliver(make(Op::call, {kind, kind == Kind::other ? "nint" : ""}, pop(count),
                 std::string(call->first) + (type.empty() ? "" : '<' + type + '>')));
  }

  const Assembly& assembly_;
  const Namesakes& namesakes_;
  const CodeIndex* index_;
  const Member declared_;
  const Speller speller_;
  TypeLifter type_;
  const Body body_;
  bytecode::Method method_;
  std::vector<uint32_t> arguments_, locals_, slots_;
  std::vector<std::optional<size_t>> depths_;  // before each instruction that flow has reached
  std::vector<size_t> pending_;
  std::set<Address> traps_;
  Address at_;
  size_t depth_ = 0;
};

}  // namespace

bytecode::Method lift_method(const Assembly& assembly, const Namesakes& namesakes, const CodeIndex* index,
                             uint32_t method) {
  return Lifter(assembly, namesakes, index, method).lift();
}

}  // namespace rea::dotnet

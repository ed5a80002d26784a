// Each slot of the stack is a variable. A branch that takes values along first moves them to its block's slots; where
// only some of an instruction's edges do, the moves stand past the end of the code.

#include "wasm/lift.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "bytecode/method_size.h"
#include "domain/names.h"
#include "wasm/body.h"
#include "wasm/operations.h"
#include "wasm/symbols.h"

namespace rea::wasm {
namespace {

using bytecode::Action;
using bytecode::Effect;
using bytecode::Kind;
using bytecode::make;
using bytecode::Op;
using bytecode::Type;
using bytecode::Value;

constexpr size_t most_slot_uses = 4'000'000, longest_literal = 200, longest_name = 400;

Type result_type(std::span<const ValueType> results) {
  if (results.size() <= 1) return results.empty() ? Type{Kind::none} : lifted_type(results[0]);
  return {Kind::other, "tuple"};
}

Value pure(Value value) {
  value.effect = Effect::none;
  return value;
}

class Lifter {
 public:
  Lifter(const Image& image, const CodeIndex& index, Address entry)
      : image_(image),
        module_(image.module()),
        index_(index),
        entry_(entry),
        function_(image.function_at(entry)),
        body_(read_body(module_, function_)),
        local_names_(local_names(module_.functions[function_])),
        next_added_(image.at(module_.functions[function_].end + 1)) {}

  bytecode::Method lift() && {
    if (body_.problem) throw Error(ErrorCode::unsupported_target, *body_.problem);
    const DefinedType& type = *module_.type_of_function(function_);
    method_.style = bytecode::Style::c;
    method_.result = result_type(type.results);
    method_.heading = (type.results.empty() ? "void" : c_name(method_.result)) + ' ' + name_of(entry_);
    parameter_count_ = type.parameters.size();
    for (uint32_t number = 0; number < parameter_count_; ++number)
      locals_[number] =
          method_.add({bytecode::Role::parameter, lifted_type(type.parameters[number]), local_name(number), true});
    for (const Step& step : body_.steps) {
      here_ = image_.at(step.offset);
      if (step.divides_block() || step.closes_block()) {
        if (!body_.blocks[step.block].is_dead) end_arm(step);
      } else if (!step.is_dead && !lift_control(step)) {
        lift_data(step);
      }
      note_zeros(step);
      bytecode::check_operation_count(method_.instructions.size());
    }
    std::ranges::stable_sort(method_.instructions, {}, &bytecode::Instruction::address);
    return std::move(method_);
  }

 private:
  static std::string c_name(const Type& type) {
    switch (type.kind) {
      case Kind::int32:
        return "int";
      case Kind::int64:
        return "int64_t";
      case Kind::float32:
        return "float";
      case Kind::float64:
        return "double";
      default:
        return type.name;
    }
  }

  // Compilers read a variable at 0 plus an offset.
  void note_zeros(const Step& step) {
    if (step.is_dead || step.is(Code::loop)) zeros_.clear();
    zeros_.erase(zeros_.lower_bound(step.base), zeros_.end());
    if ((step.is(Code::i32_const) || step.is(Code::i64_const)) && step.first == 0) zeros_.insert(step.base);
  }

  // As read_data takes it.
  Value address_in_memory(uint64_t value, const Type& type) const {
    if (!name_at(index_, {value})) return pure(make(Op::name, type, {}, hex(value)));
    return pure(make(Op::address_of, type, {make(Op::name, {}, {}, name_of({value}))}));
  }

  std::string name_of(Address address) const {
    return shortened(without_parameters(place_at(index_, address).name), longest_name);
  }

  std::string function_name(uint64_t function) const {
    const std::optional<Address> address = image_.function_address(function);
    return address ? name_of(*address) : fmt::format("func{}", function);
  }

  std::string tag_name(uint64_t tag) const { return plain_name(module_, module_.tags[tag], Space::tag, tag); }

  std::string local_name(uint32_t number) const {
    const auto found = local_names_.find(number);
    return found != local_names_.end() ? valid_utf8(shortened(found->second, longest_name)) : "";
  }

  Value local(uint32_t number) {
    const auto [found, is_new] = locals_.try_emplace(number);
    if (is_new) {
      const auto run = std::ranges::upper_bound(body_.locals, number - parameter_count_, {}, &LocalRun::end);
      found->second = method_.add({bytecode::Role::local, lifted_type(run->type), local_name(number)});
    }
    return bytecode::variable(found->second);
  }

  Value global(uint64_t number) const {
    const Global& global = module_.globals[number];
    Value name = make(Op::name, lifted_type(global.type), {}, name_of(image_.global_address(number)));
    return global.is_mutable ? name : pure(name);
  }

  Value slot(uint32_t height) {
    if (++slot_uses_ > most_slot_uses)
      throw Error(ErrorCode::resource_constraint, fmt::format("it moves more than {} values", most_slot_uses));
    while (slots_.size() <= height) slots_.push_back(method_.add({}));
    return bytecode::variable(slots_[height]);
  }

  std::vector<Value> slots(uint32_t first, size_t count) {
    std::vector<Value> values;
    while (values.size() < count) values.push_back(slot(first + values.size()));
    return values;
  }

  // One result is the value itself, and several are its fields.
  void give(Address address, uint32_t base, std::span<const ValueType> types, Value value, bool as_fields) {
    if (!as_fields) {
      if (types.empty()) return method_.emit(address, Action::evaluate, std::move(value));
      return method_.assign(address, slot(base), std::move(value));
    }
    const Value whole = bytecode::variable(method_.add({}));
    method_.assign(address, whole, std::move(value));
    for (uint32_t place = 0; place < types.size(); ++place)
      method_.assign(address, slot(base + place),
                     pure(make(Op::field, lifted_type(types[place]), {whole}, fmt::format("value{}", place))));
  }

  void leave(Address address, uint32_t top) {
    const uint32_t count = body_.blocks.front().results;
    if (count <= 1) return method_.emit(address, Action::leave, count == 0 ? std::optional<Value>() : slot(top - 1));
    method_.emit(address, Action::leave, pure(make(Op::call, method_.result, slots(top - count, count), "tuple")));
  }

  // Takes the values below `top` to the block.
  void go_to(Address address, uint32_t number, uint32_t top) {
    if (number == 0) return leave(address, top);
    const Block& block = body_.blocks[number];
    for (uint32_t place = 0; place < block.arity() && top != block.height + block.arity(); ++place)
      method_.assign(address, slot(block.height + place), slot(top - block.arity() + place));
    method_.emit(address, Action::jump, {}, {image_.at(block.target())});
  }

  template <class Emit>
  Address add_past_end(const Emit& emit) {
    const size_t before = method_.instructions.size();
    const Address address = std::exchange(next_added_, next_added_ + 1);
    emit(address);
    for (bytecode::Instruction& added : std::span(method_.instructions).subspan(before)) added.is_added = true;
    return address;
  }

  Address edge_to(uint32_t number, uint32_t top) {
    const Block& block = body_.blocks[number];
    if (block.arity() == 0 || top == block.height + block.arity()) return image_.at(block.target());
    return add_past_end([&](Address address) { go_to(address, number, top); });
  }

  void branch(Value condition, const Step& step, uint32_t top) {
    const Address target = edge_to(step.labels[0].block, top);
    method_.emit(here_, Action::branch, std::move(condition), {target});
  }

  void lift_switch(const Step& step) {
    bytecode::Instruction made{.address = here_, .action = Action::switch_on, .value = slot(step.base)};
    std::map<uint32_t, Address> edges;
    const uint32_t otherwise = step.labels.back().block;
    for (size_t key = 0; key < step.labels.size(); ++key) {
      const uint32_t block = step.labels[key].block;
      if (block == otherwise) continue;
      if (!edges.contains(block)) edges[block] = edge_to(block, step.base);
      made.targets.push_back(edges[block]);
      made.keys.push_back(static_cast<int64_t>(key));
    }
    if (!made.targets.empty()) method_.instructions.push_back(std::move(made));
    go_to(here_, otherwise, step.base);
  }

  void lift_call(const Step& step, bool is_direct, bool is_tail_call) {
    const DefinedType& type = *(is_direct ? module_.type_of_function(step.first) : module_.function_type(step.first));
    std::vector<Value> arguments = slots(step.base, type.parameters.size());
    for (size_t place = 0; place < arguments.size(); ++place)
      arguments[place].wanted = lifted_type(type.parameters[place]);
    std::string name = is_direct ? function_name(step.first) : "call_ref";
    if (!is_direct) arguments.insert(arguments.begin(), slot(step.base + step.pops - 1));
    if (step.opcode->immediate == Immediate::two_indexes)
      name = step.second == 0 ? "call_indirect" : fmt::format("call_indirect_{}", step.second);
    give(here_, step.base, type.results,
         make(Op::call, result_type(type.results), std::move(arguments), std::move(name)), type.results.size() > 1);
    if (!is_tail_call) return;
    if (step.pushes != body_.blocks.front().results)
      throw Error(ErrorCode::unsupported_target, "a tail call has other results than its function");
    leave(here_, step.base + step.pushes);
  }

  Value is_null(const Step& step, Op test) {
    return make(test, {Kind::boolean}, {slot(step.base), make(Op::null, lifted_type('?'))});
  }

  // False if the instruction is of another kind.
  bool lift_control(const Step& step) {
    const Block& block = body_.blocks[step.block];
    switch (step.code()) {
      case Code::try_table:
        tables_[step.block] = &step;
        break;
      case Code::nop:
      case Code::drop:
      case Code::block:
      case Code::loop:
      case Code::try_:
        break;
      case Code::unreachable:
        method_.emit(here_, Action::trap, make(Op::call, {Kind::none}, {}, "unreachable"));
        break;
      case Code::if_:
        method_.emit(here_, Action::branch,
                     make(Op::equal, {Kind::boolean}, {slot(step.base), bytecode::number(0, {Kind::int32})}),
                     {image_.at(block.first_arm_end == block.end ? block.end : block.first_arm_end + 1)});
        break;
      case Code::br:
        go_to(here_, step.labels[0].block, step.base);
        break;
      case Code::br_if:
        branch(slot(step.base), step, step.base);
        break;
      case Code::br_table:
        lift_switch(step);
        break;
      case Code::br_on_null:
        branch(is_null(step, Op::equal), step, step.base);
        break;
      case Code::br_on_non_null:
        branch(is_null(step, Op::not_equal), step, step.base + 1);
        break;
      case Code::br_on_cast:
      case Code::br_on_cast_fail: {
        const Value test = make(Op::is_type, {Kind::boolean}, {slot(step.base)}, lifted_type(step.types[1]).name);
        branch(step.is(Code::br_on_cast) ? test : make(Op::logical_not, {Kind::boolean}, {test}), step, step.base + 1);
        break;
      }
      case Code::return_:
        leave(here_, step.base + step.pops);
        break;
      case Code::call:
      case Code::return_call:
        lift_call(step, true, !step.falls_through());
        break;
      case Code::call_indirect:
      case Code::return_call_indirect:
      case Code::call_ref:
      case Code::return_call_ref:
        lift_call(step, false, !step.falls_through());
        break;
      case Code::throw_:
        method_.emit(here_, Action::raise,
                     make(Op::call, {Kind::reference}, slots(step.base, step.pops), tag_name(step.first)));
        break;
      case Code::throw_ref:
        method_.emit(here_, Action::raise, slot(step.base));
        break;
      case Code::rethrow:
        if (step.first != 0) limit_once("a bare throw may be of the exception of an outer catch");
        method_.emit(here_, Action::raise);
        break;
      default:
        return false;
    }
    return true;
  }

  void limit_once(const std::string& sentence) {
    if (std::ranges::count(method_.limitations, sentence) == 0) method_.limitations.push_back(sentence);
  }

  // Puts what the exception carries in the slots from the block's on, and gives the height after them.
  uint32_t add_handler(const Block& block, Address entry, std::optional<uint32_t> tag, bool with_reference) {
    const std::string name = tag ? tag_name(*tag) : "";
    method_.handlers.push_back(
        {{image_.at(block.start), image_.at(block.first_arm_end)}, bytecode::HandlerKind::typed, entry, name});
    const std::span<const ValueType> carried =
        tag ? module_.type_of_tag(*tag)->parameters : std::span<const ValueType>();
    const Value exception = bytecode::variable(method_.add({}));
    method_.assign(entry, exception, make(Op::caught, {Kind::reference, tag ? name : "exnref"}));
    if (!carried.empty()) give(entry, block.height, carried, exception, true);
    if (with_reference) method_.assign(entry, slot(block.height + carried.size()), exception);
    return block.height + carried.size() + (with_reference ? 1 : 0);
  }

  void add_clause(const Block& block, const Label& clause) {
    add_past_end([&](Address entry) {
      const uint32_t top = add_handler(block, entry, clause.tag, clause.with_reference);
      if (top - block.height != body_.blocks[clause.block].arity())
        throw Error(ErrorCode::unsupported_target, "a catch clause has other values than its label takes");
      go_to(entry, clause.block, top);
    });
  }

  void end_arm(const Step& step) {
    const Block& block = body_.blocks[step.block];
    if (step.block == 0) return leave(here_, block.results);
    if (step.divides_block() && !step.is_dead) method_.emit(here_, Action::jump, {}, {image_.at(block.end)});
    if (step.is(Code::catch_)) add_handler(block, here_ + 1, step.first, false);
    if (step.is(Code::catch_all)) add_handler(block, here_ + 1, {}, false);
    if (step.is(Code::delegate) && step.first != 0)
      limit_once("an exception may skip handlers that are shown around it");
    if (block.code != Code::try_table) return;
    for (const Label& clause : tables_.at(step.block)->labels) add_clause(block, clause);
  }

  // Text that a constant points to stands in its place. Where that is a mere guess, the number is kept.
  Value integer(const Step& step, Type type) {
    const auto edges =
        std::ranges::equal_range(index_.edges(*index_.function_at(entry_)), here_, {}, &CodeIndex::Edge::from);
    const bool is_guess = !edges.empty() && !step.is_padded && edges.front().confidence == Confidence::inferred;
    const bool is_likely = !edges.empty() && (!is_guess || step.first % 256 != 0);
    if (is_likely && edges.front().kind == ReferenceKind::address) {
      const Address to = edges.front().to;
      if (!image_.is_in_memory(to.value)) return pure(make(Op::name, type, {}, name_of(to)));
      if (auto text = to.value == step.first ? string_at(index_, to, longest_literal) : std::nullopt) {
        Value literal = bytecode::string_literal(std::move(*text));
        literal.type = type;
        if (is_guess) literal.number = step.first;
        return literal;
      }
    }
    if (is_likely && edges.front().to.value == step.first) return address_in_memory(step.first, type);
    return bytecode::number(static_cast<int64_t>(step.first), std::move(type));
  }

  void lift_access(const Step& step, std::vector<Value> operands) {
    const Type address_type = lifted_type(image_.pointer_size() == 8 ? 'l' : 'i');
    if (step.first != 0 && zeros_.contains(step.base)) {
      operands[0] = address_in_memory(step.first, address_type);
    } else if (step.first != 0) {
      operands[0] =
          make(Op::add, address_type, {operands[0], bytecode::number(static_cast<int64_t>(step.first), address_type)});
    }
    std::optional<Value> place = accessed_place(step, operands[0]);
    if (!place) return put(step, operation_of(step, std::move(operands)));
    if (step.opcode->writes_memory) return method_.assign(here_, std::move(*place), operands[1]);
    const Type result = lifted_type(step.opcode->result);
    if (place->type.kind == result.kind) return put(step, std::move(*place));
    Value widened = make(Op::cast, result, {std::move(*place)});
    widened.is_implicit = result.kind == Kind::int32;
    put(step, std::move(widened));
  }

  void put(const Step& step, Value value) {
    if (step.pushes == 0) return method_.emit(here_, Action::evaluate, std::move(value));
    method_.assign(here_, slot(step.base), std::move(value));
  }

  void lift_data(const Step& step) {
    const Type result = lifted_type(step.opcode->result);
    switch (step.code()) {
      case Code::local_get:
        return put(step, local(step.first));
      case Code::local_set:
        return method_.assign(here_, local(step.first), slot(step.base));
      case Code::local_tee:
        method_.assign(here_, local(step.first), slot(step.base));
        return put(step, local(step.first));
      case Code::global_get:
        return put(step, global(step.first));
      case Code::global_set:
        return method_.assign(here_, global(step.first), slot(step.base));
      case Code::i32_const:
      case Code::i64_const:
        return put(step, integer(step, result));
      case Code::f32_const:
      case Code::f64_const:
        return put(step, bytecode::number(static_cast<int64_t>(step.first), result));
      case Code::ref_func:
        return put(step, pure(make(Op::name, {Kind::reference, "funcref"}, {}, function_name(step.first))));
      default:
        break;
    }
    std::vector<Value> operands = slots(step.base, step.pops);
    if (step.opcode->access_size != 0) return lift_access(step, std::move(operands));
    put(step, operation_of(step, std::move(operands)));
  }

  const Image& image_;
  const Module& module_;
  const CodeIndex& index_;
  Address entry_;
  uint32_t function_;
  Body body_;
  std::map<uint32_t, std::string_view> local_names_;
  Address next_added_, here_;
  bytecode::Method method_;
  uint32_t parameter_count_ = 0;
  std::map<uint32_t, uint32_t> locals_;  // the variable of each
  std::vector<uint32_t> slots_;
  size_t slot_uses_ = 0;
  std::set<uint32_t> zeros_;                // the slots that hold a constant 0
  std::map<uint32_t, const Step*> tables_;  // the try_table that opens each such block
};

}  // namespace

bytecode::Method lift(const Image& image, const CodeIndex& index, Address entry) {
  return Lifter(image, index, entry).lift();
}

}  // namespace rea::wasm

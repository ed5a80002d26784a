#include "native/discover/values.h"

#include <algorithm>

#include "native/discover/jump_tables.h"

namespace rea::native {
namespace {

using Kind = Value::Kind;

// Beyond this, nothing more is remembered about memory.
constexpr size_t most_facts = 40;
constexpr unsigned largest_scale = 4;  // of an index, as a shift

Value constant(uint64_t number) { return {.offset = number, .kind = Kind::constant}; }

Value bounded(uint64_t count, bool is_tested) {
  return count <= most_table_entries ? Value{.count = static_cast<uint32_t>(count), .is_tested = is_tested} : Value{};
}

bool is_plain_variable(const Value& value) {
  return value.kind == Kind::variable && value.offset == 0 && value.shift == 0;
}

Value shifted(Value value, unsigned shift) {
  if (shift == 0) return value;
  if (value.is_constant()) return constant(value.offset << (shift & 63));
  if (value.kind == Kind::import || value.offset != 0 || value.shift + shift > largest_scale) return {};
  value.shift += shift;
  value.identity = 0;
  return value;
}

// A long shift to the left and a shorter one back cut an index to size, and scale it.
Value shifted_far(const Value& value, unsigned shift, unsigned bits) {
  if (!is_plain_variable(value) || shift >= bits) return {};
  const uint64_t room = uint64_t{1} << (bits - shift);
  Value index = value.count != 0 && value.count <= room ? bounded(value.count, value.is_tested) : bounded(room, false);
  if (index.count != 0) index.shift = static_cast<uint8_t>(shift);
  return index;
}

Value shifted_back(Value value, unsigned shift) {
  if (value.kind != Kind::variable || value.offset != 0 || value.shift <= largest_scale || value.shift < shift)
    return {};
  value.shift -= shift;
  return value;
}

Value joined(Value left, Value right) {
  if (left == right) return left;
  if (left.predicate != right.predicate) return {};
  if (left.is_constant() && right.is_constant()) return left.offset == right.offset ? constant(left.offset) : Value{};
  if (left.is_constant()) std::swap(left, right);
  if (right.is_constant()) {
    const bool is_within = is_plain_variable(left) && right.offset < left.count;
    return is_within ? bounded(left.count, left.is_tested) : Value{};
  }
  Value both = left;
  both.count = right.count = left.count == 0 || right.count == 0 ? 0 : std::max(left.count, right.count);
  both.is_tested = right.is_tested = left.is_tested && right.is_tested && both.count != 0;
  both.identity = right.identity = left.identity == right.identity ? left.identity : 0;
  return both == right ? both : Value{};
}

}  // namespace

const Value* State::find(const Location& location) const {
  if (!location.is_memory) return knows_any(only(location.base)) ? &registers_[rank_of(location.base)] : nullptr;
  if (location.base != no_register && (bases_ & only(location.base)) == 0) return nullptr;
  const auto found = std::ranges::find(memory_, location, &Fact::location);
  return found == memory_.end() ? nullptr : &found->value;
}

Value State::get(const Location& location) const {
  const Value* value = find(location);
  return value == nullptr ? Value{} : *value;
}

void State::drop(Register reg) {
  registers_.erase(registers_.nth(rank_of(reg)));
  held_ &= ~only(reg);
}

void State::set(const Location& location, const Value& value) {
  if (!location.is_memory) {
    if (knows_any(only(location.base))) drop(location.base);
    if (value == Value{} || location.base == no_register) return;
    registers_.insert(registers_.nth(rank_of(location.base)), value);
    held_ |= only(location.base);
    return;
  }
  if (const auto old = std::ranges::find(memory_, location, &Fact::location); old != memory_.end()) memory_.erase(old);
  const auto is_full = [&] { return memory_.size() + registers_.size() >= most_facts; };
  while (is_full() && value.is_anchor) {
    const auto least = std::ranges::find_if(memory_, [](const Fact& fact) { return !fact.value.is_anchor; });
    if (least == memory_.end()) break;
    memory_.erase(least);
  }
  if (value == Value{} || is_full()) return;
  memory_.push_back({location, value});
  bases_ |= only(location.base);
}

void State::for_each_value(auto change) {
  std::ranges::for_each(registers_, change);
  std::ranges::for_each(memory_, change, &Fact::value);
}

bool State::join(const State& other) {
  bool changed = comparison_ && comparison_ != other.comparison_;
  if (changed) comparison_.reset();
  // True if nothing is left of it.
  const auto weaken = [&](Value& value, const Value* theirs) {
    if (theirs != nullptr && value == *theirs) return false;
    const Value both = theirs != nullptr ? joined(value, *theirs) : Value{};
    changed |= std::exchange(value, both) != both;
    return both == Value{};
  };
  for (RegisterSet rest = held_; rest != 0; rest &= rest - 1) {
    const auto reg = static_cast<Register>(std::countr_zero(rest));
    if (weaken(registers_[rank_of(reg)], other.find({.base = reg}))) drop(reg);
  }
  size_t kept = 0;
  for (size_t at = 0; at < memory_.size(); ++at) {
    Fact& fact = memory_[at];
    // Two ways to one place have mostly stored the same things in the same order.
    const bool is_opposite = at < other.memory_.size() && other.memory_[at].location == fact.location;
    if (!weaken(fact.value, is_opposite ? &other.memory_[at].value : other.find(fact.location))) memory_[kept++] = fact;
  }
  memory_.resize(kept);
  return changed;
}

Machine::Machine(const Knowledge& knowledge, const Graph& graph)
    : knowledge_(knowledge),
      convention_(graph.convention()),
      graph_(graph),
      pointer_size_(address_size(knowledge.image)),
      tracks_numbers_(convention_.builds_addresses) {
  const auto survey = [&](const Node& node) {
    const Instruction& instruction = node.instruction;
    tracks_numbers_ |= (instruction.is_indirect && instruction.control == Control::jump) ||
                       node.callee == Returns::if_first_argument_is_zero;
    const bool sets_up_frame =
        instruction.destination == convention_.stack_pointer || instruction.destination == convention_.frame_pointer;
    if (sets_up_frame) return;
    std::optional<Location> taken;
    if (instruction.operation == Operation::sum) taken = memory_location(node);
    if (instruction.operation == Operation::move && instruction.source == convention_.stack_pointer) {
      taken = stack_slot(node.stack.depth);
    }
    if (taken && taken->base == convention_.stack_pointer) {
      lowest_escaped_slot_ = std::min(lowest_escaped_slot_, taken->offset);
    }
  };
  std::ranges::for_each(graph.nodes(), survey);
  std::ranges::for_each(graph.delay_slots(), survey);
}

State Machine::at_entry() const {
  State state;
  if (convention_.own_address != no_register) {
    state.set({.base = convention_.own_address},
              {.offset = graph_.home().range.start.value, .kind = Kind::constant, .is_anchored = true});
  }
  return state;
}

Value Machine::read(const State& state, Register reg, const Node& node) const {
  Value value = state.get({.base = reg});
  if (value.predicate != 0 && std::exchange(value.predicate, 0) != node.instruction.predicate) return {};
  if (reg != convention_.global_pointer || value.is_constant() || !knowledge_.image.got) return value;
  return {.offset = knowledge_.image.got->value, .kind = Kind::constant, .is_anchored = true, .is_anchor = true};
}

// Where every address has a relocation, a number with none is only a number.
Value Machine::number_in_code(uint64_t number) const {
  Value value = constant(truncated(number, pointer_size_));
  value.is_anchored = value.is_guessed = !knowledge_.image.relocatable && value.offset > largest_small_number;
  return value;
}

Value Machine::literal(Address address) const {
  const Image& image = knowledge_.image;
  const auto held = image.pointer_at(address);
  if (!held) return {};
  if (!std::ranges::binary_search(image.relocations, address, {}, &Relocation::slot))
    return number_in_code(held->value);
  return {.offset = held->value, .kind = Kind::constant, .is_anchored = true};
}

std::optional<State::Location> Machine::memory_location(const Node& node) const {
  const Sum& sum = node.instruction.sum;
  if (sum.index != no_register) return std::nullopt;
  if (sum.base == convention_.stack_pointer) return stack_slot(node.stack.depth - sum.displacement);
  if (sum.base == convention_.frame_pointer && node.stack.frame != Stack::no_frame) {
    return stack_slot(node.stack.frame - sum.displacement);
  }
  return Location{sum.displacement, sum.base, true};
}

std::optional<State::Location> Machine::input_location(const Node& node) const {
  if (node.instruction.source != no_register) return Location{.base = node.instruction.source};
  return node.instruction.access == Access::read ? memory_location(node) : std::nullopt;
}

Value Machine::add(const Value& left, const Value& right) const {
  if (!right.is_constant()) return left.is_constant() ? add(right, left) : Value{};
  if (right.offset == 0 && !left.is_anchor && !right.is_anchored) return left;
  if (left.kind == Kind::import) return {};
  Value total = left;
  total.offset = truncated(left.offset + right.offset, pointer_size_);
  total.identity = 0;
  total.is_anchored = left.is_anchored || right.is_anchored;
  total.is_guessed = total.is_anchored && left.is_guessed == left.is_anchored && right.is_guessed == right.is_anchored;
  total.is_anchor = total.is_anchored && total.is_constant() && knowledge_.image.got == Address{total.offset};
  return total;
}

Value Machine::sum(const State& state, const Node& node) const {
  const Sum& sum = node.instruction.sum;
  Value total = constant(truncated(sum.displacement, pointer_size_));
  total.is_anchored = sum.adds_pc;
  if (sum.base != no_register) total = add(read(state, sum.base, node), total);
  if (sum.index == no_register) return total;
  Value index = read(state, sum.index, node);
  index.is_signed |= index.kind == Kind::entry && sum.index_is_signed;
  const bool may_come_back = convention_.builds_addresses && sum.shift > largest_scale && !index.is_constant();
  if (may_come_back)
    return sum.base == no_register && !sum.adds_pc ? shifted_far(index, sum.shift, 8 * pointer_size_) : Value{};
  return add(total, shifted(index, sum.shift));
}

std::optional<Address> Machine::offset_in(const State& state, const Node& node) const {
  const Sum& parts = node.instruction.sum;
  if (!convention_.builds_addresses || parts.index == no_register) return std::nullopt;
  for (const Register reg : {parts.index, parts.base}) {
    const Value part = reg == no_register ? Value{} : read(state, reg, node);
    if (part.is_guessed && part.is_constant() && sum(state, node).is_constant() && !sum(state, node).is_guessed)
      return Address{part.offset};
  }
  return std::nullopt;
}

Value Machine::load(const Value& address, const Instruction& instruction) const {
  const Image& image = knowledge_.image;
  if (address.is_constant()) {
    const Address at{address.offset};
    if (instruction.input_size != pointer_size_) return {};
    if (const Slot* slot = knowledge_.linkage.slot_at(at)) {
      if (slot->import != nullptr) return {.table = at.value, .kind = Kind::import};
      if (!slot->definition) return {};
      return {
          .offset = slot->definition->value, .kind = Kind::constant, .is_anchored = true, .is_anchor = slot->is_page};
    }
    if (instruction.is_literal) return literal(at);
    const Section* section = image.section_at(at);
    const auto held = section != nullptr && !section->writable ? image.pointer_at(at) : std::nullopt;
    return held ? constant(held->value) : Value{};
  }
  const bool steps_by_entries =
      address.kind != Kind::import && (uint64_t{1} << address.shift) == instruction.input_size;
  const Section* section = steps_by_entries && address.offset != 0 ? image.section_at({address.offset}) : nullptr;
  if (section == nullptr || section->role == SectionRole::metadata) return {};
  Value entry{.table = address.offset,
              .count = address.count,
              .kind = Kind::entry,
              .entry_size = instruction.input_size,
              .is_signed = instruction.sign_extends,
              .is_tested = address.is_tested};
  if (address.kind == Kind::entry) {
    entry.count = count_selected_by(image, address);
    entry.is_tested = entry.is_tested && entry.count != 0;
  }
  return entry;
}

Value Machine::input(const State& state, const Node& node) const {
  const Instruction& instruction = node.instruction;
  if (instruction.source != no_register) return read(state, instruction.source, node);
  if (instruction.access != Access::read) {
    return instruction.is_indirect ? Value{} : constant(truncated(instruction.immediate, pointer_size_));
  }
  const auto location = memory_location(node);
  if (const Value* known = location ? state.find(*location) : nullptr) return *known;
  return location && location->base == convention_.stack_pointer ? Value{} : load(sum(state, node), instruction);
}

Value Machine::destination(const State& state, const Node& node) const {
  const Instruction& instruction = node.instruction;
  std::optional<State> taken;
  if (instruction.predicate != 0) narrow(taken.emplace(state), instruction, true);
  if (instruction.operation == Operation::sum) return sum(taken ? *taken : state, node);
  const Value value = input(taken ? *taken : state, node);
  if (instruction.operation != Operation::table_branch) return value;
  // Narrow entries count halfwords from the instruction, and words count bytes from their table.
  return instruction.input_size == 4 ? add(value, constant(value.table))
                                     : add(shifted(value, 1), constant(instruction.end().value));
}

Value Machine::first_argument(const State& state, const Node& node) const {
  if (const Node* slot = graph_.slot_of(node);
      slot != nullptr && (slot->instruction.writes & only(convention_.first_argument)) != 0)
    return result(state, *slot);
  if (convention_.first_argument != no_register) return read(state, convention_.first_argument, node);
  const bool is_call = node.instruction.control == Control::call;
  return state.get(stack_slot(node.stack.depth - (is_call ? 0 : convention_.return_address_size)));
}

Value Machine::result(const State& state, const Node& node) const {
  const Instruction& instruction = node.instruction;
  Value value;
  switch (instruction.operation) {
    case Operation::other:
    case Operation::table_branch:
      return {};
    case Operation::upper:
      value = number_in_code(instruction.immediate);
      value.is_anchor = value.is_anchored;
      break;
    case Operation::set_bits:
      value = input(state, node);
      // The mark of Thumb code, which a table's targets lose again.
      if (value.kind == Kind::entry && instruction.immediate == 1) return value;
      return value.is_constant() ? number_in_code(value.offset | instruction.immediate) : Value{};
    case Operation::shift_right:
      return shifted_back(input(state, node), instruction.immediate);
    case Operation::anchor:
      value = constant(instruction.immediate);
      value.is_anchored = value.is_anchor = true;
      break;
    case Operation::move:
    case Operation::store:
    case Operation::push:
      value = input(state, node);
      if (value.is_constant() && instruction.input_size < pointer_size_) {
        const uint64_t low = truncated(value.offset, instruction.input_size);
        value = constant(instruction.sign_extends ? sign_extended(low, 8 * instruction.input_size) : low);
      }
      value.is_signed |=
          value.kind == Kind::entry && instruction.sign_extends && instruction.input_size == value.entry_size;
      break;
    case Operation::add:
      value = add(state.get({.base = instruction.destination}), input(state, node));
      break;
    case Operation::sum:
      value = sum(state, node);
      // An unknown number plus anything but an address is as unknown as before.
      if (value.kind == Kind::variable && value.shift == 0 && value.offset != 0 && !value.is_anchored &&
          sign_extended(value.offset, 8 * pointer_size_) < 0x10000) {
        return {};
      }
      break;
    case Operation::mask:
      return bounded(truncated(instruction.immediate, instruction.width) + 1, false);
    case Operation::insert:
      value = state.get({.base = instruction.destination});
      if (!value.is_constant()) return {};
      value = constant((value.offset & ~(uint64_t{0xffff} << instruction.sum.shift)) | instruction.immediate);
      return convention_.builds_addresses ? number_in_code(value.offset) : value;
  }
  if (value.is_constant()) value.offset = truncated(value.offset, instruction.width);
  return value;
}

// A compiler that has seen the callee keeps values in any register that it leaves alone. If the register is
// overwritten after all, it is not read again, unless it holds the result.
bool Machine::outlives_call(Register reg, const Value& value, const Instruction& call) const {
  const bool may_be_seen = !call.is_indirect || (call.reads & only(convention_.own_address)) != 0;
  if (!may_be_seen || ((call.writes | only(convention_.result)) & only(reg)) != 0) return false;
  // A second register holds the upper half of a result, or a remainder.
  const bool may_be_result = convention_.builds_addresses && reg == convention_.result + 1 &&
                             (!value.is_anchored || knowledge_.image.section_at({value.offset}) == nullptr);
  return value.is_anchor ||
         (tracks_numbers_ && value.is_constant() && value.offset > largest_small_number && !may_be_result);
}

// Drops what the instruction may overwrite.
void Machine::forget(State& state, const Node& node) const {
  const Instruction& instruction = node.instruction;
  const bool calls = instruction.control == Control::call && instruction.operation != Operation::anchor;
  const RegisterSet lost = instruction.writes | (calls ? convention_.clobbered_by_calls : 0);
  for (RegisterSet rest = lost & state.held_; rest != 0; rest &= rest - 1) {
    const auto reg = static_cast<Register>(std::countr_zero(rest));
    if (!calls || !outlives_call(reg, state.registers_[state.rank_of(reg)], instruction)) state.drop(reg);
  }
  if (state.comparison_ && (lost & only(state.comparison_->holder)) != 0) state.comparison_.reset();
  const bool stores = instruction.access == Access::write;
  const bool may_change_memory = calls || stores || (lost & state.bases_ & ~only(convention_.stack_pointer)) != 0;
  if (!state.comparison_ && (!may_change_memory || state.memory_.empty())) return;

  const auto stored = stores ? memory_location(node) : std::nullopt;
  const bool stores_to_stack = stored && stored->base == convention_.stack_pointer;
  const auto is_lost = [&](const State::Fact& fact) {
    const auto& [location, value] = fact;
    if (location.base != convention_.stack_pointer)
      return calls || stored == location || (lost & only(location.base)) != 0;
    if (stores_to_stack) return static_cast<uint64_t>(location.offset - stored->offset) < instruction.input_size;
    // No source program can name an anchor, so no callee is given its address. A callee owns its arguments.
    const bool is_number =
        value.kind == Kind::variable || (value.is_constant() && value.offset <= largest_small_number);
    return calls && !value.is_anchor && (location.offset >= lowest_escaped_slot_ || is_number);
  };
  if (may_change_memory) std::erase_if(state.memory_, is_lost);
  if (!state.comparison_) return;
  // Copies of what was compared may outlive it.
  Location& compared = state.comparison_->location;
  if (compared.is_memory ? is_lost({compared}) : (lost & only(compared.base)) != 0) compared = {};
}

std::optional<State::Comparison> Machine::comparison_by(const State& state, const Node& node) const {
  const Instruction& instruction = node.instruction;
  auto origin = tracks_numbers_ && instruction.compares ? input_location(node) : std::nullopt;
  if (!origin) return std::nullopt;
  Value limit =
      instruction.against == no_register ? constant(instruction.immediate) : read(state, instruction.against, node);
  const bool is_reversed = !limit.is_constant();
  if (is_reversed) {
    limit = input(state, node);
    origin = Location{.base = instruction.against};
  }
  const uint64_t number = truncated(limit.offset, instruction.input_size);
  if (!limit.is_constant() || number >= most_table_entries) return std::nullopt;
  const bool sets_flags = (instruction.writes & only(flags_register)) != 0 || instruction.destination == no_register;
  return State::Comparison{(instruction.writes & only(origin->base)) != 0 ? Location{} : *origin,
                           state.get(*origin).identity, static_cast<uint32_t>(number),
                           sets_flags ? flags_register : instruction.destination, is_reversed};
}

void Machine::step(State& state, NodeId id) const {
  const Node& node = graph_.nodes()[id];
  const Instruction& instruction = node.instruction;
  // What follows a conditional return or jump is reached only if it did nothing.
  if (instruction.predicate != 0 && instruction.control > Control::call) return;
  if (node.slot != no_node && instruction.control != Control::branch) execute(state, *graph_.slot_of(node), 0);
  execute(state, node, id + 1);
}

void Machine::execute(State& state, const Node& node, uint32_t identity) const {
  const Instruction& instruction = node.instruction;
  const Operation operation = instruction.operation;
  const bool is_powerpc = knowledge_.image.architecture == Architecture::ppc;
  if (operation == Operation::other && !instruction.compares && !is_powerpc) return forget(state, node);
  Value value = result(state, node);

  const bool is_address =
      value.is_anchored || value.kind == Kind::import || (value.is_constant() && value.offset > largest_small_number);
  if (!tracks_numbers_ && !is_address) value = {};
  const bool copies = operation == Operation::move || operation == Operation::store;
  const auto origin = tracks_numbers_ && copies && instruction.predicate == 0 ? input_location(node) : std::nullopt;
  const bool is_worth_naming = origin && (!origin->is_memory || origin->base == convention_.stack_pointer);
  if (is_worth_naming && is_plain_variable(value) && value.identity == 0) {
    value.identity = identity;
    state.set(*origin, value);
  }
  const std::optional<State::Comparison> comparison = comparison_by(state, node);
  // PowerPC's loads and stores can leave their address in the base.
  const Register base = instruction.sum.base;
  const bool updates_base = is_powerpc && instruction.access != Access::none && base != instruction.destination &&
                            (instruction.writes & only(base)) != 0;
  const Value updated = updates_base ? sum(state, node) : Value{};

  forget(state, node);
  if (updated.is_constant()) state.set({.base = base}, updated);
  if (comparison) state.comparison_ = comparison;
  if (value == Value{} || instruction.is_indirect) return;
  if (instruction.predicate != 0 && operation == Operation::store) return;
  value.predicate = instruction.predicate;
  if (operation == Operation::store) {
    const auto location = memory_location(node);
    if (location && location->base == convention_.stack_pointer) state.set(*location, value);
  } else if (operation == Operation::push || instruction.destination == no_register) {
    state.set(stack_slot(node.stack.depth + instruction.stack_growth), value);
  } else if (instruction.destination != convention_.stack_pointer) {
    state.set({.base = instruction.destination}, value);
  }
}

void Machine::assume(State& state, const Node& branch, bool is_taken) const {
  const Instruction& instruction = branch.instruction;
  if (instruction.control == Control::next || instruction.control == Control::call) return;
  narrow(state, instruction, is_taken);
  if (instruction.predicate != 0) {
    state.for_each_value([&](Value& value) {
      if (value.predicate == (instruction.predicate ^ (is_taken ? 0 : 1))) value.predicate = 0;
    });
  }
  const bool runs_slot = instruction.delay_slot == DelaySlot::always || (is_taken && branch.slot != no_node);
  if (runs_slot && instruction.control == Control::branch) execute(state, *graph_.slot_of(branch), 0);
}

void Machine::narrow(State& state, const Instruction& branch, bool is_taken) const {
  const Condition condition = branch.condition;
  if (!state.comparison_ || condition == Condition::other) return;
  const State::Comparison compared = *state.comparison_;
  if (compared.holder != flags_register && compared.holder != branch.source) return;
  const bool is_below = is_taken == (condition == Condition::below || condition == Condition::below_or_equal);
  if (is_below == compared.is_reversed) return;
  const bool includes_limit =
      (condition == Condition::above || condition == Condition::below_or_equal) != compared.is_reversed;
  Value narrowed = bounded(compared.limit + (includes_limit ? 1 : 0), true);
  if (narrowed.count == 0) return;
  narrowed.identity = compared.identity;
  state.for_each_value([&](Value& value) {
    if (compared.identity != 0 && value.identity == compared.identity) value = narrowed;
  });
  if (compared.location != Location{}) state.set(compared.location, narrowed);
}

}  // namespace rea::native

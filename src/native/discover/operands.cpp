#include "native/discover/operands.h"

#include <algorithm>

#include "native/discover/real_mode.h"

namespace rea::native {
namespace {

// Whether a number that the instruction holds is an address. A relocation says so; without any, it is a guess.
std::optional<Confidence> confidence_in_literal(const Image& image, const Instruction& instruction, Address literal) {
  const bool has_room = instruction.length > 4 && instruction.delay_slot == DelaySlot::none;
  if (!has_room || literal.value < lowest_likely_address) return std::nullopt;
  const Section* section = image.section_at(literal);
  if (section == nullptr || section->role == SectionRole::metadata) return std::nullopt;
  if (!image.relocatable) return Confidence::inferred;
  auto relocation = std::ranges::upper_bound(image.relocations, instruction.address, {}, &Relocation::slot);
  for (; relocation != image.relocations.end() && relocation->slot < instruction.end(); ++relocation) {
    if (relocation->target == literal) return Confidence::derived;
  }
  return std::nullopt;
}

ReferenceKind kind_of(Access access) {
  if (access == Access::none) return ReferenceKind::address;
  return access == Access::read ? ReferenceKind::read : ReferenceKind::write;
}

}  // namespace

void add_operand_references(const Knowledge& knowledge, const Machine& machine, const State& state, const Node& node,
                            std::vector<Reference>& references) {
  const Image& image = knowledge.image;
  const Instruction& instruction = node.instruction;
  if (image.architecture == Architecture::x86_16) return add_real_mode_references(image, instruction, references);
  const Sum& sum = instruction.sum;
  const Convention& convention = knowledge.decoder.convention();
  const bool sets_gp = instruction.destination != no_register && instruction.destination == convention.global_pointer;
  if (sets_gp || (instruction.is_indirect && instruction.operation == Operation::sum)) return;
  const auto add = [&](Address to, ReferenceKind kind, Confidence confidence) {
    // RISC-V's `gp` points among the variables.
    const bool is_from_gp = sum.base != no_register && sum.base == convention.global_pointer;
    const Section* section = image.section_at(to);
    if ((to == image.got && !is_from_gp) || section == nullptr) return;
    if (confidence == Confidence::inferred &&
        (to.value < lowest_likely_address || section->role == SectionRole::metadata))
      return;
    const Slot* slot = kind == ReferenceKind::read ? knowledge.linkage.slot_at(to) : nullptr;
    if (slot != nullptr && slot->is_page) return;
    // To load from a slot is to take the address of what it stands for.
    references.push_back({instruction.address, to, slot != nullptr ? ReferenceKind::address : kind, confidence});
  };
  const auto add_literal = [&](int64_t number, ReferenceKind kind) {
    const Address literal{truncated(number, image.data_model.pointer_size)};
    if (const auto confidence = confidence_in_literal(image, instruction, literal)) add(literal, kind, *confidence);
  };

  const Operation operation = instruction.operation;
  const auto confidence_in = [](const Value& value) {
    return value.is_guessed ? Confidence::inferred : Confidence::derived;
  };
  if (instruction.is_literal || operation == Operation::insert || operation == Operation::set_bits) {
    const Value value = machine.result(state, node);
    if (value.is_anchored) add({value.offset}, ReferenceKind::address, confidence_in(value));
    if (value.kind == Value::Kind::import) add({value.table}, ReferenceKind::read, Confidence::derived);
    if (instruction.is_literal && operation != Operation::move && !instruction.is_indirect)
      add({truncated(sum.displacement, 4)}, ReferenceKind::read, Confidence::derived);
  } else if (sum.is_address) {
    add({truncated(sum.displacement, image.data_model.pointer_size)}, kind_of(instruction.access), Confidence::derived);
  } else if (instruction.access != Access::none || operation == Operation::sum) {
    const bool may_be_known =
        convention.builds_addresses || sum.adds_pc || state.knows_any(only(sum.base) | only(sum.index));
    const Value value = may_be_known ? machine.sum(state, node) : Value{};
    const bool only_indexes =
        instruction.access == Access::none && !value.is_constant() && (sum.displacement == 0 || sum.adds_pc);
    if (value.kind == Value::Kind::import && instruction.access != Access::none) {
      references.push_back({instruction.address, {value.table}, kind_of(instruction.access)});
    } else if (!value.is_anchored) {
      if (sum.base != convention.stack_pointer) add_literal(sum.displacement, kind_of(instruction.access));
    } else if (!only_indexes) {
      add({value.offset}, kind_of(instruction.access), confidence_in(value));
    }
  }
  const bool passes_on = operation == Operation::move || operation == Operation::store || operation == Operation::push;
  const bool only_compares = instruction.compares && operation == Operation::other;
  if (instruction.has_immediate && (passes_on || only_compares)) {
    add_literal(instruction.immediate, ReferenceKind::address);
  }
}

}  // namespace rea::native

#include "native/arch/arm_lowering.h"

#include <bit>
#include <charconv>

#include "base/text.h"

namespace rea::native::arm {
namespace {

// Nothing is ever known of this register's value.
constexpr Register unknown_index = pc;
constexpr uint8_t first_predicate = 16;

// LLVM prints some of ARM's immediates in decimal, whatever it is asked.
std::string with_hex_immediates(std::string text) {
  for (size_t mark = text.find(", #"); mark != std::string::npos; mark = text.find(", #", mark + 1)) {
    const size_t first = mark + (text[mark + 3] == '-' ? 4 : 3);
    uint64_t number = 0;
    const char* end = std::from_chars(text.data() + first, text.data() + text.size(), number).ptr;
    const size_t length = end - (text.data() + first);
    if (length != 0 && *end != 'x' && *end != '.') text.replace(first, length, hex(number));
  }
  return text;
}

}  // namespace

bool ArmLowering::arithmetic(Alu alu, Register destination, Register first, const Operand& second, bool sets_flags) {
  const bool is_immediate = second.reg == no_register;
  if (alu != Alu::mov && alu != Alu::mvn) read(first);
  read(second.reg);
  if (alu >= Alu::adc && alu <= Alu::rsc) read(flags_register);
  if (sets_flags) out_.writes |= only(flags_register);
  if (is_immediate) set_immediate(second.immediate);
  switch (alu) {
    case Alu::cmp:
      out_.compares = second.is_plain && second.shift == 0;
      out_.source = first;
      out_.against = second.reg;
      return true;
    case Alu::tst:
    case Alu::teq:
    case Alu::cmn:
      return true;
    case Alu::add:
      return add_operand(destination, first, second);
    case Alu::sub:
      if (!is_immediate) return write(destination);
      add_operand(destination, first, {-second.immediate});
      set_immediate(second.immediate);
      return true;
    case Alu::mov:
      return move_operand(destination, second);
    case Alu::mvn:
      return is_immediate ? set(destination, ~second.immediate) : write(destination);
    case Alu::orr:
      return is_immediate && second.immediate == 1 ? with_immediate(Operation::set_bits, destination, first, 1)
                                                   : write(destination);
    case Alu::and_:
      return write(destination, is_immediate ? Operation::mask : Operation::other);
    default:
      return write(destination);
  }
}

bool ArmLowering::add_operand(Register destination, Register first, const Operand& second) {
  if (!second.is_plain) return write(destination);
  const int64_t distance = static_cast<int32_t>(second.immediate);
  if (first != pc && second.reg != pc)
    return second.reg == no_register ? offset(destination, first, distance)
                                     : add(destination, first, second.reg, second.shift);
  if (second.reg == no_register) {
    out_.sum = {.displacement = aligned_pc() + distance, .is_address = true, .adds_pc = true};
  } else {
    out_.sum = {.displacement = static_cast<int64_t>(pc_.value),
                .index = first == pc ? second.reg : first,
                .shift = second.shift,
                .adds_pc = true};
  }
  return write(destination, Operation::sum);
}

bool ArmLowering::move_operand(Register destination, const Operand& operand) {
  if (operand.reg == no_register) return set(destination, operand.immediate);
  if (operand.is_right) return with_immediate(Operation::shift_right, destination, operand.reg, operand.shift);
  if (!operand.is_plain) return write(destination);
  if (operand.reg != pc) return add(destination, no_register, operand.reg, operand.shift);
  out_.immediate = static_cast<int64_t>(pc_.value);
  return write(destination, Operation::anchor);
}

bool ArmLowering::move_half(Register destination, uint32_t half, bool is_top) {
  if (!is_top) return set(destination, half) && destination != pc;
  out_.sum.shift = 16;
  return with_immediate(Operation::insert, destination, no_register, half << 16) && destination != pc;
}

void ArmLowering::write_back(Register base, int64_t distance) {
  if (base == sp) {
    out_.stack_growth = static_cast<int32_t>(-distance);
  } else if (base == pc) {
    out_.is_unusual = true;
  } else {
    out_.writes |= only(base);
  }
}

void ArmLowering::locate(Register base, const Operand& distance, Indexing indexing) {
  const int64_t signed_distance = indexing.adds ? distance.immediate : -int64_t{distance.immediate};
  address(base, indexing.is_before ? signed_distance : 0);
  if (read(distance.reg) != no_register && indexing.is_before) {
    const bool is_sum = distance.is_plain && indexing.adds;
    out_.sum.index = is_sum ? distance.reg : unknown_index;
    out_.sum.shift = is_sum ? distance.shift : 0;
  }
  if (indexing.writes_back) write_back(base, signed_distance);
  if (base != pc) return;
  out_.sum.base = no_register;
  out_.sum.adds_pc = true;
  out_.sum.is_address = distance.reg == no_register;
  out_.sum.displacement += out_.sum.is_address ? aligned_pc() : static_cast<int64_t>(pc_.value);
}

bool ArmLowering::single(bool loads, Register reg, unsigned size, bool is_signed) {
  out_.is_unusual |= out_.sum.is_address && !loads;
  return loads ? load(reg, size, is_signed) : store(reg, size);
}

bool ArmLowering::pair(bool loads, Register first, Register second) {
  single(loads, first, 8);
  (loads ? out_.writes : out_.reads) |= only(second);
  if (loads) out_.operation = Operation::other;
  return first < pc && second < pc;
}

bool ArmLowering::multiple(bool loads, Register base, RegisterSet list, Indexing indexing) {
  const int64_t size = int64_t{4} * std::popcount(list);
  const int64_t lowest = indexing.adds ? (indexing.is_before ? 4 : 0) : (indexing.is_before ? -size : 4 - size);
  address(base, lowest);
  if (indexing.writes_back) write_back(base, indexing.adds ? size : -size);
  (loads ? out_.writes : out_.reads) |= list;
  if (!loads) store(static_cast<Register>(std::countr_zero(list | only(pc))), size);
  if (loads && (list & only(pc)) != 0) out_.control = Control::return_;
  return access(loads ? Access::read : Access::write, size) && list != 0 && base != pc;
}

bool ArmLowering::branch(Control control, int64_t distance) {
  if (control == Control::call) out_.writes = only(lr);
  return transfer(control, pc_ + distance);
}

bool ArmLowering::call_other_set(int64_t distance) {
  out_.changes_set = true;
  return branch(Control::call, distance - static_cast<int64_t>(pc_.value % 4));
}

bool ArmLowering::exchange(Register target, bool links) {
  if (links) out_.writes = only(lr);
  if (target != pc)
    return transfer_through(links ? Control::call : (target == lr ? Control::return_ : Control::jump), target);
  out_.changes_set = out_.length == 2;
  return branch(Control::jump, 0) && !links && pc_.value % 4 == 0;
}

bool ArmLowering::coprocessor() {
  const bool loads = bit(20);
  const Register reg = register_at(12);
  out_.is_unusual = bits(11, 9) != 0b101 && bits(11, 9) != 0b111;
  if (bit(25)) {
    if (!bit(4)) return true;
    if (loads && reg == pc) out_.writes = only(flags_register);
    return reg == pc || (loads ? write(reg) : compute(no_register, reg));
  }
  if (bits(24, 21) == 0b0010) {
    (loads ? out_.writes : out_.reads) |= only(reg) | only(register_at(16));
    return reg != pc && register_at(16) != pc;
  }
  const bool is_one = bit(24) && !bit(21);
  locate(register_at(16), {4 * bits(7, 0)}, {bit(24), bit(23), bit(21)});
  return access(loads ? Access::read : Access::write, is_one ? (bit(8) ? 8 : 4) : std::min(4 * bits(7, 0), 128U)) &&
         (bit(24) || bit(23));
}

bool ArmLowering::vector_memory() {
  address(register_at(16), 0);
  if (register_at(0) != pc) out_.writes = only(register_at(16));
  return access(bit(21) ? Access::read : Access::write, 8) && register_at(16) != pc;
}

void ArmLowering::finish() {
  out_.is_literal = out_.sum.is_address && out_.access == Access::read;
  if ((out_.writes & only(pc)) == 0) return;
  const bool pops = out_.access == Access::read && out_.sum.base == sp;
  const bool returns = out_.control == Control::return_ || pops || (out_.source == lr && out_.access == Access::none);
  out_.control = returns ? Control::return_ : Control::jump;
  out_.is_indirect = !returns;
  out_.writes &= ~only(pc);
  out_.destination = no_register;
  if (returns || out_.operation != Operation::sum) out_.operation = Operation::other;
}

void make_conditional(Instruction& instruction, uint32_t condition) {
  if (condition >= always) return;
  instruction.predicate = static_cast<uint8_t>(first_predicate + condition);
  instruction.reads |= only(flags_register);
  instruction.compares = false;
  if (instruction.control == Control::jump && !instruction.is_indirect) instruction.control = Control::branch;
  if (instruction.control == Control::next || instruction.control == Control::call) return;
  if (condition == 2) instruction.condition = Condition::above_or_equal;
  if (condition == 3) instruction.condition = Condition::below;
  if (condition == 8) instruction.condition = Condition::above;
  if (condition == 9) instruction.condition = Condition::below_or_equal;
}

uint32_t condition_of(const Instruction& instruction) {
  return instruction.predicate == 0 ? always : instruction.predicate - first_predicate;
}

void recognise_linked_jump(const Instruction& previous, Instruction& instruction) {
  if (previous.operation != Operation::anchor || previous.destination != lr || instruction.control != Control::jump)
    return;
  instruction.control = Control::call;
  instruction.condition = Condition::other;
}

Convention convention(bool is_thumb) {
  return {.instruction_alignment = static_cast<uint8_t>(is_thumb ? 2 : 4),
          .stack_pointer = sp,
          .frame_pointer = is_thumb ? thumb_fp : fp,
          .first_argument = 0,
          .result = 0,
          .preserved = register_range(4, fp) | only(lr),
          .undefined_at_entry = register_range(4, ip) | only(flags_register),
          .clobbered_by_calls = register_range(0, 3) | only(ip) | only(lr) | only(flags_register),
          .function_alignment = static_cast<uint8_t>(is_thumb ? 2 : 4),
          .builds_addresses = true};
}

std::string with_plain_operands(std::string text, const Instruction& instruction) {
  if (!instruction.sum.is_address) return with_hex_immediates(std::move(text));
  const std::string address = hex(Address{truncated(instruction.sum.displacement, 4)});
  if (const size_t bracket = text.find("[pc"); bracket != std::string::npos)
    return text.substr(0, bracket + 1) + address + "]";
  const size_t comma = text.find(',');
  if (instruction.access != Access::none || comma == std::string::npos) return text;
  // An addition to the program counter, under whichever of its names.
  const size_t space = text.find(' ');
  const std::string condition = instruction.predicate != 0 ? text.substr(text[3] == 'w' ? 4 : 3, 2) : "";
  return "adr" + condition + text.substr(space, comma - space) + ", " + address;
}

}  // namespace rea::native::arm

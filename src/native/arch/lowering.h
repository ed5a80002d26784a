#pragma once

#include "native/arch/encoding.h"
#include "native/arch/instruction.h"

namespace rea::native {

// Fills in an Instruction for the forms that load-and-store processors share. Each method returns true, as a
// decoder's do for an allocated encoding. `no_register` stands for a zero register, or for one that is not general.
class Lowering : public Encoding {
 protected:
  Lowering(uint32_t word, Instruction& out, uint8_t register_size) : Encoding(word), out_(out) {
    out_.width = out_.input_size = register_size;
  }

  Register read(Register reg) {
    out_.reads |= only(reg);
    return reg;
  }
  bool write(Register reg, Operation operation = Operation::other) {
    out_.writes |= only(reg);
    out_.destination = reg;
    out_.operation = reg == no_register ? Operation::other : operation;
    return true;
  }
  void set_immediate(int64_t value) {
    out_.has_immediate = true;
    out_.immediate = value;
  }

  bool compute(Register destination, Register first, Register second = no_register) {
    out_.reads |= only(first) | only(second);
    return write(destination);
  }
  bool with_immediate(Operation operation, Register destination, Register source, int64_t immediate) {
    out_.source = read(source);
    set_immediate(immediate);
    return write(destination, operation);
  }
  bool set(Register destination, int64_t value) {
    return with_immediate(Operation::move, destination, no_register, value);
  }
  bool copy(Register destination, Register source) {
    out_.source = read(source);
    return write(destination, Operation::move);
  }
  bool extend(Register destination, Register source, uint8_t size, bool is_signed) {
    out_.input_size = size;
    out_.sign_extends = is_signed;
    return copy(destination, source);
  }
  bool offset(Register destination, Register base, int64_t displacement) {
    if (base == no_register) return set(destination, displacement);
    out_.sum = {.displacement = displacement, .base = base};
    return with_immediate(Operation::sum, destination, base, displacement);
  }
  bool add(Register destination, Register base, Register index, unsigned shift = 0) {
    if (index == no_register) return copy(destination, base);
    if (base == no_register && shift == 0) return copy(destination, index);
    out_.sum = {.base = read(base), .index = read(index), .shift = static_cast<uint8_t>(shift)};
    return write(destination, Operation::sum);
  }
  // An unsigned field moved down is as bounded as a masked number.
  bool extract(Register destination, Register source, unsigned bit_count) {
    read(source);
    out_.immediate = (int64_t{1} << bit_count) - 1;
    return write(destination, Operation::mask);
  }

  void address(Register base, int64_t displacement) { out_.sum = {.displacement = displacement, .base = read(base)}; }
  bool access(Access kind, unsigned size) {
    out_.access = kind;
    out_.input_size = static_cast<uint8_t>(size);
    return true;
  }
  bool load(Register destination, unsigned size, bool is_signed = false) {
    out_.sign_extends = is_signed;
    write(destination, Operation::move);
    return access(Access::read, size);
  }
  bool store(Register source, unsigned size) {
    out_.operation = Operation::store;
    out_.source = read(source);
    return access(Access::write, size);
  }

  bool transfer(Control control, Address target) {
    out_.control = control;
    out_.target = {truncated(target.value, out_.width)};
    return true;
  }
  bool transfer_through(Control control, Register target) {
    out_.control = control;
    out_.is_indirect = control != Control::return_;
    out_.source = read(target);
    return true;
  }
  bool trap() {
    out_.control = Control::trap;
    return true;
  }

  Instruction& out_;
};

}  // namespace rea::native

#pragma once

#include "base/address.h"
#include "native/arch/aarch64_encoding.h"
#include "native/lift/arm_family.h"

namespace rea::native::aarch64 {

using arm_family::expanded_float, arm_family::Flags;
using ir::Lanes, ir::ones, ir::Op, ir::Rounding, ir::Term, ir::Width;

constexpr size_t instruction_size = 4;

// Places in the register file. Those below are x0 to x29.
enum : size_t { link_register = 30, stack_pointer, flag_n, flag_z, flag_c, flag_v, thread_pointer, first_vector };
// A list of vector registers wraps round from v31 to v0.
constexpr size_t vector_half(size_t number, size_t half) { return first_vector + 2 * (number % 32) + half; }
constexpr size_t register_count = vector_half(31, 1) + 1;

// The instruction being lifted, and the registers as it sees them. A write gives true, so as to end a handler.
class Context : public Encoding {
 public:
  Context(uint32_t word, Address address, ir::Builder& builder)
      : Encoding(word), address_(address), builder_(builder) {}

  bool perform(Op op) const;

 protected:
  unsigned rd() const { return bits(4, 0); }
  unsigned rt() const { return rd(); }
  unsigned rn() const { return bits(9, 5); }
  unsigned ra() const { return bits(14, 10); }
  unsigned rt2() const { return ra(); }
  unsigned rm() const { return bits(20, 16); }
  unsigned rs() const { return rm(); }
  Width general_width() const { return bit(31) ? 64 : 32; }

  ir::Builder& builder() const { return builder_; }
  Term constant(uint64_t number, Width width) const { return builder_.constant(number, width); }
  Address address() const { return address_; }
  Term relative(int64_t offset) const { return builder_.code_address(address_.value + offset, 64); }

  // Number 31 is the zero register, but for the `_or_sp` forms. A narrow write clears the rest.
  Term x(unsigned number, Width width = 64) const;
  Term x_or_sp(unsigned number, Width width = 64) const;
  bool set_x(unsigned number, Term value) const;
  bool set_x_or_sp(unsigned number, Term value) const;
  // Register Rm, extended as the `option` field says.
  Term extended_register(Width width) const;

  Term element(unsigned number, Width width, unsigned index = 0) const;
  Lanes elements(unsigned number, Width width, unsigned count) const;
  bool set_element(unsigned number, unsigned index, Term value) const;
  // Clears the rest of the register.
  bool set_vector(unsigned number, const Lanes& lanes) const;

  Term flag(size_t place) const { return builder_.get(place); }
  Term holds(unsigned condition) const { return arm_family::holds(builder_, flag_n, condition); }
  bool set_flags(const Flags& flags) const;
  // For a conditional comparison: these flags if its condition holds, and its own `nzcv` field if not.
  bool set_flags_conditionally(const Flags& flags) const;

 private:
  Address address_;
  ir::Builder& builder_;
};

}  // namespace rea::native::aarch64

#pragma once

#include "base/address.h"
#include "native/arch/encoding.h"
#include "native/lift/floats.h"
#include "native/lift/riscv/registers.h"

namespace rea::native::riscv_lifting {

using ir::Op, ir::Rounding, ir::Term, ir::Width;

// The instruction being lifted, in its form of 32 bits, and the registers as it sees them. A write gives true, so as
// to end a handler.
class Context : public Encoding {
 public:
  Context(uint32_t word, Address address, size_t length, Width width, ir::Builder& builder)
      : Encoding(word), address_(address), length_(length), width_(width), builder_(builder) {}

  unsigned opcode() const { return bits(6, 0); }
  unsigned rd() const { return bits(11, 7); }
  unsigned funct3() const { return bits(14, 12); }
  unsigned rs1() const { return bits(19, 15); }
  unsigned rs2() const { return bits(24, 20); }
  unsigned funct7() const { return bits(31, 25); }

 protected:
  Width width() const { return width_; }
  ir::Builder& builder() const { return builder_; }
  Term constant(uint64_t number) const { return builder_.constant(number, width_); }
  Term relative(int64_t offset) const { return builder_.code_address(address_.value + offset, width_); }
  Term next_address() const { return relative(static_cast<int64_t>(length_)); }

  Term x(unsigned number) const { return number == 0 ? constant(0) : builder_.get(number); }
  // A narrow value is extended by its sign.
  bool set_rd(Term value) const {
    if (rd() != 0) builder_.set(rd(), sext(value, width_));
    return true;
  }
  bool set_rd_to_bit(Term test) const { return set_rd(zext(test, width_)); }

  Term load_address() const { return displaced(x(rs1()), signed_bits(31, 20)); }
  Term store_address() const { return displaced(x(rs1()), 32 * signed_bits(31, 25) + rd()); }

 private:
  Address address_;
  size_t length_;
  Width width_;
  ir::Builder& builder_;
};

// Each gives false for a word that it has no semantics for, and what it emitted is then dropped.
bool lift_integer(const Context& context);
bool lift_floating(const Context& context);

}  // namespace rea::native::riscv_lifting

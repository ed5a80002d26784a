#pragma once

// MIPS32 release 2, with the field names of its manual.

#include <bit>

#include "base/address.h"
#include "native/arch/encoding.h"
#include "native/lift/floats.h"
#include "native/lift/mips/registers.h"

namespace rea::native::mips_lifting {

using ir::Op, ir::Rounding, ir::Term, ir::Width;

constexpr size_t instruction_size = 4;

class Fields : public Encoding {
 public:
  using Encoding::Encoding;

  unsigned opcode() const { return bits(31, 26); }
  unsigned rs() const { return bits(25, 21); }
  unsigned rt() const { return bits(20, 16); }
  unsigned rd() const { return bits(15, 11); }
  unsigned sa() const { return bits(10, 6); }
  unsigned function() const { return bits(5, 0); }
  int64_t offset() const { return signed_bits(15, 0); }
};

// The instruction being lifted, and the registers as it sees them. A write gives true, so as to end a handler.
class Context : public Fields {
 public:
  Context(Fields fields, Address address, std::endian order, ir::Builder& builder)
      : Fields(fields), address_(address), order_(order), builder_(builder) {}

  ir::Builder& builder() const { return builder_; }
  bool is_big_endian() const { return order_ == std::endian::big; }
  Address address() const { return address_; }
  Term constant(uint64_t number) const { return builder_.constant(number, 32); }
  Term relative(int64_t offset) const { return builder_.code_address(address_.value + offset, 32); }

  Term get(size_t place) const { return place == 0 ? constant(0) : builder_.get(place); }
  bool set(size_t place, Term value) const {
    if (place != 0) builder_.set(place, value);
    return true;
  }
  bool perform(Op op) const {
    builder_.emit(op, 0);
    return true;
  }

  Term effective_address() const { return displaced(get(rs()), offset()); }
  // The test of `movf`, `bc1t` and their kin.
  Term float_condition() const {
    const Term flag = get(first_condition + bits(20, 18));
    return bit(16) ? flag : ~flag;
  }

 private:
  Address address_;
  std::endian order_;
  ir::Builder& builder_;
};

// Each gives false for a word that it has no semantics for, and what it emitted is then dropped. None takes a branch.
bool lift_integer(const Context& context);
bool lift_floating(const Context& context);

inline bool lift_plain(const Context& context) { return lift_integer(context) || lift_floating(context); }

}  // namespace rea::native::mips_lifting

#pragma once

#include <functional>
#include <optional>

#include "base/address.h"
#include "native/arch/encoding.h"
#include "native/lift/arm/registers.h"
#include "native/lift/arm_family.h"

namespace rea::native::arm_lifting {

using arm_family::Flags;
using ir::Lanes, ir::ones, ir::Op, ir::Rounding, ir::Term, ir::Width;

constexpr unsigned program_counter = 15;
constexpr unsigned always = 0b1110;

// Where an instruction stands.
struct Site {
  Address address;
  size_t length = 4;
  bool is_thumb = false;
  bool is_in_it_block = false;
  bool is_linked = false;  // it follows `mov lr, pc`, so a jump is a call
};

// The instruction being lifted, less its condition, and the registers as it sees them. A Thumb instruction of two
// halves has the first in the upper bits. A write gives true, so as to end a handler.
class Context : public Encoding {
 public:
  Context(uint32_t word, const Site& site, ir::Builder& builder) : Encoding(word), site_(site), builder_(builder) {}

  const Site& site() const { return site_; }
  ir::Builder& builder() const { return builder_; }
  Term constant(uint64_t number) const { return builder_.constant(number, 32); }
  Term next_address() const { return builder_.code_address(site_.address.value + site_.length, 32); }
  // From what the program counter reads as, which literals and `adr` round down to a word.
  Term relative(int64_t offset) const { return builder_.code_address(counter() + offset, 32); }
  Term relative_to_word(int64_t offset) const { return builder_.code_address((counter() & ~3ULL) + offset, 32); }
  // The register number whose four bits start at `low`.
  unsigned number_at(unsigned low) const { return bits(low + 3, low); }

  Term r(unsigned number) const { return number == program_counter ? relative(0) : builder_.get(number); }
  Term base(unsigned number) const { return number == program_counter ? relative_to_word(0) : r(number); }
  // Refuses the program counter.
  bool set_r(unsigned number, Term value) const { return number != program_counter && set(number, value); }
  // Nothing may follow it. `way` is how it leaves if the register is the program counter.
  bool set_r_or_leave(unsigned number, Term value, Op way = Op::jump) const;

  Term get(size_t place) const { return builder_.get(place); }
  bool set(size_t place, Term value) const {
    builder_.set(place, value);
    return true;
  }
  bool perform(Op op) const {
    builder_.emit(op, 0);
    return true;
  }
  Term holds(unsigned condition) const { return arm_family::holds(builder_, flag_n, condition); }

  bool jump(Term destination) const { return set_r_or_leave(program_counter, destination); }
  bool call(Term destination) const;
  bool branch_and_exchange(unsigned number, bool links) const;

 private:
  uint64_t counter() const { return site_.address.value + (site_.is_thumb ? 4 : 8); }

  Site site_;
  ir::Builder& builder_;
};

// Each decodes one set of encodings, with the field names of the Arm Architecture Reference Manual. It gives false for
// an instruction that it has no semantics for, and what it emitted is then dropped.
bool lift_arm(const Context& context);
bool lift_narrow_thumb(const Context& context);
bool lift_wide_thumb(const Context& context);
// Both instruction sets encode these alike. The top four bits are all set only if they are no condition.
bool lift_coprocessor(const Context& context);

}  // namespace rea::native::arm_lifting

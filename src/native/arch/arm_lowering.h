#pragma once

// What ARM and Thumb instructions mean once their fields are read. Names are those of the ARMv7 Architecture
// Reference Manual.

#include <string>

#include "native/arch/decoder.h"
#include "native/arch/lowering.h"

namespace rea::native::arm {

enum : Register { thumb_fp = 7, fp = 11, ip, sp, lr, pc };

inline constexpr uint32_t always = 14;

// In the order of ARM's encodings.
enum class Alu : uint8_t { and_, eor, sub, rsb, add, adc, sbc, rsc, tst, teq, cmp, cmn, orr, mov, bic, mvn };

// An immediate, or a shifted register.
struct Operand {
  uint32_t immediate = 0;
  Register reg = no_register;
  uint8_t shift = 0;
  bool is_plain = true;   // it is shifted only to the left, and by a constant
  bool is_right = false;  // it is shifted to the right by a constant, with no sign
};

struct Indexing {
  bool is_before = true;
  bool adds = true;
  bool writes_back = false;
};

class ArmLowering : public Lowering {
 protected:
  // `distance` is how far ahead the program counter reads.
  ArmLowering(uint32_t word, Instruction& out, unsigned distance)
      : Lowering(word, out, 4), pc_(out.address + distance) {}

  Register register_at(unsigned low) const { return static_cast<Register>(bits(low + 3, low)); }
  static Operand shifted(Register reg, uint32_t type, uint32_t amount) {
    return {
        .reg = reg, .shift = static_cast<uint8_t>(amount), .is_plain = type == 0, .is_right = type == 1 && amount != 0};
  }

  bool arithmetic(Alu alu, Register destination, Register first, const Operand& second, bool sets_flags);
  bool move_half(Register destination, uint32_t half, bool is_top);
  void locate(Register base, const Operand& distance, Indexing indexing = {});
  bool single(bool loads, Register reg, unsigned size, bool is_signed = false);
  bool pair(bool loads, Register first, Register second);
  bool multiple(bool loads, Register base, RegisterSet list, Indexing indexing);
  bool branch(Control control, int64_t distance);
  bool call_other_set(int64_t distance);
  bool exchange(Register target, bool links);
  // These two have the same fields in both sets.
  bool coprocessor();
  bool vector_memory();
  // Turns a write of the program counter into a jump or a return.
  void finish();

  Address pc_;

 private:
  bool add_operand(Register destination, Register first, const Operand& second);
  bool move_operand(Register destination, const Operand& operand);
  void write_back(Register base, int64_t distance);
  int64_t aligned_pc() const { return static_cast<int64_t>(pc_.value & ~uint64_t{3}); }
};

void make_conditional(Instruction& instruction, uint32_t condition);
uint32_t condition_of(const Instruction& instruction);

// Before ARMv5, a call through a pointer is `mov lr, pc` and a jump.
void recognise_linked_jump(const Instruction& previous, Instruction& instruction);

Convention convention(bool is_thumb);

// Gives an operand that is relative to the program counter as an address, and every number in hexadecimal.
std::string with_plain_operands(std::string text, const Instruction& instruction);

}  // namespace rea::native::arm

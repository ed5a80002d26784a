#pragma once

#include <Zydis/Zydis.h>
#include <boost/container/static_vector.hpp>

#include <array>
#include <functional>
#include <string>
#include <unordered_map>

#include "base/address.h"
#include "native/lift/idioms.h"

namespace rea::native::x86 {

using namespace ir;

// The register file. The auxiliary carry, which only decimal arithmetic reads, is not in it.
enum Reg : size_t {
  ax,
  cx,
  dx,
  bx,
  sp,
  bp,
  si,
  di,
  cf = 16,
  pf,
  zf,
  sf,
  of,
  df,
  fs_base,
  gs_base,
  c0,
  c2,
  c3,
  fcw,  // the x87 condition bits and control word
  st0,  // the x87 stack, by depth: a push moves every value down
  first_vector = st0 + 8,
  register_count = first_vector + 16 * 4,
};

// Numbered as the encoding does: an odd one is the opposite of the one before.
inline constexpr std::array<std::string_view, 16> condition_names{"o", "no", "b", "nb", "z", "nz", "be", "nbe",
                                                                  "s", "ns", "p", "np", "l", "nl", "le", "nle"};

// One instruction being lifted: its operands, by their place in Intel syntax, and the flags.
class Lifting : public Builder {
 public:
  Lifting(Code& code, RegisterFile registers, Address address, const ZydisDecodedInstruction& instruction,
          const ZydisDecodedOperand* operands)
      : Builder(code, registers),
        instruction(instruction),
        address_(address),
        operands_(operands, instruction.operand_count) {}

  const ZydisDecodedInstruction& instruction;

  std::span<const ZydisDecodedOperand> operands() const { return operands_; }
  size_t last() const { return instruction.operand_count_visible - 1; }
  bool is_memory(size_t operand) const { return operands_[operand].type == ZYDIS_OPERAND_TYPE_MEMORY; }
  bool is_immediate(size_t operand) const { return operands_[operand].type == ZYDIS_OPERAND_TYPE_IMMEDIATE; }
  bool is_vector(size_t operand) const;
  bool are_same(size_t one, size_t other) const;
  bool is_vex() const { return instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_VEX; }
  bool has(ZydisInstructionAttributes attribute) const { return (instruction.attributes & attribute) != 0; }
  Width mode() const { return instruction.stack_width; }
  // Of the whole register, or of the memory that is touched.
  unsigned size(size_t operand) const;
  uint64_t immediate() const { return operands_[last()].imm.value.u; }
  Term here() { return code_address(address_.value, mode()); }
  Term next() { return code_address(address_.value + instruction.length, mode()); }

  // The low bits of a general register. Writing 32 of them clears the rest.
  Term part(size_t reg, Width width) { return extract(get(reg), width); }
  void set_part(size_t reg, Term value);
  // Without the segment, as lea gives it.
  Term offset(size_t operand);
  Term address(size_t operand);
  // An immediate is sign-extended to `width`, and a vector register gives its low bits.
  Term read(size_t operand, Width width);
  Term read(size_t operand) { return read(operand, static_cast<Width>(size(operand))); }
  void write(size_t operand, Term value);
  // Applies `op` to operand 0, atomically under a lock prefix, and gives what it held before.
  Term modify(Op op, Term value);

  // The sources of a vector operation: a VEX form names its first apart from the destination.
  size_t first() const { return is_vex() ? 1 : 0; }
  size_t second() const { return first() + 1; }
  Lanes lanes(size_t operand, Width width);
  // A register keeps the bits above those given, unless the instruction is VEX, which clears them.
  void write_lanes(size_t operand, const Lanes& lanes);
  // The destination is the first source with `value` as its low bits.
  void write_low(Term value);
  Lanes zeros(size_t count, Width width) { return Lanes(count, constant(0, width)); }

  Term condition(size_t number);
  void set_result_flags(Term result);
  void set_flags(const Arithmetic& arithmetic);
  void set_logic_flags(Term result);
  void clear(std::initializer_list<Reg> flags);
  void spoil(std::initializer_list<Reg> flags);
  // As comisd and fcomi do.
  void set_float_flags(Term left, Term right, Reg below, Reg unordered, Reg equal);

  void push(Term value);
  Term pop(Width width);

 private:
  Term read_register(ZydisRegister reg);

  Address address_;
  std::span<const ZydisDecodedOperand> operands_;
  std::optional<Term> memory_address_;  // worked out once, since the instruction may overwrite its base
};

// The registers of the file that hold any part of `reg`; none for one that is not modelled.
boost::container::static_vector<size_t, 5> registers_of(ZydisRegister reg);
Term parity(Term result);

// By mnemonic. A VEX form with no entry of its own uses that of the name without its v.
using Handler = std::function<void(Lifting&)>;
using Handlers = std::unordered_map<std::string, Handler>;
using Binary = std::function<Term(Term, Term)>;

inline Binary binary(Op op) {
  return [op](Term left, Term right) { return apply(op, left, right); };
}

inline const std::array<std::pair<std::string, Width>, 4> integer_suffixes{{{"b", 8}, {"w", 16}, {"d", 32}, {"q", 64}}};
inline const std::array<std::pair<std::string, Width>, 2> float_suffixes{{{"s", 32}, {"d", 64}}};

// Applies `operation` to each 128 bits of the two sources, since a 256-bit instruction works on them apart.
Handler by_half(Width width, std::function<Lanes(Lifting&, const Lanes&, const Lanes&, size_t half)> operation);
Handler by_lane(Width width, Binary operation);

void add_arithmetic(Handlers& handlers);
void add_bit_operations(Handlers& handlers);
void add_moves_and_control(Handlers& handlers);
void add_vector_moves(Handlers& handlers);
void add_vector_integers(Handlers& handlers);
void add_vector_floats(Handlers& handlers);
void add_x87(Handlers& handlers);
// These share their mnemonics with SSE instructions, so they are found by category.
void lift_string_operation(Lifting& x);

}  // namespace rea::native::x86

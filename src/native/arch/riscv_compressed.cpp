#include "native/arch/riscv_compressed.h"

#include <array>
#include <initializer_list>

#include "native/arch/encoding.h"

namespace rea::native {
namespace {

enum : uint32_t { zero, ra, sp };
enum : uint32_t {
  load = 0x03,
  load_float = 0x07,
  op_imm = 0x13,
  op_imm_32 = 0x1b,
  op = 0x33,
  op_32 = 0x3b,
  jalr = 0x67
};

uint32_t i_type(uint32_t opcode, uint32_t funct3, uint32_t rd, uint32_t rs1, uint32_t immediate) {
  return immediate << 20 | rs1 << 15 | funct3 << 12 | rd << 7 | opcode;
}

uint32_t r_type(uint32_t opcode, uint32_t funct3, uint32_t rd, uint32_t rs1, uint32_t rs2, uint32_t funct7 = 0) {
  return i_type(opcode, funct3, rd, rs1, funct7 << 5 | rs2);
}

class Compressed : Encoding {
 public:
  Compressed(uint16_t half, bool is_64_bit) : Encoding(half), is_64_bit_(is_64_bit) {}

  uint32_t expanded() const {
    const bool is_access = bits(14, 13) != 0;
    if (bits(1, 0) == 1) return with_immediate();
    if (bits(1, 0) == 2 && is_access) {
      if (bit(15)) return access(bits(6, 2), sp, gathered(12, {5, 4, 3, is_wide() ? 8U : 2U, 7, 6}));
      const uint32_t word = access(rd(), sp, bits(12, 12) << 5 | gathered(6, {4, 3, is_wide() ? 8U : 2U, 7, 6}));
      return rd() == zero && !is_float() ? 0 : word;
    }
    if (bits(1, 0) == 2) return bit(15) ? with_registers() : shift(1, rd(), 0);
    if (is_access) return access(short_rs2(), short_rd(), bits(12, 10) << 3 | gathered(6, {is_wide() ? 7U : 2U, 6}));
    const uint32_t offset = gathered(12, {5, 4, 9, 8, 7, 6, 2, 3});
    return bit(15) || offset == 0 ? 0 : i_type(op_imm, 0, short_rs2(), sp, offset);
  }

 private:
  uint32_t rd() const { return bits(11, 7); }
  uint32_t short_rd() const { return 8 + bits(9, 7); }
  uint32_t short_rs2() const { return 8 + bits(4, 2); }
  uint32_t with_sign(uint32_t low, unsigned position) const { return low | (bit(12) ? UINT32_MAX << position : 0); }
  uint32_t immediate() const { return with_sign(bits(6, 2), 5); }
  // The bits from `high` down, each put at the next of `places`, as the manual's tables list them.
  uint32_t gathered(unsigned high, std::initializer_list<unsigned> places) const {
    uint32_t value = 0;
    for (const unsigned place : places) value |= (bit(high--) ? 1U : 0U) << place;
    return value;
  }

  bool is_float() const { return bits(14, 13) == 1 || (bits(14, 13) == 3 && !is_64_bit_); }
  bool is_wide() const { return bits(14, 13) == 1 || (bits(14, 13) == 3 && is_64_bit_); }
  uint32_t access(uint32_t moved, uint32_t base, uint32_t offset) const {
    const uint32_t opcode = is_float() ? load_float : load;
    const uint32_t size = is_wide() ? 3 : 2;
    return bit(15) ? r_type(opcode | 0x20, size, offset % 32, base, moved, offset / 32)
                   : i_type(opcode, size, moved, base, offset);
  }

  uint32_t shift(uint32_t funct3, uint32_t reg, uint32_t kind) const {
    return bit(12) && !is_64_bit_ ? 0 : i_type(op_imm, funct3, reg, reg, kind << 10 | immediate() % 64);
  }

  uint32_t with_immediate() const {
    switch (bits(15, 13)) {
      case 0:
        return i_type(op_imm, 0, rd(), rd(), immediate());
      case 1:
        if (!is_64_bit_) return jump(ra);
        return rd() == zero ? 0 : i_type(op_imm_32, 0, rd(), rd(), immediate());
      case 2:
        return i_type(op_imm, 0, rd(), zero, immediate());
      case 3:
        if (immediate() == 0) return 0;
        return rd() == sp ? i_type(op_imm, 0, sp, sp, with_sign(gathered(6, {4, 6, 8, 7, 5}), 9))
                          : immediate() << 12 | rd() << 7 | 0x37;
      case 4:
        return arithmetic();
      case 5:
        return jump(zero);
      default:
        const Encoding offset(with_sign(bits(11, 10) << 3 | gathered(6, {7, 6, 2, 1, 5}), 8));
        return r_type(0x63, bits(13, 13), offset.bits(4, 1) << 1 | offset.bits(11, 11), short_rd(), zero,
                      offset.bits(11, 5));
    }
  }

  uint32_t jump(uint32_t link) const {
    const uint32_t offset = gathered(11, {4, 9, 8, 10, 6, 7, 3, 2, 1, 5});
    return (bit(12) ? 0x801ff000 : 0) | offset << 20 | link << 7 | 0x6f;
  }

  uint32_t arithmetic() const {
    if (!bit(11)) return shift(5, short_rd(), bits(10, 10));
    if (!bit(10)) return i_type(op_imm, 7, short_rd(), short_rd(), immediate());
    if (bit(12) && (bit(6) || !is_64_bit_)) return 0;
    return r_type(bit(12) ? op_32 : op, bit(12) ? 0 : std::array{0U, 4U, 6U, 7U}[bits(6, 5)], short_rd(), short_rd(),
                  short_rs2(), bits(6, 5) == 0 ? 0x20 : 0);
  }

  uint32_t with_registers() const {
    constexpr uint32_t ebreak = 0x00100073;
    if (bits(6, 2) != zero) return r_type(op, 0, rd(), bit(12) ? rd() : zero, bits(6, 2));
    if (rd() != zero) return i_type(jalr, 0, bit(12) ? ra : zero, rd(), 0);
    return bit(12) ? ebreak : 0;
  }

  bool is_64_bit_;
};

}  // namespace

uint32_t riscv_expanded(uint16_t half, bool is_64_bit) { return Compressed(half, is_64_bit).expanded(); }

}  // namespace rea::native

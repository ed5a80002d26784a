#pragma once

// Fields are named as in the Power ISA, though it numbers the bits from the top.

#include "base/bytes.h"
#include "native/arch/encoding.h"

namespace rea::native::powerpc {

inline constexpr uint32_t no_op = 0x60000000, branch_to_counter = 0x4e800420;

enum Opcode : uint8_t {
  twi = 3,
  vector_group = 4,
  mulli = 7,
  subfic = 8,
  cmpli = 10,
  cmpi = 11,
  addic = 12,
  addic_record = 13,
  addi = 14,
  addis = 15,
  bc = 16,
  sc = 17,
  b = 18,
  branch_group = 19,
  rlwimi = 20,
  rlwinm = 21,
  rlwnm = 23,
  ori = 24,
  oris = 25,
  xori = 26,
  xoris = 27,
  andi = 28,
  andis = 29,
  register_group = 31,
  lwz = 32,
  stfdu = 55,
  single_group = 59,
  double_group = 63,
};

// Of the branch group.
inline constexpr uint32_t bclr = 16, bcctr = 528;

template <class Base>
class Fields : public Base {
 public:
  using Base::Base, Base::bit, Base::bits, Base::matches, Base::signed_bits;

  uint32_t opcode() const { return bits(31, 26); }
  uint32_t extended_opcode() const { return bits(10, 1); }
  Register rt() const { return static_cast<Register>(bits(25, 21)); }
  Register ra() const { return static_cast<Register>(bits(20, 16)); }
  Register rb() const { return static_cast<Register>(bits(15, 11)); }
  int64_t si() const { return signed_bits(15, 0); }
  uint32_t ui() const { return bits(15, 0); }
  bool links() const { return bit(0); }
  bool is_mflr() const { return matches(0xfc1fffff, 0x7c0802a6); }

  // Of a conditional branch, whose options are in the place of RT and whose bit of CR is in that of RA.
  bool tests_condition() const { return !bit(25); }
  bool counts_down() const { return !bit(23); }
  bool is_taken_if_set() const { return bit(24); }

  // Of `b` and `bc`.
  Address target(Address address) const {
    const int64_t distance = 4 * (opcode() == b ? signed_bits(25, 2) : signed_bits(15, 2));
    return {truncated((bit(1) ? 0 : address.value) + distance, 4)};
  }
  // A call that never comes back, and is made only for what it leaves in the link register. It may skip a word of data.
  bool reads_program_counter(Address address) const {
    const bool always_calls = links() && (opcode() == b || (opcode() == bc && !tests_condition() && !counts_down()));
    return always_calls && (target(address) == address + 4 || (opcode() == bc && target(address) == address + 8));
  }
};

using Word = Fields<Encoding>;

// Zero, which is no instruction, past the end of the bytes.
inline Word word_at(Bytes bytes, size_t offset = 0) {
  return Word(offset + 4 > bytes.size() ? 0 : ByteReader(bytes, "code", std::endian::big).seek(offset).u32());
}

}  // namespace rea::native::powerpc

#include "native/load/elf/relocated_field.h"

#include <algorithm>
#include <array>

namespace rea::native::elf {
namespace {

// `count` bits of the number, from bit `from`, are those of the word from bit `to`.
struct Piece {
  uint8_t from = 0;
  uint8_t count = 0;
  uint8_t to = 0;

  uint64_t mask() const { return (uint64_t{1} << count) - 1; }
};

// From the lowest bits of the number to the highest.
using Pieces = std::array<Piece, 8>;

Pieces pieces_of(Field field) {
  switch (field) {
    case Field::split21:
      return {{{0, 2, 29}, {2, 19, 5}}};
    case Field::low12:
    case Field::scaled15:
      return {{{0, 12, 10}}};
    case Field::branch26:
      return {{{0, 26, 0}}};
    case Field::branch19:
      return {{{0, 19, 5}}};
    case Field::branch14:
      return {{{0, 14, 5}}};
    case Field::move16:
      return {{{0, 16, 5}}};
    case Field::aligned26:
      return {{{2, 24, 2}}};
    case Field::mips_high:
    case Field::high_half:
      return {{{16, 16, 0}}};
    case Field::mips_low:
    case Field::half:
      return {{{0, 16, 0}}};
    case Field::word31:
      return {{{0, 31, 0}}};
    case Field::branch24:
      return {{{0, 24, 0}}};
    case Field::arm_half:
      return {{{0, 12, 0}, {12, 4, 16}}};
    case Field::thumb_half:
      return {{{0, 8, 16}, {8, 3, 28}, {11, 1, 10}, {12, 4, 0}}};
    case Field::thumb_call:
      return {{{1, 11, 16}, {12, 10, 0}, {22, 1, 27}, {23, 1, 29}, {24, 1, 10}}};
    case Field::thumb_branch:
      return {{{1, 11, 16}, {12, 6, 0}, {18, 1, 29}, {19, 1, 27}, {20, 1, 10}}};
    case Field::risc_v_u:
      return {{{12, 20, 12}}};
    case Field::risc_v_i:
      return {{{0, 12, 20}}};
    case Field::risc_v_s:
      return {{{0, 5, 7}, {5, 7, 25}}};
    case Field::risc_v_b:
      return {{{1, 4, 8}, {5, 6, 25}, {11, 1, 7}, {12, 1, 31}}};
    case Field::risc_v_j:
      return {{{1, 10, 21}, {11, 1, 20}, {12, 8, 12}, {20, 1, 31}}};
    case Field::risc_v_cb:
      return {{{1, 2, 3}, {3, 2, 10}, {5, 1, 2}, {6, 2, 5}, {8, 1, 12}}};
    case Field::risc_v_cj:
      return {{{1, 3, 3}, {4, 1, 11}, {5, 1, 2}, {6, 1, 7}, {7, 1, 6}, {8, 2, 9}, {10, 1, 8}, {11, 1, 12}}};
    default:
      return {};
  }
}

// Thumb keeps two bits of a call inverted, unless it goes backwards. This undoes itself.
uint64_t with_thumb_inversion(uint64_t value) { return (value >> 24 & 1) != 0 ? value : value ^ (3 << 22); }

}  // namespace

size_t size_of(Field field) {
  if (field == Field::half || field == Field::high_half || field == Field::risc_v_cb || field == Field::risc_v_cj)
    return 2;
  return field == Field::word64 || field == Field::risc_v_call ? 8 : 4;
}

uint64_t read_field(Field field, Bytes bytes, std::endian order) {
  const uint64_t word = ByteReader(bytes, "relocated section", order).word(bytes.size());
  uint64_t value = 0;
  uint64_t sign = 0;
  for (const Piece& piece : pieces_of(field)) {
    value |= (word >> piece.to & piece.mask()) << piece.from;
    if (piece.count != 0) sign = uint64_t{1} << (piece.from + piece.count - 1);
  }
  if (sign == 0) return word;
  return ((field == Field::thumb_call ? with_thumb_inversion(value) : value) ^ sign) - sign;
}

void write_field(Field field, std::span<uint8_t> bytes, std::endian order, uint64_t value) {
  if (field == Field::risc_v_call) {
    write_field(Field::risc_v_u, bytes.first(4), order, value);
    return write_field(Field::risc_v_i, bytes.last(4), order, value);
  }
  // The lower half that goes with an upper one is signed.
  if (field == Field::mips_high || field == Field::high_half) value += 0x8000;
  if (field == Field::risc_v_u) value += 0x800;
  if (field == Field::thumb_call) value = with_thumb_inversion(value);
  if (field > Field::word64) {
    uint64_t word = ByteReader(bytes, "relocated section", order).word(bytes.size());
    for (const Piece& piece : pieces_of(field))
      word = (word & ~(piece.mask() << piece.to)) | (value >> piece.from & piece.mask()) << piece.to;
    value = word;
  }
  for (size_t index = 0; index < bytes.size(); ++index) bytes[index] = static_cast<uint8_t>(value >> (8 * index));
  if (order == std::endian::big) std::ranges::reverse(bytes);
}

}  // namespace rea::native::elf

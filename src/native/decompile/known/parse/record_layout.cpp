#include "native/decompile/known/parse/record_layout.h"

#include <algorithm>

#include "base/rounding.h"

namespace rea::native {

uint64_t RecordLayout::add_field(uint64_t size, uint64_t alignment) {
  if (is_packed_) alignment = 1;
  const uint64_t start = round_up(next_bit_, 8 * alignment);
  alignment_ = std::max(alignment_, alignment);
  unit_size_ = 0;
  end_at(start + 8 * size);
  return start / 8;
}

void RecordLayout::add_bit_field(c::Type type, uint64_t width, bool is_named) {
  if (platform_.system == System::windows) return add_microsoft_bit_field(type, width);
  if (is_packed_ && width != 0) return end_at(next_bit_ + width);
  const uint64_t alignment = platform_.scalar_alignment(type);
  const bool straddles = next_bit_ % (8 * alignment) + width > 8 * type->size;
  end_at((width == 0 || straddles ? round_up(next_bit_, 8 * alignment) : next_bit_) + width);
  if (is_named || (platform_.is_arm() && platform_.system == System::gnu)) alignment_ = std::max(alignment_, alignment);
}

void RecordLayout::add_microsoft_bit_field(c::Type type, uint64_t width) {
  if (width == 0) {
    if (unit_size_ != 0) add_field(0, type->size);
    return;
  }
  if (is_union_) return end_at(8 * type->size);
  if (unit_size_ != type->size || width > unit_bits_left_) {
    add_field(type->size, type->size);
    unit_size_ = type->size;
    unit_bits_left_ = 8 * type->size;
  }
  unit_bits_left_ -= width;
}

uint64_t RecordLayout::size() const { return round_up(size_in_bits_, 8 * alignment_) / 8; }

void RecordLayout::end_at(uint64_t bit) {
  size_in_bits_ = std::max(size_in_bits_, bit);
  if (!is_union_) next_bit_ = bit;
}

}  // namespace rea::native

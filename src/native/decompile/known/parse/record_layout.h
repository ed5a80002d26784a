#pragma once

#include "native/decompile/known/platform.h"

namespace rea::native {

// Places the fields of a struct or union, one after another, as the platform's compilers do.
class RecordLayout {
 public:
  RecordLayout(const Platform& platform, bool is_union, bool is_packed)
      : platform_(platform), is_union_(is_union), is_packed_(is_packed) {}

  // Returns the offset.
  uint64_t add_field(uint64_t size, uint64_t alignment);
  void add_bit_field(c::Type type, uint64_t width, bool is_named);

  uint64_t size() const;
  uint64_t alignment() const { return alignment_; }

 private:
  void add_microsoft_bit_field(c::Type type, uint64_t width);
  void end_at(uint64_t bit);

  const Platform& platform_;
  bool is_union_;
  bool is_packed_;
  uint64_t next_bit_ = 0;
  uint64_t size_in_bits_ = 0;
  uint64_t alignment_ = 1;
  // Microsoft's bit-fields share a unit only with those whose types have its size.
  uint64_t unit_size_ = 0;
  uint64_t unit_bits_left_ = 0;
};

}  // namespace rea::native

#pragma once

// What C leaves to the platform: the sizes and alignments of its basic types.

#include "native/decompile/c/type.h"
#include "native/load/image.h"

namespace rea::native {

// Limits on any declared type, which count its parts up to a pointer to a named record.
inline constexpr size_t deepest_nesting = 64;
inline constexpr size_t most_parts = 100'000;
inline constexpr uint64_t largest_size = uint64_t{1} << 48;

enum class System : uint8_t { gnu, apple, windows };

struct Platform {
  Architecture architecture = Architecture::x86_64;
  System system = System::gnu;
  DataModel data_model;

  bool is_narrow() const { return data_model.pointer_size == 4; }
  bool is_arm() const { return architecture == Architecture::aarch64 || architecture == Architecture::arm; }
  // x87's, a double, or the record `float128`. On Windows it is Microsoft's.
  c::Type long_double() const;
  // These two are as in a record. The first counts the padding of an x87 number.
  uint64_t stored_size(c::Type type) const;
  uint64_t scalar_alignment(c::Type type) const;
};

// Raw code is taken for Linux's.
Platform platform_of(const Image& image);

// IEEE's quadruple precision, for which there is no scalar.
c::Type float128_type();

// As TypeTable::array_of, but an element that is stored with padding is first put in a record that includes it.
c::Type padded_array(c::TypeTable& table, c::Type element, uint64_t stored_size, uint64_t length);

}  // namespace rea::native

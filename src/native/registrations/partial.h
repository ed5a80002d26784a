#pragma once

// A value of which only some bits are known, so that a flag in a register or a record with padding is not lost.

#include <optional>
#include <span>

#include "native/ir/code.h"

namespace rea::native::registrations {

constexpr uint64_t mask_of(uint64_t width) { return width >= 64 ? UINT64_MAX : (uint64_t{1} << width) - 1; }

// The bits above its width are known to be zero, and those that are not known are zero in `bits`.
struct Partial {
  uint64_t bits = 0;
  uint64_t known = 0;

  static Partial of(uint64_t number) { return {number, UINT64_MAX}; }
  Partial low(uint64_t width) const { return {bits & mask_of(width), known | ~mask_of(width)}; }
  Partial shifted_down(uint64_t count) const { return {bits >> count, ~(~known >> count)}; }
  // With `part` in place of `width` bits from `first`.
  Partial with(Partial part, uint64_t first, uint64_t width) const {
    const uint64_t place = mask_of(width) << first;
    return {(bits & ~place) | (part.bits << first & place), (known & ~place) | (part.known << first & place)};
  }
  std::optional<uint64_t> number() const { return known == UINT64_MAX ? std::optional(bits) : std::nullopt; }
};

// The result of a node that has no effect. `values` are those of the nodes before it.
Partial compute(const ir::Code& code, const ir::Node& node, std::span<const Partial> values);

}  // namespace rea::native::registrations

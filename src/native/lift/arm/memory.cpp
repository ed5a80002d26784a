// Loads and stores. Forms that the manual calls unpredictable, such as a load into a base that is written back, are
// given no semantics.

#include <bit>

#include "native/lift/arm/operations.h"

namespace rea::native::arm_lifting {
namespace {

constexpr unsigned frame_pointer = 11;

struct Addresses {
  Term accessed;
  Term moved;
};

Addresses addresses_of(const Context& in, const Addressing& at) {
  const Term start = in.base(at.base);
  const std::optional<uint64_t> number = at.offset.constant();
  const Term moved = number ? displaced(start, static_cast<int64_t>(at.adds ? *number : -*number))
                            : apply(at.adds ? Op::add : Op::sub, start, at.offset);
  return {at.is_pre_indexed ? moved : start, moved};
}

}  // namespace

bool Operations::move_one(bool loads, unsigned rt, Width width, bool is_signed, const Addressing& at) const {
  if ((at.writes_back && at.base == rt) || (rt == program_counter && width != 32)) return false;
  const auto [address, moved] = addresses_of(*this, at);
  if (!loads) {
    store(address, extract(r(rt), width));
    return !at.writes_back || set_r(at.base, moved);
  }
  const Term value = extend(load(address, width), 32, is_signed);
  if (at.writes_back && !set_r(at.base, moved)) return false;
  return set_r_or_leave(rt, value, at.base == stack_pointer && at.writes_back ? Op::ret : Op::jump);
}

bool Operations::move_two(bool loads, unsigned rt, unsigned rt2, const Addressing& at) const {
  if ((at.writes_back && (at.base == rt || at.base == rt2)) || (loads && rt == rt2)) return false;
  const auto [address, moved] = addresses_of(*this, at);
  if (loads) {
    if (!set_r(rt, load(address, 32)) || !set_r(rt2, load(address + 4, 32))) return false;
  } else {
    store(address, r(rt));
    store(address + 4, r(rt2));
  }
  return !at.writes_back || set_r(at.base, moved);
}

bool Operations::move_block(const Block& block) const {
  const auto has = [&](unsigned number) { return (block.list >> number & 1) != 0; };
  if (block.list == 0 || block.base == program_counter) return false;
  const bool base_is_first = !block.loads && static_cast<unsigned>(std::countr_zero(block.list)) == block.base;
  if (block.writes_back && has(block.base) && !base_is_first) return false;
  const int64_t size = 4 * std::popcount(block.list);
  const Term start = r(block.base);
  int64_t offset = (block.increments ? 0 : -size) + (block.increments == block.moves_first ? 4 : 0);
  std::optional<Term> destination;
  for (unsigned number = 0; number <= program_counter; ++number) {
    if (!has(number)) continue;
    const Term address = displaced(start, std::exchange(offset, offset + 4));
    if (!block.loads) {
      store(address, r(number));
    } else if (const Term value = load(address, 32); !set_r(number, value)) {
      destination = value;
    }
  }
  if (block.writes_back) set_r(block.base, start + (block.increments ? size : -size));
  const bool returns = block.base == stack_pointer || (block.base == frame_pointer && has(stack_pointer));
  return !destination || set_r_or_leave(program_counter, *destination, returns ? Op::ret : Op::jump);
}

// Of a pair, the first register is at the lower address.
bool Operations::load_exclusive(unsigned rt, unsigned rt2, Width width, Term address) const {
  if (width != 64) return set_r(rt, zext(load(address, width), 32));
  return rt != rt2 && set_r(rt, load(address, 32)) && set_r(rt2, load(address + 4, 32));
}

bool Operations::store_exclusive(unsigned rd, unsigned rt, unsigned rt2, Width width, Term address) const {
  if (rd == rt || rd == number_at(16) || (width == 64 && rd == rt2)) return false;
  const Term value = width == 64 ? joined(r(rt), r(rt2)) : extract(r(rt), width);
  return set_r(rd, zext(~builder().emit(Op::store_exclusive, 1, {address, value}), 32));
}

}  // namespace rea::native::arm_lifting

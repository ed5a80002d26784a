#include "native/lift/aarch64/context.h"

namespace rea::native::aarch64 {

bool Context::perform(Op op) const {
  builder_.emit(op, 0);
  return true;
}

Term Context::x(unsigned number, Width width) const {
  return number == 31 ? constant(0, width) : x_or_sp(number, width);
}

Term Context::x_or_sp(unsigned number, Width width) const { return extract(builder_.get(number), width); }

bool Context::set_x(unsigned number, Term value) const { return number == 31 || set_x_or_sp(number, value); }

bool Context::set_x_or_sp(unsigned number, Term value) const {
  builder_.set(number, zext(value, 64));
  return true;
}

Term Context::extended_register(Width width) const { return extend(x(rm(), 8U << bits(14, 13)), width, bit(15)); }

Term Context::element(unsigned number, Width width, unsigned index) const {
  return extract(builder_.get(vector_half(number, index * width / 64)), width, index * width % 64);
}

Lanes Context::elements(unsigned number, Width width, unsigned count) const {
  Lanes lanes;
  Term half;
  for (unsigned offset = 0; offset < count * width; offset += width) {
    if (offset % 64 == 0) half = element(number, 64, offset / 64);
    lanes.push_back(extract(half, width, offset % 64));
  }
  return lanes;
}

bool Context::set_element(unsigned number, unsigned index, Term value) const {
  const size_t half = vector_half(number, index * value.width / 64);
  builder_.set(half, value.width == 64 ? value : insert(builder_.get(half), value, index * value.width % 64));
  return true;
}

bool Context::set_vector(unsigned number, const Lanes& lanes) const {
  const Lanes halves = regroup(lanes, 64);
  set_element(number, 0, halves[0]);
  return set_element(number, 1, halves.size() > 1 ? halves[1] : constant(0, 64));
}

bool Context::set_flags(const Flags& flags) const {
  flags.write(builder_, flag_n);
  return true;
}

bool Context::set_flags_conditionally(const Flags& flags) const {
  const Term condition = holds(bits(15, 12));
  const auto chosen = [&](Term value, unsigned position) { return select(condition, value, bits(position, position)); };
  return set_flags({chosen(flags.n, 3), chosen(flags.z, 2), chosen(flags.c, 1), chosen(flags.v, 0)});
}

}  // namespace rea::native::aarch64

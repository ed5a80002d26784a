#include "native/lift/arm/context.h"

namespace rea::native::arm_lifting {

bool Context::set_r_or_leave(unsigned number, Term value, Op way) const {
  if (number != program_counter) return set(number, value);
  leave(site_.is_linked ? Op::call : way, value);
  return true;
}

bool Context::call(Term destination) const {
  set(link_register, displaced(next_address(), site_.is_thumb ? 1 : 0));
  leave(Op::call, destination);
  return true;
}

bool Context::branch_and_exchange(unsigned number, bool links) const {
  if (links) return number != program_counter && call(r(number));
  return set_r_or_leave(program_counter, base(number), number == link_register ? Op::ret : Op::jump);
}

}  // namespace rea::native::arm_lifting

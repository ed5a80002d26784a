#include "native/lift/mips/control.h"

namespace rea::native::mips_lifting {
namespace {

constexpr int64_t past_slot = 2 * instruction_size;

class Control : Context {
 public:
  explicit Control(const Context& context) : Context(context) {}

  std::optional<Transfer> begin() const {
    if (matches(0xfc1ffbff, 0x00000008)) return Transfer{rs() == return_address ? Op::ret : Op::jump, yes(), get(rs())};
    if (matches(0xfc1f03ff, 0x00000009)) return linked({Op::jump, yes(), get(rs())}, rd());
    if (opcode() >> 1 == 1) {
      const uint64_t region = (address().value + instruction_size) & 0xf0000000;
      const Transfer jump{Op::jump, yes(), builder().code_address(region | bits(25, 0) << 2, 32)};
      return bit(26) ? linked(jump, return_address) : jump;
    }
    if (matches(0xfc0c0000, 0x04000000)) return on_sign();
    if (matches(0xb8000000, 0x10000000)) {
      const Op test = bit(26) ? Op::ne : Op::eq;
      return relative_branch(rs() == rt() ? apply(test, yes(), 1) : apply(test, get(rs()), get(rt())), bit(30));
    }
    if (matches(0xb81f0000, 0x18000000))
      return relative_branch(bit(26) ? slt(constant(0), get(rs())) : sle(get(rs()), 0), bit(30));
    if (matches(0xffe00000, 0x45000000)) return relative_branch(float_condition(), bit(17));
    return std::nullopt;
  }

 private:
  Term yes() const { return builder().constant(1, 1); }

  Transfer relative_branch(Term condition, bool is_likely) const {
    return {Op::jump, condition, relative(4 + 4 * offset()), is_likely};
  }

  Transfer linked(Transfer transfer, unsigned link) const {
    set(link, relative(past_slot));
    if (link == return_address) transfer.op = Op::call;
    return transfer;
  }

  Transfer on_sign() const {
    const Term value = get(rs());
    Transfer transfer = relative_branch(bit(16) ? sle(constant(0), value) : is_negative(value), bit(17));
    if (!bit(20)) return transfer;
    transfer = linked(transfer, return_address);
    // A call of what follows anyway only reads the program counter.
    if (offset() == 1 && !transfer.is_likely) transfer.condition = ~yes();
    return transfer;
  }
};

}  // namespace

std::optional<Transfer> begin_transfer(const Context& context) { return Control(context).begin(); }

void finish_transfer(const Context& context, const Transfer& transfer) {
  if (transfer.condition.constant() == 0) return;
  if (!transfer.condition.constant() && !transfer.is_likely) {
    if (transfer.op == Op::jump) return branch(transfer.condition, transfer.destination);
    branch(~transfer.condition, context.relative(past_slot));
  }
  leave(transfer.op, transfer.destination);
}

}  // namespace rea::native::mips_lifting

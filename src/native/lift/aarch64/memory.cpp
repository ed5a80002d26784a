// Loads and stores of one register or a pair, and atomics. Forms that the manual calls unpredictable, such as a
// load into a base that is written back, are given no semantics.

#include "native/lift/aarch64/groups.h"

namespace rea::native::aarch64 {
namespace {

class Memory : Context {
 public:
  explicit Memory(const Context& context) : Context(context) {}

  bool lift() const {
    if (bits(29, 28) == 0b11) return single_register();
    if (bits(29, 28) == 0b10) return register_pair();
    if (bits(29, 28) == 0b01) return bit(24) ? ordered_unscaled() : literal();
    return !bit(24) && exclusive_or_ordered();
  }

 private:
  // What moves between memory and one register.
  struct Transfer {
    unsigned bytes;
    bool loads;
    Width signed_width = 0;  // to which a signed load extends
  };

  bool is_vector() const { return bit(26); }
  Width sized_width() const { return 8U << bits(31, 30); }
  Term base() const { return x_or_sp(rn()); }
  bool is_base(unsigned number) const { return !is_vector() && number == rn() && number != 31; }
  void fence_if(bool orders) const {
    if (orders) perform(Op::fence);
  }

  bool move(const Transfer& transfer, unsigned number, Term address) const {
    const Width width = 8 * std::min(transfer.bytes, 8U);
    const bool is_quad = transfer.bytes == 16;
    if (!transfer.loads) {
      store(address, is_vector() ? element(number, width) : x(number, width));
      if (is_quad) store(address + 8, element(number, 64, 1));
      return true;
    }
    const Term value = load(address, width);
    if (is_vector()) return set_vector(number, is_quad ? Lanes{value, load(address + 8, 64)} : Lanes{value});
    return set_x(number, transfer.signed_width != 0 ? sext(value, transfer.signed_width) : value);
  }

  // With fences enough for an acquiring load never to pass a releasing store.
  bool move_in_order(const Transfer& transfer, Term address) const {
    fence_if(!transfer.loads);
    return move(transfer, rt(), address) && perform(Op::fence);
  }

  bool literal() const {
    const unsigned opc = bits(31, 30);
    if (opc == 0b11) return !is_vector();  // a prefetch
    const bool is_signed = opc == 0b10 && !is_vector();
    return move(is_signed ? Transfer{4, true, 64} : Transfer{4U << opc, true}, rt(), relative(4 * signed_bits(23, 5)));
  }

  // By the fields `size` and `opc`.
  std::optional<Transfer> single_transfer() const {
    const unsigned bytes = sized_width() / 8;
    if (!bit(23)) return Transfer{bytes, bit(22)};
    if (is_vector()) return bytes == 1 ? std::optional(Transfer{16, bit(22)}) : std::nullopt;
    const Width signed_width = bit(22) ? 32 : 64;
    return sized_width() < signed_width ? std::optional(Transfer{bytes, true, signed_width}) : std::nullopt;
  }

  bool single_register() const {
    const bool has_index = !bit(24) && bit(21);
    if (has_index && bits(11, 10) == 0) return !is_vector() && atomic();
    if (has_index && (bit(10) || !bit(14))) return false;
    const bool is_prefetch = matches(0xc4c00000, 0xc0800000);
    if (is_prefetch) return bit(24) || has_index || bits(11, 10) == 0;
    const std::optional<Transfer> transfer = single_transfer();
    if (!transfer) return false;
    const Term start = base();
    if (bit(24)) return move(*transfer, rt(), displaced(start, bits(21, 10) * transfer->bytes));
    if (has_index) {
      const Term index = extended_register(64);
      const int scale = bit(12) ? std::countr_zero(transfer->bytes) : 0;
      return move(*transfer, rt(), start + (scale != 0 ? shl(index, scale) : index));
    }
    const Term moved = displaced(start, signed_bits(20, 12));
    if (!bit(10)) return !(bit(11) && is_vector()) && move(*transfer, rt(), moved);
    return !is_base(rt()) && move(*transfer, rt(), bit(11) ? moved : start) && set_x_or_sp(rn(), moved);
  }

  bool ordered_unscaled() const {
    const std::optional<Transfer> transfer = single_transfer();
    if (!transfer || is_vector() || bit(21) || bits(11, 10) != 0) return false;
    return move_in_order(*transfer, displaced(base(), signed_bits(20, 12)));
  }

  bool move_pair(const Transfer& transfer, Term address) const {
    if (transfer.loads && rt() == rt2()) return false;
    return move(transfer, rt(), address) && move(transfer, rt2(), address + transfer.bytes);
  }

  bool register_pair() const {
    const unsigned opc = bits(31, 30);
    const bool loads = bit(22);
    const bool writes_back = bit(23);
    const bool is_signed = opc == 0b01 && !is_vector();
    if (opc == 0b11 || (is_signed && (!loads || bits(24, 23) == 0))) return false;
    if (writes_back && (is_base(rt()) || is_base(rt2()))) return false;
    const Transfer transfer = is_signed ? Transfer{4, true, 64} : Transfer{4U << (is_vector() ? opc : opc / 2), loads};
    const Term start = base();
    const Term moved = displaced(start, signed_bits(21, 15) * transfer.bytes);
    return move_pair(transfer, bits(24, 23) == 0b01 ? start : moved) && (!writes_back || set_x_or_sp(rn(), moved));
  }

  Term atomically(Op op, Term value) const { return builder().emit(op, value.width, {base(), value}); }
  Term compare_swap(Term expected, Term replacement) const {
    return builder().emit(Op::compare_swap, expected.width, {base(), expected, replacement});
  }
  // Two 32-bit registers, as they lie in memory.
  Term joined(unsigned low, unsigned high) const { return ir::joined(x(low, 32), x(high, 32)); }

  bool exclusive_or_ordered() const {
    const Width width = sized_width();
    if (!bit(23)) return bit(21) && !bit(31) ? compare_swap_pair() : exclusive();
    if (!bit(21)) return move_in_order({width / 8U, bit(22)}, base());
    return rt2() == 31 && set_x(rs(), compare_swap(x(rs(), width), x(rt(), width)));
  }

  // The IR has no atomic access of 128 bits, so only pairs of 32-bit registers are swapped or stored exclusively.
  bool compare_swap_pair() const {
    if (bit(30) || rt2() != 31 || rs() % 2 != 0 || rt() % 2 != 0) return false;
    const Term old = compare_swap(joined(rs(), rs() + 1), joined(rt(), rt() + 1));
    return set_x(rs(), extract(old, 32)) && set_x(rs() + 1, extract(old, 32, 32));
  }

  bool exclusive() const {
    const bool is_pair = bit(21);
    const Transfer transfer{sized_width() / 8U, bit(22)};
    if (transfer.loads) {
      const bool is_valid = is_pair ? move_pair(transfer, base()) : move(transfer, rt(), base());
      fence_if(bit(15));
      return is_valid;
    }
    if (rs() == rt() || is_base(rs()) || (is_pair && (bit(30) || rs() == rt2()))) return false;
    fence_if(bit(15));
    const Term value = is_pair ? joined(rt(), rt2()) : x(rt(), sized_width());
    return set_x(rs(), ~builder().emit(Op::store_exclusive, 1, {base(), value}));
  }

  bool atomic() const {
    const bool is_ldapr = matches(0x00dff000, 0x009fc000);
    if (is_ldapr) return move_in_order({sized_width() / 8U, true}, base());
    const Term value = x(rs(), sized_width());
    if (bit(15)) return bits(14, 12) == 0 && set_x(rt(), atomically(Op::exchange, value));
    if (bit(14)) return atomic_extreme(value);
    const Op op = std::array{Op::fetch_add, Op::fetch_and, Op::fetch_xor, Op::fetch_or}[bits(13, 12)];
    return set_x(rt(), atomically(op, op == Op::fetch_and ? ~value : value));
  }

  // The instruction starts again if memory changed between its load and its swap.
  bool atomic_extreme(Term value) const {
    const Term old = load(base(), value.width);
    const Term seen = compare_swap(old, bit(12) ? minimum(old, value, !bit(13)) : maximum(old, value, !bit(13)));
    branch(ne(seen, old), relative(0));
    return set_x(rt(), old);
  }
};

}  // namespace

bool lift_memory(const Context& context) { return Memory(context).lift(); }

}  // namespace rea::native::aarch64

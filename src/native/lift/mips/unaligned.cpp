#include "native/lift/mips/unaligned.h"

#include <algorithm>
#include <cstdlib>

#include "native/lift/mips/control.h"

namespace rea::native::mips_lifting {
namespace {

// LiftState::pending has a bit for each.
constexpr unsigned farthest_half = 8;

bool stores(Fields access) { return access.bit(29); }
bool is_left(Fields access) { return !access.bit(28); }

// The offset of the lowest byte of the word that is moved.
int64_t start_of(const Context& access) {
  const bool names_last_byte = is_partial_access(access) && is_left(access) != access.is_big_endian();
  return access.offset() - (names_last_byte ? 3 : 0);
}

bool completes(const Context& first, const Context& second) {
  return (first.word() ^ second.word()) >> 16 == 0x1000 && start_of(first) == start_of(second);
}

bool is_another_word(const Context& access, const Context& other) {
  const bool moves_word = is_partial_access(other) || other.matches(0xdc000000, 0x8c000000);
  return moves_word && other.rs() == access.rs() && std::abs(start_of(other) - start_of(access)) >= 4;
}

// Whether the second half of `access` cannot be done before `other`, which was lifted to `code`.
bool interferes(const Context& access, const Context& other, const ir::Code& code) {
  return std::ranges::any_of(code.nodes(), [&](const ir::Node& node) {
    switch (node.op) {
      case Op::get:
        return !stores(access) && node.immediate == access.rt();
      case Op::set:
        return node.immediate == access.rt() || node.immediate == access.rs();
      case Op::load:
        return stores(access) && !is_another_word(access, other);
      case Op::store:
        return !is_another_word(access, other);
      default:
        return info(node.op).effect != ir::Effect::none;
    }
  });
}

std::optional<unsigned> find_other_half(const Context& access, Bytes following, ir::RegisterFile registers) {
  const std::endian order = access.is_big_endian() ? std::endian::big : std::endian::little;
  ByteReader reader(following, "instruction", order);
  bool is_in_slot = false;
  for (unsigned between = 0; between < farthest_half && reader.remaining() >= instruction_size; ++between) {
    ir::Code code;
    ir::Builder builder(code, registers);
    const Context other(Fields(reader.u32()), access.address(), order, builder);
    if (completes(access, other)) return between;
    if (is_in_slot) break;
    const std::optional<Transfer> transfer = begin_transfer(other);
    is_in_slot = transfer.has_value();
    if ((transfer ? transfer->is_likely : !lift_plain(other)) || interferes(access, other, code)) break;
  }
  return std::nullopt;
}

}  // namespace

bool is_partial_access(Fields fields) { return fields.matches(0xcc000000, 0x88000000); }

bool lift_partial_access(const Context& in) {
  const Term address = in.effective_address();
  const Term aligned = address & ~uint64_t{3};
  const Term count = shl((is_left(in) == in.is_big_endian() ? address : ~address) & 3, 3);
  const Op shift = is_left(in) != stores(in) ? Op::shl : Op::lshr;
  const auto merged = [&](Term from, Term into) {
    return apply(shift, from, count) | (into & ~apply(shift, in.constant(UINT32_MAX), count));
  };
  if (!stores(in)) return in.set(in.rt(), merged(load(aligned, 32), in.get(in.rt())));
  store(aligned, merged(in.get(in.rt()), load(aligned, 32)));
  return true;
}

std::optional<unsigned> lift_whole_access(const Context& in, Bytes following, ir::RegisterFile registers) {
  if (!is_partial_access(in) || (!stores(in) && in.rt() == in.rs())) return std::nullopt;
  const std::optional<unsigned> between = find_other_half(in, following, registers);
  if (!between) return std::nullopt;
  const Term address = displaced(in.get(in.rs()), start_of(in));
  if (stores(in)) {
    store(address, in.get(in.rt()));
  } else {
    in.set(in.rt(), load(address, 32));
  }
  return between;
}

}  // namespace rea::native::mips_lifting

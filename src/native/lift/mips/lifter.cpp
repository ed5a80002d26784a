#include "native/lift/mips/lifter.h"

#include <algorithm>

#include "native/arch/mips.h"
#include "native/lift/mips/control.h"
#include "native/lift/mips/unaligned.h"
#include "native/lift/spelling.h"

namespace rea::native::mips_lifting {
namespace {

// A register of coprocessor 0, of hardware or of the FPU's control is spelled as a number or as a general one, so a
// move of one is read from its fields.
bool lift_system_move(const Context& in, Spelling spelling) {
  const bool is_rdhwr = in.matches(0xffe0003f, 0x7c00003b);
  const bool is_system = in.matches(0xff6007f8, 0x40000000);
  const bool is_float_control = in.matches(0xff6007ff, 0x44400000);
  if (!is_rdhwr && !is_system && !is_float_control) return false;
  spelling.name.erase(std::min(spelling.name.find('_'), spelling.name.size()));
  spelling.numbers = {in.rd()};
  if (is_system) spelling.numbers.push_back(in.bits(2, 0));
  Places conditions;
  const bool has_conditions = is_float_control && (in.rd() == 25 || in.rd() == 31);
  for (size_t place = first_condition; has_conditions && place < first_float; ++place) conditions.push_back(place);
  const Places general = in.rt() == 0 ? Places() : Places{in.rt()};
  if (!in.bit(23)) {
    spelling.emit(in.builder(), {}, general);
    return true;
  }
  if (in.rt() == 0) spelling.numbers.insert(spelling.numbers.begin(), 0);
  spelling.emit(in.builder(), general, conditions);
  // Its modes are nearest, towards zero, up and down.
  if (is_float_control && (in.rd() == 28 || in.rd() == 31)) in.set(rounding, extract(-in.get(in.rt()) & 3, 8));
  return true;
}

class MipsLifter final : public Lifter {
 public:
  explicit MipsLifter(std::endian order) : order_(order) {}

  ir::RegisterFile registers() const override { return registers_; }

  size_t lift(Bytes bytes, Address address, ir::Code& code, LiftState& state) const override {
    if (bytes.size() < instruction_size) return 0;
    const size_t start = code.nodes().size();
    ir::Builder builder(code, registers_);
    const Context first = context(bytes, address, builder);
    // The lowest bit tells that an earlier instruction has done this one's work.
    const unsigned done = std::exchange(state.pending, state.pending >> 1);
    if (done % 2 != 0) return instruction_size;
    const Bytes following = bytes.subspan(instruction_size);
    if (const auto between = lift_whole_access(first, following, registers_)) {
      state.pending |= 1U << *between;
      return instruction_size;
    }
    const std::optional<Transfer> transfer = begin_transfer(first);
    if (!transfer) return lift_one(first, bytes, code, false) ? instruction_size : 0;

    state.pending = 0;
    if (transfer->is_likely && transfer->condition.constant() == 0 && following.size() >= instruction_size)
      return 2 * instruction_size;
    if (transfer->is_likely && !transfer->condition.constant())
      branch(~transfer->condition, first.relative(2 * instruction_size));
    const bool has_slot =
        following.size() >= instruction_size &&
        (done != 0 || lift_one(context(following, address + instruction_size, builder), following, code, true));
    if (!has_slot) {
      code.truncate(start);
      return 0;
    }
    finish_transfer(first, *transfer);
    return 2 * instruction_size;
  }

 private:
  Context context(Bytes bytes, Address address, ir::Builder& builder) const {
    return {Fields(ByteReader(bytes, "instruction", order_).u32()), address, order_, builder};
  }

  // What would leave from a delay slot is given no semantics.
  bool lift_one(const Context& in, Bytes bytes, ir::Code& code, bool is_in_slot) const {
    const size_t start = code.nodes().size();
    const auto leaves = [&] {
      return code.nodes().size() != start && info(code.nodes().back().op).effect == ir::Effect::leaves;
    };
    if (lift_plain(in) && !(is_in_slot && leaves())) return true;
    code.truncate(start);
    const std::string text = mips_decoder(order_).text(bytes, in.address());
    if (text == "(bad)") return false;
    lift_intrinsic(in, text);
    const bool is_eret_or_deret = in.word() == 0x42000018 || in.word() == 0x4200001f;
    if (is_eret_or_deret && !is_in_slot) leave(Op::ret, in.builder().unspecified(32));
    return true;
  }

  void lift_intrinsic(const Context& in, std::string_view text) const {
    const Spelling spelling(text, [&](std::string_view word) -> std::optional<Places> {
      if (const auto place = place_named(registers_, word)) return Places{*place};
      if (word == "ac0") return Places{hi, lo};
      const bool is_float = word.size() > 1 && (word[0] == 'f' || word[0] == 'w') && std::isdigit(word[1]) != 0;
      if (!is_float) return std::nullopt;
      return Places{float_pair(std::strtoul(std::string(word.substr(1)).c_str(), nullptr, 10) % 32)};
    });
    if (lift_system_move(in, spelling)) return;
    const bool only_reads = in.opcode() == 0x2f || in.opcode() == 0x01 || in.matches(0xfc000038, 0x00000030);
    const bool is_di_or_ei = in.matches(0xffe0ffdf, 0x41606000);
    spelling.emit(in.builder(), is_di_or_ei ? Places() : spelling.registers,
                  only_reads ? Places() : spelling.registers);
  }

  std::endian order_;
  std::vector<ir::RegisterInfo> registers_ = register_file();
};

}  // namespace

const Lifter& lifter(std::endian order) {
  static const MipsLifter big(std::endian::big);
  static const MipsLifter little(std::endian::little);
  return order == std::endian::big ? big : little;
}

}  // namespace rea::native::mips_lifting

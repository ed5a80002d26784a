// A conditional instruction is a branch past its own body, or a `select` if it stands alone and only computes one
// register. Where the next one tests the same flags, each way out of the branch remembers how the test went, so that
//
//   ite eq; moveq r0, #1; movne r0, #2
//
// has one branch and two arms. In Thumb, LiftState::pending is the manual's ITSTATE. In ARM it is set after
// `mov lr, pc`.

#include "native/lift/arm/lifter.h"

#include <algorithm>

#include "native/arch/arm.h"
#include "native/lift/arm/intrinsic.h"

namespace rea::native::arm_lifting {
namespace {

struct Fetched {
  uint32_t word = 0;
  Site site;
  unsigned condition = always;
};

std::optional<Fetched> fetch(Bytes bytes, Address address, LiftState state) {
  ByteReader reader(bytes, "instruction");
  if (!state.is_thumb) {
    if (bytes.size() < 4) return std::nullopt;
    const uint32_t word = reader.u32();
    return Fetched{word, {.address = address, .is_linked = state.pending != 0}, std::min(word >> 28, always)};
  }
  if (bytes.size() < 2) return std::nullopt;
  Fetched fetched{reader.u16(), {address, 2, true, state.pending != 0}};
  if (fetched.word >= 0xe800) {
    if (bytes.size() < 4) return std::nullopt;
    fetched.word = fetched.word << 16 | reader.u16();
    fetched.site.length = 4;
  }
  const Encoding encoding(fetched.word);
  if (encoding.matches(0xfffff000, 0xd000)) fetched.condition = encoding.bits(11, 8);
  if (encoding.matches(0xf800d000, 0xf0008000) && encoding.bits(25, 23) != 0b111)
    fetched.condition = encoding.bits(25, 22);
  // A branch with a condition of its own may not stand in an IT block.
  if (state.pending != 0 && fetched.condition < always) return std::nullopt;
  fetched.condition = std::min(state.pending != 0 ? unsigned{state.pending} >> 4 : fetched.condition, always);
  return fetched;
}

uint8_t pending_after(const Fetched& fetched, uint8_t pending) {
  const Encoding encoding(fetched.word);
  if (!fetched.site.is_thumb) return encoding.matches(0x0fffffff, 0x01a0e00f) ? 1 : 0;
  if (encoding.matches(0xffffff00, 0xbf00) && encoding.bits(3, 0) != 0) return encoding.bits(7, 0);
  return (pending & 7) == 0 ? 0 : (pending & 0xe0) | (pending << 1 & 0x1f);
}

bool may_change_flags(const ir::Node& node) {
  const bool sets_flag = node.op == Op::set && node.immediate >= flag_n && node.immediate <= flag_v;
  return sets_flag || info(node.op).effect == ir::Effect::leaves;
}

bool only_computes_a_register(std::span<const ir::Node> nodes) {
  const auto is_harmless = [](const ir::Node& node) {
    return node.op == Op::get ||
           (info(node.op).effect == ir::Effect::none && node.op != Op::udiv && node.op != Op::sdiv);
  };
  return !nodes.empty() && nodes.back().op == Op::set && nodes.back().immediate < stack_pointer &&
         std::ranges::all_of(nodes.first(nodes.size() - 1), is_harmless);
}

class ArmLifter final : public Lifter {
 public:
  ir::RegisterFile registers() const override { return registers_; }

  size_t lift(Bytes bytes, Address address, ir::Code& code, LiftState& state) const override {
    const std::optional<Fetched> fetched = fetch(bytes, address, state);
    if (!fetched) return 0;
    const size_t start = code.nodes().size();
    if (!lift_body(*fetched, bytes, code)) return 0;
    const size_t length = fetched->site.length;
    const unsigned known = std::exchange(state.known, 0);
    state.pending = pending_after(*fetched, state.pending);
    const unsigned condition = fetched->condition;
    if (condition == always) return length;

    const std::optional<Fetched> next = fetch(bytes.subspan(length), address + length, state);
    const bool goes_on = next && next->condition / 2 == condition / 2;
    if (known == (condition ^ 1) + 1) {
      code.truncate(start);
      if (goes_on) state.known = known;
      return length;
    }
    if (goes_on && std::ranges::none_of(code.nodes().subspan(start), may_change_flags)) state.known = condition + 1;
    if (known != condition + 1) guard(*fetched, bytes, code, start, goes_on);
    return length;
  }

 private:
  bool lift_body(const Fetched& fetched, Bytes bytes, ir::Code& code) const {
    const size_t start = code.nodes().size();
    const Site& site = fetched.site;
    ir::Builder builder(code, registers_);
    const Context context(fetched.word, site, builder);
    if (!site.is_thumb ? lift_arm(context) : site.length == 2 ? lift_narrow_thumb(context) : lift_wide_thumb(context))
      return true;
    code.truncate(start);
    std::array<uint8_t, 4> unconditional{};
    std::ranges::copy(bytes.first(site.length), unconditional.begin());
    if (!site.is_thumb && fetched.condition != always) unconditional[3] = (unconditional[3] & 0x0f) | always << 4;
    const Decoder& decoder = site.is_thumb ? thumb_decoder() : arm_decoder();
    const std::string text = decoder.text(std::span(unconditional).first(site.length), site.address);
    if (text == "(bad)") return false;
    lift_intrinsic(context, text, registers_);
    return true;
  }

  // Puts the body, which is the code from `start` on, under its condition.
  void guard(const Fetched& fetched, Bytes bytes, ir::Code& code, size_t start, bool goes_on) const {
    ir::Builder builder(code, registers_);
    const Context context(fetched.word, fetched.site, builder);
    const auto body = code.nodes().subspan(start);
    if (body.empty() && !goes_on) return;
    const ir::Node last = body.empty() ? ir::Node() : body.back();
    const auto last_operand = [&] { return Term{&builder, code.operands(last)[0], 32}; };
    const bool is_direct_jump = body.size() == 2 && last.op == Op::jump && body.front().op == Op::address;
    if (is_direct_jump || (!goes_on && only_computes_a_register(body))) {
      const Term value = last_operand();
      code.truncate(code.nodes().size() - 1);
      const Term condition = context.holds(fetched.condition);
      if (is_direct_jump) return branch(condition, value);
      return builder.set(last.immediate, select(condition, value, builder.get(last.immediate)));
    }
    code.truncate(start);
    branch(context.holds(fetched.condition ^ 1), context.next_address());
    lift_body(fetched, bytes, code);
  }

  std::vector<ir::RegisterInfo> registers_ = register_file();
};

}  // namespace

const Lifter& lifter() {
  static const ArmLifter instance;
  return instance;
}

}  // namespace rea::native::arm_lifting

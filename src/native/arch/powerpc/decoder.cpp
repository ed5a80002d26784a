// What discovery needs is read straight from the word. An unallocated word among the floating-point or vector
// instructions passes for one of them.

#include "native/arch/powerpc/decoder.h"

#include <algorithm>
#include <array>

#include "native/arch/lowering.h"
#include "native/arch/powerpc/encoding.h"

namespace rea::native::powerpc {
namespace {

constexpr Register stack_pointer = 1, link_register = 33, count_register = 34;

constexpr Convention convention{
    .instruction_alignment = 4,
    .stack_pointer = stack_pointer,
    .frame_pointer = 31,
    .first_argument = 3,
    .result = 3,
    .preserved = register_range(14, 31),
    .undefined_at_entry =
        only(0) | register_range(11, 12) | register_range(14, 31) | only(flags_register) | only(count_register),
    .clobbered_by_calls = only(0) | register_range(3, 12) | register_range(flags_register, count_register),
    .builds_addresses = true};

struct MemoryForm {
  uint8_t size = 0;
  bool stores = false;
  bool is_float = false;
  bool is_signed = false;
  bool is_multiple = false;
};

// By half of the opcode's distance from `lwz`. The indexed forms come in the same order.
constexpr auto memory_forms = std::to_array<MemoryForm>({{4},
                                                         {1},
                                                         {4, true},
                                                         {1, true},
                                                         {2},
                                                         {.size = 2, .is_signed = true},
                                                         {2, true},
                                                         {.size = 4, .is_multiple = true},
                                                         {4, false, true},
                                                         {8, false, true},
                                                         {4, true, true},
                                                         {8, true, true}});

// The extended opcodes of group 31, by the registers that they use.
constexpr auto arithmetic =
    std::to_array<uint16_t>({8, 10, 11, 40, 75, 104, 136, 138, 200, 202, 232, 234, 235, 266, 459, 491});
constexpr auto logic =
    std::to_array<uint16_t>({24, 26, 28, 60, 122, 124, 284, 316, 378, 412, 444, 476, 508, 536, 792, 824, 922, 954});
constexpr auto other_writers =
    std::to_array<uint16_t>({19, 20, 52, 83, 116, 310, 323, 371, 533, 534, 595, 597, 659, 790});
constexpr auto without_result = std::to_array<uint16_t>(
    {4,   6,   7,   38,  39,  54,  71,  86,  103, 131, 135, 144, 146, 150, 163, 167, 199, 210, 231,
     242, 246, 278, 306, 342, 359, 370, 374, 438, 451, 454, 470, 487, 512, 566, 588, 598, 661, 662,
     694, 716, 725, 726, 758, 780, 822, 844, 854, 855, 887, 908, 918, 972, 982, 983, 1014});
// Group 19's logic on bits of CR, with `mcrf` and `isync`.
constexpr auto condition_logic = std::to_array<uint16_t>({0, 33, 129, 150, 193, 225, 257, 289, 417, 449});

class PowerPcLowering : Fields<Lowering> {
 public:
  PowerPcLowering(Word word, const Bases& bases, Instruction& out) : Fields(word.word(), out, 4), bases_(bases) {}

  bool lower() {
    if (const auto anchor = bases_.anchors.find(out_.address.value); anchor != bases_.anchors.end()) {
      read(ra());
      return become_anchor(rt(), anchor->second);
    }
    switch (opcode()) {
      case lwz ... stfdu:
        return load_or_store(memory_forms.at((opcode() - lwz) / 2), opcode() % 2 != 0, false);
      case addi:
      case addis:
        return add_immediate();
      case mulli:
      case subfic:
      case addic:
      case addic_record:
        return with_immediate(Operation::other, rt(), ra(), si()) && record_if(opcode() == addic_record);
      case cmpli:
      case cmpi:
        out_.compares = opcode() == cmpli;
        return with_immediate(Operation::other, no_register, ra(), out_.compares ? ui() : si()) && record_if(true) &&
               bits(22, 21) == 0;
      case rlwimi:
      case rlwinm:
      case rlwnm:
        return rotate() && record_if(bit(0));
      case ori ... andis:
        return logic_immediate() && record_if(opcode() >= andi);
      case b:
      case bc:
        return branch();
      case branch_group:
        return branch_to_register();
      case register_group:
        return register_operation();
      case sc:
        return write(3) && record_if(true) && word() == 0x44000002;
      case twi:
        return trap_if_always();
      case vector_group:
      case single_group:
      case double_group:
        return record_if(bit(0) || extended_opcode() % 32 == 0);
      default:
        // Linkers fill with zeros.
        out_.is_padding = true;
        return trap() && word() == 0;
    }
  }

 private:
  // As a base, r0 stands for zero.
  Register base() const { return ra() == 0 ? no_register : ra(); }
  bool record_if(bool sets_flags) {
    if (sets_flags) out_.writes |= only(flags_register);
    return true;
  }
  bool become_anchor(Register reg, uint32_t value) {
    out_.immediate = value;
    return write(reg, Operation::anchor);
  }
  bool trap_if_always() { return rt() != 31 || trap(); }

  // Where the base register holds one value, whoever comes here.
  std::optional<int64_t> fixed_address(int64_t displacement) const {
    std::optional<uint32_t> held = ra() == 13 ? bases_.r13 : ra() == 2 ? bases_.r2 : std::nullopt;
    if (const auto stub = bases_.stub_bases.find(out_.address.value); stub != bases_.stub_bases.end())
      held = stub->second;
    return held ? std::optional(truncated(*held + displacement, 4)) : std::nullopt;
  }

  bool add_immediate() {
    const int64_t number = opcode() == addis ? si() << 16 : si();
    if (opcode() == addis && ra() == 0) return with_immediate(Operation::upper, rt(), no_register, number);
    const auto fixed = rt() == ra() ? std::nullopt : fixed_address(number);
    if (!fixed) return offset(rt(), base(), number);
    if (opcode() == addis) return become_anchor(rt(), *fixed);
    out_.sum = {.displacement = *fixed, .is_address = true};
    return write(rt(), Operation::sum);
  }

  bool logic_immediate() {
    out_.is_padding = word() == no_op;
    const Operation operation = opcode() == andi  ? Operation::mask
                                : opcode() == ori ? Operation::set_bits
                                                  : Operation::other;
    return out_.is_padding || with_immediate(operation, ra(), rt(), int64_t{ui()} << (opcode() % 2 != 0 ? 16 : 0));
  }

  bool rotate() {
    const uint32_t shift = rb(), first = bits(10, 6), last = bits(5, 1);
    if (opcode() != rlwinm || first > last) return compute(ra(), rt());
    if (last == 31) return first == 24 && shift == 0 ? extend(ra(), rt(), 1, false) : extract(ra(), rt(), 32 - first);
    // A field that ends two bits up is an index into a table of words.
    const bool scales = last == 31 - shift ? first == 0 || shift == 2 : last == 29 && first > 16;
    return scales ? add(ra(), no_register, rt(), 31 - last) : compute(ra(), rt());
  }

  bool load_or_store(MemoryForm form, bool updates, bool is_indexed) {
    if (form.is_multiple) form.stores = std::exchange(updates, false);
    if (const auto fixed = is_indexed ? std::nullopt : fixed_address(si())) {
      out_.sum = {.displacement = *fixed, .is_address = true};
    } else {
      address(base(), is_indexed ? 0 : si());
      if (is_indexed) out_.sum.index = read(rb());
    }
    if (form.is_multiple) (form.stores ? out_.reads : out_.writes) |= register_range(rt(), 31);
    if (updates && ra() == stack_pointer && !is_indexed) {
      out_.stack_growth = static_cast<int32_t>(-si());
    } else if (updates) {
      out_.writes |= only(ra());
    }
    if ((updates && ra() == 0) || (is_indexed && (form.is_multiple || bit(0)))) return false;
    if (form.is_float) return access(form.stores ? Access::write : Access::read, form.size);
    return form.stores ? store(rt(), form.size) : load(rt(), form.size, form.is_signed);
  }

  bool is_conditional() const { return opcode() != b && (tests_condition() || counts_down()); }

  bool link_and_test() {
    if (links()) out_.writes |= only(link_register);
    if (!is_conditional()) return true;
    if (out_.control != Control::branch) out_.predicate = static_cast<uint8_t>(2 * ra() + 2 + is_taken_if_set());
    // A caller of a variadic function says in CR1 whether it passes floats.
    if (tests_condition() && ra() / 4 != 1) read(flags_register);
    if (counts_down()) return write(read(count_register));
    if (ra() % 4 == 0) out_.condition = is_taken_if_set() ? Condition::below : Condition::above_or_equal;
    if (ra() % 4 == 1) out_.condition = is_taken_if_set() ? Condition::above : Condition::below_or_equal;
    return true;
  }

  bool branch() {
    const Address to = target(out_.address);
    if (reads_program_counter(out_.address)) {
      // The word that it skips is taken as part of it.
      out_.length = static_cast<uint8_t>(to - out_.address);
      return become_anchor(link_register, out_.address.value + 4);
    }
    // Before the secure PLT, a return was kept just below the GOT for this purpose.
    if (links() && bases_.got == to + 4) return become_anchor(link_register, to.value + 4);
    if (const auto frame = bases_.released_frames.find(out_.address.value); frame != bases_.released_frames.end())
      out_.stack_growth = -frame->second;
    return transfer(links()            ? Control::call
                    : is_conditional() ? Control::branch
                                       : Control::jump,
                    to) &&
           link_and_test();
  }

  bool branch_to_register() {
    constexpr uint32_t rfi = 50;
    switch (extended_opcode()) {
      case rfi:
        return transfer_through(Control::return_, no_register);
      case bclr:
        return transfer_through(links() ? Control::call : Control::return_, link_register) && link_and_test();
      case bcctr:
        return transfer_through(links() ? Control::call : Control::jump, count_register) && link_and_test();
      default:
        // Setting or clearing one bit, as before a variadic call, leaves a comparison in another field.
        return record_if(rt() != ra() || ra() != rb()) &&
               std::ranges::binary_search(condition_logic, extended_opcode());
    }
  }

  bool move_special(bool to_special) {
    constexpr uint32_t link = 8, count = 9;
    const uint32_t number = rb() << 5 | ra();
    if (number != link && number != count) return to_special || write(rt());
    const Register special = number == link ? link_register : count_register;
    return to_special ? copy(special, rt()) : copy(rt(), special);
  }

  bool register_operation() {
    constexpr uint32_t cmp = 0, tw = 4, cmpl = 32, add_ = 266, mfspr = 339, or_ = 444, mtspr = 467;
    constexpr uint32_t isel = 15, indexed = 23, overflow_bit = 512;
    const uint32_t code = extended_opcode();
    if (code % 32 == indexed && code / 64 < memory_forms.size())
      return load_or_store(memory_forms.at(code / 64), bit(6), true);
    if (code == mfspr || code == mtspr) return move_special(code == mtspr);
    if (code == tw) return trap_if_always();
    if (code == cmp || code == cmpl) return compute(no_register, ra(), rb()) && record_if(true) && !bit(0);
    record_if(bit(0));
    if (code == or_ && rt() == rb()) return copy(ra(), rt());
    if (code == add_) return add(rt(), ra(), rb());
    // A register less itself, with the carry, depends on the carry alone.
    if (std::ranges::binary_search(arithmetic, code % overflow_bit))
      return compute(rt(), ra() == rb() ? no_register : ra());
    if (std::ranges::binary_search(logic, code)) return compute(ra(), rt());
    if (code % 32 == isel || std::ranges::binary_search(other_writers, code)) return write(rt());
    return record_if(true) && std::ranges::binary_search(without_result, code);
  }

  const Bases& bases_;
};

class PowerPcDecoder final : public Decoder {
 public:
  explicit PowerPcDecoder(Bases bases) : Decoder(powerpc::convention), bases_(std::move(bases)) {}

  bool decode(Bytes bytes, Address address, Instruction& instruction) const override {
    instruction = {.address = address, .length = 4};
    return bytes.size() >= 4 && address.value % 4 == 0 &&
           PowerPcLowering(word_at(bytes), bases_, instruction).lower() && instruction.length <= bytes.size();
  }

  std::string text(Bytes bytes, Address address) const override { return powerpc::text(bytes, address); }

 private:
  Bases bases_;
};

}  // namespace

std::shared_ptr<const Decoder> decoder(Bases bases) { return std::make_shared<PowerPcDecoder>(std::move(bases)); }

}  // namespace rea::native::powerpc

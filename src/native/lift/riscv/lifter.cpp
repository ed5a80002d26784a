#include "native/lift/riscv/lifter.h"

#include "native/arch/riscv.h"
#include "native/arch/riscv_compressed.h"
#include "native/lift/riscv/context.h"
#include "native/lift/spelling.h"

namespace rea::native::riscv_lifting {
namespace {

class RiscvLifter final : public Lifter {
 public:
  explicit RiscvLifter(Width width) : width_(width), registers_(register_file(width)) {}

  ir::RegisterFile registers() const override { return registers_; }

  size_t lift(Bytes bytes, Address address, ir::Code& code, LiftState& /*state*/) const override {
    const size_t length = !bytes.empty() && bytes[0] % 4 == 3 ? 4 : 2;
    if (bytes.size() < length) return 0;
    ByteReader reader(bytes, "instruction");
    const uint32_t word = length == 4 ? reader.u32() : riscv_expanded(reader.u16(), width_ == 64);
    const size_t start = code.nodes().size();
    ir::Builder builder(code, registers_);
    const Context context(word, address, length, width_, builder);
    if (lift_integer(context) || lift_floating(context)) return length;
    code.truncate(start);
    const std::string text = riscv_decoder(width_ / 8U).text(bytes, address);
    if (text == "(bad)") return 0;
    lift_intrinsic(context, Spelling(text, registers_), builder);
    return length;
  }

 private:
  // It is taken to read and write every register that its text names. One of the system writes only `rd`.
  void lift_intrinsic(const Context& in, const Spelling& spelling, ir::Builder& builder) const {
    if (in.opcode() != 0x73) return spelling.emit(builder, spelling.registers, spelling.registers);
    const bool has_result = in.rd() != 0 && !spelling.registers.empty();
    const auto sources = spelling.registers.begin() + (has_result ? 1 : 0);
    spelling.emit(builder, {sources, spelling.registers.end()}, {spelling.registers.begin(), sources});
    const bool is_sret_or_mret = in.matches(0xdfffffff, 0x10200073);
    if (is_sret_or_mret) leave(Op::ret, builder.unspecified(width_));
  }

  Width width_;
  std::vector<ir::RegisterInfo> registers_;
};

}  // namespace

const Lifter& lifter(ir::Width word) {
  static const RiscvLifter narrow(32);
  static const RiscvLifter wide(64);
  return word == 32 ? narrow : wide;
}

}  // namespace rea::native::riscv_lifting

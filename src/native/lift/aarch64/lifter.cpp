#include "native/lift/aarch64/lifter.h"

#include "native/arch/aarch64.h"
#include "native/lift/aarch64/groups.h"

namespace rea::native::aarch64 {
namespace {

std::vector<ir::RegisterInfo> register_file() {
  std::vector<ir::RegisterInfo> file;
  file.reserve(register_count);
  for (unsigned number = 0; number < stack_pointer; ++number) file.push_back({"x" + std::to_string(number), 64});
  file.insert(file.end(), {{"sp", 64}, {"n", 1}, {"z", 1}, {"c", 1}, {"v", 1}, {"tpidr", 64}});
  for (unsigned number = 0; number < 32; ++number) {
    for (const char* half : {".0", ".1"}) file.push_back({"v" + std::to_string(number) + half, 64});
  }
  return file;
}

// Scalar and vector forms share their layouts.
bool lift_simd(const Context& in) {
  if (in.bit(31)) return false;
  if (in.bit(24)) {
    if (!in.bit(10)) return lift_by_element(in);
    return !in.bit(23) && (in.bits(22, 19) == 0 ? lift_vector_immediate(in) : lift_vector_shift(in));
  }
  if (!in.bit(21)) return lift_lane_moves(in);
  if (in.bit(10)) return lift_three_same(in);
  if (!in.bit(11)) return lift_three_different(in);
  return in.bits(19, 17) == 0 && (in.bit(20) ? lift_across_lanes(in) : lift_two_register(in));
}

bool lift_group(const Context& in) {
  if (in.bits(28, 26) == 0b100) return lift_data_immediate(in);
  if (in.bits(28, 26) == 0b101) return lift_control(in);
  if (in.bit(27) && !in.bit(25)) return in.bits(29, 26) == 0b0011 ? lift_structures(in) : lift_memory(in);
  if (in.bits(27, 25) == 0b101) return lift_data_register(in);
  if (in.bits(27, 25) == 0b111) return in.bit(28) && !in.bit(30) ? lift_floating(in) : lift_simd(in);
  const bool is_udf = in.bits(31, 16) == 0;
  return is_udf && in.perform(Op::trap);
}

class Aarch64Lifter final : public Lifter {
 public:
  ir::RegisterFile registers() const override { return registers_; }

  size_t lift(Bytes bytes, Address address, ir::Code& code, LiftState& /*state*/) const override {
    if (bytes.size() < instruction_size) return 0;
    ir::Builder builder(code, registers_);
    const Context context(ByteReader(bytes, "instruction").u32(), address, builder);
    const size_t start = code.nodes().size();
    if (lift_group(context)) return instruction_size;
    code.truncate(start);
    const std::string text = aarch64_text(bytes, address);
    const bool is_unallocated = text == "(bad)";
    // Whatever discovery takes for an instruction must lift to something.
    if (Instruction decoded; is_unallocated && !aarch64_decoder().decode(bytes, address, decoded)) return 0;
    lift_intrinsic(is_unallocated ? unallocated : std::string_view(text), builder);
    return instruction_size;
  }

 private:
  std::vector<ir::RegisterInfo> registers_ = register_file();
};

}  // namespace

const Lifter& lifter() {
  static const Aarch64Lifter instance;
  return instance;
}

}  // namespace rea::native::aarch64

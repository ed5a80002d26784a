#include <gtest/gtest.h>

#include <random>

#include "base/file.h"
#include "native/arch/x86/decoder.h"

namespace rea::native {
namespace {

auto fields_of(const Instruction& one) {
  const Sum& sum = one.sum;
  return std::tuple(one.address, one.target, one.immediate, sum.displacement, sum.base, sum.index, sum.is_address,
                    one.reads, one.writes, one.stack_growth, one.length, one.width, one.control, one.operation,
                    one.access, bool{one.is_padding}, bool{one.is_unusual});
}

// With no bytes to spare after an instruction, nothing is remembered or recalled.
TEST(X86Decoder, RecallsOnlyWhatItWouldDecode) {
  constexpr size_t longest_instruction = 15;
  const MappedFile own = MappedFile::open("/proc/self/exe").value();
  std::mt19937 chance(5);
  for (const Decoder* decoder : {&x86_64_decoder(), &x86_decoder(), &x86_16_decoder()}) {
    const Bytes code = own.bytes().subspan(own.bytes().size() / 2, 60'000);
    std::vector<uint8_t> bytes(code.begin(), code.end());
    for (int count = 0; count < 20'000; ++count)
      bytes.push_back(chance() % 4 == 0 ? chance() : "\xe8\x48\x8d\x05\x66\x67\0\0\0\0"[chance() % 10]);
    for (size_t at = 0; at + longest_instruction < bytes.size(); ++at) {
      Instruction recalled, decoded;
      const bool is_valid = decoder->decode(Bytes(bytes).subspan(at, longest_instruction), {at + 0x1000}, decoded);
      ASSERT_EQ(decoder->decode(Bytes(bytes).subspan(at), {at + 0x1000}, recalled), is_valid) << at;
      ASSERT_TRUE(!is_valid || fields_of(recalled) == fields_of(decoded)) << at;
    }
  }
}

}  // namespace
}  // namespace rea::native

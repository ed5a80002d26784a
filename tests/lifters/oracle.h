#pragma once

// Something other than the lifter that knows what an instruction does.

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "native/ir/evaluate.h"
#include "native/lift/lifter.h"

namespace rea::native::check {

// Every oracle shares this memory, at the same addresses as the host has it. The instruction is in its middle.
inline constexpr AddressRange arena{{0x1000'0000}, {0x5000'0000}};
inline constexpr Address code_address{0x3000'0000};

uint8_t& byte_at(Address address);

// One instruction, or a few that are lifted together: an IT block, or the two halves of an unaligned access.
struct Sample {
  Bytes bytes;
  bool is_thumb = false;
};

struct Run {
  std::vector<ir::Bits> registers;  // as the lifter numbers them
  Address next;
  std::set<Address> written;  // as far as the oracle can tell
};

class Oracle {
 public:
  virtual ~Oracle() = default;
  // Runs it on the arena. Nothing if it faults or is not known to this oracle.
  virtual std::optional<Run> run(const Sample& sample, const std::vector<ir::Bits>& registers) = 0;
};

std::unique_ptr<Oracle> unicorn(const Image& image);
// For x86-64 instructions that use only flags, general and vector registers, and the arena, and that go on to the
// next. Null on a host with no AVX2.
std::unique_ptr<Oracle> host_cpu();

}  // namespace rea::native::check

#pragma once

#include <memory>
#include <string>

#include "base/address.h"
#include "base/bytes.h"

namespace rea::native {

// Prints instructions with LLVM, for AArch64, ARM, MIPS, PowerPC or RISC-V. Any thread may use one.
class Disassembler {
 public:
  Disassembler(const std::string& triple, const std::string& processor, const std::string& features);
  ~Disassembler();

  // "(bad)" where the bytes are no instruction. `before` is read first, for the state that it leaves.
  std::string text(Bytes bytes, Address address, Bytes before = {}) const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace rea::native

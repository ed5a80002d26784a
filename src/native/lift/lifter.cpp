#include "native/lift/lifter.h"

#include "native/lift/aarch64/lifter.h"
#include "native/lift/arm/lifter.h"
#include "native/lift/mips/lifter.h"
#include "native/lift/riscv/lifter.h"
#include "native/lift/x86/lifter.h"

namespace rea::native {

const Lifter* lifter_for(const Image& image) {
  if (image.architecture == Architecture::mips) return &mips_lifting::lifter(image.data_model.byte_order);
  return lifter_for(image.architecture);
}

const Lifter* lifter_for(Architecture architecture) {
  switch (architecture) {
    case Architecture::x86_64:
      return &x86::lifter(64);
    case Architecture::x86:
      return &x86::lifter(32);
    case Architecture::aarch64:
      return &aarch64::lifter();
    case Architecture::arm:
      return &arm_lifting::lifter();
    case Architecture::mips:
      return &mips_lifting::lifter(std::endian::big);
    case Architecture::riscv32:
      return &riscv_lifting::lifter(32);
    case Architecture::riscv64:
      return &riscv_lifting::lifter(64);
    default:
      return nullptr;
  }
}

}  // namespace rea::native

#include "native/lift/lifter.h"

#include "native/lift/aarch64/lifter.h"
#include "native/lift/x86/lifter.h"

namespace rea::native {

const Lifter* lifter_for(const Image& image) { return lifter_for(image.architecture); }

const Lifter* lifter_for(Architecture architecture) {
  switch (architecture) {
    case Architecture::x86_64:
      return &x86::lifter(64);
    case Architecture::x86:
      return &x86::lifter(32);
    case Architecture::aarch64:
      return &aarch64::lifter();
    default:
      return nullptr;
  }
}

}  // namespace rea::native

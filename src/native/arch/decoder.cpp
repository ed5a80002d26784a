#include "native/arch/decoder.h"

#include "native/arch/aarch64.h"
#include "native/arch/x86.h"

namespace rea::native {

const Decoder* decoder_for(const Image& image) {
  switch (image.architecture) {
    case Architecture::x86_64:
      return image.format == Format::pe ? &windows_x86_64_decoder() : &x86_64_decoder();
    case Architecture::x86:
      return &x86_decoder();
    case Architecture::aarch64:
      return &aarch64_decoder();
    default:
      break;
  }
  return nullptr;
}

}  // namespace rea::native

#include "native/arch/decoder.h"

#include "native/arch/aarch64.h"
#include "native/arch/arm.h"
#include "native/arch/mips.h"
#include "native/arch/riscv.h"
#include "native/arch/x86/decoder.h"
#include "native/load/format_reader.h"

namespace rea::native {

const Decoder* decoder_for(const Image& image, bool is_thumb) {
  switch (image.architecture) {
    case Architecture::x86_64:
      return image.format == Format::pe ? &windows_x86_64_decoder() : &x86_64_decoder();
    case Architecture::x86:
      return &x86_decoder();
    case Architecture::aarch64:
      return &aarch64_decoder();
    case Architecture::arm:
      return is_thumb || image.is_all_thumb ? &thumb_decoder() : &arm_decoder();
    case Architecture::mips:
      return &mips_decoder(image.data_model.byte_order);
    case Architecture::riscv32:
    case Architecture::riscv64:
      return &riscv_decoder(image.data_model.pointer_size);
    case Architecture::ppc:
    case Architecture::x86_16:
      return image.reader->decoder.get();
    default:
      break;
  }
  return nullptr;
}

}  // namespace rea::native

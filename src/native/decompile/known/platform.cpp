#include "native/decompile/known/platform.h"

#include <algorithm>

namespace rea::native {

c::Type Platform::long_double() const {
  if (system == System::windows) return c::float_type(8);
  if (architecture == Architecture::arm || architecture == Architecture::mips) return c::float_type(8);
  if (architecture == Architecture::riscv32 || architecture == Architecture::riscv64) return float128_type();
  if (architecture != Architecture::aarch64) return c::float_type(10);
  return system == System::apple ? c::float_type(8) : float128_type();
}

uint64_t Platform::stored_size(c::Type type) const {
  if (!type->is(c::TypeKind::floating) || type->size != 10) return type->size;
  return is_narrow() && system != System::apple ? 12 : 16;
}

uint64_t Platform::scalar_alignment(c::Type type) const {
  const uint64_t size = stored_size(type);
  const bool is_packed_to_words = architecture == Architecture::x86 && system != System::windows && size != 16;
  return is_packed_to_words ? std::min<uint64_t>(size, 4) : size;
}

Platform platform_of(const Image& image) {
  const System system = image.format == Format::pe       ? System::windows
                        : image.format == Format::mach_o ? System::apple
                                                         : System::gnu;
  return {image.architecture, system, image.data_model};
}

c::Type float128_type() {
  static const c::TypeNode type{
      .kind = c::TypeKind::record,
      .size = 16,
      .name = "float128",
      .members = {{"low", c::integer_type(8, false), 0}, {"high", c::integer_type(8, false), 8}}};
  return &type;
}

c::Type padded_array(c::TypeTable& table, c::Type element, uint64_t stored_size, uint64_t length) {
  if (stored_size != element->size) {
    element = table.add({.kind = c::TypeKind::record,
                         .size = stored_size,
                         .name = "padded_long_double",
                         .members = {{"value", element, 0}}});
  }
  return table.array_of(element, length);
}

}  // namespace rea::native

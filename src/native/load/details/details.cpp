#include "native/load/details/details.h"

#include "base/text.h"
#include "native/load/details/core.h"
#include "native/load/details/parts.h"

namespace rea::native {

std::string row_text(std::string_view text) {
  constexpr size_t longest = 240;
  return shortened(valid_utf8(text.substr(0, 2 * longest)), longest);
}

void add_details(const Image& image, DebugFiles files, ProgramDetails& details) {
  // Its memory holds the traces of every library, and they are not its own.
  if (is_core(image)) return add_crash(image, files, details);
  for (const auto add : {add_signature, add_go_build, add_rust_crates, add_objc_classes, add_cpp_classes})
    attempt(details.gaps, [&] { add(image, details); });
}

}  // namespace rea::native

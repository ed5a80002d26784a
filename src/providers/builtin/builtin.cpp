#include "providers/builtin/builtin.h"

#include "javascript/recognition.h"
#include "providers/builtin/build_identity.h"
#include "providers/builtin/programs.h"

namespace rea {

Provider builtin_provider() {
  return {.identity = {"builtin", "rea built-in analysis", version},
          .build_digest = build_digest,
          .formats = {"elf", "pe", "mach-o", "dos", "raw", "intel-hex", "s-record", "uf2", "javascript"}};
}

std::unique_ptr<Program> open_builtin(const ProgramInput& input) {
  const bool is_said_to_be_raw = input.load.architecture || input.load.base;
  return !is_said_to_be_raw && javascript::is_source(input.file) ? open_javascript(input) : open_native(input);
}

}  // namespace rea

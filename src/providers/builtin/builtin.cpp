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

std::unique_ptr<Program> open_builtin(const ProgramInput& input) { return open_native(input); }

}  // namespace rea

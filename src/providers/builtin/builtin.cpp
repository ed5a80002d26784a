#include "providers/builtin/builtin.h"

#include "dalvik/pack.h"
#include "dotnet/metadata/assembly.h"
#include "javascript/recognition.h"
#include "providers/builtin/build_identity.h"
#include "providers/builtin/programs.h"
#include "wasm/module.h"

namespace rea {

Provider builtin_provider() {
  return {
      .identity = {"builtin", "rea built-in analysis", version},
      .build_digest = build_digest,
      .formats = {"elf", "pe", "mach-o", "dos", "raw", "intel-hex", "s-record", "uf2", "javascript", "dex", "wasm"}};
}

std::unique_ptr<Program> open_builtin(const ProgramInput& input) {
  const bool is_said_to_be_raw = input.load.architecture || input.load.base;
  if (is_said_to_be_raw) return open_native(input);
  if (dalvik::is_program(input.file)) return open_dalvik(input);
  if (dotnet::is_assembly(input.file)) return open_dotnet(input);
  if (wasm::is_wasm(input.file)) return open_wasm(input);
  if (javascript::is_source(input.file)) return open_javascript(input);
  return open_native(input);
}

}  // namespace rea

#include "providers/ida/ida.h"

namespace rea {

Provider ida_provider(const EngineSetup& setup) {
  return {.identity = {"ida"}, .unusable = "not written yet", .setup = setup};
}
std::unique_ptr<Program> open_ida(const ProgramInput& /*input*/) { return nullptr; }

}  // namespace rea

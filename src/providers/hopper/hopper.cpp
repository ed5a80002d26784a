#include "providers/hopper/hopper.h"

namespace rea {

Provider hopper_provider(const EngineSetup& setup) {
  return {.identity = {"hopper"}, .unusable = "not written yet", .setup = setup};
}
std::unique_ptr<Program> open_hopper(const ProgramInput& /*input*/) { return nullptr; }

}  // namespace rea

#include "native/registrations/registrations.h"

#include <algorithm>

#include "native/registrations/addon.h"

namespace rea::native {

RegisteredFunctions read_registrations(const Image& image, const CodeIndex& index) {
  const Lifter* lifter = lifter_for(image);
  if (lifter == nullptr || image.data_model.byte_order != std::endian::little)
    return {.gaps = {"the functions that it registers are not read for this processor"}};
  registrations::Machine machine(image, index, *lifter);
  RegisteredFunctions found = registrations::read_addon(machine);
  std::ranges::sort(found.functions);
  return found;
}

}  // namespace rea::native

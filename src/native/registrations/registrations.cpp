#include "native/registrations/registrations.h"

#include <algorithm>

#include "native/registrations/addon.h"
#include "native/registrations/jni.h"

namespace rea::native {

RegisteredFunctions read_registrations(const Image& image, const CodeIndex& index) {
  const Lifter* lifter = lifter_for(image);
  RegisteredFunctions found;
  if (lifter == nullptr || image.data_model.byte_order != std::endian::little) {
    found.gaps = {"the functions that it registers are not read for this processor"};
  } else {
    registrations::Machine machine(image, index, *lifter);
    found = is_addon(index) ? registrations::read_addon(machine) : registrations::read_jni_methods(machine);
  }
  if (!is_addon(index)) registrations::add_jni_tables(image, index, found);
  std::ranges::sort(found.functions);
  return found;
}

}  // namespace rea::native

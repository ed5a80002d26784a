#include "domain/registered_functions.h"

#include "domain/code_model.h"

namespace rea {

RegisteredFunctions registered_functions(const CodeModel& model) {
  const auto* reader = dynamic_cast<const RegistrationReader*>(&model.program());
  if (reader == nullptr) return {.gaps = {"this provider does not read the functions that an add-on registers"}};
  return reader->read_registrations(model.index());
}

}  // namespace rea

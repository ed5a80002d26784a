#pragma once

// The methods that a JNI library gives to RegisterNatives.

#include "domain/registered_functions.h"
#include "native/registrations/walk.h"

namespace rea::native::registrations {

// By following JNI_OnLoad.
RegisteredFunctions read_jni_methods(Machine& machine);
// Adds, as inferred and with no class, each {name, signature, function} in the library's data that `found` lacks.
void add_jni_tables(const Image& image, const CodeIndex& index, RegisteredFunctions& found);

}  // namespace rea::native::registrations

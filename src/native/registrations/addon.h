#pragma once

// The exports of a Node add-on.

#include "domain/registered_functions.h"
#include "native/registrations/walk.h"

namespace rea::native::registrations {

RegisteredFunctions read_addon(Machine& machine);

}  // namespace rea::native::registrations

#pragma once

#include "domain/code_model.h"

namespace rea {

// JavaScript runs code where no call is written: in an accessor, a conversion, a module that loads, or evaluated text.
// So does bytecode: in a static initialiser, in a finaliser, or by reflection.
// Says how one of `callees` might so be run by one of `callers`, if it might.
std::optional<std::string> implicit_call_between(const CodeModel& model, std::span<const Address> callers,
                                                 std::span<const Address> callees);

}  // namespace rea

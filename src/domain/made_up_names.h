#pragma once

// A function with no name is called after its address: sub_1130.

#include <string>

#include "base/address.h"

namespace rea {

std::string made_up_name(Address entry);
bool is_made_up_name(std::string_view name);
// In any case.
bool may_be_part_of_made_up_name(std::string_view text);

}  // namespace rea

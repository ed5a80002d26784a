#pragma once

#include <cstddef>

namespace rea::bytecode {

// Throws `resource_constraint` past the limit. A lifter that can make many operations of few bytes asks as it goes.
void check_operation_count(size_t count);

}  // namespace rea::bytecode

#pragma once

#include "domain/type_scope.h"

namespace rea::native {

// Cuts C text into declarations and finds the names of the types in each, with no need to know any type.
// Lines of #include and #pragma once are passed over. Throws `invalid_request` for a declaration of no type.
std::vector<TypeDeclaration> outline_declarations(std::string_view text);

}  // namespace rea::native

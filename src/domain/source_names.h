#pragma once

#include "domain/code_model.h"

namespace rea {

// Reads what only source code has: FILE, FILE:LINE:COLUMN, FILE#LINE, FILE#NAME, and a name less what it is a member
// of. Nothing is given for any other text. Throws `ambiguous`, or `not_found` for a name that is not in its file.
std::optional<Address> find_in_source(const CodeModel& model, std::string_view text, bool wants_function);

}  // namespace rea

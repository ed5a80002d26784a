#pragma once

// Which program of a container a name or an address is about, analysing as few as it can.

#include "domain/native_binder.h"

namespace rea {

// `text` is MEMBER#NAME or a name that one program defines. Gives the program and the name.
// `near` and what it needs are tried first. Throws `not_found`, or `ambiguous` with the candidates.
std::pair<size_t, std::string> find_program(ProgramSet& programs, NativeBinder& binder, std::string_view text,
                                            std::optional<size_t> near);

}  // namespace rea

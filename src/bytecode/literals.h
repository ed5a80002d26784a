#pragma once

#include "bytecode/method.h"

namespace rea::bytecode {

// As its type is written: true, 'a', 1.5f, 0xff00, Access.Read | Access.Write.
std::string number_text(const Value& number, Style style);
std::string string_text(std::string_view text, Style style);

}  // namespace rea::bytecode

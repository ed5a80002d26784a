#pragma once

// Custom attributes with their arguments (ECMA-335 II.23.3).

#include "dotnet/metadata/names.h"

namespace rea::dotnet {

struct Attribute {
  std::string name;            // less its namespace and the ending "Attribute"
  std::string text;            // Route("/a", Order = 2). Arguments that cannot be read are a comment that says why
  std::vector<Bytes> strings;  // among its arguments, where the file has them
};

Attribute read_attribute(const Assembly& assembly, uint32_t row);
std::vector<Attribute> attributes_of(const Assembly& assembly, Token owner);

// The value of a constant field, or a parameter's default.
std::optional<std::string> constant_of(const Assembly& assembly, Token owner);

// As C# spells a number of this element, given as read_number gives it.
std::string number_text(Element element, int64_t value);

}  // namespace rea::dotnet

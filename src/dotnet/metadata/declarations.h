#pragma once

// Types and methods as C# declares them.

#include "dotnet/metadata/names.h"

namespace rea::dotnet {

// class, struct, enum, interface or delegate.
std::string_view kind_of_type(const Assembly& assembly, Token type);
// The base type, then the interfaces.
std::vector<Type> supertypes_of(const Assembly& assembly, Token type);
// [Serializable] public sealed class Demo.Box<T> : Base, IDisposable
std::string type_declaration(const Assembly& assembly, Token type);

// Whether other assemblies may use this method or field, leaving aside friends and reflection.
bool is_visible(const Assembly& assembly, Token member);
// "public static ", with its last space.
std::string modifiers_of(const Assembly& assembly, Token method);
// The property or event that it belongs to. Null where there is none.
Token accessed_by(const Assembly& assembly, Token method);
// A line for each attribute of a method, of its parameters, and of its property or event.
std::vector<std::string> attribute_lines(const Assembly& assembly, const Member& method);

struct Parameter {
  Token token;  // null where the file says nothing of it
  std::string name;
};
// The result comes first.
std::vector<Parameter> parameters_of(const Assembly& assembly, const Member& method);

}  // namespace rea::dotnet

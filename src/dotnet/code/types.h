#pragma once

#include "bytecode/method.h"
#include "dotnet/metadata/names.h"

namespace rea::dotnet {

// Gives types the form that pseudocode has for them, inside one method.
class TypeLifter {
 public:
  TypeLifter(const Assembly& assembly, Token method) : assembly_(assembly), speller_(assembly, method) {}

  bytecode::Type operator()(const Type& type);
  // The operand of an instruction, which does not say whether it is a class or a value type.
  bytecode::Type operator()(Token token) { return (*this)(read_type(assembly_.tables, token)); }
  bytecode::Type operator()(Element element) { return (*this)(Type{element}); }

 private:
  bytecode::Type defined(Token type);

  const Assembly& assembly_;
  Speller speller_;
  std::map<Token, bytecode::Type> defined_;
};

}  // namespace rea::dotnet

#pragma once

// The names in an assembly, and which of them each token stands for.

#include <unordered_map>

#include "domain/code_facts.h"
#include "dotnet/metadata/names.h"

namespace rea::dotnet {

class Symbols {
 public:
  // Adds every definition and reference to `facts`. One that cannot be read is named by its token, with a gap.
  Symbols(const Assembly& assembly, CodeFacts& facts);

  // The method or field that is defined here, or else the first reference to it. Throws if the token names none.
  Token bound(Token member) const;
  // Of what `bound` gives.
  const std::string& exact_name(Token member) const;

 private:
  void add_type(Token type);
  void add_member(Token token);
  void add(Token token, SymbolFacts symbol);

  const Assembly& assembly_;
  CodeFacts& facts_;
  native::Allowance allowance_;
  std::unordered_map<std::string, Token> by_exact_name_;
  std::unordered_map<uint32_t, const std::pair<const std::string, Token>*> by_token_;
};

}  // namespace rea::dotnet

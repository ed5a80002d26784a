#pragma once

// The names in an assembly, and which of them each token stands for.

#include <boost/unordered/unordered_flat_map.hpp>

#include "domain/code_facts.h"
#include "dotnet/metadata/names.h"

namespace rea::dotnet {

class Symbols {
 public:
  // Adds every definition and reference to `facts`. One that cannot be read is named by its token, with a gap.
  Symbols(const Assembly& assembly, CodeFacts& facts);

  // The method or field that is defined here, or else the first reference to it. Throws if the token names none.
  Token bound(Token member) const;
  // Of what `bound` gives. Empty if it could not be read.
  const std::string& exact_name(Token member) const;

 private:
  size_t number_of(Token member) const;
  void add_type(Token type);
  void add_member(Token token);
  void add(Token token, SymbolFacts symbol);

  const Assembly& assembly_;
  CodeFacts& facts_;
  native::Allowance allowance_;
  // For each method, then each field, then each reference.
  std::vector<std::string> exact_names_;
  std::vector<Token> bound_;
  boost::unordered_flat_map<std::string_view, Token> by_exact_name_;
};

}  // namespace rea::dotnet

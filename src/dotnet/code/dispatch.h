#pragma once

// Which of an assembly's methods a virtual or interface call may reach.

#include <unordered_map>

#include "dotnet/metadata/names.h"

namespace rea::dotnet {

// Whether it may override or implement a method of another assembly, which can then call it.
bool may_override_outside(const Assembly& assembly, Token method);

class Dispatch {
 public:
  // Rows that cannot be read are left out, with a gap.
  Dispatch(const Assembly& assembly, Gaps& gaps);

  // The rows of the methods with code that override or implement this one, in order. It is a definition, or a
  // reference into another assembly, with the exact name given. Throws once the search outgrows the file.
  std::vector<uint32_t> overriders(const Member& declared, const std::string& exact_name);

 private:
  struct Family {
    std::vector<uint32_t> heirs;    // the types that derive from one or implement it
    std::vector<uint32_t> lenders;  // their base classes, from which they may inherit an interface's method
  };

  const Family& family_of(Token type);
  std::vector<uint32_t> namesakes_of(const Member& declared);
  bool overrides(uint32_t method, const Member& declared);

  const Assembly& assembly_;
  native::Allowance allowance_;
  std::multimap<Token, uint32_t> subtypes_;
  std::vector<Token> bases_;                                                                 // by row
  std::unordered_map<std::string_view, std::multimap<uint32_t, uint32_t>> virtual_methods_;  // by name, then owner
  std::unordered_map<std::string, std::vector<uint32_t>> explicit_overrides_;
  std::map<Token, Family> families_;
};

}  // namespace rea::dotnet

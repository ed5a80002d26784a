#pragma once

// Every variable has an automatic name, which no edit of types or names changes, and by which an analyst's name or
// type finds it: a1 by its place, v3c after where in the function it is first set, local_18 after where it lies.

#include <unordered_map>

#include "native/decompile/express/coalesce.h"
#include "native/decompile/express/traits.h"

namespace rea::native::decompile {

class Naming {
 public:
  // Names the locals. A value that shares a group with one of `parameters` is that parameter.
  Naming(const Subject& subject, const Draft& draft, const Schedule& schedule, const Coalescing& coalescing,
         const std::vector<ssa::Value>& parameters);

  const std::string& of_group(uint32_t group) const { return by_group_.at(group); }
  std::string for_temporary(Address origin);
  // The analyst's types for the locals that they fit.
  const GivenTypes& given_types() const { return given_types_; }

  // Gives the variables the names that the analyst chose, and says which of the notes had no effect.
  void finish(c::Function& function) const;

 private:
  Address entry_;
  std::map<std::string, DeclaredVariable, std::less<>> given_;
  std::unordered_map<uint32_t, std::string> by_group_;
  std::unordered_map<std::string, unsigned> uses_;
  std::unordered_map<std::string, unsigned> outer_names_;  // of what the function refers to, which no variable may hide
  GivenTypes given_types_;
};

}  // namespace rea::native::decompile

#pragma once

// Where a function takes its arguments and leaves its results.

#include <boost/container/static_vector.hpp>
#include <map>
#include <string>
#include <vector>

#include "native/decompile/calls/abi.h"
#include "native/decompile/known/declared_types.h"

namespace rea::native::decompile {

// The bits of a parameter, from `offset` up, that one location holds.
struct Part {
  Location location;
  unsigned offset;
  ir::Width width;
};

struct Parameter {
  Location location = 0;  // it runs on into the next ones if it is wider than that
  ir::Width width = 0;
  bool is_float = false;
  // It only keeps a place, or is passed on to a function that may not want it.
  bool is_speculative = false;
  c::Type declared = nullptr;
  std::string name;
  bool is_unused = false;  // of a result: no caller reads it, and nothing is computed just to be returned
  bool is_pointer = false;
  bool is_text = false;
  bool is_left_over = false;  // of a call: its register was not set for it

  unsigned words(const Abi& abi) const { return (width + abi.width_of(location) - 1U) / abi.width_of(location); }
  boost::container::static_vector<Part, 4> parts(const Abi& abi) const;
  std::optional<Part> part_at(const Abi& abi, Location wanted) const;
};

struct Signature {
  // In an order from which a C compiler would choose these same locations.
  std::vector<Parameter> parameters;
  std::vector<Parameter> results;
  bool is_variadic = false;
  // If it returns a record in memory. The first parameter is then where, which C passes by itself.
  std::optional<uint64_t> record_size;
  bool is_record_size_doubtful = false;
  c::Convention convention = c::Convention::standard;
  const Prototype* prototype = nullptr;
  bool is_analysts = false;  // in whole or in part

  size_t stack_words(const Abi& abi) const;
  const Parameter* parameter_at(const Abi& abi, Location location) const;
  bool may_take(const Abi& abi, Location location) const {
    return (is_variadic && abi.is_standard_argument(location)) || parameter_at(abi, location) != nullptr;
  }
  const Parameter* result_at(const Abi& abi, Location location) const;
};

// Nothing if a record is passed or returned by value: those are inferred word by word.
std::optional<Signature> declared_signature(const Abi& abi, const Prototype& prototype);
// A prototype cannot say that a 32-bit compiler chose registers for a function whose callers it all saw. This moves
// the parameters there, if that accounts for all the locations that the function reads.
Signature in_private_registers(const Abi& abi, const Signature& declared, const std::map<Location, uint64_t>& used);
// Places an argument of a scalar type after those that are there.
void add_parameter(const Abi& abi, Signature& signature, c::Type type, std::string name = {});
// Puts parameters that were found one by one in order, and fills the places between them.
void arrange_parameters(const Abi& abi, Signature& signature);

}  // namespace rea::native::decompile

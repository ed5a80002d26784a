#pragma once

// On a 32-bit processor, an argument's location may not say what it is: a float may come in an integer register, and
// a value of 64 bits in any two.

#include <map>

#include "native/decompile/draft.h"
#include "native/decompile/ssa/pairs.h"

namespace rea::native::decompile {

struct Shape {
  ir::Width width = 0;
  bool is_float = false;

  bool operator==(const Shape&) const = default;
};

// By the first location of each argument.
class Shapes {
 public:
  // From what a function does with its arguments itself.
  void note_operations(const Abi& abi, std::span<const ssa::Value> nodes);
  void note_operands(const Abi& abi, std::vector<ssa::Value> wide_operations);
  // From its passing them to a parameter of a known shape.
  void note_argument(const Abi& abi, const Draft& draft, ssa::Value call, Location location, Shape shape);
  void note_pair(const Abi& abi, ssa::Halves halves, bool is_float);
  void note(Location location, Shape shape);
  void merge(const Shapes& other);

  // The parameter that a location is, or is half of, if more is known of it than its location says.
  std::optional<Parameter> parameter_at(const Abi& abi, Location location) const;
  const std::map<Location, Shape>& all() const { return shapes_; }
  bool operator==(const Shapes&) const = default;

 private:
  void note_singles(const Abi& abi, std::span<const ssa::Value> values);

  std::map<Location, Shape> shapes_;
};

// In a bound draft: where an unknown callee is given the halves of one value in a pair of locations, it is given that.
bool pair_arguments(const Abi& abi, Draft& draft);

}  // namespace rea::native::decompile

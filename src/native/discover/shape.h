#pragma once

// Judges a graph by what compilers do and never do. Where no table says where functions are, this is the evidence.

#include <optional>

#include "native/discover/graph.h"

namespace rea::native {

enum class Shape : uint8_t {
  function,
  fragment,  // good code that expects a frame or registers which no caller would have set up
  garbage,
};

Shape shape_of(const Knowledge& knowledge, const Graph& graph);

// Where the graph has run on into the function after it, by a tail call or past a call that does not return.
std::optional<Address> find_next_function(const Knowledge& knowledge, const Graph& graph);

}  // namespace rea::native

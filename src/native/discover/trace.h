#pragma once

#include <optional>
#include <vector>

#include "native/discover/knowledge.h"
#include "native/discover/ranges.h"
#include "native/discover/return_paths.h"
#include "native/discover/shape.h"

namespace rea::native {

// A way into another function, or into a stub.
struct Transfer {
  enum class Kind : uint8_t { call, jump, branch };

  Address to;
  Kind kind = Kind::call;
  bool is_thumb = false;

  auto operator<=>(const Transfer&) const = default;
};

// All that one function shows, given what was known of the others.
struct Trace {
  RangeSet ranges;
  std::vector<Reference> references;       // in order of `from`, and not yet followed through stubs and slots
  std::vector<Flow> flows;                 // in order of `from`
  std::vector<Transfer> transfers;         // in order, each once
  std::vector<Address> absorbed;           // starts whose code it took as its own
  std::vector<Address> neighbours;         // starts that it ran up against
  std::vector<Address> assumed_to_return;  // callees past which it went on
  std::vector<Address> code_passed;        // executable addresses that it gives to callees as their first argument
  std::optional<Address> next_function;
  RangeSet data;                             // its jump tables, and constants that it reads from among the code
  std::vector<AddressRange> guessed_tables;  // whose length later references may cut
  ReturnPaths return_paths;
  Shape shape = Shape::garbage;
  size_t work = 0;  // in instructions visited
};

enum class Tracking : uint8_t { where_needed, always };

Trace trace_function(const Knowledge& knowledge, Address entry, Tracking tracking = Tracking::where_needed);

}  // namespace rea::native

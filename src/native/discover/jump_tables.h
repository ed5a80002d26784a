#pragma once

#include <vector>

#include "native/discover/values.h"

namespace rea::native {

inline constexpr uint32_t most_table_entries = 65536;

struct JumpTable {
  AddressRange range;
  std::vector<Address> targets;  // in order, each once
  bool is_guessed = false;       // no comparison gave its length
};

// The table behind a jump to `destination`, an entry. It has no targets if it does not lead to the function's own code.
JumpTable read_jump_table(const Knowledge& knowledge, const Graph& graph, const Node& jump, const Value& destination);

// The targets of a jump into a row of equally long pieces of code, as ARM has in place of a table.
std::vector<Address> read_ladder(const Graph& graph, const Value& destination);

// How long a table must be for an entry of another to be its index; zero if that is not known.
uint32_t count_selected_by(const Image& image, const Value& entry);

}  // namespace rea::native

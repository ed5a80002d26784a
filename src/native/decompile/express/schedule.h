#pragma once

// Which values get a name, and where each is computed.
//
// A value that is used once, or costs less to repeat than to name, is written where it is used. A load may move there
// only past no write, and a call past nothing. Any other floating value is named as late as its uses allow.

#include <functional>
#include <vector>

#include "native/decompile/ssa/graph.h"

namespace rea::native::decompile {

struct Schedule {
  // By block: the effects that stand alone and the named values, in order.
  std::vector<std::vector<ssa::Value>> statements;
  std::vector<bool> is_named;  // by node

  bool names(ssa::Value value) const { return value->id < is_named.size() && is_named[value->id]; }

  // Visits the named values that computing `node` reads.
  void for_each_read(ssa::Value node, const auto& visit) const {
    for (ssa::Value operand : node->in) names(operand) ? visit(operand) : for_each_read(operand, visit);
  }
};

// Whether a reader is not shown an operand of a call or a return.
using IsHidden = std::function<bool(ssa::Value user, size_t operand)>;

// First gives each edge that sets phis a block that leads nowhere else.
Schedule make_schedule(ssa::Graph& graph, const std::vector<ssa::Value>& parameters, const IsHidden& is_hidden);

}  // namespace rea::native::decompile

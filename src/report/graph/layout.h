#pragma once

#include "report/graph/graph.h"

namespace rea::report {

struct Box {
  double x = 0, y = 0;  // of its centre
  double width = 0, height = 0;

  double top() const { return y - height / 2; }
  double bottom() const { return y + height / 2; }
};

struct Route {
  // The boxes from its upper end to its lower one. Those between are thin, and as high as their row.
  std::vector<size_t> boxes;
  bool leads_up = false;
};

struct Layout {
  std::vector<Box> boxes;     // those of the nodes come first
  std::vector<size_t> rows;   // of each box
  std::vector<Box> bands;     // the height and place of each row
  std::vector<Route> routes;  // one for each edge
  double width = 0, height = 0;
};

// In rows, so that flow leads down and no edge passes through a node. `nodes` give only their sizes.
Layout lay_out(std::vector<Box> nodes, std::span<const Graph::Edge> edges);

}  // namespace rea::report

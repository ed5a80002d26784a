#pragma once

// What the layout tries to keep low, and the choice of where a loop or a switch goes on.

#include "native/decompile/structure/graph.h"

namespace rea::native::structure {

inline constexpr int goto_cost = 100;

struct NodeCosts {
  size_t size = 0;
  size_t tail_size = copy_limit + 1;  // with all that follows it, if every path soon returns; else over the copy limit
  uint32_t arrivals = 0;              // forward edges that lead here
  bool may_copy = false;              // it is small, and neither a loop nor a switch
  bool is_return = false;
  NodeId onward = no_node;  // if it may be copied, and every path from it either soon returns or goes there
  size_t size_to_onward = 0;
  int miss = goto_cost;  // of an edge that cannot simply run into it

  bool is_tail() const { return tail_size <= copy_limit; }
};

std::vector<NodeCosts> weigh(const Graph& graph, const Loops& loops);

inline bool is_forward(NodeId from, const Edge& edge) { return edge.to > from && !edge.is_side_entry; }

// Where `break` and `continue` lead.
struct Scope {
  NodeId on_break = no_node;
  NodeId on_continue = no_node;

  bool reaches(NodeId node) const { return node == on_break || node == on_continue; }
};

// Chooses the node that follows a loop or a switch, and so is reached by `break`. Any choice is correct.
class Follows {
 public:
  Follows(const Graph& graph, const Loops& loops, const std::vector<NodeCosts>& costs)
      : graph_(graph), loops_(loops), costs_(costs), effort_(graph), tallies_(graph.size()) {}

  NodeId of_loop(NodeId header, Scope around);
  NodeId of_switch(NodeId node, Scope around);

 private:
  // How a node is reached from the ways out of a construct.
  struct Tally {
    uint32_t edges = 0;
    uint32_t forward_edges = 0;
    uint32_t way = 0;
    uint32_t second_way = 0;
    uint32_t crossings = 0;  // edges from another way than the first
    bool has_third_way = false;
    bool is_case = false;
    bool is_inside = false;
  };
  struct Exit {
    NodeId from;
    const Edge* edge;
  };

  void reset();
  void arrive(NodeId from, const Edge& edge, uint32_t way);
  void take_inside(NodeId node);
  int cost_of_leaving(std::span<const Exit> exits, NodeId follow, Scope around);
  bool may_follow(NodeId construct, NodeId node) const;

  const Graph& graph_;
  const Loops& loops_;
  const std::vector<NodeCosts>& costs_;
  Effort effort_;
  std::vector<Tally> tallies_;
  std::vector<NodeId> reached_;
  std::vector<NodeId> complete_;  // all their forward edges have been seen
};

}  // namespace rea::native::structure

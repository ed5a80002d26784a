#pragma once

// The control-flow graph while it is being rewritten.

#include <limits>
#include <span>

#include "native/decompile/structure/structure.h"

namespace rea::native::structure {

using NodeId = uint32_t;
inline constexpr NodeId no_node = std::numeric_limits<NodeId>::max();

// The most code, by c::size, that is written again to spare one goto.
inline constexpr size_t copy_limit = 20;

struct Edge {
  NodeId to = no_node;
  std::vector<Address> origins;  // of the return that it leads to, as equal returns share one node
  std::vector<uint64_t> values;  // of a switch; none for the default
  bool is_side_entry = false;    // into the middle of a loop
};

struct Node {
  Address address;
  std::vector<c::Statement> statements;
  std::optional<c::Expression> test;
  std::vector<Address> test_origins;
  std::vector<Edge> edges;
  bool is_switch = false;
  uint32_t terms = 1;    // how many tests are joined in `test`
  NodeId parent = 0;     // in the search that made the order
  uint32_t entries = 0;  // edges that lead here, and the call for the first node

  bool is_jump() const { return edges.size() == 1 && !test; }
  bool is_branch() const { return test && !is_switch; }
  // A short return and nothing else, which costs no more than a jump to it.
  bool is_return() const;
  size_t size() const;
};

// After `normalise`, nodes are in reverse postorder: an edge that does not lead to a later node closes a loop.
using Graph = std::vector<Node>;

Graph make_graph(std::vector<Block> blocks);

// Skips empty nodes, joins straight runs, drops what nothing reaches, and orders and counts the rest.
void normalise(Graph& graph);

bool has_loop(const Graph& graph);

void add_origins(std::vector<Address>& origins, std::span<const Address> more);

// What is left of the work allowed for searches that only make the result prettier.
class Effort {
 public:
  explicit Effort(const Graph& graph) : left_(20000 + 100 * static_cast<int64_t>(graph.size())) {}

  bool spend(size_t steps = 1) { return (left_ -= static_cast<int64_t>(steps)) >= 0; }

 private:
  int64_t left_;
};

// The loops of a normalised graph, each named by its header. Where a loop has several entries, all but one are marked
// as side entries, and the graph without those is reducible.
class Loops {
 public:
  explicit Loops(Graph& graph);

  bool is_header(NodeId node) const { return innermost_[node] == node; }
  NodeId innermost(NodeId node) const { return innermost_[node]; }
  // The innermost loop that holds the node and does not start with it.
  NodeId around(NodeId node) const { return around_[node]; }
  bool contains(NodeId header, NodeId node) const { return position_[node] - position_[header] < extent_[header]; }
  std::span<const NodeId> members(NodeId header) const {
    return std::span(nested_).subspan(position_[header], extent_[header]);
  }
  // The source of the loop's back edge, if it has just one.
  NodeId latch(NodeId header) const { return latch_[header]; }
  bool has_side_entries() const { return has_side_entries_; }

 private:
  void find_bodies(Graph& graph);

  std::vector<NodeId> innermost_, around_, latch_;
  std::vector<NodeId> nested_;  // every node, with each loop in one piece
  std::vector<uint32_t> position_, extent_;
  bool has_side_entries_ = false;
};

}  // namespace rea::native::structure

#pragma once

#include <span>
#include <string>
#include <vector>

namespace rea::report {

// Its text is raw: each way of writing it does its own escaping.
struct Graph {
  struct Node {
    std::vector<std::string> lines;  // the first is its name
    std::string anchor;              // of the card that it leads to, if any
    bool is_marked = false;
    bool is_doubtful = false;
  };
  struct Edge {
    size_t from = 0, to = 0;
    std::string label;
    bool is_doubtful = false;
  };

  std::string title;
  std::vector<Node> nodes;  // the first is the entry
  std::vector<Edge> edges;
};

// One picture, in which each graph has a frame if there are several.
std::string as_dot(std::span<const Graph> graphs);
std::string as_mermaid(std::span<const Graph> graphs);
// An element for the report's page, whose style sheet gives the colours.
std::string as_svg(const Graph& graph);

// Past these, a drawing helps nobody, and only DOT and Mermaid files hold it.
inline bool is_drawable(const Graph& graph) { return graph.nodes.size() <= 200 && graph.edges.size() <= 500; }

}  // namespace rea::report

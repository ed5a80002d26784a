#include <fmt/core.h>

#include "base/text.h"
#include "report/graph/graph.h"

namespace rea::report {
namespace {

// Graphviz reads entities in any label.
std::string dot_text(std::string_view text) {
  std::string spelled;
  for (const char letter : escaped(text)) {
    if (letter == '"' || letter == '\\') spelled += '\\';
    spelled += letter == '&' ? "&amp;" : std::string_view(&letter, 1);
  }
  return spelled;
}

// A label may hold HTML, Markdown, formulas and directives, so all but the plainest signs become entities.
std::string mermaid_text(std::string_view text) {
  std::string spelled;
  for (const char letter : escaped(text)) {
    const bool is_plain = std::ispunct(static_cast<unsigned char>(letter)) == 0 || letter == ',';
    spelled += is_plain ? std::string(1, letter) : fmt::format("#{};", static_cast<int>(letter));
  }
  return spelled.empty() ? " " : spelled;
}

}  // namespace

std::string as_dot(std::span<const Graph> graphs) {
  std::string text =
      "digraph rea {\n  node [shape=box, fontname=monospace, fontsize=10];\n"
      "  edge [fontname=monospace, fontsize=9];\n";
  for (size_t number = 0; const Graph& graph : graphs) {
    text += fmt::format("  subgraph cluster_{} {{\n    label=\"{}\";\n", ++number, dot_text(graph.title));
    for (size_t index = 0; const Graph::Node& node : graph.nodes) {
      text += fmt::format("    g{}n{} [label=\"", number, index++);
      for (const std::string& line : node.lines) text += dot_text(line) + "\\l";
      text += node.is_marked     ? "\", style=filled, fillcolor=\"#fff3b0\"];\n"
              : node.is_doubtful ? "\", style=dashed];\n"
                                 : "\"];\n";
    }
    for (const Graph::Edge& edge : graph.edges)
      text += fmt::format("    g{0}n{1} -> g{0}n{2} [label=\"{3}\"{4}];\n", number, edge.from, edge.to,
                          dot_text(edge.label), edge.is_doubtful ? ", style=dashed" : "");
    text += "  }\n";
  }
  return text + "}\n";
}

std::string as_mermaid(std::span<const Graph> graphs) {
  std::string text =
      "flowchart TD\n  classDef marked fill:#fff3b0,color:#000\n  classDef doubtful stroke-dasharray:4\n";
  for (size_t number = 0; const Graph& graph : graphs) {
    ++number;
    if (graphs.size() > 1) text += fmt::format("  subgraph g{} [\"{}\"]\n", number, mermaid_text(graph.title));
    for (size_t index = 0; const Graph::Node& node : graph.nodes) {
      std::vector<std::string> lines;
      lines.reserve(node.lines.size());
      for (const std::string& line : node.lines) lines.push_back(mermaid_text(line));
      text += fmt::format("  g{}n{}[\"{}\"]{}\n", number, index++, joined(lines, "<br>"),
                          node.is_marked     ? ":::marked"
                          : node.is_doubtful ? ":::doubtful"
                                             : "");
    }
    for (const Graph::Edge& edge : graph.edges)
      text += fmt::format("  g{0}n{1} {3}{4} g{0}n{2}\n", number, edge.from, edge.to, edge.is_doubtful ? "-.->" : "-->",
                          edge.label.empty() ? "" : fmt::format("|\"{}\"|", mermaid_text(edge.label)));
    if (graphs.size() > 1) text += "  end\n";
  }
  return text;
}

}  // namespace rea::report

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "report/graph/layout.h"
#include "report/write/escaping.h"

namespace rea::report {
namespace {

// Of the 11-pixel monospace font that the style sheet sets.
constexpr double letter_width = 6.7, line_height = 14, padding = 7;
constexpr size_t longest_line = 44;

std::string shown(std::string_view line) { return shortened(escaped(line), longest_line); }

Box size_of(const Graph::Node& node) {
  size_t letters = 0;
  for (const std::string& line : node.lines) letters = std::max(letters, shown(line).size());
  return {.width = static_cast<double>(letters) * letter_width + 2 * padding,
          .height = static_cast<double>(node.lines.size()) * line_height + 2 * padding};
}

std::string node_element(const Graph::Node& node, const Box& box) {
  const double left = box.x - box.width / 2;
  std::string text = fmt::format(
      R"(<g class="node{}{}"><title>{}</title><rect x="{:.0f}" y="{:.0f}" width="{:.0f}" height="{:.0f}" rx="4"/>)",
      node.is_marked ? " marked" : "", node.is_doubtful ? " doubtful" : "", html_text(node.lines.front()), left,
      box.top(), box.width, box.height);
  for (double baseline = box.top() + padding - 3; const std::string& line : node.lines)
    text += fmt::format(R"(<text x="{:.0f}" y="{:.0f}">{}</text>)", left + padding, baseline += line_height,
                        html_text(shown(line)));
  text += "</g>";
  return node.anchor.empty() ? text : fmt::format(R"(<a href="#{}">{}</a>)", html_text(node.anchor), text);
}

// An edge meets a box on the side that it comes from. One that leads up keeps clear of one that leads down.
double port(const Box& box, const Box& other, bool leads_up) {
  const double reach = box.width * 0.4;
  return box.x + std::clamp((other.x - box.x) / 4 + (leads_up ? 10 : 0), -reach, reach);
}

std::string edge_element(const Graph::Edge& edge, const Route& route, const Layout& layout) {
  const auto box = [&](size_t step) { return layout.boxes[route.boxes[step]]; };
  const auto band = [&](size_t step) { return layout.bands[layout.rows[route.boxes[step]]]; };
  const size_t last = route.boxes.size() - 1;
  std::string path, label;
  double x = 0, tip = 0;
  if (last == 0) {
    x = box(0).x + box(0).width / 2;
    path = fmt::format("M{:.0f} {:.0f}c14 0 14 -12 0 -12", x, box(0).y + 6);
    label = fmt::format(R"(<polygon points="{0:.0f},{1:.0f} {2:.0f},{3:.0f} {2:.0f},{4:.0f}"/>)", x, box(0).y - 6,
                        x + 6, box(0).y - 9, box(0).y - 2);
  } else {
    x = port(box(0), box(1), route.leads_up);
    tip = x;
    path = fmt::format("M{:.0f} {:.0f}", x, box(0).bottom());
    for (size_t step = 1; step <= last; ++step) {
      const double next = port(box(step), box(step - 1), route.leads_up);
      const double middle = (band(step - 1).bottom() + band(step).top()) / 2;
      path += fmt::format("V{0:.0f}C{1:.0f} {2:.0f} {3:.0f} {2:.0f} {3:.0f} {4:.0f}", band(step - 1).bottom() + 6, x,
                          middle, next, band(step).top() - 6);
      if (step == last && !edge.label.empty())
        label = fmt::format(R"(<text x="{:.0f}" y="{:.0f}">{}</text>)", (x + next) / 2, middle + 3,
                            html_text(shown(edge.label)));
      x = next;
    }
    path += fmt::format("V{:.0f}", box(last).top());
    if (!route.leads_up) tip = x;
    const double point = route.leads_up ? box(0).bottom() : box(last).top();
    label += fmt::format(R"(<polygon points="{0:.0f},{1:.0f} {2:.0f},{4:.0f} {3:.0f},{4:.0f}"/>)", tip, point, tip - 4,
                         tip + 4, point + (route.leads_up ? 7 : -7));
  }
  return fmt::format(R"(<g class="edge{}{}"><path d="{}"/>{}</g>)", edge.is_doubtful ? " doubtful" : "",
                     route.leads_up || last == 0 ? " back" : "", path, label);
}

}  // namespace

std::string as_svg(const Graph& graph) {
  std::vector<Box> sizes;
  std::ranges::transform(graph.nodes, std::back_inserter(sizes), size_of);
  const Layout layout = lay_out(std::move(sizes), graph.edges);
  std::string text =
      fmt::format(R"(<svg width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}" aria-label="{2}">)",
                  layout.width, layout.height, html_text(graph.title));
  for (size_t index = 0; index < graph.edges.size(); ++index)
    text += edge_element(graph.edges[index], layout.routes[index], layout);
  for (size_t index = 0; index < graph.nodes.size(); ++index)
    text += node_element(graph.nodes[index], layout.boxes[index]);
  return text + "</svg>";
}

}  // namespace rea::report

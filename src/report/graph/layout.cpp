// Sugiyama's method: turn the edges that close a cycle, give each node a row, let a long edge stand in each row that
// it passes, order the rows to avoid crossings, and pull each box towards its neighbours.

#include "report/graph/layout.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace rea::report {
namespace {

constexpr double row_gap = 44, box_gap = 14, margin = 24;
constexpr int sweeps = 8;

class Layering {
 public:
  Layering(std::vector<Box> nodes, std::span<const Graph::Edge> edges) : layout_{std::move(nodes)}, edges_(edges) {}

  Layout lay_out() && {
    assign_rows();
    add_routes();
    for (int sweep = 0; sweep < 2 * sweeps; ++sweep) {
      const bool down = sweep % 2 == 0;
      for (size_t step = 0; step < rows_.size(); ++step)
        place(rows_[down ? step : rows_.size() - 1 - step], down ? above_ : below_, sweep < sweeps);
    }
    measure();
    return std::move(layout_);
  }

 private:
  using Neighbours = std::vector<std::vector<size_t>>;

  // In reverse postorder, only an edge that closes a cycle leads back.
  void assign_rows() {
    const size_t count = layout_.boxes.size();
    Neighbours successors(count);
    for (const Graph::Edge& edge : edges_) successors[edge.from].push_back(edge.to);
    std::vector<size_t> order;
    std::vector<bool> seen(count), done(count);
    const std::function<void(size_t)> visit = [&](size_t node) {
      if (seen[node]) return;
      seen[node] = true;
      for (const size_t next : successors[node]) visit(next);
      order.push_back(node);
    };
    for (size_t node = 0; node < count; ++node) visit(node);
    layout_.rows.resize(count);
    for (size_t step = count; step-- > 0;) {
      const size_t node = order[step];
      done[node] = true;
      for (const size_t next : successors[node]) {
        if (!done[next]) layout_.rows[next] = std::max(layout_.rows[next], layout_.rows[node] + 1);
      }
    }
  }

  void add_routes() {
    for (const Graph::Edge& edge : edges_) {
      const bool leads_up = layout_.rows[edge.to] < layout_.rows[edge.from];
      const size_t upper = leads_up ? edge.to : edge.from, lower = leads_up ? edge.from : edge.to;
      Route route{{upper}, leads_up};
      for (size_t row = layout_.rows[upper] + 1; row < layout_.rows[lower]; ++row) {
        route.boxes.push_back(layout_.boxes.size());
        layout_.boxes.emplace_back();
        layout_.rows.push_back(row);
      }
      if (lower != upper) route.boxes.push_back(lower);
      layout_.routes.push_back(std::move(route));
    }
    above_.resize(layout_.boxes.size());
    below_.resize(layout_.boxes.size());
    for (const Route& route : layout_.routes) {
      for (size_t step = 1; step < route.boxes.size(); ++step) {
        above_[route.boxes[step]].push_back(route.boxes[step - 1]);
        below_[route.boxes[step - 1]].push_back(route.boxes[step]);
      }
    }
    for (size_t box = 0; box < layout_.boxes.size(); ++box) {
      rows_.resize(std::max(rows_.size(), layout_.rows[box] + 1));
      rows_[layout_.rows[box]].push_back(box);
    }
  }

  // Each box goes as near to the mean of its neighbours as it can. Those that would overlap move as one run.
  void place(std::vector<size_t>& row, const Neighbours& neighbours, bool may_reorder) {
    std::vector<Box>& boxes = layout_.boxes;
    for (const size_t box : row) {
      double sum = 0;
      for (const size_t other : neighbours[box]) sum += boxes[other].x;
      if (!neighbours[box].empty()) boxes[box].x = sum / static_cast<double>(neighbours[box].size());
    }
    if (may_reorder) std::ranges::stable_sort(row, {}, [&](size_t box) { return boxes[box].x; });
    struct Run {
      double shifts, count;
      double shift() const { return shifts / count; }
    };
    std::vector<Run> runs;
    for (double packed = 0; const size_t box : row) {
      const double wanted = std::exchange(boxes[box].x, packed + boxes[box].width / 2);
      packed += boxes[box].width + box_gap;
      runs.push_back({wanted - boxes[box].x, 1});
      for (; runs.size() > 1 && runs.end()[-2].shift() > runs.back().shift(); runs.pop_back())
        runs.end()[-2] = {runs.end()[-2].shifts + runs.back().shifts, runs.end()[-2].count + runs.back().count};
    }
    for (auto box = row.begin(); const Run& run : runs) {
      for (const auto end = box + static_cast<ptrdiff_t>(run.count); box != end; ++box) boxes[*box].x += run.shift();
    }
  }

  void measure() {
    double left = 0;
    for (const Box& box : layout_.boxes)
      left = &box == layout_.boxes.data() ? box.x - box.width / 2 : std::min(left, box.x - box.width / 2);
    double top = margin;
    for (const std::vector<size_t>& row : rows_) {
      Box& band = layout_.bands.emplace_back();
      for (const size_t box : row) band.height = std::max(band.height, layout_.boxes[box].height);
      band.y = top + band.height / 2;
      for (const size_t index : row) {
        Box& box = layout_.boxes[index];
        box.x += margin - left;
        box.y = band.y;
        layout_.width = std::max(layout_.width, box.x + box.width / 2 + margin);
      }
      layout_.height = band.bottom() + margin;
      top = band.bottom() + row_gap;
    }
  }

  Layout layout_;
  std::span<const Graph::Edge> edges_;
  std::vector<std::vector<size_t>> rows_;
  Neighbours above_, below_;
};

}  // namespace

Layout lay_out(std::vector<Box> nodes, std::span<const Graph::Edge> edges) {
  return Layering(std::move(nodes), edges).lay_out();
}

}  // namespace rea::report

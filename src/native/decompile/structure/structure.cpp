#include "native/decompile/structure/structure.h"

#include "native/decompile/structure/conditions.h"
#include "native/decompile/structure/rewrites.h"
#include "native/decompile/structure/tidy.h"
#include "native/decompile/structure/writer.h"

namespace rea::native::structure {
namespace {

// Each round takes one term of a condition such as `a && b`.
constexpr int most_rounds = 3;

}  // namespace

std::vector<c::Statement> structure(std::vector<Block> blocks) {
  if (blocks.empty()) return {};
  Graph graph = make_graph(std::move(blocks));
  merge_duplicates(graph);
  recover_switches(graph);
  for (int round = 0; round < most_rounds && unrotate_loops(graph);) ++round;
  if (join_conditions(graph)) unrotate_loops(graph);
  Layout layout = lay_out(graph);
  if (unthread_jumps(graph, layout)) {
    join_conditions(graph);
    layout = lay_out(graph);
  }
  for (int round = 0; round < most_rounds && join_conditions(graph, layout.awkward); ++round) layout = lay_out(graph);
  std::vector<c::Statement> body = write(graph, layout);
  tidy(body);
  return body;
}

}  // namespace rea::native::structure

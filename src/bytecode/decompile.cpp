#include "bytecode/decompile.h"

#include "base/error.h"
#include "bytecode/tree.h"

namespace rea::bytecode {
namespace {

Statement make_body(Graph& graph, const Method& method) {
  propagate_constants(graph, method.local_names);
  find_regions(graph);
  split_variables(graph, method.local_names);
  if (propagate_copies(graph)) {
    split_variables(graph, {});
    propagate_copies(graph);
  }
  rebuild_expressions(graph);
  recover_string_switches(graph);
  fold_branches(graph);
  recover_finally(graph);
  return_in_place(graph);
  infer_types(graph);
  spell_values(graph);
  Statement body = structure(graph);
  simplify_jumps(body, graph.style);
  recover_idioms(body, graph);
  place_declarations(body, graph);
  return body;
}

Graph heading_only(const Method& method) {
  Graph graph{method.style};
  for (const Variable& variable : method.variables) graph.add({variable});
  return graph;
}

}  // namespace

Pseudocode decompile(Method method, std::span<const VariableNote> notes) try {
  Pseudocode code{.limitations = std::move(method.limitations)};
  const bool has_body = !method.instructions.empty();
  Graph graph = has_body ? make_graph(method) : heading_only(method);
  const Statement body = has_body ? make_body(graph, method) : Statement();
  name_variables(body, graph, method.owner, notes, code);
  code.lines = print(body, graph, method);
  code.assumptions.emplace_back("this pseudocode is for reading, and has not been checked by running");
  return code;
} catch (const Error& error) {
  return {.failure = error.what()};
}

}  // namespace rea::bytecode

#pragma once

// A method as nested statements, and the passes over them in the order in which they run.

#include <span>

#include "bytecode/graph.h"
#include "domain/annotations.h"
#include "domain/pseudocode.h"

namespace rea::bytecode {

enum class Form : uint8_t {
  expression,  // `value`
  leave,       // return, perhaps with a `value`
  raise,       // throw, perhaps with a `value`
  trap,        // `value`, after which nothing runs
  if_else,     // `value`, `body`, `otherwise`
  while_loop,  // `value`, or none to loop for ever; `body`
  do_loop,
  for_loop,    // `start`, `value`, `step`, any of which may be missing; `body`
  for_each,    // `variable` in `value`; `body`
  switch_on,   // `value`, and a `body` with cases among its statements
  case_label,  // `value`, or none for the default
  break_out,   // with the `label` of a loop or a block, or none for the nearest
  continue_loop,
  go_to,
  label,
  block,        // `body`, with a `label` to break out of
  attempt,      // try: `body`, and its clauses as `otherwise`
  clause,       // `handler`, the type as `text`, `variable`, `body`, and a filter as `otherwise`
  guarded,      // `text` (`value`) `body`, as with using, lock and synchronized
  declaration,  // of `variable`
};

struct Statement;
using List = std::vector<Statement>;

struct Statement {
  Form form = Form::expression;
  std::optional<Value> value;
  List body, otherwise;
  List start, step;  // at most one expression each
  uint32_t label = nowhere;
  uint32_t variable = nowhere;
  HandlerKind handler = HandlerKind::typed;
  std::string text;
  bool declares = false;  // the variable that `value` assigns
  std::vector<Address> origins;

  bool is(Form other) const { return form == other; }
  bool is_loop() const { return form >= Form::while_loop && form <= Form::for_each; }
  std::optional<uint32_t> defined() const { return is(Form::expression) ? assigned_variable(*value) : std::nullopt; }
  void add_origins(const Statement& other) {
    origins.insert(origins.end(), other.origins.begin(), other.origins.end());
  }
};

// Visits a statement and then those inside it.
template <typename Node, typename Visit>
  requires std::same_as<std::remove_const_t<Node>, Statement>
void walk(Node& statement, const Visit& visit) {
  visit(statement);
  for (auto* list : {&statement.start, &statement.step, &statement.body, &statement.otherwise}) {
    for (Node& inner : *list) walk(inner, visit);
  }
}

// Visits each part of each value in a statement and in those inside it.
template <typename Node, typename Visit>
void walk_values(Node& statement, const Visit& visit) {
  walk(statement, [&](Node& inner) {
    if (inner.value) walk(*inner.value, visit);
  });
}

// Each pass takes the method as the `body` of one statement. Here every `break` and `continue` is still a `goto`.
Statement structure(Graph& graph);
void simplify_jumps(Statement& method, Style style);
void recover_idioms(Statement& method, Graph& graph);
void place_declarations(Statement& method, Graph& graph);
// Fills `variables` and `unapplied`, and the name of each local that is shown.
void name_variables(const Statement& method, Graph& graph, std::string_view owner, std::span<const VariableNote> notes,
                    Pseudocode& code);
std::vector<SourceLine> print(const Statement& method, const Graph& graph, const Method& source);

}  // namespace rea::bytecode

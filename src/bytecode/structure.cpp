// Structures each scope by itself, innermost first.
//
// To its parent a `try` is one opaque statement, followed by a switch on which way it was left. Within it, each way
// out is a statement after which nothing runs. Both become labels and gotos, most of which simplify_jumps then removes.

#include "native/decompile/structure/structure.h"

#include <set>
#include <utility>

#include "base/error.h"
#include "bytecode/c_bridge.h"
#include "bytecode/conversions.h"
#include "bytecode/tree.h"
#include "native/decompile/c/algebra.h"

namespace rea::bytecode {
namespace {

namespace c = native::c;
using CBlock = native::structure::Block;
using c::StatementKind;

// What stands in C for that which it lacks: an opaque value with one of these as its text.
constexpr std::string_view try_mark = "try", way_mark = "way", exit_mark = "exit", end_mark = "end",
                           raise_mark = "raise", trap_mark = "trap";
// So large, by c::size, that it is neither copied nor moved into the heading of a loop.
constexpr size_t large_size = 48;

c::Expression marker(std::string_view mark, uint64_t number = 0) {
  return {.kind = c::ExpressionKind::intrinsic, .number = number, .text = std::string(mark)};
}

c::Expression large_marker(std::string_view mark, uint64_t number) {
  c::Expression whole = marker(mark, number);
  whole.operands.resize(large_size);
  return whole;
}

bool is_marked(const c::Statement& statement, std::string_view mark) {
  return statement.value && statement.value->text == mark;
}

Statement jump_to(uint32_t label) { return {.form = Form::go_to, .label = label}; }
Statement label_of(uint32_t label) { return {.form = Form::label, .label = label}; }

void check_depth(const Statement& statement, unsigned depth) {
  constexpr unsigned deepest = 400;
  if (depth > deepest)
    throw Error(ErrorCode::resource_constraint, "its statements nest more than " + std::to_string(deepest) + " deep");
  for (const List* list : {&statement.body, &statement.otherwise}) {
    for (const Statement& inner : *list) check_depth(inner, depth + 1);
  }
}

// The gotos that leave a scope, until its parent gives them labels, have the numbers of blocks.
struct Structured {
  List body;
  std::set<uint32_t> exits;
};

class Structurer {
 public:
  explicit Structurer(Graph& graph) : graph_(graph), bridge_(graph), labels_(graph.blocks.size()) {}

  Structured run(uint32_t scope) {
    Region region{scope};
    node_of(region, graph_.scopes[scope].entry);
    for (size_t index = 0; index < region.pending.size(); ++index) {
      CBlock block = make_block(region, region.pending[index]);
      region.blocks.push_back(std::move(block));
    }
    Structured result{{}, std::move(region.exits)};
    region.end = labels_++;
    const std::vector<c::Statement> statements = native::structure::structure(std::move(region.blocks));
    c::walk_statements(statements, [&](const c::Statement& statement) {
      if (is_marked(statement, way_mark)) region.tries[statement.value->number].has_switch = true;
    });
    convert(statements, region, {}, result.body);
    result.body.push_back(label_of(region.end));
    return result;
  }

 private:
  struct Try {
    Statement statement;
    std::vector<uint32_t> ways;  // a label for each
    bool has_switch = false;     // if not, all its ways lead on from it
  };

  struct Region {
    uint32_t scope;
    std::vector<uint32_t> pending;
    std::unordered_map<uint32_t, uint32_t> nodes;
    std::vector<CBlock> blocks;
    std::vector<Try> tries;
    std::set<uint32_t> exits;
    std::map<std::pair<Address, uint32_t>, uint32_t> labels;
    uint32_t end = nowhere;
  };

  struct Targets {
    uint32_t on_break = nowhere, on_continue = nowhere;
  };

  static uint32_t node_of(Region& region, uint32_t block) {
    const auto [found, is_new] = region.nodes.try_emplace(block, region.pending.size());
    if (is_new) region.pending.push_back(block);
    return found->second;
  }

  CBlock make_block(Region& region, uint32_t id) {
    Block& block = graph_.blocks[id];
    CBlock result{block.address};
    uint32_t child = block.scope;
    while (child != nowhere && child != region.scope && graph_.scopes[child].parent != region.scope)
      child = graph_.scopes[child].parent;
    if (child == nowhere) {
      region.exits.insert(id);
      result.statements = {{.value = large_marker(exit_mark, id)}, {StatementKind::unreachable}};
    } else if (child != region.scope) {
      if (graph_.scopes[child].entry != id || graph_.scopes[child].clauses.empty())
        throw Error(ErrorCode::unsupported_target, "a jump to " + hex(block.address) + " enters a try or a handler");
      add_try(region, child, result);
    } else {
      for (const uint32_t successor : block.successors) result.successors.push_back(node_of(region, successor));
      for (Line& line : block.lines) add_line(line, region.scope, result);
      if (block.ends_with(Action::switch_on)) add_cases(block, result);
    }
    return result;
  }

  void add_line(Line& line, uint32_t scope, CBlock& block) {
    std::optional<c::Expression> value;
    if (line.value) {
      // A `finally` may read the variable, so `x = 1; return x` must keep its store.
      const bool is_seen_later = scope != 0 && line.action == Action::leave && line.value->is(Op::variable) &&
                                 graph_.locals[line.value->number].is_watched;
      value = is_seen_later ? bridge_.hidden(std::move(*line.value)) : bridge_.to_c(std::move(*line.value));
    }
    if (line.action == Action::branch || line.action == Action::switch_on) {
      block.test = std::move(value);
      block.test_origins = std::move(line.origins);
      return;
    }
    if (line.action == Action::raise || line.action == Action::trap || line.action == Action::end_finally) {
      c::Expression ending = marker(line.action == Action::raise  ? raise_mark
                                    : line.action == Action::trap ? trap_mark
                                                                  : end_mark);
      if (value) ending.operands.push_back(std::move(*value));
      value = std::move(ending);
    }
    const StatementKind kind = line.action == Action::evaluate ? StatementKind::expression : StatementKind::leave;
    block.statements.push_back({.kind = kind, .value = std::move(value), .origins = std::move(line.origins)});
  }

  static void add_cases(const Block& block, CBlock& result) {
    if (!result.test->type->is(c::TypeKind::integer))
      throw Error(ErrorCode::unsupported_target, "the switch after " + hex(block.address) + " is on no integer");
    std::set<uint64_t> taken;
    for (size_t index = 0; index < block.keys.size(); ++index) {
      const c::Expression key = c::make_integer(result.test->type, block.keys[index]);
      const bool can_come = result.test->type->size >= 4 || c::extended_value(key) == block.keys[index];
      if (can_come && taken.insert(key.number).second) result.cases.push_back({key.number, result.successors[index]});
    }
    result.successors = {result.successors.back()};
  }

  void add_try(Region& region, uint32_t scope, CBlock& block) {
    std::set<uint32_t> exits;
    const auto inner = [&](uint32_t id) {
      Structured part = run(id);
      exits.merge(part.exits);
      return std::move(part.body);
    };
    Try made{{.form = Form::attempt, .body = inner(scope)}};
    for (const Clause& clause : graph_.scopes[scope].clauses) {
      made.statement.otherwise.push_back({.form = Form::clause,
                                          .body = inner(clause.body),
                                          .otherwise = clause.filter == nowhere ? List() : inner(clause.filter),
                                          .variable = clause.exception,
                                          .handler = clause.kind,
                                          .text = clause.type});
    }
    std::map<uint32_t, uint32_t> labels;
    for (const uint32_t exit : exits) {
      block.cases.push_back({made.ways.size(), node_of(region, exit)});
      made.ways.push_back(labels[exit] = labels_++);
    }
    walk(made.statement, [&](Statement& statement) {
      graph_.budget.spend(1);
      if (statement.is(Form::go_to) && statement.label < graph_.blocks.size())
        statement.label = labels.at(statement.label);
    });
    block.statements.push_back({.value = large_marker(try_mark, region.tries.size())});
    if (exits.empty()) block.statements.push_back({StatementKind::unreachable});
    if (exits.size() == 1) block.successors = {std::exchange(block.cases, {})[0].target};
    if (exits.size() > 1) {
      block.test = {
          .kind = c::ExpressionKind::aggregate, .type = c::integer_type(4, true), .text = std::string(way_mark)};
      block.test->number = region.tries.size();
    }
    region.tries.push_back(std::move(made));
  }

  // The ways with no case of their own lead to the default, or else past the switch.
  void convert_ways(const c::Statement& choice, Region& region, Targets targets, List& out) {
    const std::vector<uint32_t>& ways = region.tries[choice.value->number].ways;
    std::set<uint32_t> rest(ways.begin(), ways.end());
    for (const c::Statement& statement : choice.body) {
      if (statement.kind == StatementKind::case_label && statement.value) rest.erase(ways[statement.value->number]);
    }
    const auto add_rest = [&] { std::ranges::transform(std::exchange(rest, {}), std::back_inserter(out), label_of); };
    targets.on_break = labels_++;
    for (const c::Statement& statement : choice.body) {
      if (statement.kind != StatementKind::case_label) {
        convert(std::span(&statement, 1), region, targets, out);
      } else if (statement.value) {
        out.push_back(label_of(ways[statement.value->number]));
      } else {
        add_rest();
      }
    }
    add_rest();
    out.push_back(label_of(targets.on_break));
  }

  Statement convert_ending(const c::Statement& statement, const Region& region) const {
    if (is_marked(statement, exit_mark)) return jump_to(statement.value->number);
    if (is_marked(statement, end_mark)) return jump_to(region.end);
    Statement result{.form = Form::leave, .origins = statement.origins};
    if (is_marked(statement, raise_mark) || is_marked(statement, trap_mark)) {
      result.form = is_marked(statement, raise_mark) ? Form::raise : Form::trap;
      if (!statement.value->operands.empty()) result.value = bridge_.from_c(statement.value->operands[0]);
    } else if (statement.value) {
      result.value = bridge_.from_c(*statement.value);
      if (result.value->type.kind == Kind::boolean && !graph_.scopes[region.scope].is_interlude)
        bytecode::convert(*result.value, graph_.result, graph_.style);
    }
    return result;
  }

  static Form form_of(StatementKind kind) {
    using enum StatementKind;
    if (kind == if_else || kind == switch_on) return kind == if_else ? Form::if_else : Form::switch_on;
    if (kind == while_loop || kind == do_loop) return kind == while_loop ? Form::while_loop : Form::do_loop;
    if (kind == for_loop) return Form::for_loop;
    return kind == case_label ? Form::case_label : Form::expression;
  }

  void convert_plain(const c::Statement& statement, Region& region, Targets targets, List& out) {
    Statement result{.form = form_of(statement.kind), .origins = statement.origins};
    if (statement.value) result.value = bridge_.from_c(*statement.value);
    const bool is_broken_out_of = result.is_loop() || result.is(Form::switch_on);
    if (is_broken_out_of) targets.on_break = labels_++;
    if (result.is_loop()) targets.on_continue = labels_++;
    convert(statement.start, region, targets, result.start);
    convert(statement.step, region, targets, result.step);
    convert(statement.body, region, targets, result.body);
    convert(statement.otherwise, region, targets, result.otherwise);
    if (result.is_loop()) result.body.push_back(label_of(targets.on_continue));
    out.push_back(std::move(result));
    if (is_broken_out_of) out.push_back(label_of(targets.on_break));
  }

  void convert(std::span<const c::Statement> statements, Region& region, Targets targets, List& out) {
    for (const c::Statement& statement : statements) {
      const StatementKind kind = statement.kind;
      if (kind == StatementKind::leave || is_marked(statement, exit_mark)) {
        out.push_back(convert_ending(statement, region));
      } else if (kind == StatementKind::break_out || kind == StatementKind::continue_loop) {
        out.push_back(jump_to(kind == StatementKind::break_out ? targets.on_break : targets.on_continue));
      } else if (kind == StatementKind::go_to || kind == StatementKind::label) {
        const auto [found, is_new] = region.labels.try_emplace({statement.label, statement.label_copy}, labels_);
        if (is_new) ++labels_;
        out.push_back(kind == StatementKind::go_to ? jump_to(found->second) : label_of(found->second));
      } else if (is_marked(statement, try_mark)) {
        Try& made = region.tries[statement.value->number];
        out.push_back(std::move(made.statement));
        if (!made.has_switch) std::ranges::transform(made.ways, std::back_inserter(out), label_of);
      } else if (is_marked(statement, way_mark)) {
        convert_ways(statement, region, targets, out);
      } else if (kind != StatementKind::unreachable) {
        convert_plain(statement, region, targets, out);
      }
    }
  }

  Graph& graph_;
  CBridge bridge_;
  uint32_t labels_;
};

}  // namespace

Statement structure(Graph& graph) {
  Statement method{.body = Structurer(graph).run(0).body};
  check_depth(method, 0);
  return method;
}

}  // namespace rea::bytecode

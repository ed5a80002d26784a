// Java's `finally` is a copy of its code at each way out of the `try`, and a catch-all that runs it and throws again.

#include <set>
#include <utility>

#include "bytecode/graph.h"

namespace rea::bytecode {
namespace {

constexpr size_t most_blocks = 32;

struct Position {
  uint32_t block = 0;
  size_t line = 0;

  bool operator==(const Position&) const = default;
};

// Follows the handler and a copy side by side, to where the one throws and the other goes on.
class Matcher {
 public:
  Matcher(const Graph& graph, const Clause& clause) : graph_(graph), clause_(clause) {}

  std::optional<Position> end_of_copy(uint32_t copy) {
    return match({graph_.scopes[clause_.body].entry}, {copy}) ? end_ : std::nullopt;
  }

  // The blocks of the handler that throw again.
  const std::set<uint32_t>& rethrows() const { return rethrows_; }

 private:
  const Block& block(Position at) const { return graph_.blocks[at.block]; }

  Position next_line(Position at) const {
    for (size_t step = 0; step < most_blocks && at.line == block(at).lines.size(); ++step) {
      if (block(at).successors.size() != 1) break;
      const Position next{block(at).successors[0]};
      if (block(next).scope != block(at).scope && !graph_.is_within(block(at).scope, block(next).scope)) break;
      at = next;
    }
    return at;
  }

  // Each copy has temporaries of its own.
  bool is_alike(const Value& own, const Value& copy) {
    if (is_plain_assignment(own) && is_plain_assignment(copy) && own.operands[0].is(Op::variable) &&
        copy.operands[0].is(Op::variable)) {
      const Local &one = graph_.locals[own.operands[0].number], &other = graph_.locals[copy.operands[0].number];
      if (one.is_single() && other.is_single() && one.reads == other.reads)
        twins_[own.operands[0].number] = copy.operands[0].number;
    }
    if (own.is(Op::variable)) {
      const auto twin = twins_.find(own.number);
      return is_variable(copy, twin == twins_.end() ? own.number : twin->second);
    }
    return is_same_node(own, copy) &&
           std::ranges::equal(own.operands, copy.operands,
                              [&](const Value& a, const Value& b) { return is_alike(a, b); });
  }

  bool is_same_end(Position one, Position other) const {
    if (one == other) return true;
    if (one.line >= block(one).lines.size() || other.line >= block(other).lines.size()) return false;
    const Line &first = block(one).lines[one.line], &second = block(other).lines[other.line];
    return first.action == Action::leave && second.action == Action::leave &&
           (!first.value || (second.value && equal(*first.value, *second.value)));
  }

  bool match(Position own, Position copy) {
    for (;; ++own.line, ++copy.line) {
      own = next_line(own);
      const Position before = copy;
      copy = next_line(copy);
      if (block(own).scope != clause_.body || own.line == block(own).lines.size() || --effort_ < 0) return false;
      const Line& line = block(own).lines[own.line];
      if (line.action == Action::raise && line.value && is_variable(*line.value, clause_.exception)) {
        rethrows_.insert(own.block);
        if (!end_) end_ = before;
        return is_same_end(next_line(*end_), copy);
      }
      if (copy.line == block(copy).lines.size()) return false;
      const Line& other = block(copy).lines[copy.line];
      if (line.action != other.action || !line.value || !other.value || !is_alike(*line.value, *other.value))
        return false;
      // What it throws must go where it would from the handler.
      if (line.may_throw() && block(copy).scope != graph_.scopes[clause_.body].parent) return false;
      if (line.action == Action::branch) {
        return match({block(own).successors[0]}, {block(copy).successors[0]}) &&
               match({block(own).successors[1]}, {block(copy).successors[1]});
      }
      if (line.action != Action::evaluate) return false;
    }
  }

  const Graph& graph_;
  const Clause& clause_;
  std::map<uint64_t, uint64_t> twins_;
  std::set<uint32_t> rethrows_;
  std::optional<Position> end_;
  int effort_ = 256;
};

// Gives a block that starts at a position: a copy of the rest, as others may still come to its start.
class Cutter {
 public:
  explicit Cutter(Graph& graph) : graph_(graph) {}

  uint32_t block_at(Position at) {
    if (at.line == 0) return at.block;
    const auto [found, is_new] = rests_.try_emplace({at.block, at.line}, graph_.blocks.size());
    if (is_new) {
      Block rest = graph_.blocks[at.block];
      rest.lines.erase(rest.lines.begin(), rest.lines.begin() + static_cast<ptrdiff_t>(at.line));
      graph_.blocks.push_back(std::move(rest));
    }
    return found->second;
  }

 private:
  Graph& graph_;
  std::map<std::pair<uint32_t, size_t>, uint32_t> rests_;
};

void recover(Graph& graph, uint32_t scope) {
  std::vector<Clause>& clauses = graph.scopes[scope].clauses;
  if (clauses.size() != 1 || clauses[0].kind != HandlerKind::typed || !clauses[0].type.empty()) return;
  std::map<uint32_t, Position> ends;
  std::vector<uint32_t*> edges;
  std::set<uint32_t> rethrows;
  for (Block& block : graph.blocks) {
    graph.budget.spend(4 + block.successors.size());
    if (!graph.is_within(block.scope, scope)) continue;
    if (block.ends_with(Action::leave)) return;
    for (uint32_t& exit : block.successors) {
      if (graph.is_within(graph.blocks[exit].scope, scope)) continue;
      edges.push_back(&exit);
      if (ends.contains(exit)) continue;
      Matcher matcher(graph, clauses[0]);
      const std::optional<Position> end = matcher.end_of_copy(exit);
      if (!end) return;
      ends[exit] = *end;
      rethrows = matcher.rethrows();
    }
  }
  if (ends.empty() || graph.locals[clauses[0].exception].reads != rethrows.size()) return;
  // A block's list of successors stays where it is when the block moves.
  Cutter cutter(graph);
  for (uint32_t* edge : edges) *edge = cutter.block_at(ends.at(*edge));
  for (const uint32_t id : rethrows) graph.blocks[id].lines.back() = {Action::end_finally};
  for (const Block& block : graph.blocks) {
    if (block.scope != clauses[0].body) continue;
    for (const Line& line : block.lines) {
      if (!line.value) continue;
      walk(*line.value, [&](const Value& part) {
        if (is_store(part) && part.operands[0].is(Op::variable)) graph.locals[part.operands[0].number].is_pinned = true;
      });
    }
  }
  clauses[0] = {.kind = HandlerKind::finally, .body = clauses[0].body};
  graph.drop_unreached();
}

}  // namespace

void recover_finally(Graph& graph) {
  if (graph.style != Style::java) return;
  for (auto scope = static_cast<uint32_t>(graph.scopes.size()); scope-- > 0;) recover(graph, scope);
}

}  // namespace rea::bytecode

#pragma once

// A method as a control-flow graph, and the passes over it in the order in which they run.

#include <limits>

#include "bytecode/values.h"

namespace rea::bytecode {

inline constexpr uint32_t nowhere = std::numeric_limits<uint32_t>::max();

// Stores and monitors are values to evaluate. Any other action ends its block, and a jump needs no line.
struct Line {
  Action action = Action::evaluate;
  std::optional<Value> value;
  std::vector<Address> origins;

  std::optional<uint32_t> defined() const {
    return action == Action::evaluate ? assigned_variable(*value) : std::nullopt;
  }
  bool may_throw() const;
  void add_origins(const Line& other) { origins.insert(origins.end(), other.origins.begin(), other.origins.end()); }
};

struct Block {
  Address address;
  std::vector<Line> lines;
  std::vector<uint32_t> successors;  // of a branch, first where it is taken; of a switch, the default last
  std::vector<int64_t> keys;
  std::vector<uint32_t> handlers;  // in the order tried, until regions are found
  uint32_t scope = 0;

  bool ends_with(Action action) const { return !lines.empty() && lines.back().action == action; }
  bool may_throw() const { return std::ranges::any_of(lines, &Line::may_throw); }
};

struct Catcher : Handler {
  uint32_t entry_block = nowhere;
  uint32_t filter_block = nowhere;

  bool catches_all() const { return kind == HandlerKind::typed && type.empty(); }
};

struct Clause {
  HandlerKind kind = HandlerKind::typed;
  std::string type;
  uint32_t exception = nowhere;  // a variable
  uint32_t body = nowhere;       // a scope
  uint32_t filter = nowhere;     // a scope
};

// The method, the body of a `try`, a handler or a filter. Control comes in only at `entry`.
struct Scope {
  uint32_t parent = nowhere;  // of a handler, that of its `try`
  uint32_t entry = 0;
  std::vector<Clause> clauses;  // of a `try`
  bool is_interlude = false;    // in a `finally` or a filter, which run between other blocks with no edge to show it
};

struct Local : Variable {
  bool is_addressed = false;
  bool is_pinned = false;   // not split, so a read may see any write
  bool is_watched = false;  // a handler may read what it held when something threw
  bool is_caught = false;   // set by a clause
  uint32_t reads = 0;
  uint32_t writes = 0;  // a value that it has on entry is one
  bool has_entry_value = false;

  bool is_single() const { return writes == 1 && !is_pinned; }
  bool is_argument() const { return role == Role::parameter || role == Role::self; }
};

// Work whose amount a hostile method could make quadratic.
class Budget {
 public:
  // Throws once all is spent.
  void spend(size_t steps);

 private:
  int64_t left_ = 60'000'000;
};

struct Graph {
  Style style = Style::csharp;
  Type result;
  std::vector<Block> blocks;  // the entry first; in reverse postorder, but for those added with the regions
  std::vector<Catcher> catchers;
  std::vector<Scope> scopes{1};
  std::vector<Local> locals;
  uint32_t exception = 0;  // the variable that stands for Op::caught
  Budget budget;

  uint32_t add(Local local);
  bool is_within(uint32_t scope, uint32_t outer) const;
  void count_uses();
  // Empties the blocks that nothing leads to any more, and counts the uses in the rest.
  void drop_unreached();
  // For each block, the edges that lead to it, and one more if a scope starts there.
  std::vector<uint32_t> count_entries() const;

  template <typename Visit>
  void each_line(const Visit& visit) {
    for (Block& block : blocks) {
      for (Line& line : block.lines) {
        if (line.value) visit(line);
      }
    }
  }
};

// Takes the instructions out of the method. This and the passes throw an Error for what they cannot show truly.
Graph make_graph(Method& method);
void propagate_constants(Graph& graph, const std::vector<LocalName>& names);
void find_regions(Graph& graph);
void split_variables(Graph& graph, const std::vector<LocalName>& names);
// Says whether it freed a variable whose address was taken only to fill it. That can then be split too.
bool propagate_copies(Graph& graph);
void rebuild_expressions(Graph& graph);
void recover_string_switches(Graph& graph);
void fold_branches(Graph& graph);
void recover_finally(Graph& graph);
void return_in_place(Graph& graph);
void infer_types(Graph& graph);
void spell_values(Graph& graph);

}  // namespace rea::bytecode

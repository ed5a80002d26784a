// From the handlers of each block to nested `try` statements.
//
// CIL's regions nest as they are. Dalvik's are scraps: a range covers only what can throw, in any order, and leaves out
// a handler that an inner one hides. So a `try` is made of the blocks that a handler guards and those on the way from
// their common dominator, provided that the handler could catch nothing from the latter. Failing that it is cut into
// several, whose clauses jump to the one handler.

#include <fmt/core.h>

#include <set>
#include <utility>

#include "base/error.h"
#include "bytecode/graph.h"

namespace rea::bytecode {
namespace {

constexpr unsigned deepest_region = 64;
constexpr size_t longest_release = 4;

using Blocks = std::set<uint32_t>;

bool has_op(const Block& block, Op op) {
  return std::ranges::any_of(block.lines, [&](const Line& line) { return line.value && line.value->is(op); });
}

class Regions {
 public:
  explicit Regions(Graph& graph) : graph_(graph), count_(graph.blocks.size()), before_(count_), thrown_from_(count_) {
    for (uint32_t id = 0; id < count_; ++id) {
      is_quiet_.push_back(graph.style != Style::csharp && !block(id).may_throw());
      for (const uint32_t successor : block(id).successors) before_[successor].push_back(id);
      for (const uint32_t handler : block(id).handlers) {
        const Catcher& catcher = graph.catchers[handler];
        for (const uint32_t start : {catcher.entry_block, catcher.filter_block}) {
          if (start == nowhere) continue;
          before_[start].push_back(id);
          thrown_from_[start].emplace_back(id, handler);
        }
      }
    }
    find_dominators();
  }

  void run() {
    if (graph_.style == Style::java) restore_hidden_handlers();
    Blocks all;
    for (uint32_t id = 0; id < count_; ++id) all.insert(all.end(), id);
    fill(0, all, 0);
  }

 private:
  Block& block(uint32_t id) { return graph_.blocks[id]; }

  uint32_t common_dominator(uint32_t one, uint32_t other) {
    while (one != other) {
      graph_.budget.spend(1);
      uint32_t& later = one > other ? one : other;
      later = dominator_[later];
    }
    return one;
  }

  bool dominates(uint32_t above, uint32_t id) { return common_dominator(above, id) == above; }

  void find_dominators() {
    dominator_.assign(count_, nowhere);
    dominator_[0] = 0;
    for (bool has_changed = true; std::exchange(has_changed, false);) {
      graph_.budget.spend(count_);
      for (uint32_t id = 1; id < count_; ++id) {
        uint32_t found = nowhere;
        for (const uint32_t from : before_[id] | std::views::reverse) {
          if (dominator_[from] != nowhere) found = found == nowhere ? from : common_dominator(found, from);
        }
        has_changed |= std::exchange(dominator_[id], found) != found;
      }
    }
  }

  bool is_hidden(uint32_t handler, const std::vector<uint32_t>& tried_first) const {
    const Catcher& outer = graph_.catchers[handler];
    return outer.kind == HandlerKind::typed && std::ranges::any_of(tried_first, [&](uint32_t other) {
             const Catcher& inner = graph_.catchers[other];
             return inner.kind == HandlerKind::typed && (inner.type.empty() || inner.type == outer.type);
           });
  }

  // What guards a handler's own code lies around its `try` too.
  void restore_hidden_handlers() {
    std::vector<std::vector<uint32_t>> around(graph_.catchers.size());
    for (uint32_t id = count_; id-- > 0;) {
      std::vector<uint32_t>& handlers = block(id).handlers;
      if (handlers.empty()) continue;
      for (const uint32_t outer : around[handlers.back()]) {
        graph_.budget.spend(handlers.size());
        if (std::ranges::find(handlers, outer) == handlers.end() && is_hidden(outer, handlers))
          handlers.push_back(outer);
      }
      uint32_t entry = id;
      for (; entry != 0 && thrown_from_[entry].empty(); entry = dominator_[entry]) graph_.budget.spend(1);
      if (entry == 0) continue;
      std::vector<uint32_t>& known = around[thrown_from_[entry][0].second];
      known = handlers;
      std::erase_if(known, [&](uint32_t handler) { return dominates(entry, graph_.catchers[handler].entry_block); });
    }
  }

  bool is_guarded(uint32_t id, uint32_t handler) {
    return !block(id).handlers.empty() && block(id).handlers.back() == handler;
  }

  bool may_enclose(uint32_t id, uint32_t handler) {
    const std::vector<uint32_t>& handlers = block(id).handlers;
    return is_quiet_[id] || is_guarded(id, handler) ||
           (std::ranges::find(handlers, handler) == handlers.end() && is_hidden(handler, handlers));
  }

  // Whether the handler is the one that a `synchronized` statement has.
  bool releases_monitor(uint32_t handler) {
    uint32_t id = graph_.catchers[handler].entry_block;
    for (size_t step = 0; step < longest_release && is_quiet_[id] && block(id).successors.size() == 1; ++step) {
      if (has_op(block(id), Op::unlock)) return graph_.catchers[handler].catches_all();
      id = block(id).successors[0];
    }
    return false;
  }

  uint32_t just_after_lock(uint32_t header, const Blocks& free) {
    for (uint32_t id = header; id != 0 && free.contains(id); id = dominator_[id]) {
      graph_.budget.spend(1);
      if (has_op(block(dominator_[id]), Op::lock)) return id;
      if (!is_quiet_[dominator_[id]]) break;
    }
    return header;
  }

  // Empty if one `try` cannot hold all that the handler guards. The first block is the entry.
  Blocks whole_body(uint32_t handler, const Blocks& free) {
    graph_.budget.spend(free.size());
    std::vector<uint32_t> work;
    std::ranges::copy_if(free, std::back_inserter(work), [&](uint32_t id) { return is_guarded(id, handler); });
    uint32_t header = work[0];
    for (const uint32_t id : work) header = common_dominator(header, id);
    if (releases_monitor(handler)) header = just_after_lock(header, free);
    work.push_back(header);
    Blocks body;
    while (!work.empty()) {
      const uint32_t id = work.back();
      work.pop_back();
      if (!body.insert(id).second) continue;
      if (!free.contains(id) || !may_enclose(id, handler)) return {};
      if (id == header) continue;
      if (id == graph_.catchers[handler].entry_block) return {};
      graph_.budget.spend(before_[id].size());
      work.insert(work.end(), before_[id].begin(), before_[id].end());
    }
    return body;
  }

  // Adds the blocks that only `body` leads to, as long as they pass the test.
  template <typename Test>
  void extend(Blocks& body, const Blocks& free, const Test& test) {
    for (auto at = free.upper_bound(*body.begin()); at != free.end(); ++at) {
      const uint32_t id = *at;
      graph_.budget.spend(1 + before_[id].size());
      if (std::ranges::all_of(before_[id], [&](uint32_t from) { return body.contains(from); }) && test(id))
        body.insert(id);
    }
  }

  // The handler that each block has next, if it can be another clause of the same `try`.
  std::optional<uint32_t> next_clause(const Blocks& body) {
    std::optional<uint32_t> next;
    for (const uint32_t id : body) {
      if (is_quiet_[id]) continue;
      if (block(id).handlers.empty() || (next && !is_guarded(id, *next))) return std::nullopt;
      next = block(id).handlers.back();
    }
    if (!next) return std::nullopt;
    const Catcher& catcher = graph_.catchers[*next];
    return catches(catcher) && !body.contains(catcher.entry_block) ? next : std::nullopt;
  }

  static bool catches(const Catcher& catcher) {
    return catcher.kind == HandlerKind::typed || catcher.kind == HandlerKind::filtered;
  }

  // In the order tried. They are taken off the blocks.
  std::vector<uint32_t> take_clauses(uint32_t outermost, const Blocks& body) {
    // A catch-all of Java's is most often a `finally`, which is known by having a `try` to itself.
    const Catcher& first = graph_.catchers[outermost];
    const bool is_alone = !catches(first) || (graph_.style == Style::java && first.catches_all());
    std::vector<uint32_t> clauses;
    for (std::optional next = outermost; next; next = is_alone ? std::nullopt : next_clause(body)) {
      graph_.budget.spend(body.size());
      clauses.insert(clauses.begin(), *next);
      for (const uint32_t id : body) {
        if (is_guarded(id, *next)) block(id).handlers.pop_back();
      }
    }
    return clauses;
  }

  // The code that is this clause's alone: none if others come there too.
  Blocks own_code(uint32_t handler, uint32_t entry, const Blocks& body, const Blocks& free) {
    const auto is_own = [&](auto thrown) { return thrown.second == handler && body.contains(thrown.first); };
    const auto is_inside = [&](uint32_t from) {
      const std::vector<uint32_t>& successors = block(from).successors;
      return std::ranges::find(successors, entry) == successors.end() || dominates(entry, from);
    };
    if (!free.contains(entry) || !std::ranges::all_of(thrown_from_[entry], is_own) ||
        !std::ranges::all_of(before_[entry], is_inside)) {
      return {};
    }
    const Catcher& catcher = graph_.catchers[handler];
    Blocks code{entry};
    graph_.budget.spend(free.size());
    for (auto at = free.upper_bound(entry); at != free.end(); ++at) {
      const Address address = block(*at).address;
      const bool is_beyond = entry == catcher.entry_block && catcher.end != Address() &&
                             !AddressRange{catcher.entry, catcher.end}.contains(address);
      if (code.contains(dominator_[*at]) && !is_beyond) code.insert(*at);
    }
    // What was left out must not lead back in.
    for (bool has_changed = true; std::exchange(has_changed, false);) {
      for (const uint32_t id : Blocks(code)) {
        graph_.budget.spend(1 + before_[id].size());
        if (id != entry && !std::ranges::all_of(before_[id], [&](uint32_t from) { return code.contains(from); }))
          has_changed = code.erase(id) != 0;
      }
    }
    return code;
  }

  uint32_t add_scope(uint32_t parent, uint32_t entry, bool is_interlude) {
    graph_.scopes.push_back({parent, entry, {}, is_interlude || graph_.scopes[parent].is_interlude});
    return graph_.scopes.size() - 1;
  }

  [[noreturn]] void refuse(uint32_t handler) const {
    throw Error(ErrorCode::unsupported_target,
                fmt::format("control enters the handler at {}, or what it guards, from the side",
                            hex(graph_.catchers[handler].entry)));
  }

  Clause make_clause(uint32_t handler, uint32_t parent, const Blocks& body, Blocks& free, unsigned depth) {
    const Catcher& catcher = graph_.catchers[handler];
    Clause clause{catcher.kind, catcher.type};
    if (catches(catcher)) {
      const bool has_one_type = !catcher.type.empty() && !catcher.type.contains('|');
      const std::string any = graph_.style == Style::java ? "Throwable" : "";
      Local exception{{.type = {Kind::reference, has_one_type ? catcher.type : any}}};
      exception.is_caught = exception.has_entry_value = true;
      clause.exception = graph_.add(std::move(exception));
    }
    const auto make_scope = [&](uint32_t entry, bool is_interlude) {
      const Blocks code = own_code(handler, entry, body, free);
      if (code.empty() && (is_interlude || graph_.style == Style::csharp)) refuse(handler);
      const uint32_t scope = add_scope(parent, graph_.blocks.size(), is_interlude);
      Block landing{.address = block(entry).address, .successors = {entry}, .scope = scope};
      if (catches(catcher))
        landing.lines.push_back({.value = assignment(variable(graph_.exception), variable(clause.exception))});
      graph_.blocks.push_back(std::move(landing));
      for (const uint32_t id : code) free.erase(id);
      fill(scope, code, depth + 1);
      return scope;
    };
    if (catcher.filter_block != nowhere) clause.filter = make_scope(catcher.filter_block, true);
    clause.body = make_scope(catcher.entry_block, !catches(catcher));
    return clause;
  }

  // The blocks to which control passes from the body and from its handlers.
  size_t count_exits(const Blocks& body, const Blocks& handling) {
    Blocks exits;
    for (const Blocks* part : {&body, &handling}) {
      for (const uint32_t id : *part) exits.insert(block(id).successors.begin(), block(id).successors.end());
    }
    return std::ranges::count_if(exits, [&](uint32_t id) { return !body.contains(id) && !handling.contains(id); });
  }

  // What follows a `try` and cannot throw may as well be inside. Tests are, where that leaves fewer ways out.
  void take_in_quiet_blocks(Blocks& body, const std::vector<uint32_t>& handlers, const Blocks& free) {
    const bool is_finally = graph_.catchers[handlers.back()].catches_all();
    bool takes_tests = releases_monitor(handlers.back());
    const auto may_go_in = [&](uint32_t id) {
      const auto starts_here = [&](uint32_t own) { return graph_.catchers[own].entry_block == id; };
      const size_t ways = block(id).successors.size();
      if (!is_quiet_[id] || has_op(block(id), Op::unlock) || std::ranges::any_of(handlers, starts_here)) return false;
      return ways == 1 || (ways == 0 ? !is_finally : takes_tests);
    };
    extend(body, free, may_go_in);
    Blocks handling, larger = body;
    for (const uint32_t own : handlers) handling.merge(own_code(own, graph_.catchers[own].entry_block, body, free));
    takes_tests = true;
    extend(larger, free, may_go_in);
    if (count_exits(larger, handling) < count_exits(body, handling)) body = std::move(larger);
  }

  void make_try(uint32_t first, uint32_t parent, Blocks& free, unsigned depth) {
    const uint32_t handler = block(first).handlers.back();
    Blocks body = whole_body(handler, free);
    if (body.empty()) {
      if (graph_.style == Style::csharp) refuse(handler);
      body = {first};
      extend(body, free, [&](uint32_t id) {
        return id != graph_.catchers[handler].entry_block && (is_guarded(id, handler) || block(id).lines.empty());
      });
    }
    const std::vector<uint32_t> handlers = take_clauses(handler, body);
    if (graph_.style != Style::csharp) take_in_quiet_blocks(body, handlers, free);
    for (const uint32_t id : body) free.erase(id);
    const uint32_t scope = add_scope(parent, *body.begin(), false);
    fill(scope, body, depth + 1);
    for (const uint32_t own : handlers) {
      Clause clause = make_clause(own, parent, body, free, depth);
      graph_.scopes[scope].clauses.push_back(std::move(clause));
    }
  }

  void fill(uint32_t scope, const Blocks& blocks, unsigned depth) {
    if (depth > deepest_region)
      throw Error(ErrorCode::resource_constraint, fmt::format("its handlers nest more than {} deep", deepest_region));
    graph_.budget.spend(4 * blocks.size());
    for (const uint32_t id : blocks) block(id).scope = scope;
    Blocks free = blocks;
    for (const uint32_t id : blocks) {
      if (free.contains(id) && !block(id).handlers.empty()) make_try(id, scope, free, depth);
    }
  }

  Graph& graph_;
  uint32_t count_;
  std::vector<std::vector<uint32_t>> before_;                            // by a jump or an exception
  std::vector<std::vector<std::pair<uint32_t, uint32_t>>> thrown_from_;  // each block, with its handler
  std::vector<uint32_t> dominator_;
  std::vector<bool> is_quiet_;  // it cannot throw
};

}  // namespace

void find_regions(Graph& graph) {
  if (!graph.catchers.empty()) Regions(graph).run();
}

}  // namespace rea::bytecode

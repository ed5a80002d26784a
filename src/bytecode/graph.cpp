#include "bytecode/graph.h"

#include <fmt/core.h>

#include <set>
#include <tuple>

#include "base/error.h"
#include "bytecode/method_size.h"

namespace rea::bytecode {
namespace {

constexpr size_t most_instructions = 500'000;
constexpr size_t most_handlers_of_block = 256;
constexpr unsigned deepest_value = 64;

[[noreturn]] void refuse(Address address, std::string_view problem) {
  throw Error(ErrorCode::unsupported_target, fmt::format("the code at {} {}", hex(address), problem));
}

size_t least_operands(Op op) {
  if (op == Op::select) return 3;
  if (op >= Op::add && op <= Op::compare) return 2;
  if (op == Op::call || op == Op::create || op == Op::array || op == Op::allocate) return 0;
  return op <= Op::caught ? 0 : 1;
}

class Builder {
 public:
  explicit Builder(Method& method) : method_(method) {
    graph_.style = method.style;
    graph_.result = method.result;
    for (const Variable& variable : method.variables) graph_.add({variable});
    graph_.exception = graph_.add({});
  }

  Graph run() {
    cut_blocks();
    for (const auto& [block, targets] : jumps_) {
      std::vector<uint32_t>& successors = graph_.blocks[block].successors;
      std::vector<uint32_t> all;
      for (const Address target : targets) all.push_back(starts_.at(target));
      all.insert(all.end(), successors.begin(), successors.end());
      successors = std::move(all);
    }
    add_handlers();
    put_in_order();
    return std::move(graph_);
  }

 private:
  void check(Value& value, Address address, unsigned depth) const {
    if (value.is(Op::caught)) value = as(value.wanted, variable(graph_.exception));
    if (depth > deepest_value || value.operands.size() < least_operands(value.op) ||
        (value.is(Op::variable) && value.number >= graph_.locals.size())) {
      refuse(address, "has an operand that does not exist");
    }
    if (value.is_checked) value.effect = std::max(value.effect, Effect::throws);
    for (Value& operand : value.operands) check(operand, address, depth + 1);
  }

  Line line_of(Instruction& instruction) const {
    Line line{instruction.action, std::move(instruction.value)};
    if (!instruction.is_added) line.origins.push_back(instruction.address);
    const Action action = instruction.action;
    const bool may_be_bare = action == Action::leave || action == Action::raise || action == Action::end_finally;
    if ((!line.value && !may_be_bare) || (action == Action::assign && !instruction.place))
      refuse(instruction.address, "lacks an operand");
    if (line.value) check(*line.value, instruction.address, 0);
    if (action == Action::assign) {
      check(*instruction.place, instruction.address, 0);
      line.value = assignment(std::move(*instruction.place), std::move(*line.value));
      line.action = Action::evaluate;
    } else if (action == Action::lock || action == Action::unlock) {
      line.value = unary(action == Action::lock ? Op::lock : Op::unlock, {Kind::none}, std::move(*line.value));
      line.value->effect = Effect::writes;
      line.action = Action::evaluate;
    }
    return line;
  }

  void start_block(Address address, bool is_fallen_into = true) {
    if (is_fallen_into) graph_.blocks.back().successors.push_back(graph_.blocks.size());
    graph_.blocks.push_back({address});
  }

  void add(Instruction& instruction) {
    const Action action = instruction.action;
    const bool is_monitor = action == Action::lock || action == Action::unlock;
    const bool is_test = action == Action::branch || action == Action::switch_on;
    // What cannot throw gets a block of its own, which may then go on either side of the edge of a `try`.
    if ((is_monitor || is_test) && !method_.handlers.empty() && method_.style != Style::csharp)
      start_block(instruction.address);
    if (action != Action::jump) graph_.blocks.back().lines.push_back(line_of(instruction));
    if (action == Action::assign || action == Action::evaluate) return;
    if (is_test || action == Action::jump) {
      if (instruction.targets.size() != (action == Action::switch_on ? instruction.keys.size() : 1))
        refuse(instruction.address, "has the wrong number of targets");
      graph_.blocks.back().keys = std::move(instruction.keys);
      jumps_.emplace_back(graph_.blocks.size() - 1, std::move(instruction.targets));
    }
    // A front end may leave out what does nothing, so the next block starts where this instruction does.
    start_block(instruction.address, is_test || is_monitor);
  }

  void cut_blocks() {
    for (const Instruction& instruction : method_.instructions) {
      for (const Address target : instruction.targets) starts_[target];
    }
    for (const Handler& handler : method_.handlers) {
      for (const Address edge : {handler.guarded.start, handler.guarded.end, handler.entry}) starts_[edge];
      if (handler.kind == HandlerKind::filtered) starts_[handler.filter];
    }
    graph_.blocks.emplace_back();
    auto next = starts_.begin();
    const auto start_up_to = [&](Address address) {
      for (; next != starts_.end() && next->first <= address; ++next) {
        next->second = graph_.blocks.size();
        start_block(next->first);
      }
    };
    for (Instruction& instruction : method_.instructions) {
      if (instruction.address < graph_.blocks.back().address) refuse(instruction.address, "is out of order");
      start_up_to(instruction.address);
      if (graph_.blocks.size() == 1) start_block(instruction.address);
      add(instruction);
    }
    start_up_to({UINT64_MAX});
    graph_.blocks.back().lines.push_back({Action::trap, make(Op::call, {Kind::none}, {}, "runs_past_the_end")});
    method_.instructions = {};
  }

  // Handlers in a row with one range and one entry are one clause: catch (A | B e).
  std::vector<Handler> joined_handlers() const {
    std::vector<Handler> joined;
    for (const Handler& handler : method_.handlers) {
      Handler* last = joined.empty() ? nullptr : &joined.back();
      if (last != nullptr && last->guarded == handler.guarded && last->entry == handler.entry && !last->type.empty() &&
          !handler.type.empty() && last->kind == handler.kind) {
        last->type += " | " + handler.type;
      } else {
        joined.push_back(handler);
      }
    }
    return joined;
  }

  void add_handlers() {
    std::map<std::tuple<HandlerKind, Address, std::string>, uint32_t> known;
    std::vector<Block>& blocks = graph_.blocks;
    for (const Handler& handler : joined_handlers()) {
      const auto [found, is_new] = known.try_emplace({handler.kind, handler.entry, handler.type}, known.size());
      if (is_new) {
        const bool has_filter = handler.kind == HandlerKind::filtered;
        graph_.catchers.push_back(
            {handler, starts_.at(handler.entry), has_filter ? starts_.at(handler.filter) : nowhere});
      }
      for (uint32_t id = starts_.at(handler.guarded.start); id < starts_.at(handler.guarded.end); ++id) {
        std::vector<uint32_t>& handlers = blocks[id].handlers;
        graph_.budget.spend(1 + handlers.size() + blocks[id].lines.size());
        if (graph_.style != Style::csharp && !blocks[id].may_throw()) continue;
        if (std::ranges::find(handlers, found->second) == handlers.end()) handlers.push_back(found->second);
        if (handlers.size() > most_handlers_of_block)
          refuse(blocks[id].address, fmt::format("has more than {} handlers", most_handlers_of_block));
      }
    }
  }

  std::vector<uint32_t> postorder() const {
    std::vector<uint32_t> order;
    std::vector<bool> is_seen(graph_.blocks.size());
    std::vector<std::pair<uint32_t, bool>> work{{0, false}};
    while (!work.empty()) {
      const auto [id, is_done] = work.back();
      work.pop_back();
      if (is_done) order.push_back(id);
      if (is_seen[id]) continue;
      is_seen[id] = true;
      work.emplace_back(id, true);
      std::vector<uint32_t> next = graph_.blocks[id].successors;
      for (const uint32_t handler : graph_.blocks[id].handlers) {
        const Catcher& catcher = graph_.catchers[handler];
        next.push_back(catcher.entry_block);
        if (catcher.filter_block != nowhere) next.push_back(catcher.filter_block);
      }
      std::ranges::sort(next);
      for (const uint32_t successor : next) work.emplace_back(successor, false);
    }
    return order;
  }

  void put_in_order() {
    std::vector<uint32_t> order = postorder();
    std::ranges::reverse(order);
    std::vector<uint32_t> renamed(graph_.blocks.size(), nowhere);
    std::vector<Block> ordered;
    ordered.reserve(order.size());
    for (const uint32_t id : order) {
      renamed[id] = ordered.size();
      ordered.push_back(std::move(graph_.blocks[id]));
    }
    for (Block& block : ordered) {
      for (uint32_t& successor : block.successors) successor = renamed[successor];
    }
    for (Catcher& catcher : graph_.catchers) {
      catcher.entry_block = renamed[catcher.entry_block];
      if (catcher.filter_block != nowhere) catcher.filter_block = renamed[catcher.filter_block];
    }
    graph_.blocks = std::move(ordered);
  }

  Method& method_;
  Graph graph_;
  std::map<Address, uint32_t> starts_;
  std::vector<std::pair<uint32_t, std::vector<Address>>> jumps_;
};

}  // namespace

// Leaving a monitor that is held cannot fail, though compilers guard it.
bool Line::may_throw() const {
  if (action == Action::raise) return true;
  return value && !value->is(Op::unlock) && effect_of(*value) >= Effect::throws;
}

void Budget::spend(size_t steps) {
  left_ -= static_cast<int64_t>(steps);
  if (left_ < 0) throw Error(ErrorCode::resource_constraint, "its variables and handlers are too entangled to follow");
}

uint32_t Graph::add(Local local) {
  locals.push_back(std::move(local));
  return locals.size() - 1;
}

bool Graph::is_within(uint32_t scope, uint32_t outer) const {
  while (scope != nowhere && scope != outer) scope = scopes[scope].parent;
  return scope == outer;
}

void Graph::count_uses() {
  for (Local& local : locals) {
    local.reads = 0;
    local.writes = local.has_entry_value ? 1 : 0;
  }
  each_line([&](const Line& line) {
    walk(*line.value, [&](const Value& part) {
      if (part.is(Op::variable)) ++locals[part.number].reads;
      if (!is_store(part) || !part.operands[0].is(Op::variable)) return;
      Local& local = locals[part.operands[0].number];
      ++local.writes;
      if (is_plain_assignment(part)) --local.reads;
    });
  });
}

void Graph::drop_unreached() {
  std::vector<bool> is_reached(blocks.size());
  std::vector<uint32_t> work;
  work.reserve(scopes.size());
  for (const Scope& scope : scopes) work.push_back(scope.entry);
  while (!work.empty()) {
    const uint32_t id = work.back();
    work.pop_back();
    budget.spend(4 + 4 * blocks[id].lines.size());
    if (!is_reached[id]) work.insert(work.end(), blocks[id].successors.begin(), blocks[id].successors.end());
    is_reached[id] = true;
  }
  for (size_t id = 0; id < blocks.size(); ++id) {
    if (!is_reached[id]) blocks[id] = {};
  }
  count_uses();
}

std::vector<uint32_t> Graph::count_entries() const {
  std::vector<uint32_t> entries(blocks.size());
  for (const Scope& scope : scopes) ++entries[scope.entry];
  for (const Block& block : blocks) {
    for (const uint32_t successor : block.successors) ++entries[successor];
  }
  return entries;
}

void check_operation_count(size_t count) {
  if (count > most_instructions)
    throw Error(ErrorCode::resource_constraint, fmt::format("it has more than {} operations", most_instructions));
}

Graph make_graph(Method& method) {
  check_operation_count(method.instructions.size());
  return Builder(method).run();
}

}  // namespace rea::bytecode

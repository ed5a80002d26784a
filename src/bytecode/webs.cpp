// Splits each variable into webs: the writes that reach a common read, with their reads.

#include <numeric>

#include "bytecode/graph.h"

namespace rea::bytecode {
namespace {

struct Mention {
  uint32_t block;
  uint32_t throws_before;  // lines of the block that may have thrown by the time of a write
  Value* value;
  const Line* line;
  bool is_write;
};

class Splitter {
 public:
  Splitter(Graph& graph, const std::vector<LocalName>& names)
      : graph_(graph), blocks_(graph.blocks.size()), mentions_(graph.locals.size()), names_(graph.locals.size()) {
    for (Local& local : graph.locals) local.is_pinned = false;
    for (const LocalName& name : names) {
      if (name.variable < names_.size()) names_[name.variable].push_back(&name);
    }
    for (uint32_t id = 0; id < blocks_.size(); ++id) {
      for (const uint32_t successor : graph.blocks[id].successors) blocks_[successor].before.push_back(id);
      collect(id);
      if (blocks_[id].throws != 0 || graph.style == Style::csharp) add_exception_edges(id);
    }
  }

  void run() {
    for (uint32_t id = 0; id < mentions_.size(); ++id) {
      Local& local = graph_.locals[id];
      local.has_entry_value |= local.is_argument();
      if (local.is_pinned) local.is_watched = graph_.scopes.size() > 1;
      if (!local.is_pinned && !local.is_caught && !mentions_[id].empty()) split(id);
    }
    std::ranges::move(zeroes_, std::back_inserter(graph_.blocks[0].lines));
  }

 private:
  struct BlockFacts {
    std::vector<uint32_t> before, thrown_from;
    uint32_t throws = 0;
    // The rest is of `variable` alone.
    uint32_t variable = nowhere;
    uint32_t on_entry = nowhere;  // a web
    std::vector<uint32_t> writes;
  };

  void collect(uint32_t id) {
    Block& block = graph_.blocks[id];
    uint32_t& throws = blocks_[id].throws;
    for (Line& line : block.lines) {
      if (line.may_throw()) ++throws;
      if (!line.value) continue;
      const std::optional<uint32_t> defined = line.defined();
      walk(defined ? line.value->operands[1] : *line.value, [&](Value& part) {
        if (part.is(Op::variable)) mentions_[part.number].push_back({id, throws, &part, &line, false});
        if (!part.is(Op::address_of) || !part.operands[0].is(Op::variable)) return;
        Local& local = graph_.locals[part.operands[0].number];
        local.is_addressed = local.is_pinned = true;
      });
      if (!defined) continue;
      mentions_[*defined].push_back({id, throws, line.value->operands.data(), &line, true});
      Local& local = graph_.locals[*defined];
      local.is_pinned |= graph_.scopes[block.scope].is_interlude && local.role != Role::temporary;
    }
  }

  void add_exception_edges(uint32_t id) {
    std::vector<std::string_view> caught;
    for (uint32_t scope = graph_.blocks[id].scope; scope != nowhere; scope = graph_.scopes[scope].parent) {
      for (const Clause& clause : graph_.scopes[scope].clauses) {
        graph_.budget.spend(4 + caught.size());
        if (graph_.style == Style::java) {
          const auto hides = [&](std::string_view type) { return type.empty() || type == clause.type; };
          if (std::ranges::any_of(caught, hides)) continue;
          caught.push_back(clause.type);
        }
        blocks_[graph_.scopes[clause.body].entry].thrown_from.push_back(id);
        if (clause.filter != nowhere) blocks_[graph_.scopes[clause.filter].entry].thrown_from.push_back(id);
      }
    }
  }

  uint32_t find(uint32_t web) {
    while (webs_[web] != web) web = webs_[web] = webs_[webs_[web]];
    return web;
  }

  void unite(uint32_t one, uint32_t other) { webs_[find(one)] = find(other); }

  BlockFacts& facts(uint32_t id) {
    BlockFacts& block = blocks_[id];
    if (std::exchange(block.variable, variable_) != variable_) {
      block.on_entry = nowhere;
      block.writes.clear();
    }
    return block;
  }

  uint32_t web_on_entry(uint32_t id) {
    BlockFacts& block = facts(id);
    if (block.on_entry == nowhere) {
      block.on_entry = webs_.size();
      webs_.push_back(block.on_entry);
      work_.push_back(id);
    }
    return block.on_entry;
  }

  uint32_t latest_web(uint32_t id) { return facts(id).writes.empty() ? web_on_entry(id) : facts(id).writes.back(); }

  // A handler sees each value that is held while something may throw. A `finally` sees the last one too.
  void join_thrown(uint32_t web, uint32_t from) {
    const BlockFacts& block = facts(from);
    graph_.budget.spend(1 + block.writes.size());
    uint32_t thrown = 0;
    for (size_t index = 0; index <= block.writes.size(); ++index) {
      const bool is_last = index == block.writes.size();
      const uint32_t until = is_last ? block.throws : mentions_[variable_][block.writes[index]].throws_before;
      if (std::exchange(thrown, until) != until || graph_.style == Style::csharp)
        unite(web, index == 0 ? web_on_entry(from) : block.writes[index - 1]);
    }
  }

  // Returns the webs that a handler reads.
  std::vector<uint32_t> join_webs() {
    const std::vector<Mention>& mentions = mentions_[variable_];
    webs_.resize(mentions.size());
    std::iota(webs_.begin(), webs_.end(), 0);
    for (uint32_t index = 0; index < mentions.size(); ++index) {
      if (mentions[index].is_write) {
        facts(mentions[index].block).writes.push_back(index);
      } else {
        unite(index, latest_web(mentions[index].block));
      }
    }
    std::vector<uint32_t> watched;
    while (!work_.empty()) {
      const BlockFacts& block = blocks_[work_.back()];
      work_.pop_back();
      graph_.budget.spend(1 + block.before.size());
      for (const uint32_t from : block.before) unite(block.on_entry, latest_web(from));
      for (const uint32_t from : block.thrown_from) join_thrown(block.on_entry, from);
      if (!block.thrown_from.empty()) watched.push_back(block.on_entry);
    }
    return watched;
  }

  void take_name(Local& local, const Mention& mention) {
    if (!local.name.empty() || mention.is_write || mention.line->origins.empty()) return;
    graph_.budget.spend(names_[variable_].size());
    for (const LocalName* name : names_[variable_]) {
      if (!name->range.contains(mention.line->origins[0])) continue;
      local.name = name->name;
      if (name->type.kind != Kind::unknown) local.type = name->type;
    }
  }

  void split(uint32_t id) {
    variable_ = id;
    const std::vector<uint32_t> watched = join_webs();
    Local fresh{static_cast<const Variable&>(graph_.locals[id])};
    if (fresh.is_argument()) fresh.role = Role::local;
    if (fresh.is_reused) fresh = {};
    std::vector<uint32_t> locals(webs_.size(), nowhere);
    if (const uint32_t first = facts(0).on_entry; first != nowhere) {
      locals[find(first)] = id;
      if (graph_.locals[id].role == Role::local) {
        zeroes_.push_back({.value = assignment(variable(id), number(0))});
      } else {
        graph_.locals[id].has_entry_value = true;
      }
    }
    for (uint32_t index = 0; index < mentions_[id].size(); ++index) {
      uint32_t& local = locals[find(index)];
      if (local == nowhere) local = graph_.add(fresh);
      mentions_[id][index].value->number = local;
      take_name(graph_.locals[local], mentions_[id][index]);
    }
    for (const uint32_t web : watched) graph_.locals[locals[find(web)]].is_watched = true;
  }

  Graph& graph_;
  std::vector<BlockFacts> blocks_;
  std::vector<std::vector<Mention>> mentions_;
  std::vector<std::vector<const LocalName*>> names_;
  std::vector<Line> zeroes_;
  uint32_t variable_ = 0;
  std::vector<uint32_t> webs_;  // a union-find over the mentions, and then the entries of blocks
  std::vector<uint32_t> work_;
};

}  // namespace

void split_variables(Graph& graph, const std::vector<LocalName>& names) {
  Splitter(graph, names).run();
  graph.count_uses();
}

}  // namespace rea::bytecode

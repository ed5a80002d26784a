// Removes the variables that only stand for a constant or for another variable.

#include <set>
#include <span>

#include "bytecode/expressions.h"

namespace rea::bytecode {
namespace {

constexpr size_t longest_repeated_string = 40;
constexpr size_t lines_searched = 48;

bool is_stable(const Graph& graph, const Value& value, const Local& holder) {
  if (value.is(Op::variable)) return graph.locals[value.number].is_single();
  if (value.is(Op::address_of)) return value.operands[0].is(Op::variable);
  return is_literal(value) && (holder.reads == 1 || value.text.size() <= longest_repeated_string);
}

// The one write of a web comes before its reads on every path, so a source with one write cannot change in between.
void replace_stable(Graph& graph) {
  std::vector<std::optional<Value>> sources(graph.locals.size());
  for (Block& block : graph.blocks) {
    std::erase_if(block.lines, [&](Line& line) {
      const std::optional<uint32_t> defined = line.defined();
      if (!defined) return false;
      const Local& local = graph.locals[*defined];
      Value& source = line.value->operands[1];
      if (!local.is_single() || local.reads == 0 || !is_stable(graph, source, local)) return false;
      for (; source.is(Op::variable) && sources[source.number];) substitute(source, *sources[source.number], {});
      if (!local.name.empty()) {
        Local* original = source.is(Op::variable) ? &graph.locals[source.number] : nullptr;
        if (original == nullptr || original->is_argument() || !original->name.empty()) return false;
        original->name = local.name;
        if (!original->is_caught) original->type = local.type;
      }
      if (source.is(Op::variable)) graph.locals[source.number].is_watched |= local.is_watched;
      if (local.role != Role::temporary) source.wanted = local.type;
      sources[*defined] = std::move(source);
      return true;
    });
  }
  graph.each_line([&](Line& line) {
    walk(*line.value, [&](Value& part) {
      while (part.is(Op::variable) && sources[part.number]) substitute(part, *sources[part.number], {});
    });
  });
}

// `t = allocate; ...; construct(t, a)` is `t = new T(a)`: nothing may use the object in between.
void join_constructors(Graph& graph) {
  std::map<uint64_t, std::pair<Type, bool>> allocated;
  std::set<uint64_t> doubtful;  // it may hold several new objects, or share one
  graph.each_line([&](const Line& line) {
    const std::optional<uint32_t> defined = line.defined();
    if (!defined) return;
    const Value& source = line.value->operands[1];
    if (source.is(Op::variable) && !graph.locals[source.number].is_single()) doubtful.insert(source.number);
    if (!source.is(Op::allocate)) return;
    if (!allocated.try_emplace(*defined, source.type, false).second || graph.locals[*defined].role == Role::self)
      doubtful.insert(*defined);
  });
  for (const uint64_t id : doubtful) allocated.erase(id);
  graph.each_line([&](Line& line) {
    Value& value = *line.value;
    if (!value.is(Op::construct)) return;
    Value object = value.operands[0];
    if (object.is(Op::address_of)) {
      keep_operand(object, 0);
      value.type = {Kind::other, value.text};
    } else if (const auto found = allocated.find(object.number); object.is(Op::variable) && found != allocated.end()) {
      value.type = found->second.first;
      found->second.second = true;
    } else {
      return;
    }
    value.op = Op::create;
    value.operands.erase(value.operands.begin());
    value = assignment(std::move(object), std::move(value));
  });
  for (Block& block : graph.blocks) {
    std::erase_if(block.lines, [&](const Line& line) {
      const std::optional<uint32_t> defined = line.defined();
      return defined && line.value->operands[1].is(Op::allocate) && allocated[*defined].second;
    });
  }
}

// The same where the object is put in a variable that is set elsewhere too, and a copy of that is constructed.
void join_copied_constructors(Block& block) {
  std::map<uint64_t, std::pair<size_t, size_t>> holders;  // the line that allocated its object, and the one that set it
  std::vector<std::vector<Line>> after(block.lines.size());
  for (size_t index = 0; index < block.lines.size() && block.lines[index].value; ++index) {
    Value& value = *block.lines[index].value;
    if (const std::optional<uint32_t> defined = block.lines[index].defined()) {
      const Value& source = value.operands[1];
      const auto held = source.is(Op::variable) ? holders.find(source.number) : holders.end();
      if (source.is(Op::allocate) || held != holders.end()) {
        holders[*defined] = {source.is(Op::allocate) ? index : held->second.first, index};
      } else {
        holders.erase(*defined);
      }
    }
    if (!value.is(Op::construct) || !value.operands[0].is(Op::variable) || holders.size() > lines_searched) continue;
    const uint64_t object = value.operands[0].number;
    if (!holders.contains(object)) continue;
    const size_t allocation = holders[object].first;
    value.op = Op::create;
    value.type = block.lines[allocation].value->operands[1].type;
    value.operands.erase(value.operands.begin());
    value = assignment(variable(object), std::move(value));
    std::erase_if(holders, [&](const auto& holder) {
      if (holder.second.first != allocation) return false;
      if (holder.first != object)
        after[index].push_back({.value = assignment(variable(holder.first), variable(object))});
      block.lines[holder.second.second].value = number(0);
      return true;
    });
  }
  for (size_t index = after.size(); index-- > 0;)
    block.lines.insert(block.lines.begin() + static_cast<ptrdiff_t>(index) + 1, after[index].begin(),
                       after[index].end());
}

bool free_unaddressed(Graph& graph) {
  if (std::ranges::none_of(graph.locals, &Local::is_addressed)) return false;
  std::vector<bool> is_addressed(graph.locals.size());
  graph.each_line([&](Line& line) {
    walk(*line.value, [&](Value& part) {
      read_directly(graph, part);
      if (part.is(Op::address_of) && part.operands[0].is(Op::variable)) is_addressed[part.operands[0].number] = true;
    });
  });
  bool has_freed = false;
  for (size_t id = 0; id < is_addressed.size(); ++id) {
    if (!graph.locals[id].is_addressed || is_addressed[id]) continue;
    graph.locals[id].is_addressed = false;
    has_freed = true;
  }
  return has_freed;
}

// Has the lines read `source` for `copy`, if all of its `reads` come before the source changes.
bool forward(Graph& graph, std::span<Line> lines, uint32_t copy, uint32_t source, size_t reads) {
  size_t found = 0, count = 0;
  while (found < reads && count < std::min(lines.size(), lines_searched)) {
    const Line& line = lines[count++];
    if (line.value) found += count_mentions(*line.value, copy);
    if (line.defined() == source) break;
  }
  if (found != reads || graph.locals[source].is_addressed) return false;
  for (Line& line : lines.first(count)) {
    if (!line.value) continue;
    walk(*line.value, [&](Value& part) {
      if (is_variable(part, copy)) part.number = source;
    });
  }
  graph.locals[source].reads += reads;
  return true;
}

// Whether the first line is no longer needed.
bool forward_first(Graph& graph, std::span<Line> lines) {
  const std::optional<uint32_t> copy = lines[0].defined();
  if (!copy) return false;
  const Local& local = graph.locals[*copy];
  if (!local.is_single() || !local.name.empty() || local.reads < 2) return false;
  Value& value = lines[0].value->operands[1];
  if (value.is(Op::variable) && forward(graph, lines.subspan(1), *copy, value.number, local.reads)) return true;
  // `t = e; x = t; f(t)` is `x = e; f(x)`.
  const std::optional<uint32_t> kept = lines.size() > 1 ? lines[1].defined() : std::nullopt;
  if (!kept || !is_variable(lines[1].value->operands[1], *copy)) return false;
  const Type& type = graph.locals[*kept].type;
  const bool loses_type = type.kind == Kind::reference && type.name != value.type.name;
  if (loses_type || !forward(graph, lines.subspan(2), *copy, *kept, local.reads - 1)) return false;
  lines[1].value->operands[1] = std::move(value);
  lines[1].add_origins(lines[0]);
  return true;
}

}  // namespace

void substitute(Value& use, Value value, const Type& declared) {
  if (use.wanted.kind != Kind::unknown) {
    value.wanted = std::move(use.wanted);
  } else if (declared.kind != Kind::unknown) {
    value.wanted = declared;
  }
  use = std::move(value);
}

bool read_directly(const Graph& graph, Value& value) {
  if (!value.is(Op::indirect) || !value.operands[0].is(Op::address_of)) return false;
  const Value& place = value.operands[0].operands[0];
  const Type& held = place.is(Op::variable) ? graph.locals[place.number].type : place.type;
  const Kind said = value.type.kind;
  bool is_alike = said == Kind::unknown || (said == held.kind && (said != Kind::other || held.name == value.type.name));
  if (is_integer(said) && (is_integer(held.kind) || held.kind == Kind::boolean))
    is_alike = bits_of(said) == (held.kind == Kind::boolean ? 8 : bits_of(held.kind));
  if (!is_alike && (held.name.empty() || held.name != value.type.name)) return false;
  keep_operand(value, 0);
  keep_operand(value, 0);
  return true;
}

bool propagate_copies(Graph& graph) {
  replace_stable(graph);
  join_constructors(graph);
  for (Block& block : graph.blocks) join_copied_constructors(block);
  const bool has_freed = free_unaddressed(graph);
  graph.count_uses();
  for (Block& block : graph.blocks) {
    std::vector<Line> kept;
    for (size_t index = 0; index < block.lines.size(); ++index) {
      if (!forward_first(graph, std::span(block.lines).subspan(index))) kept.push_back(std::move(block.lines[index]));
    }
    block.lines = std::move(kept);
  }
  graph.count_uses();
  return has_freed;
}

}  // namespace rea::bytecode

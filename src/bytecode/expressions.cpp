#include "bytecode/expressions.h"

#include <bit>
#include <span>
#include <utility>

#include "bytecode/conversions.h"

namespace rea::bytecode {
namespace {

constexpr size_t lines_searched = 12;
constexpr size_t most_elements = 256;

// In nodes. Compiled C has long runs of arithmetic that nobody wrote as one expression.
size_t largest_line(Style style) { return style == Style::c ? 48 : 240; }

// All that decides whether two pieces of code may change places.
class Footprint {
 public:
  explicit Footprint(const Graph& graph) : graph_(graph) {}

  void add(const Value& value) {
    if (value.is(Op::variable)) {
      read_.push_back(value.number);
      if (graph_.locals[value.number].is_addressed) raise(Effect::reads);
    } else if (value.is(Op::address_of)) {
      add_operands(value.operands[0]);
      if (value.operands[0].effect >= Effect::throws) raise(value.operands[0].effect);
    } else if (is_store(value)) {
      add_place(value);
      add(value.operands[1]);
      add_store(value.operands[0]);
    } else {
      add_operands(value);
    }
    raise(value.effect);
  }

  // What a store does before its value is evaluated.
  void add_place(const Value& store) {
    if (is_plain_assignment(store)) {
      add_operands(store.operands[0]);
    } else {
      add(store.operands[0]);
    }
  }

  bool may_throw() const { return effect_ >= Effect::throws; }
  bool has_stores() const { return !written_.empty(); }
  bool shares_data(const Footprint& other) const { return changes(other) || other.changes(*this); }

  bool conflicts(const Footprint& other) const {
    return shares_data(other) || (may_throw() && (other.may_throw() || other.is_watched_)) ||
           (is_watched_ && other.may_throw());
  }

 private:
  void raise(Effect effect) { effect_ = std::max(effect_, effect); }

  void add_operands(const Value& value) {
    for (const Value& operand : value.operands) add(operand);
  }

  void add_store(const Value& place) {
    if (!place.is(Op::variable) || graph_.locals[place.number].is_addressed) raise(Effect::writes);
    if (!place.is(Op::variable)) return;
    written_.push_back(place.number);
    is_watched_ |= graph_.locals[place.number].is_watched;
  }

  bool changes(const Footprint& other) const {
    return (effect_ == Effect::writes && other.effect_ != Effect::none) ||
           std::ranges::find_first_of(written_, other.read_) != written_.end() ||
           std::ranges::find_first_of(written_, other.written_) != written_.end();
  }

  const Graph& graph_;
  Effect effect_ = Effect::none;
  std::vector<uint32_t> read_, written_;
  bool is_watched_ = false;
};

// From the mention up to `value`.
bool find_path(Value& value, uint32_t variable, std::vector<Value*>& path) {
  if (!is_variable(value, variable) &&
      std::ranges::none_of(value.operands, [&](Value& operand) { return find_path(operand, variable, path); })) {
    return false;
  }
  path.push_back(&value);
  return true;
}

bool is_lazy(Op op) { return op == Op::select || op == Op::logical_and || op == Op::logical_or || op == Op::coalesce; }

// It stays at the top of its loop, to become the variable of a `foreach`.
bool is_next_item(const Value& value) {
  if (value.is(Op::cast)) return is_next_item(value.operands[0]);
  return value.is(Op::method) && value.operands.size() == 1 && (calls(value, "get_Current") || calls(value, "next"));
}

// Naming it twice is the same as naming it once.
bool is_simple_place(const Value& place) {
  const bool is_place = place.is(Op::variable) || place.is(Op::name) || place.is(Op::field) || place.is(Op::element) ||
                        place.is(Op::indirect) || place.is(Op::address_of);
  return is_place && std::ranges::all_of(place.operands, [&](const Value& part) {
           return part.is(Op::variable) || is_literal(part) || (part.is(Op::address_of) && is_simple_place(part));
         });
}

bool is_new_builder(const Value& value) {
  if (value.is(Op::method) && value.text == "append") return is_new_builder(value.operands[0]);
  return value.is(Op::create) && value.type.name == "StringBuilder";
}

class Rebuilder {
 public:
  explicit Rebuilder(Graph& graph) : graph_(graph) {}

  void drop_idle_lines(Block& block) {
    for (Line& line : block.lines | std::views::reverse) {
      if (line.action != Action::evaluate || !is_idle(line)) done_.push_back(std::move(line));
    }
    std::ranges::reverse(done_);
    block.lines = std::move(done_);
  }

  void run(Block& block) {
    done_.reserve(block.lines.size());
    for (Line& line : block.lines) {
      if (line.value) simplify(*line.value);
      if (line.action == Action::evaluate && is_idle(line)) continue;
      while (line.value && (pull(line) || fuse(line))) simplify(*line.value);
      done_.push_back(std::move(line));
    }
    block.lines = std::move(done_);
  }

 private:
  Local& local(uint64_t id) { return graph_.locals[id]; }

  void forget_reads(const Value& value) {
    walk(value, [&](const Value& part) {
      if (part.is(Op::variable)) --local(part.number).reads;
    });
  }

  void simplify(Value& value) {
    for (Value& operand : value.operands) simplify(operand);
    if (value.operands.empty()) return;
    const Value& first = value.operands[0];
    if (read_directly(graph_, value)) return;
    if (value.is(Op::field) && value.effect == Effect::throws && is_never_null(first)) {
      value.effect = Effect::reads;
    } else if ((value.is(Op::divide) || value.is(Op::remainder)) && value.operands[1].is(Op::number) &&
               static_cast<int64_t>(value.operands[1].number) > 0) {
      value.effect = Effect::none;
    }
  }

  // CIL adds bytes to it, and C# elements.
  bool is_typed_pointer(const Value& place) {
    const Type& type = place.is(Op::variable) ? local(place.number).type : place.type;
    return (type.kind == Kind::pointer || type.kind == Kind::unknown) && graph_.style == Style::csharp &&
           type.name != "byte*";
  }

  bool is_never_null(const Value& object) {
    if (object.is(Op::address_of)) return true;
    return object.is(Op::variable) && local(object.number).role == Role::self && local(object.number).writes == 1;
  }

  // Drops a store that nothing reads, and says whether the whole line can go. A string is kept for the reader.
  bool is_idle(Line& line) {
    if (const std::optional<uint32_t> defined = line.defined()) {
      Local& target = local(*defined);
      if (target.reads != 0 || target.is_pinned || line.value->operands[1].is(Op::string)) return false;
      --target.writes;
      keep_operand(*line.value, 1);
    }
    if (effect_of(*line.value) >= Effect::throws || contains(*line.value, is_store)) return false;
    forget_reads(*line.value);
    return true;
  }

  bool keeps_order(const Value& moved, std::span<Value* const> path, std::span<const Line> between) const {
    Footprint mine(graph_), passed(graph_), beside(graph_);
    mine.add(moved);
    for (const Line& line : between) passed.add(*line.value);
    for (size_t level = 1; level < path.size(); ++level) {
      const Value& parent = *path[level];
      const auto position = static_cast<size_t>(path[level - 1] - parent.operands.data());
      if (position != 0 && is_lazy(parent.op) && (mine.may_throw() || mine.has_stores())) return false;
      for (size_t index = 0; index < parent.operands.size(); ++index) {
        if (index < position && is_store(parent)) {
          passed.add_place(parent);
        } else if (index < position) {
          passed.add(parent.operands[index]);
        } else if (index > position && graph_.style == Style::c && !is_lazy(parent.op)) {
          beside.add(parent.operands[index]);  // C does not say which operand comes first
        }
      }
    }
    return !mine.conflicts(passed) && !mine.shares_data(beside);
  }

  // CIL stores a value in order to call a method of it. That is no copy of something which the method could change.
  bool is_stored_receiver(const Value& value, std::span<Value* const> path) {
    if (path.size() < 3 || !path[1]->is(Op::address_of) || path[1] != path[2]->operands.data()) return false;
    if (!path[2]->is(Op::method) || path[2]->type.kind == Kind::pointer) return false;
    const Kind kind = local(path[0]->number).type.kind;
    if (kind >= Kind::boolean && kind <= Kind::float64) return true;
    return value.is(Op::call) || value.is(Op::method) || value.is(Op::create);
  }

  bool pull_from(size_t index, Line& line) {
    const std::optional<uint32_t> defined = done_[index].defined();
    if (!defined) return false;
    Local& holder = local(*defined);
    if (holder.reads != 1 || holder.writes != 1) return false;
    if (!holder.name.empty() && (!line.defined() || local(*line.defined()).name != holder.name)) return false;
    std::vector<Value*> path;
    if (!find_path(*line.value, *defined, path)) return false;
    Value& value = done_[index].value->operands[1];
    if (holder.is_addressed && !is_stored_receiver(value, path)) return false;
    const bool is_only_stored = line.defined() && (path.size() == 2 || (path.size() == 3 && path[1]->is(Op::cast)));
    if (is_next_item(value) && index == 0 && !is_only_stored) return false;
    if (size(value) + size(*line.value) > largest_line(graph_.style)) return false;
    if (!keeps_order(value, path, std::span(done_).subspan(index + 1))) return false;
    substitute(*path[holder.is_addressed ? 1 : 0], std::move(value),
               holder.role == Role::temporary ? Type() : holder.type);
    holder.reads = holder.writes = 0;
    line.add_origins(done_[index]);
    done_.erase(done_.begin() + static_cast<ptrdiff_t>(index));
    return true;
  }

  bool pull(Line& line) {
    for (size_t back = 1; back <= std::min(done_.size(), lines_searched); ++back) {
      if (pull_from(done_.size() - back, line)) return true;
    }
    return false;
  }

  bool fuse(Line& line) {
    if (line.action != Action::evaluate) return false;
    return make_compound(*line.value) ||
           (!done_.empty() && (make_step(line) || make_array(line) || fill_array(line) || make_chain(line)));
  }

  // Makes the line the last one that is done, with the origins of both.
  void take_last(Line& line) {
    done_.back().add_origins(line);
    line = std::move(done_.back());
    done_.pop_back();
  }

  // `t.f = t.f + x` is `t.f += x`, after which `t` may have one read.
  bool make_compound(Value& store) {
    if (!is_plain_assignment(store) || store.operands[0].is(Op::variable)) return false;
    const Value& place = store.operands[0];
    Value& sum = store.operands[1];
    const bool has_sign = sum.is(Op::divide) || sum.is(Op::remainder) || sum.is(Op::shift_right);
    if (!is_arithmetic(sum.op) || has_sign || sum.is_checked || !is_simple_place(place)) return false;
    if (!equal(place, sum.operands[0]) || place.type.kind == Kind::boolean || is_typed_pointer(place)) return false;
    forget_reads(place);
    store.number = std::to_underlying(sum.op);
    Value amount = std::move(sum.operands[1]);
    sum = std::move(amount);
    return true;
  }

  // `t = x; x = t + 1` is `t = x++`.
  bool make_step(Line& line) {
    const std::optional<uint32_t> old = done_.back().defined();
    if (!old || graph_.style == Style::c || !is_plain_assignment(*line.value)) return false;
    Value& place = done_.back().value->operands[1];
    const Value& sum = line.value->operands[1];
    if ((!sum.is(Op::add) && !sum.is(Op::subtract)) || sum.is_checked || is_float(sum.type.kind)) return false;
    if (!is_variable(sum.operands[0], *old) || !is_number(sum.operands[1], 1) || !local(*old).is_single()) return false;
    if (!is_simple_place(place) || !equal(place, line.value->operands[0]) || is_typed_pointer(place)) return false;
    --local(*old).reads;
    if (!place.is(Op::variable)) forget_reads(place);
    place = binary(Op::step, {}, std::move(place), number(1));
    place.number = std::to_underlying(sum.op);
    take_last(line);
    return true;
  }

  // `t = new T[2]; t[0] = a; t[1] = b` is `t = new T[] { a, b }`.
  bool make_array(Line& line) {
    if (!is_plain_assignment(*line.value)) return false;
    const Value& last = line.value->operands[0];
    if (!last.is(Op::element) || last.operands.size() != 2 || !last.operands[1].is(Op::number)) return false;
    if (last.operands[1].number >= std::min(done_.size(), most_elements)) return false;
    const size_t count = last.operands[1].number + 1, start = done_.size() - count;
    const std::optional<uint32_t> array = done_[start].defined();
    if (!array || local(*array).is_watched || local(*array).is_addressed) return false;
    Value& made = done_[start].value->operands[1];
    if (!made.is(Op::new_array) || !is_number(made.operands[0], static_cast<int64_t>(count))) return false;
    const auto store = [&](size_t index) -> Line& { return index + 1 == count ? line : done_[start + 1 + index]; };
    for (size_t index = 0; index < count; ++index) {
      const Value& value = *store(index).value;
      if (!is_plain_assignment(value) || count_mentions(value, *array) != 1) return false;
      const Value& place = value.operands[0];
      if (!place.is(Op::element) || !is_variable(place.operands[0], *array) ||
          !is_number(place.operands.back(), static_cast<int64_t>(index))) {
        return false;
      }
    }
    const Type element = type_named(made.text, graph_.style);
    made = {.op = Op::array, .type = {Kind::reference, made.text + "[]"}};
    for (size_t index = 0; index < count; ++index) {
      made.operands.push_back(as(element, std::move(store(index).value->operands[1])));
      if (index + 1 != count) done_[start].add_origins(store(index));
    }
    local(*array).reads -= count;
    done_.resize(start + 1);
    take_last(line);
    return true;
  }

  // `t = new int[2]; InitializeArray(t, bytes(0100000002000000))` is `t = new int[] { 1, 2 }`.
  bool fill_array(Line& line) {
    constexpr std::string_view opening = "bytes(";
    const std::optional<uint32_t> array = done_.back().defined();
    const Value& call = *line.value;
    if (!array || !calls(call, "RuntimeHelpers.InitializeArray") || call.operands.size() != 2) return false;
    Value& made = done_.back().value->operands[1];
    const std::string_view data = call.operands[1].text;
    if (!is_variable(call.operands[0], *array) || !made.is(Op::new_array) || !data.starts_with(opening)) return false;
    const Type element = type_named(made.text, graph_.style);
    const std::string_view digits = data.substr(opening.size(), data.size() - opening.size() - 1);
    const size_t width = bits_of(element.kind) / 4;
    if (!is_integer(element.kind) || !is_number(made.operands[0], static_cast<int64_t>(digits.size() / width)))
      return false;
    made = {.op = Op::array, .type = made.type};
    for (size_t start = 0; start + width <= digits.size(); start += width) {
      const uint64_t swapped = parse_unsigned(digits.substr(start, width), 16).value_or(0);
      made.operands.push_back(number(static_cast<int64_t>(std::byteswap(swapped << (64 - 4 * width)))));
      force(made.operands.back(), element);
    }
    --local(*array).reads;
    take_last(line);
    return true;
  }

  // `t = new StringBuilder(); t.append(a)` is `t = new StringBuilder().append(a)`.
  bool make_chain(Line& line) {
    const std::optional<uint32_t> builder = done_.back().defined();
    Value& call = *line.value;
    if (!builder || !call.is(Op::method) || call.text != "append" || local(*builder).is_watched) return false;
    Value& chain = done_.back().value->operands[1];
    if (!is_variable(call.operands[0], *builder) || count_mentions(call, *builder) != 1 || !is_new_builder(chain) ||
        size(chain) > largest_line(graph_.style)) {
      return false;
    }
    --local(*builder).reads;
    call.type = chain.type;
    call.operands[0] = std::move(chain);
    chain = std::move(call);
    take_last(line);
    return true;
  }

  Graph& graph_;
  std::vector<Line> done_;
};

}  // namespace

void rebuild_block(Graph& graph, Block& block) { Rebuilder(graph).run(block); }

// Backwards, so that a store is known to be idle when it is reached.
void rebuild_expressions(Graph& graph) {
  for (Block& block : graph.blocks | std::views::reverse) {
    Rebuilder(graph).drop_idle_lines(block);
    rebuild_block(graph, block);
  }
}

}  // namespace rea::bytecode

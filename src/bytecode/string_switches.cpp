// A `switch` on a string is compiled to tests of its hash, each of which leads to comparisons with the literals that
// have that hash. Java's comparisons only set an index, for a second switch.

#include <set>
#include <utility>

#include "base/text.h"
#include "bytecode/graph.h"

namespace rea::bytecode {
namespace {

constexpr size_t most_blocks = 4096;

uint32_t hash_of(std::string_view text, Style style) {
  uint32_t hash = style == Style::java ? 0 : 0x811c9dc5;
  const auto add = [&](uint32_t unit) { hash = style == Style::java ? hash * 31 + unit : (hash ^ unit) * 0x1000193; };
  while (!text.empty()) {
    const CodePoint point = first_code_point(text);
    if (point.value > 0xffff) add(0xd7c0 + (point.value >> 10));
    add(point.value > 0xffff ? 0xdc00 + (point.value & 0x3ff) : point.value);
    text.remove_prefix(std::max<size_t>(1, point.length));
  }
  return hash;
}

bool is_hash(const Value& value, Style style) {
  if (value.operands.size() != 1 || !value.operands[0].is(Op::variable)) return false;
  return style == Style::java ? calls(value, "hashCode") && value.operands[0].wanted.name == "String"
                              : calls(value, "<PrivateImplementationDetails>.ComputeStringHash");
}

// Less any negation, with the successor that is taken if it holds.
std::pair<const Value*, size_t> positive_test(const Value& test) {
  const bool is_zero_test = (test.is(Op::equal) || test.is(Op::not_equal)) && is_number(test.operands[1], 0) &&
                            test.operands[0].type.kind == Kind::boolean;
  if (!is_zero_test && !test.is(Op::logical_not)) return {&test, 0};
  return {test.operands.data(), test.is(Op::not_equal) ? 0 : 1};
}

class Recovery {
 public:
  Recovery(Graph& graph, Block& root) : graph_(graph), root_(root) {}

  bool run() {
    if (!find_hash() || !collect() || cases_.size() < 2) return false;
    for (const auto& [text, block] : cases_) {
      if (!is_found(text)) return false;
    }
    rewrite();
    return true;
  }

 private:
  bool find_hash() {
    const std::vector<Line>& lines = root_.lines;
    if (!root_.ends_with(Action::branch) && !root_.ends_with(Action::switch_on)) return false;
    const Value* hash = &*lines.back().value;
    if (lines.size() > 1 && lines[lines.size() - 2].defined() && !is_hash(*hash, graph_.style)) {
      holder_ = lines[lines.size() - 2].defined();
      hash = &lines[lines.size() - 2].value->operands[1];
    }
    if (!is_hash(*hash, graph_.style)) return false;
    subject_ = hash->operands[0].number;
    return tests_hash(root_);
  }

  bool tests_hash(const Block& block) const {
    const Value& test = *block.lines.back().value;
    const auto is_it = [&](const Value& value) {
      return holder_ ? is_variable(value, *holder_) : &block == &root_ && is_hash(value, graph_.style);
    };
    if (block.ends_with(Action::switch_on)) return is_it(test);
    return is_comparison(test.op) && is_it(test.operands[0]) && test.operands[1].is(Op::number);
  }

  const std::string* literal_of(const Block& block) const {
    const Value& test = *positive_test(*block.lines.back().value).first;
    const bool compares = calls(test, graph_.style == Style::java ? "equals" : "string.op_Equality");
    return compares && block.ends_with(Action::branch) && test.operands.size() == 2 &&
                   is_variable(test.operands[0], subject_) && test.operands[1].is(Op::string)
               ? &test.operands[1].text
               : nullptr;
  }

  uint32_t skip_empty(uint32_t id) const {
    for (size_t step = 0; step < 8 && graph_.blocks[id].lines.empty() && graph_.blocks[id].successors.size() == 1;
         ++step)
      id = graph_.blocks[id].successors[0];
    return id;
  }

  bool is_test(const Block& block) const {
    return block.scope == root_.scope && block.lines.size() == 1 &&
           (block.ends_with(Action::branch) || block.ends_with(Action::switch_on)) &&
           (tests_hash(block) || literal_of(block) != nullptr);
  }

  // Every way through the tests must end at a literal's case or at the one default.
  bool collect() {
    std::vector<uint32_t> work = root_.successors;
    std::set<uint32_t> seen;
    size_t hash_reads = 1;
    while (!work.empty()) {
      const uint32_t id = skip_empty(work.back());
      work.pop_back();
      graph_.budget.spend(8);
      if (!seen.insert(id).second) continue;
      const Block& block = graph_.blocks[id];
      if (seen.size() > most_blocks || &block == &root_) return false;
      if (!is_test(block)) {
        if (std::exchange(otherwise_, id) != nowhere) return false;
      } else if (const std::string* literal = literal_of(block)) {
        const size_t way = positive_test(*block.lines[0].value).second;
        if (!cases_.emplace(*literal, block.successors[way]).second) return false;
        work.push_back(block.successors[1 - way]);
      } else {
        ++hash_reads;
        work.insert(work.end(), block.successors.begin(), block.successors.end());
      }
    }
    return otherwise_ != nowhere && (!holder_ || graph_.locals[*holder_].reads == hash_reads);
  }

  static size_t way_for(const Block& block, uint32_t hash) {
    if (block.ends_with(Action::switch_on))
      return std::ranges::find(block.keys, static_cast<int32_t>(hash)) - block.keys.begin();
    const Value& test = *block.lines.back().value;
    const uint32_t bias = test.is_unsigned ? 0 : 0x80000000;
    const uint32_t one = hash ^ bias, other = static_cast<uint32_t>(test.operands[1].number) ^ bias;
    return holds(test.op, int64_t{one} - int64_t{other}) ? 0 : 1;
  }

  // Whether the tests lead a string with this text to its own comparison.
  bool is_found(const std::string& text) {
    const uint32_t hash = hash_of(text, graph_.style);
    const Block* block = &root_;
    for (size_t step = 0; step < most_blocks && (step == 0 || is_test(*block)); ++step) {
      graph_.budget.spend(1 + block->keys.size());
      const std::string* literal = literal_of(*block);
      if (literal != nullptr && *literal == text) return true;
      const size_t way = literal != nullptr ? 1 - positive_test(*block->lines[0].value).second : way_for(*block, hash);
      block = &graph_.blocks[skip_empty(block->successors[way])];
    }
    return false;
  }

  // Past a block that only sets the index of a second switch.
  uint32_t past_index(uint32_t id) const {
    const Block& block = graph_.blocks[skip_empty(id)];
    const bool sets_it = block.lines.size() == 1 && block.lines[0].defined();
    const Line* store = sets_it ? block.lines.data() : nullptr;
    const Block& second = sets_it ? graph_.blocks[skip_empty(block.successors[0])] : block;
    if (second.lines.size() != 1 || !second.ends_with(Action::switch_on) || second.scope != root_.scope) return id;
    const Value& index = *second.lines[0].value;
    if (!index.is(Op::variable) || graph_.locals[index.number].reads != 1) return id;
    for (const Line& line : root_.lines) {
      if (!sets_it && line.value && stores_to(*line.value, index.number)) store = &line;
    }
    if (store == nullptr || store->defined() != index.number || !store->value->operands[1].is(Op::number)) return id;
    return second.successors[way_for(second, store->value->operands[1].number)];
  }

  // D8 asks for the hash twice, to refuse null before it sets the index.
  void drop_early_hash() {
    std::vector<Line>& lines = root_.lines;
    size_t index = lines.size() - 1;
    while (index > 0 && lines[index - 1].defined() && is_literal(lines[index - 1].value->operands[1]) &&
           !graph_.locals[*lines[index - 1].defined()].is_watched) {
      --index;
    }
    if (index > 0 && is_hash(*lines[index - 1].value, graph_.style) &&
        is_variable(lines[index - 1].value->operands[0], subject_))
      lines.erase(lines.begin() + static_cast<ptrdiff_t>(index) - 1);
  }

  void rewrite() {
    auto texts = std::make_shared<std::map<int64_t, std::string>>();
    std::vector<std::pair<uint32_t, std::string>> ordered;
    ordered.reserve(cases_.size());
    for (const auto& [text, block] : cases_) ordered.emplace_back(past_index(block), text);
    std::ranges::stable_sort(ordered, {}, [&](const auto& one) { return graph_.blocks[one.first].address; });
    const uint32_t otherwise = past_index(otherwise_);
    root_.keys.clear();
    root_.successors.clear();
    for (const auto& [block, text] : ordered) {
      root_.keys.push_back(std::ssize(*texts));
      root_.successors.push_back(block);
      texts->emplace(root_.keys.back(), text);
    }
    root_.successors.push_back(otherwise);
    if (holder_) root_.lines.erase(root_.lines.end() - 2);
    drop_early_hash();
    Line& line = root_.lines.back();
    line.action = Action::switch_on;
    // The number keeps the types of two switches apart.
    const std::string name = std::string(string_cases) + std::to_string(&root_ - graph_.blocks.data());
    line.value = unary(Op::cast, {Kind::int32, name, std::move(texts)}, variable(subject_));
    line.value->is_implicit = true;
    if (graph_.style == Style::java) line.value->effect = Effect::throws;
  }

  Graph& graph_;
  Block& root_;
  std::optional<uint32_t> holder_;  // of the hash
  uint32_t subject_ = nowhere;
  uint32_t otherwise_ = nowhere;
  std::map<std::string, uint32_t> cases_;
};

}  // namespace

void recover_string_switches(Graph& graph) {
  if (graph.style == Style::c) return;
  bool has_changed = false;
  for (Block& block : graph.blocks) has_changed |= Recovery(graph, block).run();
  if (has_changed) graph.drop_unreached();
}

}  // namespace rea::bytecode

#include "native/decompile/ssa/graph.h"

#include <algorithm>
#include <bit>

#include "native/decompile/rules/rules.h"
#include "native/ir/evaluate.h"

namespace rea::native::ssa {
namespace {

// Rules make nodes in turn, and this bounds how deep that goes.
constexpr unsigned deepest_rule = 48;
constexpr uint64_t long_rewrite = 12;

uint64_t possible_bits(const Node& node) {
  const auto of = [&](size_t operand) { return node.in[operand]->possible; };
  const auto up_to = [](uint64_t bits) { return ones(std::bit_width(bits)); };
  const auto low_zeros = [&](size_t operand) { return static_cast<unsigned>(std::countr_zero(of(operand))); };
  switch (node.op) {
    case Op::constant:
      return node.immediate;
    case Op::zext:
      return of(0);
    case Op::sext:
      return static_cast<uint64_t>(as_signed(of(0), node.in[0]->width));
    case Op::extract:
      return node.in[0]->width > 64 ? UINT64_MAX : of(0) >> node.immediate;
    case Op::insert:
      return (of(0) & ~(ones(node.in[1]->width) << node.immediate)) | of(1) << node.immediate;
    case Op::bit_and:
      return of(0) & of(1);
    case Op::bit_or:
    case Op::bit_xor:
      return of(0) | of(1);
    case Op::select:
      return of(1) | of(2);
    case Op::add:
      return ones(std::bit_width(of(0) | of(1)) + 1) & ~ones(std::min(low_zeros(0), low_zeros(1)));
    case Op::mul:
      if (node.in[1]->is_constant() && std::has_single_bit(node.number())) return of(0) * node.number();
      return ones(std::bit_width(of(0)) + std::bit_width(of(1))) & ~ones(low_zeros(0) + low_zeros(1));
    case Op::lshr:
      return node.in[1]->is_constant() && node.number() < 64 ? of(0) >> node.number() : up_to(of(0));
    case Op::udiv:
      return up_to(node.in[1]->is_constant() && node.number() != 0 ? of(0) / node.number() : of(0));
    case Op::urem:
      return up_to(of(1));
    case Op::popcount:
    case Op::leading_zeros:
    case Op::trailing_zeros:
      return 2 * node.width - 1;
    default:
      return UINT64_MAX;
  }
}

// Floats of 80 bits are left alone, as not every host can compute with them.
std::optional<uint64_t> folded(const Node& node) {
  if (node.in.empty() || node.width > 64) return std::nullopt;
  boost::container::small_vector<ir::Word, 3> words;
  for (Value operand : node.in) {
    if (!operand->is_constant() || operand->width > 64) return std::nullopt;
    words.push_back({operand->immediate, operand->width});
  }
  const ir::Word result = ir::evaluate(node.op, node.width, node.immediate, {words.data(), words.size()});
  return result.is_specified ? std::optional(static_cast<uint64_t>(result.bits)) : std::nullopt;
}

}  // namespace

size_t Graph::Identity::operator()(const Node* node) const {
  constexpr uint64_t odd = 0x9e3779b97f4a7c15;
  uint64_t hash = node->immediate * odd + (static_cast<uint64_t>(node->op) << 8 | node->width);
  for (Value operand : node->in) hash = std::rotl(hash, 23) * odd + operand->id;
  return hash;
}

bool Graph::Identity::operator()(const Node* one, const Node* other) const {
  return one->op == other->op && one->width == other->width && one->immediate == other->immediate &&
         one->in == other->in;
}

Value Graph::keep(Node node) {
  node.id = static_cast<uint32_t>(nodes_.size());
  node.origin = origin;
  return &nodes_.emplace_back(std::move(node));
}

Value Graph::make(Op op, Width width, Operands operands, uint64_t immediate) {
  Node node{op, width, 0, immediate, std::move(operands)};
  if (const auto known = floating_.find(&node); known != floating_.end()) return *known;
  if (const auto number = folded(node)) return constant(*number, width);
  node.possible = width > 64 ? UINT64_MAX : possible_bits(node) & ones(width);
  if (!node.in.empty() && node.possible == 0) return constant(0, width);
  if (!node.in.empty() && depth_ < deepest_rule) {
    if (const auto known = rewritten_.find(&node); known != rewritten_.end()) return known->second;
    const uint64_t before = rewrites_++;
    ++depth_;
    Value simpler = rules::apply(rules_, *this, node);
    --depth_;
    if (simpler != nullptr && rewrites_ - before > long_rewrite) return rewritten_[keep(std::move(node))] = simpler;
    if (simpler != nullptr) return simpler;
  }
  if (const auto known = floating_.find(&node); known != floating_.end()) return *known;
  return *floating_.insert(keep(std::move(node))).first;
}

Value Graph::pin(Block* block, Op op, Width width, Operands operands, uint64_t immediate) {
  return keep({op, width, 0, immediate, std::move(operands), ones(width), block});
}

Block* Graph::add_block(Address address) {
  return blocks.emplace_back(&block_storage_.emplace_back(Block{static_cast<uint32_t>(blocks.size()), address}));
}

Value Graph::apply(Op op, Value left, Value right) {
  return make(op, ir::info(op).shape == ir::Shape::compare ? 1 : left->width, {left, right});
}

Value Graph::extend(Op op, Value value, Width width) {
  return width <= value->width ? extract(value, width) : make(op, width, {value});
}

Value Graph::extract(Value value, Width width, uint64_t offset) {
  return width == value->width ? value : make(Op::extract, width, {value}, offset);
}

Value Graph::insert(Value whole, Value part, uint64_t offset) {
  return part->width == whole->width ? part : make(Op::insert, whole->width, {whole, part}, offset);
}

std::vector<Value> live_nodes(const Graph& graph) {
  std::vector<Value> order;
  order.reserve(graph.node_count() / 2);
  std::vector<uint8_t> seen(graph.node_count());
  boost::container::small_vector<std::pair<Value, const Value*>, 32> path;
  std::vector<Value> phis;
  const auto visit = [&](Value node) {
    if (std::exchange(seen[node->id], 1) != 0) return;
    for (const Value* next = node->in.data();;) {
      const Value* const end = node->is(Op::phi) ? next : node->in.data() + node->in.size();
      while (next != end && seen[(*next)->id] != 0) ++next;
      if (next != end) {
        path.emplace_back(node, next + 1);
        node = *next;
        next = node->in.data();
        seen[node->id] = 1;
        continue;
      }
      if (node->is(Op::phi)) phis.push_back(node);
      order.push_back(node);
      if (path.empty()) return;
      std::tie(node, next) = path.back();
      path.pop_back();
    }
  };
  for (const Block* block : graph.blocks) {
    for (Value effect : block->effects) {
      if (effect->writes()) visit(effect);
    }
    visit(block->exit);
  }
  while (!phis.empty()) {
    Value phi = phis.back();
    phis.pop_back();
    for (Value operand : phi->in) visit(operand);
  }
  return order;
}

std::vector<uint32_t> count_uses(const Graph& graph) {
  std::vector<uint32_t> uses(graph.node_count());
  for (Value node : live_nodes(graph)) {
    for (Value operand : node->in) ++uses[operand->id];
  }
  return uses;
}

}  // namespace rea::native::ssa

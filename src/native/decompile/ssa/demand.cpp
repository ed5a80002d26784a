#include "native/decompile/ssa/demand.h"

#include <bit>

namespace rea::native::ssa {
namespace {

uint64_t demanded_of(const Node& node, size_t operand, uint64_t bits) {
  const Value value = node.in[operand];
  if (node.width > 64 || value->width > 64) return UINT64_MAX;
  const uint64_t carried = ones(std::bit_width(bits));
  const bool by_constant = operand == 0 && node.in.size() == 2 && node.in[1]->is_constant();
  switch (node.op) {
    case Op::phi:
    case Op::zext:
    case Op::bit_xor:
    case Op::bit_not:
      return bits;
    case Op::select:
      return operand == 0 ? 1 : bits;
    case Op::sext:
      return bits | (bits >> value->width != 0 ? sign_bit(value->width) : 0);
    case Op::extract:
      return bits << node.immediate;
    case Op::insert:
      return operand == 0 ? bits & ~(ones(node.in[1]->width) << node.immediate) : bits >> node.immediate;
    case Op::bit_and:
      return by_constant ? bits & node.number() : bits;
    case Op::bit_or:
      return by_constant ? bits & ~node.number() : bits;
    case Op::mul:
      return by_constant && node.number() != 0 ? carried >> std::countr_zero(node.number()) : carried;
    case Op::add:
    case Op::sub:
    case Op::neg:
      return carried;
    case Op::shl:
      return operand == 0 ? carried : UINT64_MAX;
    case Op::lshr:
      return by_constant && node.number() < 64 ? bits << node.number() : UINT64_MAX;
    case Op::ashr:
      if (!by_constant || node.number() >= node.width) return UINT64_MAX;
      return bits << node.number() | (std::bit_width(bits) + node.number() > node.width ? sign_bit(node.width) : 0);
    default:
      return UINT64_MAX;
  }
}

}  // namespace

Demand::Demand(const Graph& graph, const Taken& taken) : bits_(graph.node_count()) {
  const auto take = [&](Value user) {
    const bool asks = taken && (user->is(Op::call) || user->is(Op::ret));
    for (size_t operand = 0; operand < user->in.size(); ++operand)
      add(user->in[operand], asks ? taken(user, operand) : UINT64_MAX);
  };
  for (const Block* block : graph.blocks) {
    for (Value effect : block->effects) {
      if (effect->writes()) take(effect);
    }
    take(block->exit);
  }
}

void Demand::raise(Value value, uint64_t bits) {
  if (value->id >= bits_.size()) bits_.resize(value->id + 1);
  bits &= ones(value->width);
  if ((bits & ~bits_[value->id]) == 0) return;
  bits_[value->id] |= bits;
  if (!value->writes()) pending_.push_back(value);
}

bool Demand::add(Value value, uint64_t bits) {
  const uint64_t before = of(value);
  for (raise(value, bits); !pending_.empty();) {
    Value node = pending_.back();
    pending_.pop_back();
    for (size_t operand = 0; operand < node->in.size(); ++operand)
      raise(node->in[operand], demanded_of(*node, operand, bits_[node->id]));
  }
  return of(value) != before;
}

bool is_extended_word(Value value) {
  return value->possible <= ones(31) || value->is(Op::sext) ||
         (value->is_constant() && value->signed_immediate() == as_signed(value->immediate, 32));
}

Width width_holding(uint64_t bits) {
  return static_cast<Width>(std::bit_ceil(std::max<unsigned>(8, std::bit_width(bits))));
}

}  // namespace rea::native::ssa

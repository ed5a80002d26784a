#pragma once

// One function in SSA form.
//
// A node with no effect floats: it belongs to no block, is never changed, and exists once for each operation and
// operands. `make` applies the rewrite rules before it creates one, so every value is as simple as they can make it.
// Phis, loads and whatever writes or leaves are pinned to a block, and their operands may be replaced.

#include <boost/container/deque.hpp>
#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include <bit>
#include <optional>
#include <span>
#include <vector>

#include "base/address.h"
#include "native/decompile/rules/rule_set.h"
#include "native/ir/op.h"

namespace rea::native::ssa {

using ir::Op;
using ir::Width;

struct Node;
struct Block;
using Value = Node*;
using Operands = boost::container::small_vector<Value, 3>;
using Blocks = boost::container::small_vector<Block*, 2>;

// Floats of 80 bits count as 64 here: their bits are needed all together or not at all.
constexpr uint64_t ones(unsigned width) { return width >= 64 ? UINT64_MAX : (uint64_t{1} << width) - 1; }
constexpr uint64_t sign_bit(unsigned width) { return uint64_t{1} << (width - 1); }
constexpr int64_t as_signed(uint64_t bits, unsigned width) {
  return width >= 64 ? static_cast<int64_t>(bits) : static_cast<int64_t>(bits << (64 - width)) >> (64 - width);
}

constexpr bool gives_float(Op op) {
  return (op >= Op::fadd && op <= Op::fround) || (op >= Op::fconvert && op <= Op::from_unsigned);
}
constexpr bool takes_floats(Op op) {
  return (op >= Op::fadd && op <= Op::fconvert) || op == Op::to_signed || op == Op::to_unsigned;
}

// The immediate of a load or a store that a device may notice: it is never left out, repeated, moved or cut up.
inline constexpr uint64_t volatile_access = 2;

struct Node {
  Op op = Op::unspecified;
  Width width = 0;
  uint32_t id = 0;
  uint64_t immediate = 0;
  Operands in;
  uint64_t possible = 0;   // the bits that may be set
  Block* block = nullptr;  // null if it floats
  Address origin;

  bool is(Op other) const { return op == other; }
  bool is_constant() const { return op == Op::constant; }
  bool equals(uint64_t number) const { return is_constant() && immediate == (number & ones(width)); }
  // The operation with a constant as its second operand, which `number` gives.
  bool is_by_constant(Op other) const { return op == other && in[1]->is_constant(); }
  uint64_t number() const { return in[1]->immediate; }
  int64_t signed_immediate() const { return as_signed(immediate, width); }
  bool is_extension() const { return op == Op::zext || op == Op::sext; }
  bool is_symbol() const { return op == Op::address || op == Op::frame; }
  bool is_non_negative() const { return (possible & sign_bit(width)) == 0; }
  bool is_volatile() const { return (op == Op::load || op == Op::store) && immediate == volatile_access; }
  bool writes() const { return block != nullptr && op != Op::phi && (op != Op::load || is_volatile()); }
};

struct Case {
  uint64_t value;
  Block* target;
};

// The exit is `jump`, `branch` to the first successor or else the second, `choose`, `ret`, `trap`, or `unspecified`
// where control never comes. No successor is listed twice.
struct Block {
  uint32_t id = 0;  // its place in Graph::blocks
  Address address;
  std::vector<Value> phis, effects;
  Value exit = nullptr;
  Blocks predecessors, successors;
  std::vector<Case> cases;
  Block* fallback = nullptr;  // of a `choose`, if other values can come
};

class Graph {
 public:
  Graph(Width pointer_width, RuleSet rules, std::endian order = std::endian::little)
      : word(pointer_width), byte_order(order), rules_(rules), floating_(512) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  Value make(Op op, Width width, Operands operands = {}, uint64_t immediate = 0);
  // The caller puts it in the block's phis, effects or exit.
  Value pin(Block* block, Op op, Width width, Operands operands = {}, uint64_t immediate = 0);
  Block* add_block(Address address);

  Value constant(uint64_t number, Width width) { return make(Op::constant, width, {}, number & ones(width)); }
  Value undefined(Width width) { return make(Op::unspecified, width); }
  Value apply(Op op, Value value) { return make(op, value->width, {value}); }
  Value apply(Op op, Value left, Value right);
  Value with(Op op, Value left, uint64_t right) { return apply(op, left, constant(right, left->width)); }
  Value invert(Value value) { return apply(Op::bit_not, value); }
  Value select(Value test, Value yes, Value no) { return make(Op::select, yes->width, {test, yes, no}); }
  // These give the value itself at its own width, and cut one that is wider.
  Value extend(Op op, Value value, Width width);
  Value zext(Value value, Width width) { return extend(Op::zext, value, width); }
  Value extract(Value value, Width width, uint64_t offset = 0);
  Value insert(Value whole, Value part, uint64_t offset);

  // How many bytes into a value in memory its bits from `offset` up lie; or the reverse, if `offset` is 8 times those.
  uint64_t place_in_memory(unsigned whole, unsigned part, uint64_t offset) const {
    return (byte_order == std::endian::big ? whole - part - offset : offset) / 8;
  }

  size_t node_count() const { return nodes_.size(); }
  bool uses(Pass pass) const { return rules_.has(pass); }

  const Width word;
  const std::endian byte_order;
  std::vector<Block*> blocks;  // in reverse postorder, after `tidy_blocks`
  Address origin;              // that new nodes get

 private:
  template <class Item, size_t Chunk>
  using Arena =
      boost::container::deque<Item, void, boost::container::deque_options_t<boost::container::block_size<Chunk>>>;
  struct Identity {
    size_t operator()(const Node* node) const;
    bool operator()(const Node* one, const Node* other) const;
  };

  Value keep(Node node);

  RuleSet rules_;
  unsigned depth_ = 0;
  Arena<Node, 256> nodes_;
  Arena<Block, 16> block_storage_;
  boost::unordered_flat_set<Node*, Identity, Identity> floating_;
  // Rewrites that took long. Without them, a value that is used twice at each level would be rewritten 2^n times.
  boost::unordered_flat_map<Node*, Value, Identity, Identity> rewritten_;
  uint64_t rewrites_ = 0;
};

// A value as something plus a constant.
struct Offset {
  Value base;
  uint64_t amount;
};
inline Offset split_offset(Value value) {
  return value->is_by_constant(Op::add) ? Offset{value->in[0], value->number()} : Offset{value, 0};
}

// Every node that a block's effects or exit depend on, each after its operands unless it is a phi.
std::vector<Value> live_nodes(const Graph& graph);

// By node, among those that are live.
std::vector<uint32_t> count_uses(const Graph& graph);

// What is wrong with the graph's widths or blocks, if anything is.
std::optional<std::string> first_fault(const Graph& graph);

}  // namespace rea::native::ssa

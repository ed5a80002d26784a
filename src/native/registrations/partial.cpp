#include "native/registrations/partial.h"

#include "native/ir/evaluate.h"

namespace rea::native::registrations {
namespace {

using ir::Op;

// For operations in which a bit of the result can be known though some of the operands' are not.
Partial bit_by_bit(const ir::Node& node, Partial left, Partial right, ir::Width right_width) {
  const uint64_t both = left.known & right.known;
  const uint64_t count = right.number().value_or(64);
  switch (node.op) {
    case Op::zext:
      return left;
    case Op::extract:
      return left.shifted_down(node.immediate);
    case Op::insert:
      return left.with(right, node.immediate, right_width);
    case Op::bit_and:
      return {left.bits & right.bits, both | (left.known & ~left.bits) | (right.known & ~right.bits)};
    case Op::bit_or:
      return {left.bits | right.bits, both | left.bits | right.bits};
    case Op::bit_xor:
      return {(left.bits ^ right.bits) & both, both};
    case Op::shl:
      return count < 64 ? Partial::of(0).with(left, count, 64) : Partial();
    case Op::lshr:
      return count < 64 ? left.shifted_down(count) : Partial();
    case Op::eq:
    case Op::ne:
      return ((left.bits ^ right.bits) & both) != 0 ? Partial::of(node.op == Op::ne ? 1 : 0) : Partial();
    default:
      return {};
  }
}

}  // namespace

Partial compute(const ir::Code& code, const ir::Node& node, std::span<const Partial> values) {
  const auto operands = code.operands(node);
  std::array<ir::Word, 3> words;
  if (node.width > 64 || node.op == Op::unspecified || node.op == Op::result || operands.size() > words.size())
    return Partial().low(node.width);
  if (operands.empty()) return Partial::of(node.immediate).low(node.width);
  if (node.op == Op::select) {
    const auto condition = values[operands[0]].number();
    if (condition) return values[operands[*condition != 0 ? 1 : 2]];
    const Partial one = values[operands[1]];
    const Partial other = values[operands[2]];
    const uint64_t agreed = one.known & other.known & ~(one.bits ^ other.bits);
    return {one.bits & agreed, agreed};
  }
  bool is_known = true;
  for (size_t place = 0; place < operands.size(); ++place) {
    words[place] = {values[operands[place]].bits, code[operands[place]].width};
    if (words[place].width > 64) return Partial().low(node.width);
    is_known = is_known && values[operands[place]].number();
  }
  if (!is_known)
    return bit_by_bit(node, values[operands[0]], values[operands.back()], code[operands.back()].width).low(node.width);
  const ir::Word result = ir::evaluate(node.op, node.width, node.immediate, std::span(words).first(operands.size()));
  return (result.is_specified ? Partial::of(static_cast<uint64_t>(result.bits)) : Partial()).low(node.width);
}

}  // namespace rea::native::registrations

#include "native/ir/validate.h"

#include <fmt/core.h>

#include <algorithm>

namespace rea::native::ir {
namespace {

bool is_address(Width width) { return width == 32 || width == 64; }
bool is_float(Width width) { return is_address(width) || width == 80; }
bool is_integer(Width width) { return width == 1 || width == 8 || width == 16 || is_address(width); }
bool is_value(Width width) { return is_integer(width) || width == 80; }
bool is_stored(Width width) { return is_value(width) && width != 1; }

bool all_are(std::span<const Width> widths, Width width) {
  return std::ranges::all_of(widths, [&](Width other) { return other == width; });
}

bool fits_own_shape(const Code& code, const Node& node, std::span<const Width> in, RegisterFile registers) {
  const Width out = node.width;
  switch (node.op) {
    case Op::set:
      return out == 0 && node.immediate < registers.size() && registers[node.immediate].width == in[0];
    case Op::zext:
    case Op::sext:
      return is_value(out) && is_integer(in[0]) && out > in[0];
    case Op::extract:
      return is_value(out) && out < in[0] && node.immediate <= uint64_t{in[0]} - out;
    case Op::insert:
      return out == in[0] && is_value(in[1]) && in[1] < out && node.immediate <= uint64_t{out} - in[1];
    case Op::select:
      return is_value(out) && in[0] == 1 && all_are(in.subspan(1), out);
    case Op::fround:
      return is_float(out) && in[0] == out && in[1] == 8;
    case Op::fconvert:
      return is_float(out) && is_float(in[0]) && out != in[0];
    case Op::from_signed:
    case Op::from_unsigned:
      return is_float(out) && is_integer(in[0]);
    case Op::to_signed:
    case Op::to_unsigned:
      return is_integer(out) && is_float(in[0]);
    case Op::store:
    case Op::store_exclusive:
      return out == (node.op == Op::store ? 0 : 1) && is_address(in[0]) && is_stored(in[1]);
    case Op::copy:
      return out == 0 && is_address(in[0]) && all_are(in, in[0]) && node.immediate <= 8 &&
             is_stored(static_cast<Width>(8 * node.immediate));
    case Op::fill:
      return out == 0 && is_address(in[0]) && is_stored(in[1]) && all_are(in.subspan(2), in[0]);
    case Op::intrinsic:
      return out == 0 && node.immediate < code.names().size() && std::ranges::all_of(in, is_value);
    case Op::result:
      return is_value(out) && code[code.operands(node)[0]].op == Op::intrinsic;
    case Op::branch:
      return out == 0 && in[0] == 1 && is_address(in[1]);
    default:
      return out == 0;
  }
}

bool fits_shape(const Code& code, const Node& node, std::span<const Width> in, RegisterFile registers) {
  const Width out = node.width;
  switch (info(node.op).shape) {
    case Shape::leaf:
      if (node.op == Op::get) return node.immediate < registers.size() && registers[node.immediate].width == out;
      return is_value(out) && (out >= 64 || node.immediate >> out == 0);
    case Shape::integer:
      return is_integer(out) && all_are(in, out);
    case Shape::floating:
      return is_float(out) && all_are(in, out);
    case Shape::shift:
      return is_integer(out) && in[0] == out && is_integer(in[1]);
    case Shape::compare:
      return out == 1 && in[0] == in[1] && (node.op >= Op::feq ? is_float(in[0]) : is_integer(in[0]));
    case Shape::access:
      return is_stored(out) && is_address(in[0]) && all_are(in.subspan(1), out);
    case Shape::destination:
      return out == 0 && is_address(in[0]);
    case Shape::own:
      break;
  }
  return fits_own_shape(code, node, in, registers);
}

}  // namespace

std::optional<std::string> first_fault(const Code& code, RegisterFile registers) {
  std::vector<Width> widths;
  for (Value value = 0; value < code.nodes().size(); ++value) {
    const Node& node = code[value];
    const OpInfo& op = info(node.op);
    const auto fault = [&](std::string_view problem) { return fmt::format("%{} ({}) {}", value, op.name, problem); };
    if (node.op > Op::trap) return fault("belongs to whole functions");
    if (op.operands >= 0 && node.operand_count != op.operands) return fault("has the wrong number of operands");
    widths.clear();
    for (const Value operand : code.operands(node)) {
      if (operand >= value) return fault("uses a value that comes later");
      widths.push_back(code[operand].width);
    }
    if (!fits_shape(code, node, widths, registers)) return fault("has widths or an immediate that do not fit it");
    const bool always_leaves = op.effect == Effect::leaves && node.op != Op::branch;
    if (always_leaves && value + 1 != code.nodes().size()) return fault("is followed by nodes that can never run");
  }
  return std::nullopt;
}

}  // namespace rea::native::ir

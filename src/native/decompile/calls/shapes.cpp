#include "native/decompile/calls/shapes.h"

#include <algorithm>

#include "native/decompile/calls/arguments.h"
#include "native/decompile/ssa/double_words.h"

namespace rea::native::decompile {

using namespace ssa;

namespace {

// Whether a float that is declared in this place is passed there.
bool may_hold_float(const Abi& abi, Location location, Width width) {
  return abi.is_float(location) || abi.passes_as_integer(width) || abi.float_passing == FloatPassing::leading;
}

std::endian order_at(const Abi& abi, Location location) {
  return abi.is_float(location) ? std::endian::little : abi.byte_order;
}

}  // namespace

void Shapes::note(Location location, Shape shape) {
  Shape& known = shapes_[location];
  if (shape.width > known.width) known = shape;
  known.is_float |= shape.width == known.width && shape.is_float;
}

void Shapes::note_pair(const Abi& abi, Halves halves, bool is_float) {
  const std::vector<Value> highs = sources_of({&halves.high, 1});
  for (Value low : sources_of({&halves.low, 1})) {
    if (!low->is(Op::entry)) continue;
    const auto location = static_cast<Location>(low->immediate);
    const bool is_second = order_at(abi, location) == std::endian::big;
    const auto is_partner = [&](Value high) {
      return high->is(Op::entry) && high->immediate == static_cast<Location>(location + (is_second ? -1 : 1));
    };
    const auto first = static_cast<Location>(location - (is_second ? 1 : 0));
    if (abi.starts_pair(first) && std::ranges::any_of(highs, is_partner)) note(first, {64, is_float});
  }
}

void Shapes::note_singles(const Abi& abi, std::span<const Value> values) {
  for (Value source : sources_of(values)) {
    if (source->is(Op::entry) && source->width == 32 && abi.is_standard_argument(source->immediate))
      note(source->immediate, {32, true});
  }
}

void Shapes::note_operations(const Abi& abi, std::span<const Value> nodes) {
  std::vector<Value> floats;
  for (Value node : nodes) {
    if (takes_floats(node->op)) floats.insert(floats.end(), node->in.begin(), node->in.end());
    if (const std::optional<Halves> halves = halves_of(node)) note_pair(abi, *halves, false);
  }
  note_singles(abi, floats);
  for (Value source : sources_of(floats)) {
    if (const std::optional<Halves> halves = halves_of(source)) note_pair(abi, *halves, true);
  }
}

void Shapes::note_operands(const Abi& abi, std::vector<Value> wide_operations) {
  for (std::set<Value> seen; !wide_operations.empty();) {
    Value node = wide_operations.back();
    wide_operations.pop_back();
    if (const std::optional<Halves> halves = halves_of(node)) note_pair(abi, *halves, false);
    const auto is_new = [&](Value operand) {
      return operand->width == 64 && operand->block == nullptr && seen.insert(operand).second;
    };
    std::ranges::copy_if(node->in, std::back_inserter(wide_operations), is_new);
  }
}

void Shapes::note_argument(const Abi& abi, const Draft& draft, Value call, Location location, Shape shape) {
  Value first = operand_at(draft, call, location);
  if (first == nullptr) return;
  if (first->width == 64) {
    const std::optional<Halves> halves = shape.width == 64 ? halves_of(first) : std::nullopt;
    if (halves) note_pair(abi, *halves, shape.is_float);
    if (Value single = written_part(first); shape.width == 32) note_singles(abi, {&single, 1});
  } else if (shape.width == 32 && shape.is_float) {
    note_singles(abi, {&first, 1});
  } else if (Value second = shape.width == 64 ? operand_at(draft, call, abi.after(location)) : nullptr) {
    note_pair(abi, in_order(order_at(abi, location), first, second), shape.is_float);
  }
}

void Shapes::merge(const Shapes& other) {
  for (const auto& [location, shape] : other.shapes_) note(location, shape);
}

std::optional<Parameter> Shapes::parameter_at(const Abi& abi, Location location) const {
  auto found = shapes_.find(location - 1);
  if (found == shapes_.end() || found->second.width != 64) found = shapes_.find(location);
  if (found == shapes_.end()) return std::nullopt;
  const auto& [first, shape] = *found;
  return Parameter{first, shape.width,
                   abi.is_float(first) || (shape.is_float && may_hold_float(abi, first, shape.width))};
}

bool pair_arguments(const Abi& abi, Draft& draft) {
  bool changed = false;
  for (Value call : draft.call_nodes()) {
    CallSite& site = draft.calls[call->immediate];
    std::vector<Parameter>& parameters = site.signature.parameters;
    const size_t fixed = site.is_guessed ? 0 : site.named_parameters;
    for (size_t place = fixed; place + 1 < parameters.size(); ++place) {
      Parameter& first = parameters[place];
      const Parameter& second = parameters[place + 1];
      if (first.declared != nullptr || first.width != 32 || second.width != 32 ||
          second.location != first.location + 1 || !abi.starts_pair(first.location))
        continue;
      draft.graph.origin = call->origin;
      Value whole =
          joined(draft.graph, in_order(order_at(abi, first.location), call->in[place + 1], call->in[place + 2]));
      if (Value found =
              whole_of(draft.graph, in_order(order_at(abi, first.location), call->in[place + 1], call->in[place + 2])))
        whole = found;
      if (whole->is(Op::insert) || whole->is_extension() || whole->is(Op::unspecified) ||
          (whole->is_constant() && !abi.is_float(first.location)))
        continue;
      first.width = 64;
      first.is_float |= gives_float(whole->op) && (place >= site.named_parameters || abi.passes_as_integer(64));
      first.is_speculative &= second.is_speculative;
      call->in[place + 1] = whole;
      call->in.erase(call->in.begin() + static_cast<ptrdiff_t>(place) + 2);
      parameters.erase(parameters.begin() + static_cast<ptrdiff_t>(place) + 1);
      if (place < site.named_parameters) --site.named_parameters;
      changed = true;
    }
  }
  return changed;
}

}  // namespace rea::native::decompile

#include "native/decompile/calls/arguments.h"

#include <boost/unordered/unordered_flat_set.hpp>

#include <algorithm>

namespace rea::native::decompile {

using namespace ssa;

std::optional<Signature> known_signature(const Subject& subject, Callee callee) {
  const Prototype* prototype = subject.prototype_of(callee);
  return prototype != nullptr ? declared_signature(subject.abi, *prototype) : std::nullopt;
}

std::optional<Signature> analysts_signature(const Subject& subject, Callee callee) {
  const Prototype* prototype = subject.prototype_of(callee);
  return prototype != nullptr && prototype->is_analysts ? declared_signature(subject.abi, *prototype) : std::nullopt;
}

Value operand_at(const Draft& draft, Value call, Location location) {
  const std::vector<Location>& locations = draft.calls[call->immediate].locations;
  const auto found = std::ranges::find(locations, location);
  return found == locations.end() ? nullptr : call->in[found - locations.begin() + 1];
}

std::vector<Value> sources_of(std::span<const Value> values) {
  std::vector<Value> pending(values.begin(), values.end());
  std::vector<Value> sources;
  boost::unordered_flat_set<Value> seen;
  while (!pending.empty()) {
    Value value = pending.back();
    pending.pop_back();
    if (!seen.insert(value).second) continue;
    if (!value->is(Op::phi) && !value->is(Op::select)) sources.push_back(value);
    if (value->is(Op::phi) || value->is(Op::select))
      pending.insert(pending.end(), value->in.begin() + (value->is(Op::select) ? 1 : 0), value->in.end());
  }
  return sources;
}

Value written_part(Value value) {
  Value inner = value->is(Op::zext) ? value->in[0] : value;
  return inner->is(Op::insert) && inner->immediate == 0 && inner->width <= 64 ? inner->in[1] : value;
}

Value written_part(const Abi& abi, Location location, Value value) {
  return abi.writes_parts || abi.width_of(location) > abi.word || abi.is_float(location) ? written_part(value) : value;
}

bool holds_single(Value value) {
  // RISC-V fills the rest with ones, which as a double would be a NaN.
  const bool is_boxed = value->is_constant() && value->immediate >> 32 == ones(32);
  return is_boxed || written_part(value)->width == 32 || (value->possible <= ones(32) && !value->equals(0));
}

bool is_left_by_call(const Abi& abi, Value value) {
  if (value->is(Op::phi))
    return std::ranges::any_of(value->in, [&](Value in) { return !in->is(Op::phi) && is_left_by_call(abi, in); });
  const bool is_second_result = value->is(Op::result) && abi.pushed_by_call != 0 && !abi.is_float(value->immediate) &&
                                value->immediate != abi.integer_results[0];
  return value->is(Op::unspecified) || is_second_result;
}

std::vector<Location> evident_arguments(const Subject& subject, const Draft& draft, Value call) {
  const Abi& abi = subject.abi;
  const CallSite& site = draft.calls[call->immediate];
  const auto is_unset = [&](Location location) { return is_left_by_call(abi, operand_at(draft, call, location)); };
  // A register may be skipped to align a pair, or have its place taken by a float.
  const auto may_be_hole = [&](std::span<const Location> locations, size_t place) {
    const bool is_led = abi.float_passing == FloatPassing::leading && !abi.float_arguments.empty() &&
                        site.meant[abi.float_arguments[0]];
    const bool precedes_pair = abi.aligns_pairs && place % 2 == 1 && place + 2 < locations.size() &&
                               site.meant[locations[place + 1]] && site.meant[locations[place + 2]];
    return abi.arguments_share_places || is_led || precedes_pair;
  };
  const auto extent = [&](std::span<const Location> locations) {
    size_t end = 0;
    for (size_t place = 0; place < locations.size() && (may_be_hole(locations, place) || !is_unset(locations[place]));
         ++place) {
      if (site.meant[locations[place]]) end = place + 1;
    }
    return end;
  };
  size_t integers = extent(abi.integer_arguments);
  size_t floats = extent(abi.float_arguments);
  if (abi.float_count && site.meant[*abi.float_count]) {
    Value count = written_part(operand_at(draft, call, *abi.float_count));
    if (count->is_constant() && count->immediate <= abi.float_arguments.size()) floats = count->immediate;
  }
  size_t words = site.meant_stack_words;
  // To keep the stack aligned, compilers push whatever a register holds.
  const auto is_padding = [&](Value value) {
    return std::ranges::any_of(sources_of({&value, 1}), [&](Value source) {
      const bool is_stray_entry = source->is(Op::entry) && !abi.is_standard_argument(source->immediate);
      return is_stray_entry ||
             (abi.word == 64 || abi.pushed_by_call == 0 ? is_left_by_call(abi, source) : source->is(Op::unspecified));
    });
  };
  while (words != 0 && is_padding(operand_at(draft, call, first_stack_word + words - 1))) --words;
  const auto is_missing = [&](const Location& location) {
    const size_t place = &location - abi.integer_arguments.data();
    return is_unset(location) && !may_be_hole(abi.integer_arguments, place) && !(abi.aligns_pairs && place % 2 == 1);
  };
  if (words != 0 && !abi.passes_unnamed_on_stack && std::ranges::none_of(abi.integer_arguments, is_missing))
    integers = abi.integer_arguments.size();

  std::vector<Location> found;
  for (size_t place = 0; abi.arguments_share_places && place < std::max(integers, floats); ++place) {
    const bool is_float = site.meant[abi.float_arguments[place]] || is_unset(abi.integer_arguments[place]);
    found.push_back((is_float ? abi.float_arguments : abi.integer_arguments)[place]);
  }
  for (size_t place = 0; !abi.arguments_share_places && place < integers + floats; ++place)
    found.push_back(place < integers ? abi.integer_arguments[place] : abi.float_arguments[place - integers]);
  if (abi.aligns_pairs) std::erase_if(found, is_unset);
  if (abi.float_passing == FloatPassing::leading && floats != 0)
    std::erase_if(found, [&](Location location) { return !abi.is_float(location) && !site.meant[location]; });
  if (subject.image.format == Format::pe && !abi.fastcall_arguments.empty() && site.meant[abi.fastcall_arguments[0]]) {
    found.push_back(abi.fastcall_arguments[0]);
    if (site.meant[abi.fastcall_arguments[1]]) found.push_back(abi.fastcall_arguments[1]);
  }
  for (size_t word = 0; word < words; ++word) found.push_back(static_cast<Location>(first_stack_word + word));
  return found;
}

namespace {

// A translated format takes the same arguments as the text that it was looked up by.
std::optional<std::string_view> format_text(const Subject& subject, const Draft& draft, Value format) {
  if (format->is(Op::result) && format->in[0]->is(Op::call)) {
    Value lookup = format->in[0];
    const Import* import = draft.callee_of(subject, lookup).import;
    const bool translates = import != nullptr && import->name.ends_with("gettext");
    const auto signature = translates ? known_signature(subject, {.import = import}) : std::nullopt;
    if (!signature) return std::nullopt;
    format = operand_at(draft, lookup, signature->parameters[import->name.starts_with('d') ? 1 : 0].location);
  }
  return format != nullptr && format->is(Op::address) ? subject.literal_at({format->immediate}) : std::nullopt;
}

}  // namespace

bool add_formatted_arguments(const Subject& subject, const Draft& draft, Value call, Signature& signature) {
  if (signature.prototype == nullptr || !signature.prototype->format) return false;
  Value format = operand_at(draft, call, signature.parameters[*signature.prototype->format].location);
  const std::optional<std::string_view> text = format != nullptr ? format_text(subject, draft, format) : std::nullopt;
  const auto types = text ? subject.declared.format_arguments(*text, signature.prototype->format_style) : std::nullopt;
  if (!types) return false;
  for (const c::Type type : *types) add_parameter(subject.abi, signature, type);
  return true;
}

namespace {

// At the most. Where a double is passed as integers, it takes two and may skip a third.
size_t words_for(const Abi& abi, std::string_view format) {
  const auto count = [&](char letter) { return static_cast<size_t>(std::ranges::count(format, letter)); };
  const size_t conversions = count('%');
  const size_t wide =
      abi.pairs_registers() ? std::min(conversions, count('f') + count('g') + count('e') + count('l') + count('j')) : 0;
  return conversions == 0 ? 0 : conversions + count('*') + 2 * wide;
}

}  // namespace

size_t most_formatted(const Subject& subject, const Draft& draft, Value call) {
  for (size_t count = 0; const Location location : subject.abi.integer_arguments) {
    ++count;
    Value value = operand_at(draft, call, location);
    const bool is_text = value->is(Op::result) ||
                         (value->is(Op::address) && subject.index.string_containing({value->immediate}) != nullptr);
    if (const auto text = is_text ? format_text(subject, draft, value) : std::nullopt)
      return count + words_for(subject.abi, *text);
  }
  return SIZE_MAX;
}

uint64_t bits_of(const Abi& abi, const Parameter& parameter, Location word) {
  return ones(parameter.part_at(abi, word)->width);
}

}  // namespace rea::native::decompile

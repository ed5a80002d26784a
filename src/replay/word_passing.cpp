// The part of Placer that follows AAPCS, o32 and RISC-V's psABI.

#include <algorithm>

#include "replay/interface.h"
#include "replay/memory.h"

namespace rea::replay {
namespace {

using native::decompile::FloatPassing;

uint64_t alignment_of(c::Type type) {
  uint64_t alignment = 1;
  for (const Scalar& scalar : scalars_of(type)) alignment = std::max(alignment, scalar.type->size);
  return alignment;
}

}  // namespace

Passing Placer::parameter_in_words(c::Type type, bool is_unnamed) {
  const bool is_risc_v = abi_.float_passing == FloatPassing::overflowing;
  if (!is_unnamed && (!is_variadic || is_risc_v)) {
    if (std::vector<Piece> pieces = take_floats(type); !pieces.empty()) return {type, std::move(pieces)};
  }
  if (is_risc_v && type->size > 2 * abi_.word_size())
    return {type, take_words(c::integer_type(abi_.word_size(), false), false), true};
  return {type, take_words(type, is_unnamed)};
}

// As a first argument would be, in the registers for results.
Passing Placer::result_in_words(c::Type type) {
  Placer first(abi_, system_);
  first.use_registers(abi_.integer_results, abi_.float_results);
  const bool is_arm = abi_.float_passing == FloatPassing::back_filled;
  if (!is_variadic || !is_arm) {
    if (std::vector<Piece> pieces = first.take_floats(type); !pieces.empty()) return {type, std::move(pieces)};
  }
  const uint64_t words = is_arm ? 1 : abi_.float_passing == FloatPassing::overflowing ? 2 : 0;
  if (type->is_scalar() || type->size <= words * abi_.word_size()) return {type, first.take_words(type, false)};
  return {type, parameter(c::integer_type(abi_.word_size(), false)).pieces, true};
}

std::vector<Piece> Placer::take_words(c::Type type, bool is_unnamed) {
  const uint64_t word = abi_.word_size(), alignment = std::max(alignment_of(type), word);
  if (alignment > word && (abi_.aligns_pairs || is_unnamed)) integers_used_ = round_up(integers_used_, 2);
  // A value is split only if its rest would start the stack.
  if (stack_used_ != 0 && integers_used_ * word + type->size > integers_.size() * word)
    integers_used_ = integers_.size();
  std::vector<Piece> pieces;
  uint64_t offset = 0;
  for (; offset < type->size && integers_used_ < integers_.size(); offset += word)
    pieces.push_back({integers_[integers_used_++], 0, offset, std::min(word, type->size - offset)});
  if (offset >= type->size) return pieces;
  pieces.push_back({.stack_offset = round_up(stack_used_, alignment), .offset = offset, .size = type->size - offset});
  stack_used_ = pieces.back().stack_offset + pieces.back().size;
  return pieces;
}

std::vector<Piece> Placer::take_floats(c::Type type) {
  if (floats_.empty()) return {};
  if (abi_.float_passing == FloatPassing::leading) return take_leading_float(type);
  return abi_.float_passing == FloatPassing::back_filled ? take_run_of_singles(type) : take_flattened(type);
}

std::vector<Piece> Placer::take_leading_float(c::Type type) {
  if (!is_floating(type)) floats_used_ = floats_.size();
  if (floats_used_ == floats_.size()) return {};
  take_words(type, false);
  return {{floats_[floats_used_++], 0, 0, type->size}};
}

// For up to four floats of one size.
std::vector<Piece> Placer::take_run_of_singles(c::Type type) {
  constexpr uint64_t single = 4;
  const uint64_t unit = alignment_of(type), count = type->size / single;
  const auto is_member = [&](const Scalar& next) { return is_floating(next.type) && next.type->size == unit; };
  if (unit < single || type->size > 4 * unit || !std::ranges::all_of(scalars_of(type), is_member)) return {};
  for (uint64_t first = 0; first + count <= floats_.size(); first += unit / single) {
    const uint32_t run = ((1U << count) - 1) << first;
    if ((singles_used_ & run) != 0) continue;
    singles_used_ |= run;
    std::vector<Piece> pieces(count);
    for (uint64_t n = 0; n < count; ++n) pieces[n] = {floats_[first + n], 0, n * single, single};
    return pieces;
  }
  singles_used_ = UINT32_MAX;
  const uint64_t offset = round_up(stack_used_, unit);
  stack_used_ = offset + type->size;
  return {{.stack_offset = offset, .size = type->size}};
}

// For one float, two floats, or a float and an integer.
std::vector<Piece> Placer::take_flattened(c::Type type) {
  const std::vector<Scalar> scalars = scalars_of(type);
  const auto fits = [&](const Scalar& next) {
    return !is_pointer(next.type) && 8 * next.type->size <= (is_floating(next.type) ? abi_.widest_float : abi_.word);
  };
  const size_t floats = std::ranges::count_if(scalars, is_floating, &Scalar::type);
  const bool is_union = scalars.size() == 2 && scalars[1].offset == 0;
  if (floats == 0 || scalars.size() > 2 || is_union || !std::ranges::all_of(scalars, fits) ||
      floats_used_ + floats > floats_.size() || integers_used_ + scalars.size() - floats > integers_.size())
    return {};
  std::vector<Piece> pieces;
  pieces.reserve(scalars.size());
  for (const auto& [offset, scalar] : scalars)
    pieces.push_back(
        {is_floating(scalar) ? floats_[floats_used_++] : integers_[integers_used_++], 0, offset, scalar->size});
  return pieces;
}

}  // namespace rea::replay

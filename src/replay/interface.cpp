#include "replay/interface.h"

#include <algorithm>

#include "base/error.h"
#include "replay/memory.h"

namespace rea::replay {
namespace {

using c::Convention;
using c::TypeKind;
using native::System;

void add_scalars(c::Type type, uint64_t offset, std::vector<Scalar>& scalars) {
  constexpr size_t most = 512;
  if (scalars.size() == most) return;
  if (type->is_scalar()) scalars.push_back({offset, type});
  if (type->is(TypeKind::record)) {
    for (const c::Member& field : type->members) add_scalars(field.type, offset + field.offset, scalars);
  } else if (type->is(TypeKind::array) && type->target->size != 0) {
    // If the first element has none, nor have the rest.
    for (uint64_t n = 0, before = scalars.size();
         n < std::min(type->size / type->target->size, most) && (n == 0 || scalars.size() > before); ++n)
      add_scalars(type->target, offset + n * type->target->size, scalars);
  }
}

void refuse_long_double(c::Type type) {
  if (type->size <= 8) return;
  const auto is_long = [](const Scalar& scalar) { return scalar.type->size > 8; };
  if (type == native::float128_type() || std::ranges::any_of(scalars_of(type), is_long))
    throw Error(ErrorCode::capability_unavailable, "a long double is passed or returned, which is not emulated",
                "Run a caller that takes and gives doubles.");
}

}  // namespace

Placer::Placer(const Abi& abi, System system, Convention convention)
    : abi_(abi),
      system_(system),
      convention_(convention),
      integers_(abi.integer_arguments),
      floats_(abi.float_arguments) {
  if (!abi.callee_may_pop || convention < Convention::fastcall) return;
  integers_ = abi.fastcall_arguments;
  integers_.resize(convention == Convention::fastcall ? 2 : 1);
}

void Placer::use_registers(std::vector<Location> integers, std::vector<Location> floats) {
  integers_ = std::move(integers);
  floats_ = std::move(floats);
}

// For each `unit` bytes of a record, whether they go in a float register. Nothing if it goes in memory.
std::optional<std::vector<bool>> Placer::register_classes(c::Type type, uint64_t& unit) const {
  unit = abi_.word_size();
  const bool fits_exactly = std::has_single_bit(type->size) && type->size <= 8;
  if (system_ == System::windows && !abi_.link_register)
    return fits_exactly ? std::optional(std::vector<bool>(round_up(type->size, unit) / unit)) : std::nullopt;
  if (abi_.word == 32 || type->size > 32) return std::nullopt;
  const std::vector<Scalar> scalars = scalars_of(type);
  const auto is_like_first = [&](const Scalar& next) {
    return is_floating(next.type) && next.type->size == scalars[0].type->size;
  };
  if (abi_.link_register && !scalars.empty() && std::ranges::all_of(scalars, is_like_first) &&
      type->size <= 4 * scalars[0].type->size) {
    unit = scalars[0].type->size;
    return std::vector<bool>(type->size / unit, true);
  }
  if (type->size > 16) return std::nullopt;
  std::vector<bool> classes(round_up(type->size, unit) / unit);
  for (const bool floats : {true, false}) {
    for (const auto& [offset, scalar] : scalars) {
      if (abi_.mixes_results && is_floating(scalar) == floats) classes[offset / unit] = floats;
    }
  }
  return classes;
}

Piece Placer::on_stack(c::Type type, bool is_unnamed) {
  const bool is_packed = abi_.passes_unnamed_on_stack && system_ == System::apple && !is_unnamed && type->is_scalar();
  const uint64_t offset = round_up(stack_used_, is_packed ? type->size : abi_.word_size());
  stack_used_ = offset + type->size;
  return {.stack_offset = offset, .size = type->size};
}

Passing Placer::parameter(c::Type type, bool is_unnamed) {
  refuse_long_double(type);
  if (passes_words()) return parameter_in_words(type, is_unnamed);
  const bool is_windows = system_ == System::windows;
  uint64_t unit = std::max(abi_.word_size(), is_floating(type) ? type->size : 0);
  std::optional<std::vector<bool>> classes;
  if (type->is_scalar() && type->size <= unit) classes = {is_floating(type) && !(is_unnamed && is_windows)};
  if (!type->is_scalar() && abi_.word == 64) classes = register_classes(type, unit);
  if (!classes && abi_.word == 64 && !abi_.mixes_results)
    return {type, parameter(c::integer_type(8, false)).pieces, true};
  if (!classes && abi_.word == 32 && wide_takes_registers) integers_used_ = integers_.size();
  if (!classes || (is_unnamed && abi_.passes_unnamed_on_stack && system_ == System::apple))
    return {type, {on_stack(type, is_unnamed)}};

  const size_t floats = std::ranges::count(*classes, true), integers = classes->size() - floats;
  if (floats_used_ + floats > floats_.size() || integers_used_ + integers > integers_.size()) {
    if (abi_.link_register) (floats != 0 ? floats_used_ : integers_used_) = integers_.size();
    return {type, {on_stack(type, is_unnamed)}};
  }
  Passing passing{type};
  for (uint64_t offset = 0; const bool is_float : *classes) {
    passing.pieces.push_back({is_float ? floats_[floats_used_++] : integers_[integers_used_++], 0, offset,
                              std::min(unit, type->size - offset)});
    offset += unit;
  }
  if (abi_.arguments_share_places) floats_used_ = integers_used_ = std::max(floats_used_, integers_used_);
  return passing;
}

Passing Placer::result(c::Type type) {
  if (type->size == 0) return {};
  if (is_floating(type) && abi_.returns_floats_extended) {
    type = c::float_type(std::min<uint64_t>(type->size, 8));
    return {type, {{*abi_.extended_result, 0, 0, type->size}}};
  }
  refuse_long_double(type);
  if (passes_words()) return result_in_words(type);
  uint64_t unit = abi_.word_size();
  const auto classes = type->is_scalar() ? std::vector<bool>(round_up(type->size, unit) / unit, is_floating(type))
                                         : register_classes(type, unit);
  if (!classes && abi_.result_address) return {type, {{*abi_.result_address, 0, 0, unit}}, true};
  if (!classes) return {type, parameter(c::integer_type(unit, false)).pieces, true};
  Passing passing{type};
  size_t floats = 0, integers = 0;
  for (uint64_t offset = 0; const bool is_float : *classes) {
    passing.pieces.push_back({is_float ? abi_.float_results[floats++] : abi_.integer_results[integers++], 0, offset,
                              std::min(unit, type->size - offset)});
    offset += unit;
  }
  return passing;
}

Interface Placer::interface(c::Type function) && {
  is_variadic = function->is_variadic;
  Interface interface{.result = result(function->target)};
  for (const c::Member& member : function->members) interface.parameters.push_back(parameter(member.type));
  interface.stack_size = round_up(stack_used_, abi_.word_size());
  if (abi_.callee_may_pop && convention_ != Convention::standard) interface.popped = interface.stack_size;
  if (abi_.callee_may_pop && system_ != System::windows && interface.result.is_indirect && interface.popped == 0)
    interface.popped = abi_.word_size();
  return interface;
}

std::vector<Piece> pieces_of(const native::decompile::Parameter& parameter, uint64_t size, const Abi& abi) {
  using native::decompile::is_on_stack;
  const auto piece = [&](Location location, uint64_t offset, uint64_t length) {
    const uint64_t word = is_on_stack(location) ? location - native::decompile::first_stack_word : 0;
    return Piece{location, word * abi.word_size(), offset, length};
  };
  const uint64_t half = abi.width_of(parameter.location) / 8U;
  if (is_on_stack(parameter.location) || size != 2 * half) return {piece(parameter.location, 0, size)};
  return {piece(parameter.location, 0, half), piece(abi.after(parameter.location), half, half)};
}

Passing passing_of(const native::decompile::Parameter& parameter, const Abi& abi) {
  const uint64_t size = std::min<uint64_t>(std::bit_ceil(std::max(parameter.width / 8U, 1U)), 8);
  return {parameter.is_float ? c::float_type(std::max<uint64_t>(size, 4)) : c::integer_type(size, true),
          pieces_of(parameter, size, abi)};
}

std::vector<Scalar> scalars_of(c::Type type) {
  std::vector<Scalar> scalars;
  add_scalars(type, 0, scalars);
  return scalars;
}

Scalar scalar_at(c::Type type, uint64_t offset) {
  if (type == nullptr) return {offset};
  if (type->is(TypeKind::array)) return scalar_at(type->target, offset);
  if (type->size == 0) return {offset};
  const c::Member* last = type->is(TypeKind::record) && !type->members.empty() ? &type->members.back() : nullptr;
  const bool is_open_ended = last != nullptr && last->type->is(TypeKind::array) && last->type->size == 0;
  const uint64_t start = is_open_ended ? 0 : offset - offset % type->size;
  if (type->is_scalar()) return {start, type->size <= 8 ? type : nullptr};
  for (const c::Member& field : type->members) {
    const uint64_t inside = offset - start - field.offset;
    if (inside >= field.type->size && !(is_open_ended && &field == last && offset >= field.offset)) continue;
    const Scalar found = scalar_at(field.type, inside);
    return {start + field.offset + found.offset, found.type};
  }
  return {offset};
}

std::optional<std::string> text_in(std::string_view bytes, uint64_t unit) {
  if (bytes.empty()) return std::nullopt;
  size_t end = 0;
  while (end + unit <= bytes.size() && bytes.substr(end, unit).find_first_not_of('\0') != std::string_view::npos)
    end += unit;
  return std::string(bytes.substr(0, end));
}

double real_from(uint64_t bits, uint64_t size) {
  return size == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits)) : std::bit_cast<double>(bits);
}

uint64_t bits_of(double real, uint64_t size) {
  return size == 4 ? std::bit_cast<uint32_t>(static_cast<float>(real)) : std::bit_cast<uint64_t>(real);
}

}  // namespace rea::replay

#include "replay/values.h"

#include <fmt/core.h>

#include <cmath>

#include "replay/memory.h"

namespace rea::replay {
namespace {

constexpr size_t most_remembered = 512;

template <class Item>
void remember(std::vector<Item>& list, Item item) {
  if (list.size() < most_remembered && std::ranges::find(list, item) == list.end()) list.push_back(std::move(item));
}

}  // namespace

void Values::add_constant(uint64_t value) { remember(constants_, value); }
void Values::add_text(std::string_view text) { remember(texts_, std::string(text.substr(0, 64))); }

void Values::add_constants(std::span<const native::Instruction> instructions) {
  std::array<uint64_t, 64> built{};  // in each register, 16 bits at a time
  for (const native::Instruction& next : instructions) {
    const auto immediate = static_cast<uint64_t>(next.immediate);
    if (next.operation == native::Operation::insert) {
      add_constant(built.at(next.destination) = (built.at(next.destination) & ~(uint64_t{0xffff} << next.sum.shift)) |
                                                (immediate & 0xffff) << next.sum.shift);
    } else if (next.has_immediate) {
      add_constant(built.at(next.destination) = immediate);
    }
    if (next.operation == native::Operation::sum && !next.sum.is_address) add_constant(-next.sum.displacement);
  }
}

uint64_t Values::integer(uint64_t size) {
  const auto near = [&](uint64_t value) { return value + (one_in(2) ? 0 : below(3) - 1); };
  const auto constant = [&] { return constants_.empty() ? 0 : pick(constants_); };
  const auto any = [&]() -> uint64_t {
    const uint64_t choice = below(100);
    if (choice < 28) return below(18);
    if (choice < 34) return -below(10);
    if (choice < 46) return below(400) - 130;
    if (choice < 62) return near(one_in(6) ? -constant() : constant());
    if (choice < 65)
      return one_in(2) || size < 8 ? constant() + constant() : constant() << 32 | (constant() & UINT32_MAX);
    if (choice < 74)
      return near(pick(std::array<uint64_t, 3>{0, uint64_t{1} << (8 * size - 1),
                                               uint64_t{1} << pick(std::array{7, 8, 15, 16, 31, 32})}));
    if (choice < 80) return near(one_in(4) ? -(uint64_t{1} << below(8 * size)) : uint64_t{1} << below(8 * size));
    if (choice < 83) return near(static_cast<uint64_t>(std::pow(10, below(2 * size + 3))) * (1 + below(9)));
    const uint64_t bits = choice < 92 ? random_() >> (63 - below(8 * size)) : random_();
    return one_in(3) ? -bits : bits;
  };
  return native::truncated(any(), size);
}

uint64_t Values::real(uint64_t size) {
  constexpr std::array special{0.0,    -0.0, 1.0,   -1.0,     0.5,       0.1,        1e-40,
                               1e-310, 3e38, 1e308, HUGE_VAL, -HUGE_VAL, double{NAN}};
  const uint64_t choice = below(100);
  const double sign = one_in(3) ? -1 : 1, fraction = static_cast<double>(random_() >> 11) * 0x1p-53;
  if (choice < 15) return bits_of(pick(special), size);
  if (choice < 35) return bits_of(sign * static_cast<double>(below(40)) / 4, size);
  if (choice < 50)
    return bits_of(static_cast<double>(native::sign_extended(integer(4), 32)) + (one_in(3) ? 0.5 : 0), size);
  if (choice < 65 && !constants_.empty()) {
    const uint64_t bits = native::truncated(pick(constants_), size);
    const double one = real_from(bits, size), other = real_from(pick(constants_), size);
    // An input is often scaled or shifted by one constant before it is held against another.
    const double meeting = pick(std::array{one, one, one / other, one * other, one - other, one + other});
    if (std::isnormal(one) && std::isnormal(meeting)) return bits_of(meeting, size) + (one_in(2) ? 0 : below(3) - 1);
  }
  return bits_of(
      sign * std::ldexp(fraction, choice < 95 ? static_cast<int>(below(14)) - 1 : static_cast<int>(below(160)) - 80),
      size);
}

std::string Values::token() {
  const uint64_t choice = below(100);
  if (choice < 15 && !texts_.empty()) return pick(texts_);
  if (choice < 30)
    return std::to_string(one_in(8) ? static_cast<int64_t>(integer(8)) : native::sign_extended(integer(4), 32));
  if (choice < 33) return fmt::format("{}{:x}", one_in(2) ? "0x" : "", integer(4));
  if (choice < 45) return {pick(std::string_view(" \t\n\r,.:;-+=/\\\"'%_#<>()[]{}&*"))};
  if (choice < 65) return {static_cast<char>(std::max<uint64_t>(integer(1), 1))};
  if (choice < 70) return {static_cast<char>(0x80 + below(0x80))};
  std::string word(1 + below(5), ' ');
  const char first = one_in(4) ? 'A' : 'a';
  for (char& letter : word) letter = static_cast<char>(first + below(26));
  return word;
}

std::string Values::text() {
  std::string text;
  for (uint64_t count = below(one_in(10) ? 40 : 5); count != 0; --count) text += token();
  return text;
}

Value Values::value(c::Type type, Case& inputs, unsigned depth) {
  if (!type->is_scalar()) return object(type, inputs, depth);
  if (is_floating(type)) return {real(std::min<uint64_t>(type->size, 8))};
  if (!is_pointer(type)) return {type->is(c::TypeKind::boolean) ? below(2) : integer(type->size)};
  if (one_in(depth == 0 ? 30 : 4) || depth > 4 || inputs.objects.size() > 12) return {};
  return is_callback(type) ? Value{0, Value::callback} : object(type->target, inputs, depth + 1);
}

Value Values::object(c::Type type, Case& inputs, unsigned depth) {
  while (type != nullptr && type->is(c::TypeKind::array)) type = type->target;
  const std::vector<Scalar> scalars = type != nullptr ? scalars_of(type) : std::vector<Scalar>();
  const Value pointer = inputs.add({.type = scalars.empty() ? nullptr : type});
  Object object = inputs.objects.back();
  if (scalars.empty() || is_character(type)) {
    const uint64_t choice = below(is_character(type) ? 3 : 6), size = choice == 2 ? 1 : 4;
    if (choice < 2) object.bytes = text();
    for (uint64_t offset = 0, end = choice == 2 || choice == 3 ? below(80) : 0; offset < end; offset += size)
      object.put(offset, size, {integer(size)}, words_);
  } else {
    const bool has_pointers = std::ranges::any_of(scalars, is_pointer, &Scalar::type);
    const uint64_t count = type->is_scalar()                               ? 1 + below(has_pointers ? 4
                                                                                       : one_in(8)  ? 70
                                                                                                    : 12)
                           : has_pointers || type->size > 64 || depth == 0 ? 1
                                                                           : 1 + below(6);
    for (uint64_t start = 0; start < count * type->size; start += type->size) {
      for (const auto& [offset, scalar] : scalars) {
        if (scalar->size <= 8 && start + offset + 8 <= least_object_window)
          object.put(start + offset, scalar->size, value(scalar, inputs, depth), words_);
      }
    }
  }
  if (type != nullptr && type->size > least_object_window) object.size = std::min(type->size, largest_object);
  inputs.objects[pointer.object] = std::move(object);
  return pointer;
}

}  // namespace rea::replay

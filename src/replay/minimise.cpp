#include "replay/minimise.h"

#include <cmath>

#include "native/arch/instruction.h"

namespace rea::replay {
namespace {

class Minimiser {
 public:
  Minimiser(Case inputs, c::Type function, Words words, const std::function<bool(const Case&)>& still_differs)
      : best_(std::move(inputs)), function_(function), words_(words), still_differs_(still_differs) {}

  Case run() && {
    constexpr int most_rounds = 4;
    for (int round = 0; round < most_rounds && std::exchange(has_improved_, false); ++round) {
      drop_parts();
      for (size_t n = 0; n < best_.arguments.size(); ++n) {
        const c::Type type = function_->members[n].type;
        if (type->is_scalar())
          shrink(best_.arguments[n], type, [n](Case& next, Value value) { next.arguments[n] = value; });
      }
      for (size_t n = 0; n < best_.call_results.size(); ++n)
        shrink(best_.call_results[n], c::integer_type(8, true), [n](Case& next, Value value) {
          next.call_results.resize(std::max(next.call_results.size(), n + 1)), next.call_results[n] = value;
        });
      for (const auto& [address, global] : std::map(best_.globals)) {
        if (global.type != nullptr && global.type->is_scalar() && global.type->size == global.bytes.size())
          shrink(global.get(0, global.type->size, words_), global.type,
                 [&](Case& next, Value value) { next.globals[address].put(0, global.type->size, value, words_); });
      }
      for (size_t n = 0; n < best_.objects.size(); ++n) shrink_object(n);
    }
    return std::move(best_);
  }

 private:
  bool attempt(const auto& change) {
    Case next = best_;
    change(next);
    next.tidy();
    if (next.hash() == best_.hash() || !still_differs_(next)) return false;
    best_ = std::move(next);
    return has_improved_ = true;
  }

  void drop_parts() {
    attempt([](Case& next) { next.failing_allocation = 0; });
    attempt([](Case& next) { next.call_results.clear(); });
    attempt([](Case& next) { next.call_outputs.clear(); });
    for (const auto& entry : std::map(best_.globals)) attempt([&](Case& next) { next.globals.erase(entry.first); });
    // An object's number does not depend on what it points to.
    for (size_t n = 0; n < best_.objects.size(); ++n) {
      for (const auto& entry : std::map(best_.objects[n].pointers))
        attempt([&](Case& next) { next.objects[n].pointers.erase(entry.first); });
    }
  }

  void shrink(Value value, c::Type type, const std::function<void(Case&, Value)>& set) {
    const auto try_bits = [&](uint64_t bits) {
      return attempt([&](Case& next) { set(next, {native::truncated(bits, type->size)}); });
    };
    if (value == Value() || (!(is_pointer(type) && value.object >= 0) && try_bits(0)) || value.object != Value::number)
      return;
    if (is_floating(type)) {
      const double real = real_from(value.bits, type->size);
      for (const double simpler :
           {1.0, -1.0, 0.5, -0.5, 2.0, std::trunc(real), std::round(real * 2) / 2, std::round(real * 100) / 100}) {
        if (simpler == real || try_bits(bits_of(simpler, type->size))) return;
      }
      return;
    }
    const int64_t whole = native::sign_extended(value.bits, 8 * type->size);
    const bool is_negative = whole < 0 && type->is_signed;
    uint64_t good = is_negative ? -static_cast<uint64_t>(whole) : native::truncated(value.bits, type->size);
    const auto try_size = [&](uint64_t size) {
      return size < good && try_bits(is_negative ? -size : size) && (good = size, true);
    };
    constexpr uint64_t first_few = 16;
    for (uint64_t size = 1; size <= first_few; ++size) {
      if (try_size(size)) return;
    }
    for (uint64_t size = first_few * 2; size != 0 && !try_size(size - 1) && !try_size(size); size *= 2) {
    }
    for (uint64_t step = std::bit_floor(good); step != 0; step /= 2) try_size(good - std::min(step, good));
  }

  void shrink_object(size_t n) {
    const auto size = [&] { return best_.objects[n].bytes.size(); };
    const c::Type type = best_.objects[n].type;
    const bool is_array = best_.objects[n].pointers.empty() && (type == nullptr || type->is_scalar());
    const uint64_t unit = is_array && type != nullptr ? type->size : 1;
    for (uint64_t chunk = std::bit_ceil(size()); chunk >= unit && size() != 0; chunk /= 2) {
      for (uint64_t at = 0; at < size(); at += chunk) {
        while (is_array && at < size() && attempt([&](Case& next) { next.objects[n].bytes.erase(at, chunk); })) {
        }
        if (at < size() && (chunk > 1 || !is_character(type)))
          attempt([&](Case& next) { next.objects[n].bytes.replace(at, chunk, std::min(chunk, size() - at), '\0'); });
      }
    }
    constexpr uint64_t most_shrunk = 256;
    for (uint64_t at = 0; at < std::min(size(), most_shrunk); ++at) {
      const auto [start, scalar] = scalar_at(type, at);
      if (is_character(type) && !attempt([&](Case& next) { next.objects[n].bytes[at] = 'a'; })) continue;
      if (scalar == nullptr || start != at || is_character(type) || is_pointer(scalar) ||
          best_.objects[n].pointers.contains(at))
        continue;
      shrink(best_.objects[n].get(at, scalar->size, words_), scalar,
             [&](Case& next, Value value) { next.objects[n].put(at, scalar->size, value, words_); });
    }
  }

  Case best_;
  c::Type function_;
  Words words_;
  const std::function<bool(const Case&)>& still_differs_;
  bool has_improved_ = true;
};

}  // namespace

Case minimised(Case inputs, c::Type function, Words words, const std::function<bool(const Case&)>& still_differs) {
  return Minimiser(std::move(inputs), function, words, still_differs).run();
}

}  // namespace rea::replay

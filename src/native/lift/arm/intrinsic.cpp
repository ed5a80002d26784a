// An instruction with no semantics is taken to read and write the flags and every register that its text names. Those
// of the system, of coprocessors and of NEON are known to do less.

#include "native/lift/arm/intrinsic.h"

#include <algorithm>
#include <charconv>

#include "native/lift/spelling.h"

namespace rea::native::arm_lifting {
namespace {

Places run_of(size_t first, size_t count) {
  Places places(count);
  std::ranges::generate(places, [&] { return first++; });
  return places;
}

Places operator+(Places left, const Places& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

Places of_double(size_t number) {
  return number < 16 ? run_of(first_single + 2 * number, 2) : Places{first_upper_double + number - 16};
}

std::optional<Places> places_of(std::string_view word, ir::RegisterFile registers) {
  if (word == "pc") return Places();
  if (word == "fp" || word == "ip") return Places{word == "fp" ? 11U : 12U};
  unsigned number = 0;
  const auto [end, error] = std::from_chars(word.data() + std::min<size_t>(word.size(), 1), word.end(), number);
  const bool is_numbered = error == std::errc() && end == word.end();
  if (is_numbered && word[0] == 'd' && number < 32) return of_double(number);
  if (is_numbered && word[0] == 'q' && number < 16) return of_double(2 * number) + of_double(2 * number + 1);
  return place_named(registers, word).transform([](size_t place) { return Places{place}; });
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

// Of the general registers, these write only a base that moves on, or the first operand.
Places written_by_vector(std::string_view text, const Places& named) {
  const bool moves_base = text.contains('!') || (text.contains("], r") && starts_with_any(text, {"vld", "vst"}));
  const auto first_general = std::ranges::find_if(named, [](size_t place) { return place < thread_pointer; });
  const bool has_general = first_general != named.end();
  if (has_general && first_general == named.begin() && !starts_with_any(text, {"vld", "vst"})) return named;
  Places written = has_general && moves_base ? Places{*first_general} : Places();
  if (!text.starts_with("vst"))
    std::ranges::copy_if(named, std::back_inserter(written), [](size_t place) { return place >= first_single; });
  return written;
}

}  // namespace

void lift_intrinsic(const Context& in, std::string_view text, ir::RegisterFile registers) {
  const Spelling spelling(text, [&](std::string_view word) { return places_of(word, registers); });
  const Places& named = spelling.registers;
  const std::string& name = spelling.name;
  const Places integer_flags = run_of(flag_n, 4) + run_of(first_ge, 4);
  const bool keeps_flags = name.ends_with("psr_c") || name.contains("spsr") || name.contains("ipsr");
  const Places flags = name.contains("fpscr")                 ? run_of(first_float_flag, 4)
                       : name.contains("psr") && !keeps_flags ? integer_flags
                                                              : Places();
  ir::Builder& builder = in.builder();
  if (starts_with_any(text, {"mrs", "mrc", "mrrc", "vmrs"})) {
    const bool is_into_flags = name.contains("apsr_nzcv");
    return spelling.emit(builder, is_into_flags ? Places() : flags, is_into_flags ? run_of(flag_n, 4) : named);
  }
  if (starts_with_any(text, {"msr", "mcr", "vmsr", "cps", "wf", "sev", "setend", "dbg", "hint"}))
    return spelling.emit(builder, named, flags);
  if (text.starts_with('v')) return spelling.emit(builder, named, written_by_vector(text, named));
  spelling.emit(builder, named + integer_flags, named + integer_flags);
  const bool ends_exception = starts_with_any(text, {"subs pc", "movs pc", "eret", "rfe"}) ||
                              (text.starts_with("ldm") && text.contains("pc} ^"));
  if (ends_exception) leave(Op::ret, builder.unspecified(32));
}

}  // namespace rea::native::arm_lifting

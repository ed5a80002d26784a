// Reading numbers from text, and math.h. Floats are computed by the host's library.

#include <cerrno>
#include <cmath>

#include "replay/models/models.h"

namespace rea::replay {
namespace {

constexpr int out_of_range = 34, invalid_argument = 22;  // on every platform

// The size of long differs from the host's, so the range is checked here.
uint64_t parsed_integer(Call& call, uint64_t end_place, int base, uint64_t size, bool is_signed) {
  if (base < 0 || base == 1 || base > 36) return call.set_errno(invalid_argument), 0;
  const std::string text(call.text(call[0]));
  char* end = nullptr;
  errno = 0;
  const uint64_t value = std::strtoull(text.c_str(), &end, base);
  const bool overflows = errno == ERANGE, is_negative = std::string_view(text.c_str(), end).contains('-');
  if (end_place != 0) call.write_number(end_place, call[0] + (end - text.c_str()), call.word_size);
  const uint64_t most = native::truncated(UINT64_MAX, size);
  const uint64_t largest = is_signed ? most / 2 + (is_negative ? 1 : 0) : most;
  if (!overflows && (is_negative ? -value : value) <= largest) return value;
  call.set_errno(out_of_range);
  return largest;
}

uint64_t long_size(const Call& call) { return call.world.subject.platform.data_model.long_size; }

void parse_real(Call& call, uint64_t end_place, bool is_single) {
  const std::string text(call.text(call[0]));
  char* end = nullptr;
  errno = 0;
  const double value = is_single ? std::strtof(text.c_str(), &end) : std::strtod(text.c_str(), &end);
  if (errno == ERANGE) call.set_errno(out_of_range);
  if (end_place != 0) call.write_number(end_place, call[0] + (end - text.c_str()), call.word_size);
  call.give_real(value);
}

void absolute(Call& call) {
  const uint64_t bits = call.declared(0);
  const int64_t value = native::sign_extended(bits, 8 * call.result_size());
  call.give(value < 0 ? -static_cast<uint64_t>(value) : value);
}

uint64_t to_network_order(Call& call, uint64_t size) {
  return call.world.words.number_in(Words{.order = std::endian::big}.bytes_of(call[0], size));
}

void divide(Call& call) {
  const uint64_t first = call.declared(0), second = call.declared(1), bits = 4 * call.result_size();
  const int64_t dividend = native::sign_extended(first, bits), divisor = native::sign_extended(second, bits);
  if (divisor == 0 || (divisor == -1 && dividend == native::sign_extended(uint64_t{1} << (bits - 1), bits)))
    throw Stop{RunStatus::faulted, "a division overflows or is by zero"};
  call.give_pair(dividend / divisor, dividend % divisor);
}

template <double (*Function)(double)>
void unary(Call& call) {
  call.give_real(Function(call.real(0)));
}

template <double (*Function)(double, double)>
void binary(Call& call) {
  call.give_real(Function(call.real(0), call.real(1)));
}

void sine_and_cosine(Call& call) {
  const double angle = call.real(0);
  const uint64_t size = call.import.interface->parameters[0].type->size;
  call.write_number(call.declared(1), bits_of(std::sin(angle), size), size);
  call.write_number(call.declared(2), bits_of(std::cos(angle), size), size);
}

void fraction_and_exponent(Call& call) {
  int exponent = 0;
  call.give_real(std::frexp(call.real(0), &exponent));
  call.write_number(call.declared(1), exponent, 4);
}

void fraction_and_whole(Call& call) {
  double whole = 0;
  call.give_real(std::modf(call.real(0), &whole));
  call.write_number(call.declared(1), bits_of(whole, call.result_size()), call.result_size());
}

#define REA_UNARY(name) {#name " " #name "f", unary<std::name>}
#define REA_BINARY(name) {#name " " #name "f", binary<std::name>}

constexpr auto models = std::to_array<std::pair<std::string_view, Model>>({
    {"atoi atol", [](Call& c) { c.give(parsed_integer(c, 0, 10, long_size(c), true)); }},
    {"atoll _atoi64", [](Call& c) { c.give(parsed_integer(c, 0, 10, 8, true)); }},
    {"strtol", [](Call& c) { c.give(parsed_integer(c, c[1], c.integer(2), long_size(c), true)); }},
    {"strtoul", [](Call& c) { c.give(parsed_integer(c, c[1], c.integer(2), long_size(c), false)); }},
    {"strtoll strtoimax _strtoi64", [](Call& c) { c.give(parsed_integer(c, c[1], c.integer(2), 8, true)); }},
    {"strtoull strtoumax _strtoui64", [](Call& c) { c.give(parsed_integer(c, c[1], c.integer(2), 8, false)); }},
    {"atof", [](Call& c) { parse_real(c, 0, false); }},
    {"strtod", [](Call& c) { parse_real(c, c[1], false); }},
    {"strtof", [](Call& c) { parse_real(c, c[1], true); }},
    {"abs labs llabs imaxabs", absolute},
    {"div ldiv lldiv imaxdiv", divide},
    {"ffs", [](Call& c) { c.give(__builtin_ffs(c.integer(0))); }},
    {"htons ntohs", [](Call& c) { c.give(to_network_order(c, 2)); }},
    {"htonl ntohl", [](Call& c) { c.give(to_network_order(c, 4)); }},
    {"lround lroundf llround llroundf", [](Call& c) { c.give(std::llround(c.real(0))); }},
    {"lrint lrintf llrint llrintf", [](Call& c) { c.give(std::llrint(c.real(0))); }},
    {"ldexp ldexpf scalbn scalbnf",
     [](Call& c) { c.give_real(std::ldexp(c.real(0), static_cast<int>(c.declared(1)))); }},
    {"fma fmaf", [](Call& c) { c.give_real(std::fma(c.real(0), c.real(1), c.real(2))); }},
    {"sincos sincosf", sine_and_cosine},
    {"frexp frexpf", fraction_and_exponent},
    {"modf modff", fraction_and_whole},
    REA_UNARY(sin),
    REA_UNARY(cos),
    REA_UNARY(tan),
    REA_UNARY(asin),
    REA_UNARY(acos),
    REA_UNARY(atan),
    REA_UNARY(sinh),
    REA_UNARY(cosh),
    REA_UNARY(tanh),
    REA_UNARY(asinh),
    REA_UNARY(acosh),
    REA_UNARY(atanh),
    REA_UNARY(exp),
    REA_UNARY(exp2),
    REA_UNARY(expm1),
    REA_UNARY(log),
    REA_UNARY(log2),
    REA_UNARY(log10),
    REA_UNARY(log1p),
    REA_UNARY(sqrt),
    REA_UNARY(cbrt),
    REA_UNARY(fabs),
    REA_UNARY(ceil),
    REA_UNARY(floor),
    REA_UNARY(trunc),
    REA_UNARY(round),
    REA_UNARY(rint),
    REA_UNARY(nearbyint),
    REA_BINARY(atan2),
    REA_BINARY(pow),
    REA_BINARY(hypot),
    REA_BINARY(fmod),
    REA_BINARY(remainder),
    REA_BINARY(copysign),
    REA_BINARY(fmax),
    REA_BINARY(fmin),
    REA_BINARY(fdim),
    REA_UNARY(erf),
    REA_UNARY(erfc),
    REA_UNARY(tgamma),
    REA_UNARY(logb),
});

}  // namespace

Models number_models() { return models; }

}  // namespace rea::replay

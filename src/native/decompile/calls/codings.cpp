// How the parts of an interface that depend on many other functions are kept among the findings.

#include "native/decompile/calls/interfaces.h"

namespace rea::native::decompile {
namespace {

using Numbers = Findings::Numbers;

Numbers encode_registers(const Registers& registers) {
  Numbers numbers;
  for (size_t location = 0; location < registers.size(); ++location) {
    if (registers[location]) numbers.push_back(location);
  }
  return numbers;
}

Registers decode_registers(const Numbers& numbers) {
  Registers registers;
  for (const uint64_t location : numbers) registers.set(location);
  return registers;
}

// What is said of one location, in one number.
struct Entry {
  Location location = 0;
  uint16_t width = 0;
  bool is_float = false;
  bool is_speculative = false;
  bool is_unused = false;
  enum Kind : uint8_t { result, bits, passed_on, shape, variadic } kind = result;

  uint64_t number() const { return std::bit_cast<uint64_t>(*this); }
};

Numbers encode_results(const std::vector<Parameter>& results) {
  Numbers numbers;
  numbers.reserve(results.size());
  for (const Parameter& one : results)
    numbers.push_back(Entry{one.location, one.width, one.is_float, one.is_speculative, one.is_unused}.number());
  return numbers;
}

std::vector<Parameter> decode_results(const Numbers& numbers) {
  std::vector<Parameter> results;
  results.reserve(numbers.size());
  for (const uint64_t number : numbers) {
    const auto entry = std::bit_cast<Entry>(number);
    results.push_back({.location = entry.location,
                       .width = static_cast<ir::Width>(entry.width),
                       .is_float = entry.is_float,
                       .is_speculative = entry.is_speculative,
                       .is_unused = entry.is_unused});
  }
  return results;
}

}  // namespace

Results::Results(const Subject& subject, const Outlines& outlines, const Drafts& drafts, Findings* findings)
    : subject_(subject),
      outlines_(outlines),
      drafts_(drafts),
      results_(subject.index, findings, {Topic::results, encode_results, decode_results}),
      taken_(subject.index, findings, {Topic::taken, encode_registers, decode_registers}),
      may_take_(subject.index, findings, {Topic::may_take, encode_registers, decode_registers}) {}

Numbers Interfaces::Usage::encode(const Usage& usage) {
  Numbers numbers;
  for (const auto& [location, bits] : usage.bits)
    numbers.insert(numbers.end(), {Entry{.location = location, .kind = Entry::bits}.number(), bits});
  for (const Location location : usage.passed_on)
    numbers.push_back(Entry{.location = location, .kind = Entry::passed_on}.number());
  for (const auto& [location, shape] : usage.shapes.all())
    numbers.push_back(
        Entry{.location = location, .width = shape.width, .is_float = shape.is_float, .kind = Entry::shape}.number());
  if (usage.is_variadic) numbers.push_back(Entry{.kind = Entry::variadic}.number());
  return numbers;
}

Interfaces::Usage Interfaces::Usage::decode(const Numbers& numbers) {
  Usage usage;
  for (size_t place = 0; place < numbers.size(); ++place) {
    const auto entry = std::bit_cast<Entry>(numbers[place]);
    if (entry.kind == Entry::bits) usage.bits[entry.location] = numbers.at(++place);
    if (entry.kind == Entry::passed_on) usage.passed_on.insert(entry.location);
    if (entry.kind == Entry::shape)
      usage.shapes.note(entry.location, {static_cast<ir::Width>(entry.width), entry.is_float});
    usage.is_variadic |= entry.kind == Entry::variadic;
  }
  return usage;
}

}  // namespace rea::native::decompile

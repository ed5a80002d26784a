#include "native/decompile/calls/signature.h"

#include <algorithm>
#include <deque>

namespace rea::native::decompile {
namespace {

Parameter parameter_of(c::Type type, Location location, std::string name = {}) {
  return {location,       static_cast<ir::Width>(8 * type->size), type->is(c::TypeKind::floating), false, type,
          std::move(name)};
}

size_t count_among(const Signature& signature, std::span<const Location> locations) {
  return std::ranges::count_if(signature.parameters,
                               [&](const Parameter& p) { return std::ranges::count(locations, p.location) != 0; });
}

// GCC fills eax, edx and ecx in that order, and the others leave out eax.
std::vector<Location> private_order(const Abi& abi, bool uses_first) {
  std::vector<Location> order = abi.private_arguments;
  if (abi.callee_may_pop && uses_first) std::swap(order[1], order[2]);
  return order;
}

class Arranger {
 public:
  Arranger(const Abi& abi, Signature& signature)
      : abi_(abi), found_{.parameters = signature.parameters}, placed_(signature.parameters) {
    placed_.clear();
  }

  void arrange() {
    const size_t stack_words = found_.stack_words(abi_);
    const auto needs_stack = [&](bool is_float) {
      return std::ranges::any_of(found_.parameters, [&](const Parameter& p) {
        return is_on_stack(p.location) && p.width <= 64 && p.is_float == is_float;
      });
    };
    const bool uses_first = abi_.callee_may_pop && found_.parameter_at(abi_, abi_.private_arguments[0]) != nullptr;
    for (const Location location : private_order(abi_, uses_first)) take(location);
    if (abi_.arguments_share_places) {
      place_shared(stack_words != 0);
    } else {
      place_registers(abi_.integer_arguments, needs_stack(false));
      place_registers(abi_.float_arguments, needs_stack(true));
    }
    for (size_t word = 0; word < stack_words; word += placed_.back().words(abi_)) {
      const auto location = static_cast<Location>(first_stack_word + word);
      if (!take(location)) add_unused(location);
    }
  }

 private:
  bool take(Location location) {
    const auto parameter = std::ranges::find(found_.parameters, location, &Parameter::location);
    if (parameter != found_.parameters.end()) placed_.push_back(*parameter);
    return parameter != found_.parameters.end();
  }

  void add_unused(Location location) {
    placed_.push_back(
        {.location = location, .width = abi_.word, .is_float = abi_.is_float(location), .is_unused = true});
  }

  // One past the last that is in use, or that is known to be.
  size_t extent(std::span<const Location> locations, bool surely) const {
    for (size_t end = locations.size(); end != 0; --end) {
      const Parameter* parameter = found_.parameter_at(abi_, locations[end - 1]);
      if (parameter != nullptr && !(surely && parameter->is_speculative)) return end;
    }
    return 0;
  }

  void place_registers(std::span<const Location> locations, bool fills) {
    const size_t shown = extent(locations, true);
    for (size_t place = 0; place < (fills ? locations.size() : extent(locations, false)); ++place) {
      if (!take(locations[place])) add_unused(locations[place]);
      placed_.back().is_speculative = place >= shown;
    }
  }

  void place_shared(bool fills) {
    const auto end = [&](bool surely) {
      return fills ? abi_.integer_arguments.size()
                   : std::max(extent(abi_.integer_arguments, surely), extent(abi_.float_arguments, surely));
    };
    for (size_t place = 0; place < end(false); ++place) {
      if (!take(abi_.float_arguments[place]) && !take(abi_.integer_arguments[place]))
        add_unused(abi_.integer_arguments[place]);
      placed_.back().is_speculative = place >= end(true);
    }
  }

  const Abi& abi_;
  Signature found_;
  std::vector<Parameter>& placed_;
};

}  // namespace

size_t Signature::stack_words(const Abi& abi) const {
  size_t words = 0;
  for (const Parameter& parameter : parameters) {
    if (is_on_stack(parameter.location))
      words = std::max<size_t>(words, parameter.location - first_stack_word + parameter.words(abi));
  }
  return words;
}

const Parameter* Signature::parameter_at(const Abi& abi, Location location) const {
  const auto found = std::ranges::find_if(parameters, [&](const Parameter& parameter) {
    return parameter.location <= location && location < parameter.location + parameter.words(abi);
  });
  return found == parameters.end() ? nullptr : &*found;
}

const Parameter* Signature::result_at(Location location) const {
  const auto found = std::ranges::find(results, location, &Parameter::location);
  return found == results.end() ? nullptr : &*found;
}

void add_parameter(const Abi& abi, Signature& signature, c::Type type, std::string name) {
  const bool is_float = type->is(c::TypeKind::floating);
  std::span<const Location> registers = is_float ? abi.float_arguments : abi.integer_arguments;
  if (!is_float && (signature.convention == c::Convention::fastcall || signature.convention == c::Convention::thiscall))
    registers = std::span(abi.fastcall_arguments).first(signature.convention == c::Convention::fastcall ? 2 : 1);
  const size_t used = abi.arguments_share_places ? signature.parameters.size() : count_among(signature, registers);
  size_t word = signature.stack_words(abi);
  if (abi.word == 64 && type->size > 8) word += word % 2;
  const bool is_unnamed =
      signature.is_variadic && signature.parameters.size() >= signature.prototype->type->members.size();
  const bool fits =
      used < registers.size() && type->size <= abi.word_size() && !(is_unnamed && abi.passes_unnamed_on_stack);
  signature.parameters.push_back(
      parameter_of(type, fits ? registers[used] : static_cast<Location>(first_stack_word + word), std::move(name)));
}

std::optional<Signature> declared_signature(const Abi& abi, const Prototype& prototype) {
  const c::TypeNode& type = *prototype.type;
  if (!type.has_prototype || (!type.target->is_scalar() && !type.target->is(c::TypeKind::none))) return std::nullopt;
  Signature signature{.is_variadic = type.is_variadic, .prototype = &prototype, .is_analysts = prototype.is_analysts};
  if (abi.callee_may_pop) signature.convention = type.convention;
  for (const c::Member& parameter : type.members) {
    if (!parameter.type->is_scalar()) return std::nullopt;
    add_parameter(abi, signature, parameter.type, parameter.name);
  }
  if (type.target->is(c::TypeKind::floating)) {
    const bool is_extended = abi.returns_floats_extended || type.target->size > 8;
    if (is_extended && !abi.extended_result) return std::nullopt;
    signature.results.push_back(parameter_of(type.target, is_extended ? *abi.extended_result : abi.float_results[0]));
  } else if (type.target->size > abi.word_size()) {
    for (const Location location : abi.integer_results)
      signature.results.push_back({location, abi.word, false, false, type.target});
  } else if (type.target->is_scalar()) {
    signature.results.push_back(parameter_of(type.target, abi.integer_results[0]));
  }
  return signature;
}

Signature in_private_registers(const Abi& abi, const Signature& declared, const std::map<Location, uint64_t>& used) {
  if (!abi.callee_may_pop || declared.is_variadic || declared.convention != c::Convention::standard) return declared;
  const Location first = abi.private_arguments[0];
  std::deque<Location> integers;
  std::deque<Location> floats;
  for (const Location location : private_order(abi, used.contains(first))) {
    if (location != first || used.contains(first)) (abi.is_float(location) ? floats : integers).push_back(location);
  }
  for (std::deque<Location>* registers : {&integers, &floats}) {
    while (!registers->empty() && !used.contains(registers->back())) registers->pop_back();
  }
  Signature moved = declared;
  moved.parameters.clear();
  for (Parameter parameter : declared.parameters) {
    std::deque<Location>& registers = parameter.is_float ? floats : integers;
    const bool fits = !registers.empty() && parameter.width <= (parameter.is_float ? 64 : abi.word);
    parameter.location = fits ? registers.front() : static_cast<Location>(first_stack_word + moved.stack_words(abi));
    if (fits) registers.pop_front();
    moved.parameters.push_back(std::move(parameter));
  }
  const auto is_taken = [&](const auto& use) { return moved.parameter_at(abi, use.first) != nullptr; };
  return std::ranges::all_of(used, is_taken) ? moved : declared;
}

void arrange_parameters(const Abi& abi, Signature& signature) { Arranger(abi, signature).arrange(); }

}  // namespace rea::native::decompile

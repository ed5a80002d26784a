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

const Parameter* found_at(const Abi& abi, std::span<const Parameter> all, Location location) {
  const auto found =
      std::ranges::find_if(all, [&](const Parameter& one) { return one.part_at(abi, location).has_value(); });
  return found == all.end() ? nullptr : &*found;
}

bool is_unnamed_next(const Signature& signature) {
  return signature.is_variadic && signature.parameters.size() >= signature.prototype->type->members.size();
}

// Nothing if it is passed as an integer is.
std::optional<Location> next_float_location(const Abi& abi, const Signature& signature, ir::Width width) {
  const std::vector<Location>& floats = abi.float_arguments;
  const size_t used = count_among(signature, floats);
  if (abi.passes_as_integer(width) ||
      (abi.float_passing == FloatPassing::overflowing ? is_unnamed_next(signature) : signature.is_variadic))
    return std::nullopt;
  if (abi.float_passing != FloatPassing::back_filled) {
    const bool fits =
        used < floats.size() && (abi.float_passing == FloatPassing::overflowing || used == signature.parameters.size());
    return fits ? std::optional(floats[used]) : std::nullopt;
  }
  const size_t words = width / 32U;
  const auto is_taken = [&](Location location) { return signature.parameter_at(abi, location) != nullptr; };
  const bool is_full = std::ranges::any_of(signature.parameters,
                                           [](const Parameter& p) { return p.is_float && is_on_stack(p.location); });
  for (size_t place = 0; !is_full && place < floats.size(); place += words) {
    if (std::ranges::none_of(std::span(floats).subspan(place, words), is_taken)) return floats[place];
  }
  return first_stack_word + (signature.stack_words(abi) + words - 1) / words * words;
}

// Where the registers and the stack are one row of words.
Location next_integer_location(const Abi& abi, const Signature& signature, ir::Width width) {
  const std::vector<Location>& integers = abi.integer_arguments;
  size_t place = 0;
  for (const Parameter& parameter : signature.parameters) {
    const size_t words = (parameter.width + abi.word - 1U) / abi.word;
    if (abi.is_float(parameter.location)) {
      if (abi.float_passing == FloatPassing::leading) place = (place + words - 1) / words * words + words;
    } else if (!is_on_stack(parameter.location)) {
      place = parameter.location - integers[0] + words;
    } else if (!parameter.is_float || abi.float_passing != FloatPassing::back_filled || signature.is_variadic ||
               abi.float_arguments.empty()) {
      place = integers.size();
    }
  }
  const bool is_pair = width > abi.word;
  if (is_pair && (abi.aligns_pairs || is_unnamed_next(signature))) place += place % 2;
  const size_t word = signature.stack_words(abi);
  return place < integers.size() ? integers[place] : first_stack_word + word + (is_pair ? word % 2 : 0);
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
      const bool leads = abi_.float_passing == FloatPassing::leading;
      const bool has_one_stack =
          abi_.float_arguments.empty() || leads || abi_.float_passing == FloatPassing::overflowing;
      const size_t taken = leads ? place_leading_floats() : 0;
      place_registers(std::span(abi_.integer_arguments).subspan(taken),
                      has_one_stack ? stack_words != 0 : needs_stack(false));
      if (!leads) place_registers(abi_.float_arguments, needs_stack(true));
      if (leads) keep_out_of_float_registers();
    }
    for (size_t word = 0; word < stack_words; ++word) place_at(static_cast<Location>(first_stack_word + word));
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

  // False if nothing needs to stand there: it is the rest of a value, or the hole that aligns one.
  bool place_at(Location location) {
    if (!placed_.empty() && placed_.back().part_at(abi_, location)) return false;
    if (take(location)) return true;
    const Parameter* next = abi_.aligns_pairs ? found_.parameter_at(abi_, abi_.after(location)) : nullptr;
    if (next != nullptr && next->width == 64 && !abi_.starts_pair(location) && !abi_.is_float(location) &&
        !next->is_speculative)
      return false;
    add_unused(location);
    return true;
  }

  enum class Evidence : uint8_t { none, speculative, left_over, sure };

  Evidence evidence_of(Location location) const {
    const Parameter* parameter = found_.parameter_at(abi_, location);
    if (parameter == nullptr) return Evidence::none;
    return parameter->is_speculative ? Evidence::speculative
           : parameter->is_left_over ? Evidence::left_over
                                     : Evidence::sure;
  }

  // A float and an integer may both seem to be in one place. Gives how many places the floats have.
  size_t place_leading_floats() {
    const std::vector<Location>& integers = abi_.integer_arguments;
    const std::vector<Location>& floats = abi_.float_arguments;
    const auto is_sure = [&](Location location) { return evidence_of(location) == Evidence::sure; };
    size_t taken = 0;
    for (const Location location : floats) {
      if (!is_sure(location) && !is_sure(floats.back()) && evidence_of(location) <= evidence_of(integers[taken])) break;
      if (!take(location)) add_unused(location);
      Parameter& placed = placed_.back();
      const size_t end_of_double = taken == 0 ? 2 : 4;
      if (is_sure(integers[end_of_double - 1]) || is_sure(integers[taken])) placed.width = 32;
      taken = placed.width == 64 ? end_of_double : taken + 1;
    }
    return taken;
  }

  // Where no integer comes before it, a float would be passed in a float register.
  void keep_out_of_float_registers() {
    const size_t places = std::min(placed_.size(), abi_.float_arguments.size());
    for (Parameter& parameter : std::span(placed_).first(places)) {
      if (abi_.is_float(parameter.location)) continue;
      parameter.is_float &= abi_.passes_as_integer(parameter.width);
      break;
    }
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
      if (place_at(locations[place])) placed_.back().is_speculative = place >= shown;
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

boost::container::static_vector<Part, 4> Parameter::parts(const Abi& abi) const {
  boost::container::static_vector<Part, 4> all;
  const unsigned count = words(abi);
  const unsigned each = abi.width_of(location);
  for (Location next = location; all.size() < count; next = abi.after(next)) {
    const auto place =
        static_cast<unsigned>(abi.is_big_endian() && !abi.is_float(location) ? count - 1 - all.size() : all.size());
    all.push_back({next, place * each, static_cast<ir::Width>(std::min(each, width - place * each))});
  }
  return all;
}

std::optional<Part> Parameter::part_at(const Abi& abi, Location wanted) const {
  if (wanted < location || (wanted != location && width <= abi.word)) return std::nullopt;
  for (const Part& part : parts(abi)) {
    if (part.location == wanted) return part;
  }
  return std::nullopt;
}

size_t Signature::stack_words(const Abi& abi) const {
  size_t words = 0;
  for (const Parameter& parameter : parameters) {
    const Location last = parameter.parts(abi).back().location;
    if (is_on_stack(last)) words = std::max<size_t>(words, last - first_stack_word + 1);
  }
  return words;
}

const Parameter* Signature::parameter_at(const Abi& abi, Location location) const {
  return found_at(abi, parameters, location);
}

const Parameter* Signature::result_at(const Abi& abi, Location location) const {
  return found_at(abi, results, location);
}

void add_parameter(const Abi& abi, Signature& signature, c::Type type, std::string name) {
  const bool is_float = type->is(c::TypeKind::floating);
  if (abi.float_passing != FloatPassing::apart) {
    const auto width = static_cast<ir::Width>(8 * type->size);
    const std::optional<Location> own = is_float ? next_float_location(abi, signature, width) : std::nullopt;
    const Location location = own ? *own : next_integer_location(abi, signature, width);
    return signature.parameters.push_back(parameter_of(type, location, std::move(name)));
  }
  std::span<const Location> registers = is_float ? abi.float_arguments : abi.integer_arguments;
  if (!is_float && (signature.convention == c::Convention::fastcall || signature.convention == c::Convention::thiscall))
    registers = std::span(abi.fastcall_arguments).first(signature.convention == c::Convention::fastcall ? 2 : 1);
  const size_t used = abi.arguments_share_places ? signature.parameters.size() : count_among(signature, registers);
  size_t word = signature.stack_words(abi);
  if (abi.word == 64 && type->size > 8) word += word % 2;
  const bool fits = used < registers.size() && type->size <= abi.word_size() &&
                    !(abi.passes_unnamed_on_stack && is_unnamed_next(signature));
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
  const bool is_float = type.target->is(c::TypeKind::floating);
  const bool is_soft = abi.float_passing != FloatPassing::apart &&
                       (abi.passes_as_integer(8 * type.target->size) ||
                        (type.is_variadic && abi.float_passing == FloatPassing::back_filled));
  if (is_float && !is_soft) {
    const bool is_extended = abi.returns_floats_extended || type.target->size > 8;
    if (is_extended && !abi.extended_result) return std::nullopt;
    signature.results.push_back(parameter_of(type.target, is_extended ? *abi.extended_result : abi.float_results[0]));
  } else if (type.target->size > abi.word_size()) {
    for (const Location location : abi.integer_results)
      signature.results.push_back({location, abi.word, is_float, false, type.target});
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

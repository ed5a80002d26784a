#include "native/decompile/calls/results.h"

#include <algorithm>

#include "native/decompile/calls/arguments.h"
#include "native/decompile/ssa/demand.h"

namespace rea::native::decompile {

using namespace ssa;

namespace {

constexpr size_t most_forwarded = 12;

// What the function does other than return, with only the arguments that it plainly passes.
Demand own_demand(const Draft& draft) {
  return Demand(draft.graph, [&](Value user, size_t operand) {
    const bool takes =
        user->is(Op::call) &&
        (operand == 0 || draft.calls[user->immediate].is_meant(draft.calls[user->immediate].locations[operand - 1]));
    return takes ? UINT64_MAX : 0;
  });
}

bool is_left_over(Value value) {
  while (value->is(Op::insert) || value->is(Op::extract) || value->is(Op::zext)) value = value->in[0];
  return value->is(Op::entry) || value->is(Op::result) || value->is(Op::phi);
}

// Zero for a constant that any width would hold.
Width float_width(Value value) {
  if (value->width == 80) return value->is(Op::fconvert) ? value->in[0]->width : value->equals(0) ? 0 : 80;
  if (value->equals(0) || value->is(Op::entry)) return 0;
  return value->possible <= ones(32) || written_part(value)->width == 32 ? 32
         : value->op >= Op::bit_and && value->op <= Op::bit_not          ? 0
                                                                         : 64;
}

}  // namespace

bool has_unknown_callers(const Subject& subject, FunctionRow function) {
  constexpr size_t most_looked_at = 4096;
  const auto edges = subject.index.edges_into({function->entry, function->entry + 1}, most_looked_at);
  return edges.empty() || !std::ranges::all_of(edges, &CodeIndex::Edge::transfers_control) ||
         std::ranges::any_of(subject.index.symbols_at(function->entry), &CodeIndex::Symbol::exported);
}

const std::map<Location, Results::Offer>& Results::own_offers(FunctionRow function) const {
  return offers_.get(function, [&] {
    const Abi& abi = subject_.abi;
    const std::shared_ptr<const Draft> draft = drafts_.of(function);
    const Demand demand = own_demand(*draft);
    std::map<Location, Offer> offers;
    for (size_t place = 0; const Location location : abi.results()) {
      Offer& offer = offers[location];
      std::vector<Value> values;
      bool is_meant = false;
      for (Value exit : draft->return_nodes()) {
        values.push_back(exit->in[place]);
        is_meant |= draft->returns[exit->immediate][location] && !exit->in[place]->is(Op::unspecified);
      }
      ++place;
      for (Value source : sources_of(values)) {
        if (source->is(Op::result) && source->in[0]->is(Op::call)) {
          offer.forwarded.emplace_back(draft->callee_of(subject_, source->in[0]), source->immediate);
          continue;
        }
        const bool is_untouched =
            source->is(Op::entry) && (source->immediate == location || abi.width_of(source->immediate) == 80);
        if (source->is(Op::unspecified) || (is_untouched && !abi.is_standard_argument(source->immediate))) {
          offer.is_sometimes_unset = true;
          continue;
        }
        const bool is_needed = !source->in.empty() && demand.of(source) == 0 && demand.of(written_part(source)) == 0 &&
                               !(source->is_extension() && demand.of(source->in[0]) != 0);
        offer.grade = std::max(offer.grade, is_untouched ? Grade::passed_through
                                            : is_needed  ? Grade::needed
                                                         : Grade::defined);
        offer.is_sometimes_unset |= is_untouched && abi.is_float(location);
        offer.lateness = std::max(offer.lateness, source->id);
        Value part = written_part(source);
        if (!abi.is_float(location) && part != source && (part->possible == 1 || is_left_over(source))) {
          offer.width = offer.is_partly_written ? std::max(offer.width, part->width) : part->width;
          offer.is_partly_written = true;
        } else if (!offer.is_partly_written) {
          offer.width = std::max<Width>(offer.width, abi.is_float(location)         ? float_width(source)
                                                     : source->possible <= ones(32) ? 32
                                                                                    : 64);
        }
      }
      const bool is_left_on_float_stack =
          location == abi.extended_result && offer.grade != Grade::absent && !offer.is_sometimes_unset;
      // Compilers seldom leave the upper half of a wide result unread, so a function that has wide values is believed.
      is_meant |= draft->has_double_words && location == abi.integer_results.back() && offer.grade >= Grade::defined &&
                  !offer.is_sometimes_unset;
      if (location == abi.extended_result ? is_left_on_float_stack : is_meant) offer.grade = Grade::meant;
    }
    return offers;
  });
}

Results::Offer Results::import_offer(Callee callee, Location location) const {
  const Prototype* prototype = subject_.prototype_of(callee);
  const std::optional<Signature> signature =
      prototype != nullptr ? declared_signature(subject_.abi, *prototype) : std::nullopt;
  if (const Parameter* result = signature ? signature->result_at(location) : nullptr)
    return {Grade::meant, result->width};
  if (signature) return {.is_sometimes_unset = true};
  const bool is_first = location == subject_.abi.integer_results[0];
  return {.grade = is_first ? Grade::defined : Grade::absent,
          .width = is_first ? subject_.abi.word : Width{0},
          .is_sometimes_unset = !is_first,
          .may_come_from_unknown = true};
}

Results::Offer Results::offer(FunctionRow function, Location location, std::vector<FunctionRow>& followed) const {
  Offer whole = own_offers(function).at(location);
  const bool is_meant_here = whole.grade == Grade::meant;
  followed.push_back(function);
  for (const auto& [callee, source] : std::exchange(whole.forwarded, {})) {
    if (std::ranges::count(followed, callee.function) != 0) continue;
    const bool follows = callee.function != nullptr && followed.size() < most_forwarded;
    const Offer part =
        follows ? offer(callee.function, source, followed) : import_offer({.import = callee.import}, source);
    whole.grade = std::max(whole.grade, source == location ? part.grade : std::min(part.grade, Grade::defined));
    whole.is_sometimes_unset |= part.grade == Grade::absent;
    whole.may_come_from_unknown |= part.may_come_from_unknown && !own_offers(function).at(location).is_sometimes_unset;
    if (!whole.is_partly_written) whole.width = std::max(whole.width, part.width);
  }
  const bool is_needed_float = whole.grade >= Grade::needed && subject_.abi.is_standard_argument(location) &&
                               own_offers(function).at(location).forwarded.empty();
  const bool is_first = location == subject_.abi.integer_results[0] || subject_.abi.is_float(location);
  if (whole.is_sometimes_unset && !(is_first && (is_meant_here || is_needed_float))) whole.grade = Grade::absent;
  return whole;
}

bool Results::takes(Callee callee, Location location) const {
  if (callee.function == nullptr) {
    const Prototype* prototype = subject_.prototype_of(callee);
    const auto signature = prototype != nullptr ? declared_signature(subject_.abi, *prototype) : std::nullopt;
    return signature && signature->parameter_at(subject_.abi, location) != nullptr;
  }
  return taken_.get(callee.function, [&] {
    const std::shared_ptr<const Draft> draft = drafts_.of(callee.function);
    const Demand demand = own_demand(*draft);
    Registers taken;
    for (Value node : draft->frame.named_words ? std::vector<Value>() : live_nodes(draft->graph)) {
      if (node->is(Op::entry) && node->immediate < taken.size() && (demand.of(node) & 1) != 0)
        taken.set(node->immediate);
    }
    return taken;
  })[location];
}

std::vector<Parameter> Results::choose(FunctionRow function) const {
  const Abi& abi = subject_.abi;
  std::map<Location, Offer> offers;
  Registers possible;
  for (const Location location : abi.results()) {
    std::vector<FunctionRow> followed;
    const Offer& made = offers[location] = offer(function, location, followed);
    const bool is_first = location == abi.integer_results[0] || location == abi.float_results[0];
    possible[location] = location != abi.extended_result &&
                         (made.grade != Grade::absent || made.may_come_from_unknown || (is_first && made.width != 0));
  }
  const auto result = [&](Location location) {
    const Width width = offers[location].width;
    return Parameter{location,
                     width != 0               ? width
                     : abi.is_float(location) ? Width{64}
                                              : abi.word,
                     abi.is_float(location)};
  };
  if (abi.extended_result && offers[*abi.extended_result].grade == Grade::meant) {
    Parameter extended = result(*abi.extended_result);
    if (!abi.returns_floats_extended) extended.width = 80;
    return {extended};
  }
  Reading reading;
  read_by_callers(function, possible & outlines_.written_by({function}), 0, reading);
  const Offer& integer = offers[abi.integer_results[0]];
  const Offer& floating = offers[abi.float_results[0]];
  const auto any_read = [&](const std::vector<Location>& locations) {
    return std::ranges::any_of(locations, [&](Location location) { return reading.read[location]; });
  };
  bool has_integer = any_read(abi.integer_results);
  bool has_float = any_read(abi.float_results);
  const Grade enough = reading.is_open ? Grade::passed_through : Grade::meant;
  if (!has_integer && !has_float) {
    const bool is_later = floating.grade >= Grade::needed || floating.lateness > integer.lateness;
    has_float = floating.grade >= std::max(enough, abi.returns_floats_extended ? Grade::meant : Grade::defined) &&
                (floating.grade > integer.grade || (floating.grade == integer.grade && is_later));
    has_integer = !has_float && integer.grade >= enough;
  }
  if (abi.mixes_results && reading.is_open && integer.grade == Grade::meant && floating.grade == Grade::meant)
    has_integer = has_float = true;
  if (has_integer && has_float && !abi.mixes_results)
    (floating.grade >= integer.grade ? has_integer : has_float) = false;

  std::vector<Parameter> chosen;
  const auto add = [&](const std::vector<Location>& locations) {
    size_t count = 1;
    for (size_t place = 1; place < locations.size(); ++place) {
      if (reading.read[locations[place]] || (reading.is_open && offers[locations[place]].grade == Grade::meant))
        count = place + 1;
    }
    for (size_t place = 0; place < count; ++place) chosen.push_back(result(locations[place]));
  };
  if (has_integer) add(abi.integer_results);
  if (has_float) add(abi.float_results);
  // Several results are the fields of one record. Only floats that each have a register of their own may be narrow.
  const bool are_single_floats =
      !abi.mixes_results && has_float &&
      std::ranges::none_of(chosen, [&](const Parameter& one) { return offers[one.location].width == 64; });
  for (Parameter& one : chosen)
    one.width = chosen.size() == 1 ? one.width : are_single_floats ? 32 : one.is_float ? 64 : abi.word;
  if (chosen.size() == 1 && has_integer) {
    // What merely lies in the register is not shown if there are callers to read it, and none does.
    const Grade shown = reading.callers != 0 && !reading.is_passed_on ? Grade::meant : Grade::defined;
    const bool is_another_result =
        integer.grade == Grade::meant && own_offers(function).at(chosen[0].location).grade != Grade::meant;
    chosen[0].is_speculative =
        !reading.read[chosen[0].location] && (integer.grade < shown || (is_another_result && shown == Grade::meant));
  }
  return chosen;
}

const std::vector<Parameter>& Results::of(FunctionRow function) const {
  return results_.get(function, [&] { return choose(function); });
}

}  // namespace rea::native::decompile

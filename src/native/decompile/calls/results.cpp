#include "native/decompile/calls/results.h"

#include <algorithm>

#include "native/decompile/calls/arguments.h"
#include "native/decompile/calls/entry_reads.h"
#include "native/decompile/calls/go_convention.h"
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

Registers taken_on_entry(const Draft& draft, const Demand& demand) {
  Registers taken;
  for (Value node : draft.frame.named_words ? std::vector<Value>() : live_nodes(draft.graph)) {
    if (node->is(Op::entry) && node->immediate < taken.size() && (demand.of(node) & 1) != 0) taken.set(node->immediate);
  }
  return taken;
}

bool is_left_over(Value value) {
  while (value->is(Op::insert) || value->is(Op::extract) || value->is(Op::zext)) value = value->in[0];
  return value->is(Op::entry) || value->is(Op::result) || value->is(Op::phi);
}

// Zero for a constant that any width would hold.
Width float_width(Value value) {
  if (value->width == 80) return value->is(Op::fconvert) ? value->in[0]->width : value->equals(0) ? 0 : 80;
  if (value->equals(0) || value->is(Op::entry)) return 0;
  return holds_single(value) ? 32 : value->op >= Op::bit_and && value->op <= Op::bit_not ? 0 : 64;
}

// For a word: 32 if it is a float, 64 if it is half of a double, and otherwise zero.
Width float_in_word(Value value, bool is_in_float_register) {
  Value whole = value->is(Op::extract) && value->in[0]->width == 64 ? value->in[0] : value;
  return gives_float(whole->op) || (is_in_float_register && whole != value) ? whole->width : 0;
}

Width integer_width(const Abi& abi, Value value) {
  if (!abi.extends_by_sign) return value->possible <= ones(32) ? 32 : 64;
  return is_extended_word(value) ? 32 : 64;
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
    // This may be asked once the draft is gone.
    taken_.get(function, [&] { return taken_on_entry(*draft, demand); });
    std::map<Location, Offer> offers;
    for (size_t place = 0; const Location location : abi.results()) {
      Offer& offer = offers[location];
      std::vector<Value> values;
      bool is_meant = false;
      for (Value exit : draft->return_nodes()) {
        values.push_back(exit->in[place]);
        // A device may be read only so that it notices.
        if (place != 0 && values.back()->is_volatile()) offer.is_sometimes_unset = true;
        is_meant |= draft->returns[exit->immediate][location] && !values.back()->is(Op::unspecified) &&
                    !offer.is_sometimes_unset;
      }
      ++place;
      for (Value source : sources_of(values)) {
        if (source->is(Op::result) && source->in[0]->is(Op::call)) {
          const Callee callee = draft->callee_of(subject_, source->in[0]);
          offer.forwarded.emplace_back(callee, source->immediate, analysts_signature(subject_, callee).has_value());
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
        offer.is_sometimes_unset |= is_untouched && location == abi.float_result();
        offer.lateness = std::max(offer.lateness, source->origin);
        offer.is_a_number |= source->possible > 1 && !source->is(Op::address);
        offer.is_an_address |= source->is(Op::address) || source->is(Op::import);
        Value part = written_part(abi, location, source);
        if (!abi.is_float(location) && part != source && (part->possible == 1 || is_left_over(source))) {
          offer.width = offer.is_partly_written ? std::max(offer.width, part->width) : part->width;
          offer.is_partly_written = true;
        } else if (!offer.is_partly_written) {
          offer.width =
              std::max<Width>(offer.width, abi.is_float(location) ? float_width(source) : integer_width(abi, source));
        }
        if (abi.pairs_registers())
          offer.float_width = std::max(offer.float_width, float_in_word(source, abi.is_float(location)));
      }
      offer.is_meant_somewhere = is_meant;
      offer.is_untouched = !values.empty() && std::ranges::all_of(values, [&](Value value) {
        return value->is(Op::entry) && value->immediate == location;
      });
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
  const std::optional<Signature> signature = known_signature(subject_, callee);
  if (const Parameter* result = signature ? signature->result_at(subject_.abi, location) : nullptr)
    return {.grade = Grade::meant,
            .width = result->width,
            .float_width = static_cast<Width>(result->is_float ? 8 * result->declared->size : 0)};
  if (signature) return {.is_sometimes_unset = true};
  const bool is_first = location == subject_.abi.integer_results[0];
  return {.grade = is_first ? Grade::defined : Grade::absent,
          .width = is_first ? subject_.abi.word : Width{0},
          .is_sometimes_unset = !is_first,
          .may_come_from_unknown = true};
}

Results::Offer Results::offer(FunctionRow function, Location location, std::vector<FunctionRow>& followed) const {
  const Offer& own = own_offers(function).at(location);
  Offer whole = own;
  const bool is_meant_here = whole.grade == Grade::meant;
  followed.push_back(function);
  for (const auto& [callee, source, is_given] : std::exchange(whole.forwarded, {})) {
    if (std::ranges::count(followed, callee.function) != 0) continue;
    const bool follows = callee.function != nullptr && followed.size() < most_forwarded && !is_given;
    const Offer part = follows ? offer(callee.function, source, followed)
                               : import_offer(is_given ? callee : Callee{.import = callee.import}, source);
    whole.grade = std::max(whole.grade, source == location ? part.grade : std::min(part.grade, Grade::defined));
    whole.is_sometimes_unset |= part.grade == Grade::absent;
    whole.may_come_from_unknown |= part.may_come_from_unknown && !own.is_sometimes_unset;
    whole.float_width = std::max(whole.float_width, part.float_width);
    if (!whole.is_partly_written)
      whole.width = std::max(whole.width, std::min(part.width, subject_.abi.width_of(location)));
  }
  const bool is_needed_float =
      whole.grade >= Grade::needed && subject_.abi.is_standard_argument(location) && own.forwarded.empty();
  const bool is_first = location == subject_.abi.integer_results[0] || subject_.abi.is_float(location);
  if (whole.is_sometimes_unset && !(is_first && (is_meant_here || is_needed_float))) whole.grade = Grade::absent;
  return whole;
}

bool Results::takes(Callee callee, Location location) const {
  if (callee.function == nullptr) {
    const std::optional<Signature> signature = known_signature(subject_, callee);
    return signature && signature->parameter_at(subject_.abi, location) != nullptr;
  }
  FunctionRow function = callee.function;
  if (const auto arguments = go_arguments(subject_, function)) return (*arguments)[location];
  if (const Registers* taken = taken_.find(function)) return (*taken)[location];
  const auto entry_reads = [&] { return possible_entry_reads(subject_, outlines_, function); };
  if (!drafts_.holds(function) && !may_take_.get(function, entry_reads)[location]) return false;
  const std::shared_ptr<const Draft> draft = drafts_.of(function);
  return taken_.keep(function, taken_on_entry(*draft, own_demand(*draft)))[location];
}

}  // namespace rea::native::decompile

// Weighs what a function offers against what its callers read.

#include <algorithm>
#include <ranges>

#include "native/decompile/calls/results.h"

namespace rea::native::decompile {

class Results::Chooser {
 public:
  Chooser(const Results& results, FunctionRow function)
      : results_(results), abi_(results.subject_.abi), function_(function) {
    for (const Location location : abi_.results()) {
      std::vector<FunctionRow> followed;
      offers_[location] = results.offer(function, location, followed);
    }
    const Prototype* prototype = results.subject_.prototype_of({function});
    declares_record_ = prototype != nullptr && prototype->type->target->is(c::TypeKind::record) &&
                       prototype->type->target->size > abi_.word_size();
  }

  std::vector<Parameter> choose() && {
    if (abi_.extended_result && offers_[*abi_.extended_result].grade == Grade::meant) {
      add(*abi_.extended_result);
      if (!abi_.returns_floats_extended) chosen_[0].width = 80;
      return std::move(chosen_);
    }
    ask_callers();
    if (is_interrupt_handler()) return {};
    const auto [has_integer, has_float] = choose_classes();
    if (has_integer) add_class(abi_.integer_results);
    if (has_float) add_class(abi_.float_results);
    if (has_float && abi_.float_passing == FloatPassing::back_filled)
      pair_floats();
    else if (chosen_.size() > 1)
      fit_in_record();
    if (has_integer && abi_.pairs_registers()) find_soft_float();
    if (chosen_.size() == 1 && has_integer) chosen_[0].is_speculative = is_only_left_over();
    if (!chosen_.empty()) {
      const Location first = chosen_[0].location;
      chosen_[0].is_unused = reading_.read.none() && !results_.own_offers(function_).at(first).is_meant_somewhere;
    }
    if (reading_.callers == 0 && reading_.is_open && !abi_.returns_floats_extended) add_possible();
    return std::move(chosen_);
  }

 private:
  bool is_interrupt_handler() const {
    const Image& image = results_.subject_.image;
    return image.is_all_thumb && reading_.callers == 0 &&
           std::ranges::count(image.other_entries, function_->entry, &Place::address) != 0;
  }

  void ask_callers() {
    Registers possible;
    for (const auto& [location, offer] : offers_) {
      const bool is_first = location == abi_.integer_results[0] || location == abi_.float_result();
      possible[location] =
          location != abi_.extended_result && (offer.grade != Grade::absent || offer.may_come_from_unknown ||
                                               offer.is_meant_somewhere || (is_first && offer.width != 0));
    }
    results_.read_by_callers(function_, possible & results_.outlines_.written_by({function_}), 0, reading_);
  }

  std::pair<bool, bool> choose_classes() {
    const Offer& integer = offers_[abi_.integer_results[0]];
    const Offer& floating = offers_[abi_.float_result()];
    const auto is_read = [&](Location location) { return reading_.read[location]; };
    bool has_integer = std::ranges::any_of(abi_.integer_results, is_read);
    bool has_float = std::ranges::any_of(abi_.float_results, is_read);
    const Grade enough = reading_.is_open ? Grade::passed_through : Grade::meant;
    if (!has_integer && !has_float) {
      const bool wins_tie =
          floating.grade >= Grade::needed || integer.is_an_address || floating.lateness > integer.lateness;
      has_float = floating.grade >= std::max(enough, abi_.returns_floats_extended ? Grade::meant : Grade::defined) &&
                  (floating.grade > integer.grade || (floating.grade == integer.grade && wins_tie));
      has_integer = !has_float && integer.grade >= enough;
    }
    const Grade both = declares_record_ ? Grade::needed : Grade::meant;
    if (abi_.mixes_results && reading_.is_open && integer.grade >= both && floating.grade >= both) return {true, true};
    if (has_integer && has_float && !abi_.mixes_results)
      return {floating.grade < integer.grade, floating.grade >= integer.grade};
    return {has_integer, has_float};
  }

  Parameter& add(Location location) {
    const ir::Width width = offers_[location].width;
    const bool is_float = abi_.is_float(location);
    return chosen_.emplace_back(Parameter{location,
                                          width != 0 ? width
                                          : is_float ? ir::Width{64}
                                                     : abi_.word,
                                          is_float});
  }

  void add_class(const std::vector<Location>& locations) {
    const Grade enough = declares_record_ ? Grade::defined : Grade::meant;
    size_t count = 1;
    for (size_t place = 1; place < locations.size(); ++place) {
      if (reading_.read[locations[place]] || (reading_.is_open && offers_[locations[place]].grade >= enough))
        count = place + 1;
    }
    for (size_t place = 0; place < count; ++place) add(locations[place]);
  }

  // ARM's doubles are in pairs of the registers that its floats are in. A record has at most four fields.
  void pair_floats() {
    const auto has = [&](ir::Width width) {
      return std::ranges::any_of(chosen_,
                                 [&](const Parameter& one) { return offers_[one.location].float_width == width; });
    };
    const bool are_doubles = chosen_.size() > 4 || offers_[chosen_[0].location].float_width == 64 ||
                             (!has(32) && (chosen_.size() == 2 || has(64)));
    if (are_doubles) std::erase_if(chosen_, [&](const Parameter& one) { return !abi_.starts_pair(one.location); });
    for (Parameter& one : chosen_) one.width = are_doubles ? 64 : 32;
  }

  void find_soft_float() {
    const ir::Width width = offers_[abi_.integer_results[0]].float_width;
    if (width == 0 || !abi_.passes_as_integer(width)) return;
    if (width == 64 && chosen_.size() == 1 && offers_[abi_.integer_results[1]].float_width == 64)
      add(abi_.integer_results[1]);
    for (Parameter& one : chosen_) one.is_float = width == 32 * chosen_.size();
  }

  // Only floats that each have a register of their own may be narrow, and a record of mixed classes has one of each.
  void fit_in_record() {
    if (chosen_.front().is_float != chosen_.back().is_float)
      std::erase_if(chosen_, [&](const Parameter& one) {
        return one.location != abi_.integer_results[0] && one.location != abi_.float_result();
      });
    const auto has_width = [&](ir::Width width) {
      return std::ranges::any_of(chosen_, [&](const Parameter& one) { return offers_[one.location].width == width; });
    };
    const bool are_single =
        (!abi_.mixes_results || (abi_.float_passing == FloatPassing::overflowing && chosen_.front().is_float)) &&
        has_width(32) && !has_width(64);
    for (Parameter& one : chosen_) one.width = !one.is_float ? abi_.word : are_single ? 32 : 64;
  }

  // What merely lies in the register is not shown if there are callers to read it, and none does.
  bool is_only_left_over() {
    const Location location = chosen_[0].location;
    if (reading_.read[location]) return false;
    if (reading_.callers == 0 || reading_.is_passed_on) return offers_[location].grade < Grade::defined;
    return results_.own_offers(function_).at(location).grade != Grade::meant;
  }

  // With no caller to ask, any register that is set on every path may be wanted. As many are returned as C allows.
  void add_possible() {
    const auto is_set = [&](Location location) {
      return offers_[location].grade >= Grade::defined && !offers_[location].is_sometimes_unset;
    };
    if (chosen_.empty() && offers_[abi_.float_result()].is_untouched) add(abi_.float_result()).is_speculative = true;
    if (chosen_.size() != 1 || chosen_[0].is_speculative) return;
    const bool is_float = chosen_[0].is_float;
    if (abi_.pairs_registers()) {
      const Offer& first = offers_[abi_.integer_results[0]];
      if (!is_float && (first.is_a_number || !first.forwarded.empty()) && is_set(abi_.integer_results[1]))
        add(abi_.integer_results[1]).is_speculative = true;
      return;
    }
    // RISC-V passes a record by its fields, so a narrow one cannot be repeated to fill its register.
    if (abi_.float_passing == FloatPassing::overflowing && chosen_[0].width != 64) return;
    const std::vector<Location>& own = is_float ? abi_.float_results : abi_.integer_results;
    std::vector<Location> others;
    std::ranges::copy(std::span(own).subspan(1) | std::views::take_while(is_set), std::back_inserter(others));
    const Location rival = is_float ? abi_.integer_results[0] : abi_.float_result();
    const bool is_in_doubt = offers_[chosen_[0].location].grade < Grade::meant && !offers_[rival].is_an_address;
    if (abi_.mixes_results && is_set(rival) && (others.empty() || is_in_doubt)) others = {rival};
    if (!others.empty()) chosen_[0].width = std::max<ir::Width>(chosen_[0].width, 32);
    for (const Location location : others) {
      Parameter& possible = add(location);
      possible.width = possible.is_float && !abi_.mixes_results ? chosen_[0].width : 64;
      possible.is_speculative = true;
    }
  }

  const Results& results_;
  const Abi& abi_;
  FunctionRow function_;
  std::map<Location, Offer> offers_;
  bool declares_record_ = false;
  Reading reading_;
  std::vector<Parameter> chosen_;
};

const std::vector<Parameter>& Results::of(FunctionRow function) const {
  return results_.get(function, [&] { return Chooser(*this, function).choose(); });
}

}  // namespace rea::native::decompile

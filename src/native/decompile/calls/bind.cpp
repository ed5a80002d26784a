#include "native/decompile/calls/bind.h"

#include <algorithm>

#include "native/decompile/calls/arguments.h"
#include "native/decompile/ssa/demand.h"
#include "native/decompile/ssa/pairs.h"
#include "native/decompile/ssa/simplify.h"

namespace rea::native::decompile {

using namespace ssa;

namespace {

class Binder {
 public:
  Binder(const Subject& subject, const Interfaces& interfaces, Draft& draft)
      : subject_(subject),
        abi_(subject.abi),
        draft_(draft),
        graph_(draft.graph),
        own_(interfaces.of(draft.function)),
        calls_(draft.call_nodes()),
        is_known_(draft.calls.size()),
        is_open_(draft.calls.size()) {
    for (Value call : calls_) {
      CallSite& site = site_of(call);
      const std::optional<Signature> known = interfaces.of(draft.callee_of(subject, call));
      site.signature = known.value_or(Signature());
      site.named_parameters = site.signature.parameters.size();
      is_known_[call->immediate] = known.has_value();
      site.is_guessed = !known;
      is_open_[call->immediate] =
          !known || (known->is_variadic && !add_formatted_arguments(subject, draft, call, site.signature));
    }
  }

  void bind() {
    if (own_.is_record_size_doubtful)
      draft_.limitations.insert("the record that it returns may be larger than it shows");
    if (own_.is_analysts ||
        std::ranges::any_of(calls_, [&](Value call) { return site_of(call).signature.is_analysts; }))
      draft_.assumptions.insert("an analyst gave the parameters of this function or of a callee");
    if (own_.is_variadic && has_floats_that_would_move())
      draft_.limitations.insert("it takes the address of its arguments, which moves its floats to other registers");
    for (Value exit : draft_.return_nodes()) bind_return(exit);
    const Demand certain(graph_, [&](Value user, size_t operand) { return certainly_taken(user, operand); });
    check_entries(certain);
    for (Value call : calls_) {
      if (is_open_[call->immediate]) guess_arguments(call, certain);
    }
    for (Value call : calls_) bind_arguments(call, certain);
    Replacements replacements;
    const Demand demand(graph_);
    const std::vector<Value> nodes = live_nodes(graph_);
    for (Value node : nodes) {
      if (is_call_result(node) && !is_known_[node->in[0]->immediate]) note_result(node, demand.of(node));
    }
    for (Value call : calls_) settle_results(call);
    for (Value node : nodes) {
      graph_.origin = node->origin;
      if (node->is(Op::entry)) replacements[node] = entry_value(node);
      if (is_call_result(node)) replacements[node] = result_value(node);
    }
    replace(graph_, replacements);
  }

 private:
  CallSite& site_of(Value call) { return draft_.calls[call->immediate]; }
  static bool is_call_result(Value node) { return node->is(Op::result) && node->in[0]->is(Op::call); }

  bool has_floats_that_would_move() const {
    const auto is_in_float_register = [&](const Parameter& one) {
      return abi_.is_float(one.location) && !one.is_speculative;
    };
    const bool is_soft = abi_.float_passing == FloatPassing::back_filled;
    return ((is_soft || abi_.float_passing == FloatPassing::leading) &&
            std::ranges::any_of(own_.parameters, is_in_float_register)) ||
           (is_soft && std::ranges::any_of(own_.results, is_in_float_register));
  }

  // From a register's width to that of what it carries.
  Value narrowed(Value value, const Parameter& parameter) {
    return value->width == 80 && parameter.width < 80 ? graph_.make(Op::fconvert, parameter.width, {value})
                                                      : graph_.extract(value, parameter.width);
  }
  Value widened(Value value, const Parameter& parameter, Width width) {
    if (width == 80) return value->width == 80 ? value : graph_.make(Op::fconvert, width, {value});
    if (abi_.float_passing == FloatPassing::overflowing && abi_.is_float(parameter.location))
      return graph_.insert(graph_.constant(UINT64_MAX, width), value, 0);
    const bool is_signed = parameter.declared != nullptr && parameter.declared->is_signed && value->width < 32;
    if (is_signed) value = graph_.extend(Op::sext, value, 32);
    return graph_.extend(abi_.extends_by_sign && value->width == 32 ? Op::sext : Op::zext, value, width);
  }

  // What one location holds of a whole parameter or result.
  Value part_of(Value whole, const Parameter& parameter, Value node) {
    const Part part = parameter.part_at(abi_, node->immediate).value();
    return widened(graph_.extract(whole, part.width, part.offset), parameter, node->width);
  }

  void bind_return(Value exit) {
    const std::vector<Location> locations = abi_.results();
    graph_.origin = exit->origin;
    const auto held = [&](Location location) {
      return exit->in[std::ranges::find(locations, location) - locations.begin()];
    };
    Operands values;
    for (const Parameter& result : own_.results) {
      values.push_back(result.words(abi_) == 2 ? joined(graph_, {held(result.location), held(result.location + 1)})
                                               : narrowed(held(result.location), result));
    }
    if (is_double_word(abi_, own_) && !own_.results[1].is_speculative)
      values = {joined(graph_, in_order(abi_.byte_order, values[0], values[1]))};
    exit->in = values;
  }

  uint64_t certainly_taken(Value user, size_t operand) {
    if (user->is(Op::ret)) return own_.results[operand].is_speculative ? 0 : UINT64_MAX;
    if (operand == 0) return UINT64_MAX;
    const Location location = site_of(user).locations[operand - 1];
    const Parameter* parameter = site_of(user).signature.parameter_at(abi_, location);
    return parameter != nullptr && !parameter->is_speculative && !parameter->is_unused
               ? bits_of(abi_, *parameter, location)
               : 0;
  }

  static bool is_ambient(const Abi& abi, uint64_t location) {
    return location == abi.thread_pointer || location == return_address;
  }

  void check_entries(const Demand& certain) {
    for (Value node : live_nodes(graph_)) {
      if (is_call_result(node)) check_result(node, certain);
      const auto location = static_cast<Location>(node->immediate);
      // Whatever lies above a byte that was written is not counted.
      if (!node->is(Op::entry) || (certain.of(node) & 0xff) == 0 || location == stack_guard ||
          is_ambient(abi_, location))
        continue;
      const bool is_float_state =
          !is_on_stack(location) && (node->width == 1 || node->width == 80) && !draft_.intrinsics.empty();
      const bool is_only_returned =
          std::ranges::count(abi_.integer_results, location) != 0 && before_returns(certain).of(node) == 0;
      if (own_.parameter_at(abi_, location) != nullptr || is_float_state || is_only_returned) continue;
      draft_.limitations.insert("it uses what " +
                                (is_on_stack(location) ? "the stack" : abi_.registers[location].name) +
                                " held on entry, which is no argument");
    }
  }

  bool is_defined(Value value, const Demand& certain) {
    return std::ranges::all_of(sources_of({&value, 1}), [&](Value source) {
      if (source->is(Op::entry)) return own_.parameter_at(abi_, source->immediate) != nullptr;
      if (!is_call_result(source)) return !source->is(Op::unspecified);
      if (is_known_[source->in[0]->immediate])
        return site_of(source->in[0]).signature.result_at(abi_, source->immediate) != nullptr;
      return source->immediate == abi_.integer_results[0] || certain.of(source) != 0;
    });
  }

  // Whether something other than being an argument explains why the register holds this.
  bool is_explained(Value call, Value value, std::span<const Parameter> others) {
    const Parameter* own = value->is(Op::entry) ? own_.parameter_at(abi_, value->immediate) : nullptr;
    Value target = call->in[0];
    const bool leads_to_target =
        value == target || (!value->is(Op::entry) && target->is(Op::load) && split_offset(target->in[0]).base == value);
    const auto is_same = [&](const Parameter& other) {
      Value passed = operand_at(draft_, call, other.location);
      return passed != nullptr && (passed == value || (passed->is(Op::zext) &&
                                                       passed->in[0] == graph_.extract(value, passed->in[0]->width)));
    };
    return (own != nullptr && own->is_speculative) || leads_to_target || std::ranges::any_of(others, is_same);
  }

  // Whether an integer register is passed over, because a float has its place.
  bool is_skipped(const Signature& signature, Location location) const {
    if (abi_.float_passing != FloatPassing::leading || abi_.float_arguments.empty() || abi_.is_float(location))
      return false;
    const Parameter* first = signature.parameter_at(abi_, abi_.float_arguments[0]);
    return first != nullptr && location - abi_.integer_arguments[0] < first->width / 32;
  }

  void guess_arguments(Value call, const Demand& certain) {
    CallSite& site = site_of(call);
    Signature guessed = site.signature;
    const auto add = [&](Location location, bool is_speculative) {
      const bool is_float = abi_.is_float(location);
      Value value = operand_at(draft_, call, location);

      const bool is_single = is_float && !guessed.is_variadic && holds_single(value);
      if (guessed.parameter_at(abi_, location) == nullptr)
        guessed.parameters.push_back({location,
                                      is_single                            ? Width{32}
                                      : is_float && abi_.pairs_registers() ? abi_.width_of(location)
                                                                           : abi_.word,
                                      is_float, is_speculative});
    };
    const bool takes_floats = !guessed.is_variadic || abi_.float_passing == FloatPassing::apart;
    for (const Location location : evident_arguments(subject_, draft_, call)) {
      if (takes_floats || !abi_.is_float(location)) add(location, false);
    }
    const size_t most = guessed.is_variadic ? most_formatted(subject_, draft_, call) : SIZE_MAX;
    // Registers that were not set for the call may be arguments too, for as long as they hold something.
    std::vector<Location> integers = abi_.integer_arguments;
    std::ranges::copy_if(site.locations, std::back_inserter(integers),
                         [&](Location l) { return is_on_stack(l) && site.is_tail; });
    for (const auto& locations :
         {integers,
          abi_.arguments_share_places || guessed.is_variadic ? std::vector<Location>() : abi_.float_arguments}) {
      bool is_speculative = false;
      for (const Location location :
           abi_.passes_unnamed_on_stack&& guessed.is_variadic ? std::vector<Location>() : locations) {
        Value value = operand_at(draft_, call, location);
        if (guessed.parameter_at(abi_, location) != nullptr) continue;
        if (!is_defined(value, certain) && is_skipped(guessed, location)) continue;
        if (!is_defined(value, certain)) break;
        const bool is_first = location == locations.front();
        is_speculative |= std::ranges::find(locations, location) - locations.begin() >=
                          static_cast<ptrdiff_t>(std::min(most, locations.size()));
        is_speculative |= is_explained(call, value, guessed.parameters) &&
                          !(is_first && value != call->in[0] && guessed.parameters.empty());
        add(location, is_speculative);
        guessed.parameters.back().is_left_over = true;
      }
    }
    if (guessed.is_variadic && takes_floats && abi_.float_count == std::nullopt && !abi_.arguments_share_places) {
      for (const Location location : abi_.float_arguments) {
        if (!is_defined(operand_at(draft_, call, location), certain)) break;
        add(location, location != abi_.float_arguments.front());
      }
    }
    for (size_t word = 0; word < site.stored_stack_words; ++word) {
      const auto location = static_cast<Location>(first_stack_word + word);
      Value value = operand_at(draft_, call, location);
      const bool follows_registers =
          !abi_.integer_arguments.empty() && guessed.parameter_at(abi_, abi_.integer_arguments.back()) != nullptr;
      const bool is_formatted = most != SIZE_MAX && abi_.integer_arguments.size() + word < most;
      if (value->is(Op::load) || (follows_registers && is_defined(value, certain))) add(location, !is_formatted);
    }
    if (!is_known_[call->immediate] && abi_.result_address && site.meant[*abi_.result_address] &&
        operand_at(draft_, call, *abi_.result_address)->is(Op::frame))
      draft_.limitations.insert("the call at " + hex(call->origin) + " returns a record whose size is not known");
    arrange_parameters(abi_, guessed);
    for (size_t count = 0; Parameter & parameter : guessed.parameters) {
      if (!parameter.is_float && ++count > most && operand_at(draft_, call, parameter.location) != nullptr &&
          !is_defined(operand_at(draft_, call, parameter.location), certain))
        parameter.is_speculative = true;
    }
    // The named parameters stay first, floats among them.
    std::erase_if(guessed.parameters,
                  [&](const Parameter& p) { return site.signature.parameter_at(abi_, p.location) != nullptr; });
    std::ranges::copy(guessed.parameters, std::back_inserter(site.signature.parameters));
    if (!is_known_[call->immediate]) site.named_parameters = site.signature.parameters.size();
    if (!site.signature.parameters.empty() && !abi_.fastcall_arguments.empty() &&
        site.signature.parameters[0].location == abi_.fastcall_arguments[0] && !is_known_[call->immediate])
      site.signature.convention = site.signature.parameter_at(abi_, abi_.fastcall_arguments[1]) != nullptr
                                      ? c::Convention::fastcall
                                      : c::Convention::thiscall;
    if (!is_known_[call->immediate] && site.pops && site.signature.convention == c::Convention::standard)
      site.signature.convention = c::Convention::stdcall;
    if (!is_known_[call->immediate])
      draft_.assumptions.insert("the arguments of a function that is not known are inferred from the call");
  }

  void bind_arguments(Value call, const Demand& certain) {
    CallSite& site = site_of(call);
    graph_.origin = call->origin;
    Operands operands{call->in[0]};
    for (const Parameter& parameter : site.signature.parameters) {
      Value value = graph_.undefined(parameter.width);
      for (const auto& [location, offset, width] : parameter.parts(abi_)) {
        Value part = operand_at(draft_, call, location);
        if (part == nullptr && !parameter.is_speculative)
          draft_.limitations.insert("an argument of the call at " + hex(call->origin) + " was not found");
        if (part == nullptr) continue;
        if (parameter.declared == nullptr && is_open_[call->immediate])
          part = graph_.zext(written_part(abi_, location, part), part->width);
        value = graph_.insert(value, graph_.extract(part, width), offset);
      }
      // Nothing is computed or kept only in case a callee wants it.
      Value bare = value->is(Op::zext) ? value->in[0] : value;
      const bool costs_nothing = bare->in.empty() || site.is_meant(parameter.location) ||
                                 (is_open_[call->immediate] && (certain.of(bare) != 0 || !bare->is(Op::phi)));
      const bool is_at_hand =
          (bare->in.empty() && bare->block == nullptr) || is_call_result(bare) || certain.of(bare) != 0;
      const bool is_wanted = parameter.is_speculative
                                 ? !parameter.is_unused && costs_nothing && is_defined(value, certain)
                                 : !parameter.is_unused || (is_at_hand && is_defined(value, certain));
      operands.push_back(is_wanted ? value : graph_.undefined(parameter.width));
    }
    call->in = std::move(operands);
  }

  void note_result(Value node, uint64_t bits) {
    const auto location = static_cast<Location>(node->immediate);
    const Width width = node->width == 80 ? 80 : std::max<Width>(width_holding(bits), abi_.is_float(location) ? 32 : 8);
    // Upper bits alone are what a write to the lower ones left.
    if ((bits & 1) != 0 || (bits != 0 && !abi_.is_float(location) && (bits & 0xff00) != 0xff00) ||
        bits == sign_bit(32) || bits == sign_bit(64))
      site_of(node->in[0]).signature.results.push_back({location, width, abi_.is_float(location)});
  }

  // The results of an unknown callee must be ones that a C function can have together.
  void complete_results(std::vector<Parameter>& results) const {
    const std::vector<Parameter> used = std::exchange(results, {});
    const auto add = [&](const std::vector<Location>& locations) {
      size_t count = 0;
      for (size_t place = 0; place < locations.size(); ++place)
        count = std::ranges::count(used, locations[place], &Parameter::location) != 0 ? place + 1 : count;
      for (size_t place = 0; place < count; ++place) {
        const auto found = std::ranges::find(used, locations[place], &Parameter::location);
        results.push_back(found != used.end() ? *found
                                              : Parameter{locations[place], 32, abi_.is_float(locations[place])});
      }
    };
    if (abi_.extended_result) add({*abi_.extended_result});
    if (!results.empty()) return;
    add(abi_.float_results);
    if (results.empty()) add(abi_.integer_results);
    if (abi_.mixes_results && results.size() == 1 && results[0].is_float) add({abi_.integer_results[0]});
    if (abi_.float_passing == FloatPassing::back_filled && !results.empty() && results[0].is_float)
      return pair_float_results(results);
    const bool are_single_floats = !abi_.mixes_results && std::ranges::all_of(results, [](const Parameter& r) {
      return r.is_float && r.width == 32;
    });
    for (Parameter& result : results)
      result.width = results.size() == 1 || are_single_floats ? result.width : result.is_float ? 64 : abi_.word;
  }

  // Two registers are more often a double than a record of two floats, and a record has at most four fields.
  static void pair_float_results(std::vector<Parameter>& results) {
    if (results.size() != 2 && results.size() <= 4) return;
    const Location first = results[0].location;
    std::erase_if(results, [&](const Parameter& result) { return (result.location - first) % 2 != 0; });
    for (Parameter& result : results) result.width = 64;
  }

  void settle_results(Value call) {
    Signature& signature = site_of(call).signature;
    if (!is_known_[call->immediate]) complete_results(signature.results);
    call->width = is_double_word(abi_, signature) ? 64 : signature.results.size() == 1 ? signature.results[0].width : 0;
    call->possible = ones(call->width);
  }

  Value result_value(Value node) {
    Value call = node->in[0];
    const Signature& signature = site_of(call).signature;
    const Parameter* result = signature.result_at(abi_, node->immediate);
    if (result == nullptr)
      return signature.record_size && node->immediate == abi_.integer_results[0] ? call->in[1]
                                                                                 : graph_.undefined(node->width);
    if (is_double_word(abi_, signature))
      return graph_.extract(call, 32, (result == signature.results.data()) == abi_.is_big_endian() ? 32 : 0);
    return part_of(call->width != 0 ? call : graph_.make(Op::result, result->width, {call}, result->location), *result,
                   node);
  }

  // What only reaches a return, with nothing computed from it, may be no result on that path.
  const Demand& before_returns(const Demand& certain) {
    if (before_returns_) return *before_returns_;
    before_returns_.emplace(
        graph_, [&](Value user, size_t operand) { return user->is(Op::ret) ? 0 : certainly_taken(user, operand); });
    constexpr std::array moves{Op::entry, Op::result, Op::phi, Op::select, Op::insert, Op::extract, Op::zext, Op::sext};
    for (Value node : live_nodes(graph_)) {
      if (std::ranges::count(moves, node->op) == 0) before_returns_->add(node, certain.of(node));
    }
    return *before_returns_;
  }

  void check_result(Value node, const Demand& certain) {
    Value call = node->in[0];
    const Signature& signature = site_of(call).signature;
    if ((certain.of(node) & 1) == 0 || draft_.callee_of(subject_, call).function == nullptr ||
        signature.result_at(abi_, node->immediate) != nullptr)
      return;
    if (!signature.record_size && before_returns(certain).of(node) != 0)
      draft_.limitations.insert("it uses a result that the call at " + hex(call->origin) + " is not known to have");
  }

  Value entry_value(Value node) {
    const auto location = static_cast<Location>(node->immediate);
    const Parameter* parameter = own_.parameter_at(abi_, location);
    if (parameter == nullptr) return is_ambient(abi_, location) ? node : graph_.undefined(node->width);
    return part_of(graph_.make(Op::entry, parameter->width, {}, parameter->location), *parameter, node);
  }

  const Subject& subject_;
  const Abi& abi_;
  Draft& draft_;
  Graph& graph_;
  const Signature& own_;
  const std::vector<Value> calls_;
  std::vector<bool> is_known_;  // by call site: the callee has a signature
  std::vector<bool> is_open_;   // it may take more arguments than that

  std::optional<Demand> before_returns_;
};

}  // namespace

void bind_signatures(const Subject& subject, const Interfaces& interfaces, Draft& draft) {
  Binder(subject, interfaces, draft).bind();
}

bool is_double_word(const Abi& abi, const Signature& signature) {
  return abi.word == 32 && signature.results.size() == 2 && !abi.is_float(signature.results[0].location);
}

}  // namespace rea::native::decompile

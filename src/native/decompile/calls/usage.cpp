// Which bits of which locations a function needs on entry.

#include <algorithm>

#include "native/decompile/calls/arguments.h"
#include "native/decompile/calls/go_convention.h"
#include "native/decompile/calls/interfaces.h"
#include "native/decompile/ssa/demand.h"

namespace rea::native::decompile {

using namespace ssa;

class Interfaces::Analysis {
 public:
  Analysis(const Interfaces& interfaces, FunctionRow function, const Lookup& lookup)
      : interfaces_(interfaces),
        subject_(interfaces.subject_),
        abi_(subject_.abi),
        draft_(interfaces.drafts_.of(function)),
        lookup_(lookup),
        nodes_(live_nodes(draft_->graph)),
        demand_(draft_->graph,
                [](Value user, size_t operand) { return user->is(Op::call) && operand == 0 ? UINT64_MAX : 0; }) {}

  Usage run() && {
    find_undecided();
    if (results_matter()) {
      add_results();
      find_undecided();
    }
    if (abi_.pairs_registers()) usage_.shapes.note_operations(abi_, nodes_);
    usage_.shapes.note_operands(abi_, draft_->wide_operations);
    for (Value call : draft_->call_nodes()) {
      const bool matters = std::ranges::any_of(call->in, [&](Value operand) { return is_undecided_[operand->id]; });
      if (matters || draft_->calls[call->immediate].is_tail) add_call(call);
    }
    for (Value node : nodes_) {
      if (is_argument(node) && demand_.of(node) != 0 && !is_accident(node))
        usage_.bits[node->immediate] |= demand_.of(node);
    }
    std::erase_if(usage_.passed_on, [&](Location location) { return usage_.bits.contains(location); });
    if (const auto arguments = go_arguments(subject_, draft_->function)) keep_only(*arguments);
    usage_.is_variadic = draft_->frame.named_words.has_value();
    return std::move(usage_);
  }

 private:
  // To find a function's results, its callers and all that they go on to call must be read. That is spared where
  // nothing that it could return is made from an argument in doubt, and no result can show an argument's shape.
  bool results_matter() const {
    return abi_.word == 32 || std::ranges::any_of(draft_->return_nodes(), [&](Value exit) {
             return std::ranges::any_of(exit->in, [&](Value operand) { return is_undecided_[operand->id]; });
           });
  }

  void add_results() {
    const std::vector<Location> results = abi_.results();
    for (const Parameter& result : interfaces_.results_.of(draft_->function)) {
      const size_t place = std::ranges::find(results, result.location) - results.begin();
      for (Value exit : result.is_speculative ? std::vector<Value>() : draft_->return_nodes()) {
        demand_.add(exit->in[place], ones(result.width));
        if (result.words(abi_) != 2) continue;
        demand_.add(exit->in[place + 1], UINT64_MAX);
        usage_.shapes.note_pair(abi_, {exit->in[place], exit->in[place + 1]}, true);
      }
    }
  }

  void keep_only(const Registers& arguments) {
    const auto is_other = [&](Location location) {
      return !is_on_stack(location) && abi_.is_standard_argument(location) && !arguments[location];
    };
    std::erase_if(usage_.bits, [&](const auto& use) { return is_other(use.first); });
    std::erase_if(usage_.passed_on, is_other);
  }

  bool is_argument(Value node) const {
    const auto location = static_cast<Location>(node->immediate);
    if (!node->is(Op::entry) || (location < abi_.registers.size() && draft_->frame.unnamed_registers[location]))
      return false;
    return abi_.is_standard_argument(location) || std::ranges::count(abi_.private_arguments, location) != 0;
  }

  // Where any code may be the caller, a register outside the standard convention is believed only if some known
  // convention has it, and more is used than the upper bits that a partial write leaves.
  bool is_accident(Value entry) const {
    if (abi_.is_standard_argument(entry->immediate)) return false;
    // A system call is given all the registers that any takes, and one of them is no function's argument.
    const auto is_system_call = [](Value node) { return node->is(Op::system_call); };
    if (!abi_.callee_may_pop && std::ranges::count(abi_.system_call, entry->immediate) != 0 &&
        std::ranges::any_of(nodes_, is_system_call))
      return true;
    if (!has_unknown_callers(subject_, draft_->function)) return false;
    const bool is_conventional =
        !abi_.callee_may_pop || std::ranges::count(abi_.fastcall_arguments, entry->immediate) != 0;
    const auto is_used = [&](const auto& is_wanted) {
      return std::ranges::any_of(nodes_, [&](Value node) {
        return node->is(Op::entry) && is_wanted(node->immediate) && (demand_.of(node) & 0xff) != 0;
      });
    };
    if (!is_conventional || (demand_.of(entry) & 0xff) == 0) return true;
    const bool leaves_arguments = abi_.callee_may_pop && !draft_->frame.argument_reads.empty() &&
                                  interfaces_.outlines_.popped_by({draft_->function}) == 0;
    return leaves_arguments || (abi_.callee_may_pop && subject_.image.format == Format::elf &&
                                !is_used([&](uint64_t reg) { return reg == abi_.fastcall_arguments[0]; }));
  }

  // A callee need not be looked at unless it is given something made from an argument that is still in doubt.
  void find_undecided() {
    is_undecided_.assign(draft_->graph.node_count(), false);
    for (bool changed = true; changed;) {
      changed = false;
      for (Value node : nodes_) {
        if (is_undecided_[node->id] || node->writes() || demand_.of(node) == ones(node->width)) continue;
        is_undecided_[node->id] =
            is_argument(node) || std::ranges::any_of(node->in, [&](Value in) { return is_undecided_[in->id]; });
        changed |= is_undecided_[node->id];
      }
    }
  }

  void take(Value call, Location location, uint64_t bits) {
    if (Value value = operand_at(*draft_, call, location)) {
      demand_.add(value, bits);
    } else if (draft_->calls[call->immediate].is_tail) {
      usage_.bits[location] |= bits;
    }
  }

  // Whether it is an argument depends on whether this function's callers set it.
  void pass_on(Value call, Location location) {
    Value value = operand_at(*draft_, call, location);
    if (value == nullptr || !is_argument(value) || value->immediate != location) return;
    if (interfaces_.supplied(draft_->function).contains(location)) {
      demand_.add(value, UINT64_MAX);
    } else if (!abi_.is_float(location)) {
      usage_.passed_on.insert(location);
    }
  }

  void add_evident(Value call) {
    for (const Location location : evident_arguments(subject_, *draft_, call))
      demand_.add(written_part(abi_, location, operand_at(*draft_, call, location)), UINT64_MAX);
  }

  void add_unknown(Value call, bool is_variadic) {
    add_evident(call);
    const size_t most = is_variadic ? most_formatted(subject_, *draft_, call) : SIZE_MAX;
    std::vector<Location> integers = abi_.integer_arguments;
    std::ranges::copy_if(draft_->calls[call->immediate].locations, std::back_inserter(integers), is_on_stack);
    for (const auto& locations : {integers, abi_.float_arguments}) {
      for (const Location location : std::span(locations).first(std::min(locations.size(), most))) {
        Value value = operand_at(*draft_, call, location);
        if (is_left_by_call(abi_, value) && !abi_.arguments_share_places) break;
        if (is_variadic && abi_.is_float(location) && abi_.float_passing != FloatPassing::apart) break;
        Value part = written_part(abi_, location, value);
        if (!part->is(Op::entry) && !part->is(Op::phi) && !is_on_stack(location)) demand_.add(part, UINT64_MAX);
        pass_on(call, location);
      }
    }
  }

  std::optional<Signature> known_to_analyst(Callee callee) const {
    std::optional<Signature> given = analysts_signature(subject_, callee);
    if (!given || callee.function == nullptr || !abi_.callee_may_pop) return given;
    return in_private_registers(abi_, *given, lookup_(callee.function).bits);
  }

  void add_call(Value call) {
    const Callee callee = draft_->callee_of(subject_, call);
    std::optional<Signature> signature = known_to_analyst(callee);
    if (callee.function != nullptr && !signature) {
      const Usage& other = lookup_(callee.function);
      for (const auto& [location, bits] : other.bits) take(call, location, ones(width_holding(bits)));
      for (const auto& [location, shape] : other.shapes.all())
        usage_.shapes.note_argument(abi_, *draft_, call, location, shape);
      for (const Location location : other.passed_on) {
        if (!is_on_stack(location) && draft_->calls[call->immediate].is_meant(location))
          demand_.add(written_part(abi_, location, operand_at(*draft_, call, location)), UINT64_MAX);
        if (draft_->calls[call->immediate].is_tail) pass_on(call, location);
      }
      if (other.is_variadic) add_unknown(call, true);
      return;
    }
    if (!signature) signature = known_signature(subject_, callee);
    if (!signature || (signature->is_variadic && !add_formatted_arguments(subject_, *draft_, call, *signature)))
      add_unknown(call, false);
    for (const Parameter& parameter : signature ? signature->parameters : std::vector<Parameter>()) {
      for (const Part& part : parameter.parts(abi_)) take(call, part.location, ones(part.width));
      if (abi_.pairs_registers())
        usage_.shapes.note_argument(abi_, *draft_, call, parameter.location, {parameter.width, parameter.is_float});
    }
  }

  const Interfaces& interfaces_;
  const Subject& subject_;
  const Abi& abi_;
  const std::shared_ptr<const Draft> draft_;
  const Lookup& lookup_;
  const std::vector<Value> nodes_;
  Demand demand_;
  std::vector<bool> is_undecided_;
  Usage usage_;
};

const Interfaces::Usage& Interfaces::usage(FunctionRow root) const {
  if (const Usage* known = usages_.find(root)) return *known;
  struct Open {
    Usage usage;
    std::set<FunctionRow> callers;
  };
  std::map<FunctionRow, Open> open{{root, {}}};
  std::vector<FunctionRow> pending{root};
  std::set<FunctionRow> is_pending{root};
  const auto queue = [&](FunctionRow function, bool is_last) {
    if (is_pending.insert(function).second) pending.insert(is_last ? pending.begin() : pending.end(), function);
  };
  while (!pending.empty()) {
    FunctionRow function = pending.back();
    pending.pop_back();
    is_pending.erase(function);
    const Lookup lookup = [&](FunctionRow callee) -> const Usage& {
      if (const Usage* known = open.contains(callee) ? nullptr : usages_.find(callee)) return *known;
      const auto [row, is_new] = open.try_emplace(callee);
      if (is_new) queue(callee, false);
      row->second.callers.insert(function);
      return row->second.usage;
    };
    Usage revised = Analysis(*this, function, lookup).run();
    Open& own = open[function];
    for (const auto& [location, bits] : own.usage.bits) revised.bits[location] |= bits;
    revised.shapes.merge(own.usage.shapes);
    if (std::exchange(own.usage, revised) == revised) continue;
    for (FunctionRow caller : own.callers) queue(caller, true);
  }
  for (auto& [function, own] : open) usages_.keep(function, std::move(own.usage));
  return *usages_.find(root);
}

const Interfaces::Evident& Interfaces::evident_in(FunctionRow caller) const {
  return evident_.get(caller, [&] {
    const std::shared_ptr<const Draft> draft = drafts_.of(caller);
    Evident found;
    for (Value call : draft->call_nodes()) {
      for (const Location location : evident_arguments(subject_, *draft, call))
        found.emplace_back(call->origin, location);
    }
    std::ranges::sort(found);
    return found;
  });
}

// A register may be set early for some other call, so one caller is not believed against the rest.
const std::set<Location>& Interfaces::supplied(FunctionRow function) const {
  constexpr size_t most_callers = 3;
  constexpr size_t most_followed = 3;
  return supplied_.get(function, [&] {
    std::map<Location, unsigned> votes;
    unsigned voters = 0;
    std::vector<FunctionRow> callees{function};
    for (size_t next = 0; next < std::min(callees.size(), most_followed) && voters < most_callers; ++next) {
      FunctionRow callee = callees[next];
      for (const auto& edge : subject_.index.edges_into({callee->entry, callee->entry + 1}, most_callers + 1)) {
        FunctionRow caller = subject_.index.source_of(edge);
        if (!edge.transfers_control() || caller->origin == FunctionOrigin::stub || voters == most_callers) continue;
        if (edge.kind == ReferenceKind::jump) callees.push_back(caller);
        voters += edge.kind == ReferenceKind::call ? 1 : 0;
        for (const auto& [call, location] :
             std::ranges::equal_range(evident_in(caller), edge.from, {}, &Evident::value_type::first))
          ++votes[location];
      }
    }
    std::set<Location> found;
    for (const auto& [location, count] : votes) {
      if (2 * count >= voters) found.insert(location);
    }
    return found;
  });
}

}  // namespace rea::native::decompile

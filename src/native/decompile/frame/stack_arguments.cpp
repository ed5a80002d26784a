// Gives each call, in place of the stack pointer, the words above it that may be arguments.

#include <algorithm>

#include "native/decompile/draft.h"
#include "native/decompile/frame/layout.h"

namespace rea::native::decompile {

using namespace ssa;

namespace {

constexpr size_t most_words = 512;
constexpr size_t most_blocks_searched = 24;
constexpr size_t most_stored_early = 12;
constexpr size_t most_copied = 32;
// Of a caller's own arguments, this many are passed on by a jump to an unknown function.
constexpr size_t words_passed_on = 6;

// After an `alloca`, or from where it was saved for one.
bool is_dynamic_top(Value stack) {
  constexpr size_t most_followed = 256;
  std::vector<Value> reached{stack};
  for (size_t next = 0; next < reached.size() && reached.size() < most_followed; ++next) {
    if (reached[next]->is(Op::allocate) || reached[next]->is(Op::load)) return true;
    for (Value operand : reached[next]->writes() ? Operands() : reached[next]->in) {
      if (std::ranges::count(reached, operand) == 0) reached.push_back(operand);
    }
  }
  return false;
}

class StackArguments {
 public:
  StackArguments(const Subject& subject, Draft& draft)
      : subject_(subject), abi_(subject.abi), draft_(draft), graph_(draft.graph) {}

  void add(const KnownSignatures& known) {
    for (const Block* block : abi_.word == 32 ? graph_.blocks : std::vector<Block*>()) {
      for (Value effect : block->effects) {
        if (const auto access = access_of(effect); access && access->is_store() && !is_private_store(abi_, effect))
          stored_anywhere_.insert(access->start);
      }
    }
    // ARM pushes spare registers with those that it saves, to make room.
    for (const Block* block : abi_.float_passing == FloatPassing::back_filled ? graph_.blocks : std::vector<Block*>()) {
      for (Value effect : block->effects) {
        if (effect->is(Op::store) && is_private_store(abi_, effect)) saves_.insert(effect->origin);
      }
    }
    for (Value phi : draft_.frame.stack_phis) {
      const auto is_lower = [&](Value in) { return in->is_by_constant(Op::add) && in->in[0] == phi; };
      if (std::ranges::any_of(phi->in, is_lower))
        draft_.limitations.insert("its frame grows in the loop at " + hex(phi->origin));
    }
    for (Block* block : graph_.blocks) {
      for (size_t place = 0; place < block->effects.size(); ++place) {
        if (block->effects[place]->is(Op::call)) place += add_to_call(block, place, known);
      }
      if (block->exit->is(Op::ret)) check_return(block->exit);
    }
  }

 private:
  void check_stack(Value stack, Address at) {
    if (!stack->is(Op::frame) && !is_dynamic_top(stack))
      draft_.limitations.insert("the stack pointer could not be followed to " + hex(at));
  }

  void check_return(Value exit) {
    Value stack = exit->in.back();
    exit->in.pop_back();
    check_stack(stack, exit->origin);
    const int64_t popped = stack->signed_immediate() + static_cast<int64_t>(abi_.home_area);
    if (stack->is(Op::frame) && (popped < 0 || (popped > 0 && !abi_.callee_may_pop)))
      draft_.limitations.insert("the stack is not balanced at " + hex(exit->origin));
    for (Value& result : exit->in) result = result->is(Op::frame) ? graph_.undefined(result->width) : result;
  }

  // Visits, last first, what was done since the previous call on the paths to this one.
  static void look_back(Block* block, size_t place, const auto& visit) {
    std::vector<Block*> reached{block};
    for (size_t next = 0; next < reached.size(); ++next) {
      const auto effects = std::span(reached[next]->effects).first(next == 0 ? place : reached[next]->effects.size());
      auto effect = effects.rbegin();
      for (; effect != effects.rend() && !(*effect)->is(Op::call); ++effect) visit(*effect);
      if (effect != effects.rend()) continue;
      for (Block* from : reached[next]->predecessors) {
        if (reached.size() < most_blocks_searched && std::ranges::count(reached, from) == 0) reached.push_back(from);
      }
    }
  }

  // The stores to each word from `base` up.
  std::map<size_t, std::vector<Value>> stored_words(Block* block, size_t place, Value base) const {
    std::map<size_t, std::vector<Value>> words;
    const Offset start = base->is(Op::frame) ? Offset{nullptr, base->immediate} : split_offset(base);
    look_back(block, place, [&](Value effect) {
      const bool copies = effect->is(Op::copy) && effect->in[2]->is_constant();
      if (!copies && (!effect->is(Op::store) || is_private_store(abi_, effect) || saves_.contains(effect->origin)))
        return;
      const uint64_t size =
          copies ? std::min(effect->in[2]->immediate, most_words) * effect->immediate : effect->in[1]->width / 8;
      const Offset at =
          effect->in[0]->is(Op::frame) ? Offset{nullptr, effect->in[0]->immediate} : split_offset(effect->in[0]);
      const uint64_t offset = (at.amount - start.amount) & ones(abi_.word);
      if (at.base != start.base || offset >= most_words * abi_.word_size()) return;
      for (size_t word = offset / abi_.word_size(); word * abi_.word_size() < offset + size; ++word)
        words[word].push_back(effect);
    });
    return words;
  }

  // An address in the frame that merely stayed in a register must not count as taken.
  void drop_left_over_addresses(Value call, Callee callee, const std::optional<Signature>& signature) {
    CallSite& site = draft_.calls[call->immediate];
    for (size_t number = 0; number < site.locations.size(); ++number) {
      Value& value = call->in[number + 1];
      const Location location = site.locations[number];
      if (!value->is(Op::frame) || site.is_meant(location)) continue;
      const bool is_local = value->signed_immediate() < 0;
      const bool is_private = !abi_.is_standard_argument(location) && (callee.function == nullptr || !is_local);
      const bool is_unwanted = is_local && signature && !signature->may_take(abi_, location);
      if (is_private || is_unwanted) value = graph_.undefined(abi_.word);
      if (!is_private && is_local) site.doubtful_addresses.push_back(location);
    }
  }

  // A large record is copied to where the arguments go. Its callee looks variadic if it takes the record's address.
  bool is_filled_by_pointer(Value base) {
    if (!abi_.adjoins_arguments || !base->is(Op::frame) || base->signed_immediate() >= 0) return false;
    if (!taken_) {
      taken_.emplace();
      for (Value node : live_nodes(graph_)) {
        if (node->is(Op::add) || node->is(Op::phi) || node->is(Op::call))
          taken_->insert(node->in.begin(), node->in.end() - (node->is(Op::call) ? 1 : 0));
      }
    }
    return taken_->contains(base);
  }

  // Gives the number of loads put before the call.
  size_t add_to_call(Block* block, size_t place, const KnownSignatures& known) {
    Value call = block->effects[place];
    CallSite& site = draft_.calls[call->immediate];
    graph_.origin = call->origin;
    Value stack = call->in.back();
    call->in.pop_back();
    site.locations.pop_back();
    check_stack(stack, call->origin);
    const Callee callee = draft_.callee_of(subject_, call);
    const std::optional<Signature> signature = known ? known(callee) : std::nullopt;
    drop_left_over_addresses(call, callee, signature);
    if (const std::string_view name = subject_.name_of(callee); name.contains("setjmp") || name == "vfork")
      draft_.frame.is_resumed = true;
    Value base = graph_.with(Op::add, stack, abi_.home_area + (site.is_tail ? abi_.pushed_by_call : 0));
    if (site.is_tail && base->is(Op::frame) && base->immediate != 0)
      draft_.limitations.insert("the jump at " + hex(call->origin) + " goes to a place that is not known");

    const auto stored = stored_words(block, place, base);
    size_t count = 0;
    // A long double leaves no word untouched, but alignment before one does.
    while (stored.contains(count) || (count != 0 && stored.contains(count + 1))) ++count;
    if (site.is_tail && !stored.empty()) count = stored.rbegin()->first + 1;
    site.meant_stack_words = site.stored_stack_words = count;
    if (site.is_tail && abi_.integer_arguments.empty()) count = std::max(count, words_passed_on);
    // An argument may also have been stored before an earlier call.
    while (callee.function != nullptr && base->is(Op::frame) && count < most_stored_early &&
           stored_anywhere_.contains(base->signed_immediate() + static_cast<int64_t>(count * abi_.word_size())))
      ++count;
    if (signature) count = std::max(count, signature->stack_words(abi_));
    if (signature && signature->is_variadic && callee.function != nullptr && is_filled_by_pointer(base))
      site.stored_stack_words = count =
          std::max(count, std::min<size_t>(most_copied, -base->signed_immediate() / abi_.word_size()));

    std::vector<Value> loads;
    for (size_t word = 0; word < count; ++word) {
      Value address = graph_.with(Op::add, base, word * abi_.word_size());
      const auto stores = stored.find(word);
      Value store = stores != stored.end() ? stores->second.front() : nullptr;
      const bool is_forwarded = !base->is(Op::frame) && store != nullptr && store->is(Op::store) &&
                                store->block == block && store->in[0] == address && store->in[1]->width == abi_.word;
      call->in.push_back(is_forwarded
                             ? store->in[1]
                             : loads.emplace_back(graph_.pin(block, Op::load, abi_.word, {address}, argument_load)));
      site.locations.push_back(static_cast<Location>(first_stack_word + word));
    }
    block->effects.insert(block->effects.begin() + static_cast<ptrdiff_t>(place), loads.begin(), loads.end());
    return loads.size();
  }

  const Subject& subject_;
  const Abi& abi_;
  Draft& draft_;
  Graph& graph_;
  std::set<int64_t> stored_anywhere_;
  std::set<Address> saves_;
  std::optional<std::set<Value>> taken_;
};

}  // namespace

void add_stack_arguments(const Subject& subject, Draft& draft, const KnownSignatures& known) {
  StackArguments(subject, draft).add(known);
}

}  // namespace rea::native::decompile

#include "javascript/facts/attribution.h"

#include "javascript/facts/findings.h"

namespace rea::javascript {
namespace {

constexpr int most_lifts = 8;
constexpr ptrdiff_t most_ways_in = 2000;

bool is_part_of_another(const Node& node) { return node.kind == Kind::for_each || node.is_class(); }

auto outcome_of(const Effect& effect) {
  return std::tuple(effect.use, effect.reference.to, effect.reference.kind, effect.sender);
}

}  // namespace

Attribution::Attribution(Solver& solver) : solver_(solver), is_live_(solver.frames.size()) { find_live_frames(); }

void Attribution::find_live_frames() {
  std::vector<std::pair<FrameId, FrameId>> calls, inner;
  boost::unordered_flat_map<uint32_t, bool> is_called;  // by function
  for (const auto& [call, target] : solver_.entries) {
    calls.emplace_back(solver_.call(call).frame, target);
    is_called[solver_.frame(target).function.index] = false;
  }
  std::vector<FrameId> pending, doubtful;
  for (uint32_t number = 0; const Frame& frame : solver_.frames) {
    const auto id = static_cast<FrameId>(number++);
    if (frame.caller == CallId::none)
      frame.scope == FrameId::none ? pending.push_back(id) : void(inner.emplace_back(frame.scope, id));
  }
  std::ranges::sort(calls);
  std::ranges::sort(inner);
  while (!pending.empty() || !doubtful.empty()) {
    const bool is_sure = !pending.empty();
    const FrameId next = (is_sure ? pending : doubtful).back();
    (is_sure ? pending : doubtful).pop_back();
    const Frame& frame = solver_.frame(next);
    if (is_live(next) || (!is_sure && is_called[frame.function.index])) continue;
    is_live_[std::to_underlying(next)] = true;
    if (frame.function.is_known()) is_called[frame.function.index] = true;
    ++live_counts_[frame.node];
    for (const auto& [from, to] : std::ranges::equal_range(calls, next, {}, &std::pair<FrameId, FrameId>::first))
      pending.push_back(to);
    for (const auto& [from, to] : std::ranges::equal_range(inner, next, {}, &std::pair<FrameId, FrameId>::first)) {
      const Frame& own = solver_.frame(to);
      (own.function.is_known() && !own.has_escaped && is_called.contains(own.function.index) ? doubtful : pending)
          .push_back(to);
    }
  }
}

FrameId Attribution::owner(FrameId frame) const {
  while (is_part_of_another(*solver_.frame(frame).node)) frame = solver_.frame(frame).scope;
  return frame;
}

Address Attribution::entry_of(FrameId frame) const {
  return solver_.script_of(frame).entry_of(*solver_.frame(frame).node);
}

Address Attribution::site_in(FrameId frame, const Node& node) const {
  return solver_.script_of(frame).address_of(site_of(node));
}

void Attribution::add(Effect effect) {
  if (!is_live(effect.frame)) return;
  effect.frame = owner(effect.frame);
  (live_frames_like(effect.frame) == 1 ? settled_ : pending_).push_back(effect);
}

void Attribution::add_entry(Effect effect, FrameId target, bool has_rivals) {
  if (!is_live(effect.frame)) return;
  effect.reference.to = entry_of(target);
  add(effect);
  effect.frame = owner(effect.frame);
  if (std::to_underlying(target) >= is_live_.size() || !is_live(target) || live_frames_like(target) == 1) return;
  if (has_rivals) effect.reference.confidence = Confidence::inferred;
  ways_in_.emplace_back(target, effect);
  entered_.insert(solver_.frame(target).node);
}

// To each call that enters the frame or, with none, to where its function was made.
void Attribution::lift(const Effect& effect, std::vector<Effect>& lifted) {
  const Reference& own = effect.reference;
  const bool is_call = effect.use == Effect::no_use && transfers_control(own.kind);
  if (is_call) particular_.emplace(effect.frame, own);
  if (is_call) left_to_callers_.push_back(own.from);
  const Frame& frame = solver_.frame(effect.frame);
  const ReferenceKind kind = own.kind == ReferenceKind::call ? ReferenceKind::callback : own.kind;
  const auto ways = std::ranges::equal_range(ways_in_, effect.frame, {}, &std::pair<FrameId, Effect>::first);
  if (ways.empty() && live_frames_like(owner(frame.scope)) > 1)
    lifted.push_back({owner(frame.scope),
                      effect.use,
                      {entry_of(effect.frame), own.to, kind == ReferenceKind::message ? ReferenceKind::address : kind,
                       own.confidence}});
  // A frame that many calls share has mixed what they gave it.
  const bool is_mixed = frame.caller == CallId::none && ways.size() > 1 && own.confidence == Confidence::inferred;
  const bool has_nowhere_to_go =
      ways.empty() ? live_frames_like(owner(frame.scope)) == 1 : is_mixed || std::ssize(ways) > most_ways_in;
  if (has_nowhere_to_go) {
    settled_.push_back(effect);
    // Of several closures, one that nobody calls must not lend its calls to those that are called.
    if (is_call && entered_.contains(frame.node))
      settled_.back().reference = {own.from, own.to, ReferenceKind::address, Confidence::inferred};
    return;
  }
  for (const auto& [target, way] : ways) {
    const bool is_sent = is_call && way.reference.kind == ReferenceKind::message;
    lifted.push_back({way.frame,
                      effect.use,
                      {way.reference.from, own.to, is_sent ? ReferenceKind::message : kind,
                       std::max(own.confidence, way.reference.confidence)},
                      is_sent ? way.sender : effect.sender});
  }
}

void Attribution::settle_site(std::span<const Effect> effects, bool are_own, std::vector<Effect>& lifted) {
  const size_t frames = live_frames_like(effects[0].frame);
  // Where some frames know nothing of a call and the rest agree, the function makes that call.
  const bool all_agree = are_own && outcome_of(effects.front()) == outcome_of(effects.back()) &&
                         effects[0].use == Effect::no_use && effects[0].reference.kind == ReferenceKind::call;
  while (!effects.empty()) {
    const size_t count = std::ranges::upper_bound(effects, outcome_of(effects[0]), {}, outcome_of) - effects.begin();
    const auto alike = effects.first(count);
    effects = effects.subspan(count);
    if (all_agree || count >= frames) {
      settled_.push_back(
          *std::ranges::min_element(alike, {}, [](const Effect& one) { return one.reference.confidence; }));
    } else {
      for (const Effect& one : alike) lift(one, lifted);
    }
  }
}

std::vector<Effect> Attribution::settle() {
  std::ranges::stable_sort(ways_in_, {}, &std::pair<FrameId, Effect>::first);
  const auto key_of = [](const Effect& effect) {
    return std::tuple(effect.reference.from, outcome_of(effect), effect.frame);
  };
  for (int round = 0; round < most_lifts && !pending_.empty(); ++round) {
    std::vector<Effect> effects = std::exchange(pending_, {}), lifted;
    std::ranges::stable_sort(effects, {}, key_of);
    effects.erase(std::ranges::unique(effects, {}, key_of).begin(), effects.end());
    for (std::span<const Effect> rest = effects; !rest.empty();) {
      const auto end =
          std::ranges::find_if(rest, [&](const Effect& one) { return one.reference.from != rest[0].reference.from; });
      settle_site({rest.begin(), end}, round == 0, lifted);
      rest = {end, rest.end()};
    }
    for (const Effect& effect : lifted) add(effect);
  }
  std::ranges::copy_if(pending_, std::back_inserter(settled_),
                       [](const Effect& one) { return one.use != Effect::no_use; });
  return std::move(settled_);
}

std::vector<Reference> Attribution::particular_to(FrameId frame) const {
  std::vector<Reference> found;
  for (auto [next, end] = particular_.equal_range(frame); next != end; ++next) found.push_back(next->second);
  return found;
}

std::vector<Address> Attribution::functions_behind(FrameId frame) const {
  std::vector<Address> found;
  for (const Reference& call : particular_to(frame)) {
    if (call.kind != ReferenceKind::message) found.push_back(call.to);
  }
  if (found.empty()) found.push_back(entry_of(frame));
  return found;
}

}  // namespace rea::javascript

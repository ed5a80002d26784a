#include "javascript/facts/platform.h"

#include <fmt/core.h>

#include "base/lists.h"
#include "base/memory.h"
#include "base/reflect.h"

namespace rea::javascript {

Platform::Platform(Solver& solver) : solver_(solver), found_(solver) {
  solver.forget_flows();
  release_free_memory();
  for (const Occurrence& one : found_.occurrences) {
    if (uses_[one.use].facts.end == ChannelEnd::listens) listening_.insert(one.node);
  }
}

bool Platform::can_reach(const Occurrence& sender, const Occurrence& listener) {
  const Use& use = uses_[sender.use];
  const uint32_t script = solver_.frame(listener.frame).script, realm = solver_.realm_of(script);
  if (is_one_of(use.wire, "extension connection")) {
    const bool is_for_tabs = use.facts.api.starts_with("tabs");
    return realm != solver_.realm_of(solver_.frame(sender.frame).script) &&
           is_for_tabs == solver_.is_content_script(script);
  }
  // What is sent to one window does not reach code that only others are known to load.
  const auto loads_it = [&](const Window& window) {
    const auto is_in_realm = [&](const SourceFile* file) { return solver_.realm_of(*file) == realm; };
    return std::ranges::any_of(window.preloads, is_in_realm) || std::ranges::any_of(window.pages, is_in_realm);
  };
  const auto window = std::ranges::find(found_.windows, use.window, &Window::call);
  return window == found_.windows.end() || window->preloads.empty() || window->pages.empty() || loads_it(*window) ||
         std::ranges::none_of(found_.windows, loads_it);
}

void Platform::pair_messages(Attribution& attribution) {
  const auto can_meet = [&](const Occurrence& one, ChannelEnd end) {
    const PlatformUse& facts = uses_[one.use].facts;
    return facts.end == end && facts.name && !facts.name->contains(hole) && attribution.is_live(one.frame);
  };
  std::map<std::pair<std::string, std::string>, std::vector<const Occurrence*>> listeners;
  for (const Occurrence& one : found_.occurrences) {
    if (can_meet(one, ChannelEnd::listens))
      listeners[{uses_[one.use].wire, *uses_[one.use].facts.name}].push_back(&one);
  }
  for (const Occurrence& one : found_.occurrences) {
    if (!can_meet(one, ChannelEnd::sends)) continue;
    const Use& sender = uses_[one.use];
    for (const Occurrence* other : listeners[{sender.wire, *sender.facts.name}]) {
      const Use& listener = uses_[other->use];
      if (--pairs_left_ < 0) return;
      if (!can_reach(one, *other)) continue;
      pairs_.emplace(one.use, other->use);
      pairs_.emplace(other->use, one.use);
      const Confidence confidence = std::max(sender.facts.confidence, listener.facts.confidence);
      for (const FrameId target : listener.listeners)
        attribution.add_entry({.frame = one.frame,
                               .reference = {sender.facts.at, {}, ReferenceKind::message, confidence},
                               .sender = one.use},
                              target);
    }
  }
}

void Platform::add_effects(Attribution& attribution, OutsideSymbols& outside) {
  for (const Occurrence& one : found_.occurrences) {
    const Use& use = uses_[one.use];
    attribution.add({one.frame, one.use, {use.facts.at}});
    if (!attribution.is_live(one.frame) || !use.facts.end || !use.facts.name) continue;
    channels_[one.use] = outside.add({.name = fmt::format("{}:{}", name_of(use.facts.topic), *use.facts.name),
                                      .mangled = use.facts.topic == Topic::ipc ? *use.facts.name : "",
                                      .source = NameSource::usage});
  }
  pair_messages(attribution);
}

void Platform::find_bridge_callers(const Attribution& attribution) {
  for (const Use& use : uses_) {
    for (const Value function : use.exposed) exposed_[function.index];
  }
  for (const auto& [id, target] : solver_.entries) {
    const Call& call = solver_.call(id);
    const auto known = exposed_.find(solver_.frame(target).function.index);
    if (known != exposed_.end() && attribution.is_live(call.frame))
      known->second.callers.insert(attribution.site_in(call.frame, *call.node));
  }
  for (uint32_t number = 0; const Frame& frame : solver_.frames) {
    const auto id = static_cast<FrameId>(number++);
    const auto known = frame.function.is_known() ? exposed_.find(frame.function.index) : exposed_.end();
    if (known != exposed_.end())
      std::ranges::copy(attribution.particular_to(id), std::back_inserter(known->second.own_calls));
  }
}

// `list: invoker("list")` and `save: invoker("save")` are one function in the text. Each gets a stub for its name.
Address Platform::bridge_function(const std::string& name, Value function, OutsideSymbols& outside,
                                  Findings& findings) {
  const Exposed& known = exposed_.at(function.index);
  const Address entry = solver_.entry_of(function);
  const bool is_made = solver_.frame(solver_.object(function)->scope).depth != 0;
  if (!is_made || known.own_calls.empty()) return entry;
  const size_t before = outside.symbols.size();
  const Address stub = outside.add({.name = name, .kind = SymbolKind::function, .source = NameSource::usage});
  if (outside.symbols.size() == before) return stub;
  FunctionFacts& made = findings.stubs.emplace_back(
      FunctionFacts{.entry = stub, .origin = FunctionOrigin::stub, .ranges = {{stub, stub + 1}}});
  made.references = {{stub, entry, ReferenceKind::jump}};
  for (const Reference& call : known.own_calls) {
    if (std::ranges::count(made.references, call.to, &Reference::to) == 0)
      made.references.push_back({stub, call.to, call.kind, call.confidence});
  }
  for (const Address site : known.callers) findings.references.push_back({site, stub});
  return stub;
}

void Platform::add_findings(const Attribution& attribution, std::span<const Effect> effects, OutsideSymbols& outside,
                            Findings& findings) {
  find_bridge_callers(attribution);
  findings.uses = found_.open_bridges;
  if (pairs_left_ < 0)
    findings.gaps.emplace_back(
        "pairing stopped at 200000 pairs of a sender and a listener, so an unpaired end may have another");
  std::set<std::pair<Address, uint32_t>> placed;
  std::vector<std::set<Address>> places(uses_.size());

  for (const Effect& effect : effects) {
    if (effect.use == Effect::no_use) continue;
    placed.emplace(effect.reference.from, effect.use);
    places[effect.use].insert(effect.reference.from);
  }

  for (const auto& [at, number] : placed) {
    const Use& use = uses_[number];
    PlatformUse& facts = findings.uses.emplace_back(use.facts);
    facts.at = at;
    for (const Value function : use.exposed) {
      facts.functions.push_back(bridge_function(*facts.name, function, outside, findings));
      std::ranges::copy(exposed_.at(function.index).callers, std::back_inserter(facts.partners));
    }
    for (const FrameId listener : use.listeners)
      std::ranges::copy(attribution.functions_behind(listener), std::back_inserter(facts.functions));
    for (auto pair = pairs_.lower_bound({number, 0}); pair != pairs_.end() && pair->first == number; ++pair)
      std::ranges::copy(places[pair->second], std::back_inserter(facts.partners));
    for (std::vector<Address>* list : {&facts.functions, &facts.partners}) sort_unique(*list);
    if (channels_.contains(number))
      findings.references.push_back({at, channels_[number],
                                     facts.end == ChannelEnd::sends ? ReferenceKind::write : ReferenceKind::read,
                                     facts.confidence});
    if (facts.name && facts.functions.size() == 1 && facts.topic != Topic::message) {
      const std::string prefix = facts.topic == Topic::bridge ? "" : facts.api.substr(facts.api.rfind('.') + 1) + ':';
      findings.names.push_back({facts.functions[0], prefix + *facts.name, facts.topic});
    }
  }
}

}  // namespace rea::javascript

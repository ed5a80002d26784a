#include "javascript/facts/platform.h"

#include <fmt/core.h>

#include "base/reflect.h"

namespace rea::javascript {
namespace {

constexpr size_t most_listeners = 50;

bool looks_like_url(std::string_view text) {
  return text.starts_with("http://") || text.starts_with("https://") || text.starts_with("/api/");
}

}  // namespace

Platform::Platform(Solver& solver) : solver_(solver) {
  std::vector<std::tuple<const Call*, const External*, const Interface*>> found;
  boost::unordered_flat_map<const External*, const Interface*> interfaces;
  for (size_t number = 0, count = solver.calls.size(); number < count; ++number) {
    const Call& call = solver.calls[number];
    const size_t before = found.size();
    for (const Value callee : call.is_built_in ? Cells::Values() : solver.values(call.callee)) {
      const External* api = solver.external(callee);
      if (api == nullptr) continue;
      if (!interfaces.contains(api)) interfaces[api] = interface_of(*api);
      if (interfaces[api] != nullptr) found.emplace_back(&call, api, interfaces[api]);
      if (api->addon != nullptr || (api->path.contains(".node.") && !api->is_global)) {
        PlatformUse use{Topic::addon, "addon", api->addon_export()};
        if (api->addon != nullptr) use.member = api->addon->name;
        add({use}, call.frame, *call.node);
      }
      if (!api->path.starts_with("electron.contextBridge.exposeIn") || call.arguments < 2) continue;
      for (const auto& name : names_in(solver.argument(call, call.arguments - 2)))
        add_exposed(call, name.value_or(std::string(hole)), solver.argument(call, call.arguments - 1), 0);
    }
    if (found.size() == before) add_unrecognised(call);
  }
  // What a script's messages mean depends on whether it is a worker.
  std::ranges::stable_partition(found, [](const auto& row) { return std::get<2>(row)->topic != Topic::message; });
  for (const auto& [call, api, interface] : found) add_call(*call, *api, *interface);
  for (const Handler& handler : solver.handlers) {
    for (const Value holder :
         solver.spelling(handler.name) == "onmessage" ? solver.values(handler.holder) : Cells::Values()) {
      const Object* own = solver.object(holder);
      if (solver.external(holder) == nullptr && (own == nullptr || own->shape != Shape::global)) continue;
      add_message({{.topic = Topic::message, .api = "onmessage", .end = ChannelEnd::listens},
                   "port",
                   solver.frames_of(handler.function)},
                  handler.frame, *handler.node, solver.external(holder));
    }
  }
  add_windows();
  solver.settle();
}

void Platform::add(Use use, FrameId frame, const Node& node) {
  if (use.facts.end == ChannelEnd::listens) listening_.insert(&node);
  use.facts.at = solver_.script_of(frame).address_of(site_of(node));
  std::string key = json_text(to_json(use.facts)) + use.wire;
  for (const FrameId listener : use.listeners) key += ' ' + std::to_string(std::to_underlying(listener));
  for (const Value function : use.exposed) key += ' ' + std::to_string(function.index);
  const auto [known, is_new] = numbers_.try_emplace(std::move(key), uses_.size());
  if (is_new) uses_.push_back(std::move(use));
  occurrences_.push_back({known->second, frame, &node});
}

// Null stands for any that are not known.
std::vector<Observed<std::string>> Platform::names_in(Cell cell) {
  const std::vector<std::string> texts = solver_.texts(cell);
  std::vector<Observed<std::string>> names(texts.begin(), texts.end());
  if (texts.empty() || !std::ranges::all_of(solver_.values(cell), &Value::is_known)) names.emplace_back();
  return names;
}

Json Platform::setting(Cell cell) {
  const Cells::Values values = solver_.values(cell);
  if (values.size() == 1 && values[0].sort == Sort::flag) return values[0].index != 0;
  return values.size() == 1 && values[0].sort == Sort::text ? Json(solver_.texts(cell).at(0)) : Json();
}

void Platform::add_call(const Call& call, const External& callee, const Interface& interface) {
  Use use{{interface.topic, short_name(callee)}, std::string(interface.wire)};
  PlatformUse& facts = use.facts;
  const bool is_named_alike = callee.is_guess || (callee.is_global && interface.topic == Topic::ipc);
  if (is_named_alike) facts.confidence = Confidence::inferred;
  if (!use.wire.empty()) facts.end = interface.listener != Interface::none ? ChannelEnd::listens : ChannelEnd::sends;
  if (interface.listener == Interface::last && call.arguments < 2) return;
  if (interface.listener != Interface::none)
    use.listeners = solver_.frames_of(
        solver_.argument(call, interface.listener == Interface::last ? call.arguments - 1 : interface.listener));
  if (interface.topic == Topic::message) {
    const bool is_other_event =
        interface.listener == 1 && solver_.texts(solver_.argument(call, 0)) != std::vector<std::string>{"message"};
    return is_other_event ? void()
                          : add_message(std::move(use), call.frame, *call.node, callee.depth != 0 ? &callee : nullptr);
  }

  Cell name = solver_.argument(call, interface.name);
  if (interface.topic == Topic::http) {
    const Cell method = interface.name == 1 ? solver_.argument(call, 0)
                                            : solver_.peek(solver_.argument(call, call.arguments - 1), "method");
    if (!solver_.is_empty(method)) facts.options["method"] = setting(method);
    if (solver_.texts(name).empty()) name = solver_.peek(name, "url");
  }
  std::vector<Observed<std::string>> names = names_in(name);
  if (interface.topic == Topic::storage && solver_.texts(name).empty()) {
    const auto entries = solver_.entries_of(name);
    if (!entries.empty()) names.clear();
    for (const auto& [key, value] : entries)
      std::isdigit(static_cast<uint8_t>(key[0])) != 0 || key[0] == ':' ? void(names.push_back(names_in(value)[0]))
                                                                       : void(names.emplace_back(key));
  }
  // With several of each, which function goes with which name is not known.
  if (names.size() > 1 && use.listeners.size() > 1) use.listeners.clear();
  if (solver_.texts(name).size() > 1 && solver_.frame(call.frame).caller == CallId::none && facts.end)
    facts.confidence = Confidence::inferred;
  if (interface.topic == Topic::worker || facts.api.ends_with("fork")) {
    for (const SourceFile* file : solver_.files_named(name, call.frame))
      facts.member = (*workers_.insert(file).first)->name;
  }
  for (Observed<std::string>& one : names) {
    facts.name = std::move(one);
    add(use, call.frame, *call.node);
  }
}

// A bundled server or client has lost its package's name, and is told by the look of its calls.
void Platform::add_unrecognised(const Call& call) {
  const Node& site = site_of(*call.node);
  const std::string_view verb = solver_.script_of(call.frame).syntax.text_of(site);
  if (site.kind != Kind::property || call.is_built_in || call.how != Calling::direct ||
      !is_one_of(verb, "get post put patch delete"))
    return;
  for (const std::string& name : solver_.texts(solver_.argument(call, 0))) {
    const std::vector<FrameId> listeners =
        name.starts_with('/') ? solver_.frames_of(solver_.argument(call, call.arguments - 1)) : std::vector<FrameId>();
    if (listeners.empty() && !looks_like_url(name)) continue;
    add({{.topic = listeners.empty() ? Topic::http : Topic::route,
          .api = std::string(verb),
          .name = name,
          .confidence = Confidence::inferred},
         "",
         listeners},
        call.frame, *call.node);
  }
}

// A message has no channel but the thing that it is posted through. `port` is null for the global object.
void Platform::add_message(Use use, FrameId frame, const Node& node, const External* port) {
  const SourceFile& file = *solver_.script_of(frame).file;
  const bool sends = use.facts.end == ChannelEnd::sends;
  const std::string path = port != nullptr ? port->path : "";
  const auto add_named = [&](const std::string& name, std::string wire) {
    use.facts.name = name;
    use.wire = std::move(wire);
    add(use, frame, node);
  };
  if (use.wire != "port") {
    use.facts.confidence = Confidence::inferred;
    return add_named(use.wire == "connection" ? "runtime.connect" : "runtime.sendMessage", use.wire);
  }
  if (port != nullptr && port->origin != CallId::none) {
    const Call& making = solver_.call(port->origin);
    const Cell first = solver_.argument(making, 0);
    const std::string own_wire = hex(solver_.script_of(making.frame).address_of(*making.node));
    if (path.contains("MessageChannel"))
      return add_named("MessageChannel", own_wire + (path.contains("port1") == sends ? " 1" : " 2"));
    for (const std::string& name :
         path.contains("BroadcastChannel") ? solver_.texts(first) : std::vector<std::string>())
      add_named(name, "broadcast");
    for (const SourceFile* worker : path.contains("BroadcastChannel") ? std::vector<const SourceFile*>()
                                                                      : solver_.files_named(first, making.frame))
      add_named(worker->name, sends ? "to worker" : "from worker");
    if (use.facts.name) return;
  } else if (workers_.contains(&file) &&
             (port == nullptr || path.contains("parentPort") || path.starts_with("process"))) {
    return add_named(file.name, sends ? "from worker" : "to worker");
  } else if (port == nullptr && !workers_.contains(&file)) {
    use.facts.confidence = Confidence::inferred;
    return add_named("window", "window");
  } else if (path.starts_with("WebSocket") || path.starts_with("EventSource")) {
    return;
  }
  add(std::move(use), frame, node);
}

void Platform::add_windows() {
  for (const Window& window : solver_.windows()) {
    const Call& call = solver_.call(window.call);
    PlatformUse use{Topic::window, window.kind};
    for (const auto& [key, value] : solver_.entries_of(window.preferences)) use.options[key] = setting(value);
    if (window.preloads.size() == 1) use.options["preload"] = window.preloads[0]->name;
    if (window.preloads.size() > 1) use.options["preload"] = nullptr;
    if (!window.urls.empty()) use.name = joined(window.urls, " or ");
    if (window.pages.empty()) add({use}, call.frame, *call.node);
    for (const SourceFile* page : window.pages) {
      use.member = page->name;
      add({use}, call.frame, *call.node);
    }
  }
}

void Platform::add_exposed(const Call& call, const std::string& path, Cell values, int depth) {
  constexpr int deepest = 4;
  constexpr size_t most_uses = 100'000;
  const std::vector<Value> functions = solver_.functions_in(values);
  const auto entries =
      functions.empty() && depth < deepest && uses_.size() < most_uses ? solver_.entries_of(values) : Heap::Entries();
  for (const auto& [key, value] : entries) add_exposed(call, fmt::format("{}.{}", path, key), value, depth + 1);
  if (!entries.empty()) return;
  PlatformUse use{Topic::bridge, "contextBridge", path};

  for (const Value value : solver_.values(values)) {
    if (const External* api = solver_.external(value)) use.options["exposes"] = api->path;
  }
  add({.facts = use, .exposed = functions}, call.frame, *call.node);
}

// An extension's listener hears its pages' messages and its background's alike.
std::vector<std::string> Platform::wires_heard_by(const Occurrence& listener) const {
  const std::string& wire = uses_[listener.use].wire;
  return wire == "extension" ? std::vector<std::string>{"runtime", "tabs"} : std::vector{wire};
}

void Platform::pair_messages(Attribution& attribution) {
  const auto can_meet = [&](const Occurrence& one, ChannelEnd end) {
    const PlatformUse& facts = uses_[one.use].facts;
    return facts.end == end && facts.name && !facts.name->contains(hole) && attribution.is_live(one.frame);
  };
  std::map<std::pair<std::string, std::string>, std::vector<const Occurrence*>> listeners;
  for (const Occurrence& one : occurrences_) {
    for (const std::string& wire :
         can_meet(one, ChannelEnd::listens) ? wires_heard_by(one) : std::vector<std::string>()) {
      auto& list = listeners[{wire, *uses_[one.use].facts.name}];
      if (list.size() < most_listeners) list.push_back(&one);
    }
  }
  for (const Occurrence& one : occurrences_) {
    if (!can_meet(one, ChannelEnd::sends)) continue;
    const Use& sender = uses_[one.use];
    for (const Occurrence* other : listeners[{sender.wire, *sender.facts.name}]) {
      const Use& listener = uses_[other->use];
      const bool is_own_realm =
          solver_.realm_of(solver_.frame(one.frame).script) == solver_.realm_of(solver_.frame(other->frame).script);
      if (is_own_realm && is_one_of(sender.wire, "runtime tabs connection")) continue;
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
  for (const Occurrence& one : occurrences_) {
    Use& use = uses_[one.use];
    attribution.add({one.frame, one.use, {use.facts.at}});
    if (!attribution.is_live(one.frame) || !use.facts.end || !use.facts.name) continue;
    use.channel = outside.add({.name = fmt::format("{}:{}", name_of(use.facts.topic), *use.facts.name),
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
    for (std::vector<Address>* list : {&facts.functions, &facts.partners}) {
      std::ranges::sort(*list);
      list->erase(std::ranges::unique(*list).begin(), list->end());
    }
    if (use.channel)
      findings.references.push_back({at, *use.channel,
                                     facts.end == ChannelEnd::sends ? ReferenceKind::write : ReferenceKind::read,
                                     facts.confidence});
    if (facts.name && facts.functions.size() == 1 && facts.topic != Topic::message) {
      const std::string prefix = facts.topic == Topic::bridge ? "" : facts.api.substr(facts.api.rfind('.') + 1) + ':';
      findings.names.push_back({facts.functions[0], prefix + *facts.name, facts.topic});
    }
  }
}

}  // namespace rea::javascript

#include "javascript/facts/uses.h"

#include <fmt/core.h>

#include "base/reflect.h"

namespace rea::javascript {
namespace {

// More names than this at one call have been mixed up on their way.
constexpr size_t most_names = 4;

bool looks_like_url(std::string_view text) {
  return text.starts_with("http://") || text.starts_with("https://") || text.starts_with("/api/");
}

}  // namespace

Uses::Uses(Solver& solver) : solver_(solver) {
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
      add_all_of(call, *api);
    }
    if (found.size() == before) add_unrecognised(call);
  }
  // What a script's messages mean depends on whether it is a worker.
  std::ranges::stable_partition(found, [](const auto& row) { return std::get<2>(row)->topic != Topic::message; });
  for (const auto& [call, api, interface] : found) add_call(*call, *api, *interface);
  add_handlers();
  add_stored_keys();
  add_windows();
  solver.settle();
}

// What is no row of the table of interfaces.
void Uses::add_all_of(const Call& call, const External& callee) {
  if (callee.is_addon) {
    PlatformUse use{Topic::addon, "addon", callee.addon_export()};
    if (callee.addon != nullptr) use.member = callee.addon->name;
    add({use}, call.frame, *call.node);
  } else if (callee.path.ends_with(".use") && call.arguments > 1) {
    for (const Value router : solver_.values(solver_.argument(call, call.arguments - 1))) {
      if (const External* own = solver_.external(router)) mounts_[own->origin] = {&call, &callee};
    }
  } else if (callee.path.starts_with("electron.contextBridge.exposeIn") && call.arguments > 1) {
    for (const auto& name : names_in(solver_.argument(call, call.arguments - 2)))
      add_exposed(call, name.value_or(std::string(hole)), solver_.argument(call, call.arguments - 1), 0);
  }
}

void Uses::add_handlers() {
  for (const Handler& handler : solver_.handlers) {
    for (const Value holder :
         solver_.spelling(handler.name) == "onmessage" ? solver_.values(handler.holder) : Cells::Values()) {
      const Object* own = solver_.object(holder);
      if (solver_.external(holder) == nullptr && (own == nullptr || own->shape != Shape::global)) continue;
      add_message({{.topic = Topic::message, .api = "onmessage", .end = ChannelEnd::listens},
                   "port",
                   solver_.frames_of(handler.function)},
                  handler.frame, *handler.node, solver_.external(holder));
    }
  }
}

void Uses::add_stored_keys() {
  for (const StoredKey& stored : solver_.stored_keys) {
    for (const Value holder : solver_.values(stored.holder)) {
      const External* storage = solver_.external(holder);
      if (storage == nullptr || !is_one_of(storage->path, "localStorage sessionStorage")) continue;
      for (Observed<std::string>& name : names_in(stored.key)) {
        if (!is_one_of(name.value_or(""), "length getItem setItem removeItem clear key"))
          add({{Topic::storage, storage->path, std::move(name)}}, stored.frame, *stored.node);
      }
    }
  }
}

// Where a router is mounted, or what a client puts before each URL.
std::string Uses::prefix_of(const External& callee, int depth) {
  if (callee.origin == CallId::none || depth > 8) return "";
  const auto text_in = [&](Cell cell) {
    const auto names = names_in(cell);
    return names.size() == 1 ? names[0].value_or(std::string(hole)) : std::string(hole);
  };
  const Call& making = solver_.call(callee.origin);
  const Cell first = solver_.argument(making, 0);
  if (callee.path.contains(".route()")) {
    const External* router = solver_.external(solver_.values(making.callee).at(0));
    return (router != nullptr ? prefix_of(*router, depth + 1) : "") + text_in(first);
  }
  if (const Cell base = solver_.peek(first, "baseURL"); !solver_.is_empty(base)) return text_in(base);
  const auto mount = mounts_.find(callee.origin);
  if (mount == mounts_.end()) return "";
  const Cell path = solver_.argument(*mount->second.first, 0);
  return prefix_of(*mount->second.second, depth + 1) + (solver_.functions_in(path).empty() ? text_in(path) : "");
}

// Follows the channel back through the parameters that it came by.
void Uses::add_if_open(const Call& call, const Use& use, Cell channel) {
  for (const Call* own = &call;;) {
    const Frame& frame = solver_.frame(own->frame);
    if (channel < frame.first_parameter || channel >= frame.parameter(frame.parameters)) return;
    if (exposed_.contains(frame.node)) {
      const Address at = solver_.script_of(own->frame).address_of(site_of(*own->node));
      if (std::ranges::count(open_bridges, at, &PlatformUse::at) == 0)
        open_bridges.push_back({.topic = Topic::ipc, .api = use.facts.api, .at = at, .end = use.facts.end});
      return;
    }
    if (frame.caller == CallId::none) return;
    own = &solver_.call(frame.caller);
    channel = solver_.argument(*own, std::to_underlying(channel) - std::to_underlying(frame.first_parameter));
  }
}

void Uses::add(Use use, FrameId frame, const Node& node) {
  use.facts.at = solver_.script_of(frame).address_of(site_of(node));
  std::string key = json_text(to_json(use.facts)) + use.wire + std::to_string(std::to_underlying(use.window));
  for (const FrameId listener : use.listeners) key += ' ' + std::to_string(std::to_underlying(listener));
  for (const Value function : use.exposed) key += ' ' + std::to_string(function.index);
  const auto [known, is_new] = numbers_.try_emplace(std::move(key), distinct.size());
  if (is_new) distinct.push_back(std::move(use));
  occurrences.push_back({known->second, frame, &node});
}

// Null stands for any that are not known.
std::vector<Observed<std::string>> Uses::names_in(Cell cell) {
  const std::vector<std::string> texts = solver_.texts(cell);
  const Cells::Values values = solver_.values(cell);
  if (texts.empty() || texts.size() > most_names || std::ranges::count(values, Value{Sort::many}) != 0)
    return {std::nullopt};
  std::vector<Observed<std::string>> names(texts.begin(), texts.end());
  if (std::ranges::any_of(values, [](Value value) { return value.sort != Sort::text; })) names.emplace_back();
  return names;
}

// Also the elements of a list, and the keys of an object.
std::vector<Observed<std::string>> Uses::names_listed_in(Cell cell) {
  const Cells::Values values = solver_.values(cell);
  const Object* holder = values.size() == 1 ? solver_.object(values[0]) : nullptr;
  std::vector<Observed<std::string>> names;
  for (const auto& [key, value] : holder != nullptr ? solver_.entries_of(cell) : Heap::Entries())
    holder->is_list() ? void(std::ranges::copy(names_in(value), std::back_inserter(names)))
                      : void(names.emplace_back(key));
  return names.empty() ? names_in(cell) : names;
}

Json Uses::setting(Cell cell) {
  const Cells::Values values = solver_.values(cell);
  if (values.size() == 1 && values[0].sort == Sort::flag) return values[0].index != 0;
  return values.size() == 1 && values[0].sort == Sort::text ? Json(solver_.texts(cell).at(0)) : Json();
}

void Uses::add_call(const Call& call, const External& callee, const Interface& interface) {
  Use use{{interface.topic, short_name(callee)}, std::string(interface.wire)};
  PlatformUse& facts = use.facts;
  const bool is_named_alike =
      callee.is_guess || (interface.topic == Topic::ipc && !callee.path.starts_with("electron."));
  if (is_named_alike) facts.confidence = Confidence::inferred;
  if (!use.wire.empty()) facts.end = interface.listener != Interface::none ? ChannelEnd::listens : ChannelEnd::sends;
  const bool has_own_path = interface.topic == Topic::route && callee.path.contains(".route()");
  if (interface.listener == Interface::last && call.arguments < (has_own_path ? 1 : 2)) return;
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
  const bool may_be_listed =
      interface.topic == Topic::route || (interface.topic == Topic::storage && callee.is_global && callee.depth > 1);
  std::vector<Observed<std::string>> names = has_own_path    ? std::vector<Observed<std::string>>{""}
                                             : may_be_listed ? names_listed_in(name)
                                                             : names_in(name);
  if (interface.topic == Topic::route || interface.topic == Topic::http) {
    for (Observed<std::string>& one : names) {
      if (one && !one->contains("://")) one->insert(0, prefix_of(callee));
    }
  }
  // With several of each, which function goes with which name is not known.
  if (names.size() > 1 && use.listeners.size() > 1) use.listeners.clear();
  if (solver_.texts(name).size() > 1) facts.confidence = Confidence::inferred;
  if (interface.topic == Topic::ipc && names[0]) add_if_open(call, use, name);
  if (interface.topic == Topic::ipc && facts.end == ChannelEnd::sends) use.window = callee.origin;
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
void Uses::add_unrecognised(const Call& call) {
  const Node& site = site_of(*call.node);
  const std::string_view verb = solver_.script_of(call.frame).syntax.text_of(site);
  if (site.kind != Kind::property || call.is_built_in || call.how != Calling::direct ||
      !is_one_of(verb, "get post put patch delete") || solver_.values(solver_.argument(call, 0)).size() != 1)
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
void Uses::add_message(Use use, FrameId frame, const Node& node, const External* port) {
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

void Uses::add_windows() {
  windows = solver_.windows();
  for (const Window& window : windows) {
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

void Uses::add_exposed(const Call& call, const std::string& path, Cell values, int depth) {
  // What lies past these is listed as one exposed value, with no functions.
  constexpr int deepest = 4;
  constexpr size_t most_uses = 100'000;
  const std::vector<Value> functions = solver_.functions_in(values);
  const auto entries = functions.empty() && depth < deepest && distinct.size() < most_uses ? solver_.entries_of(values)
                                                                                           : Heap::Entries();
  for (const auto& [key, value] : entries) add_exposed(call, fmt::format("{}.{}", path, key), value, depth + 1);
  if (!entries.empty()) return;
  PlatformUse use{Topic::bridge, "contextBridge", path};
  for (const Value function : functions) exposed_.insert(solver_.object(function)->node);

  for (const Value value : solver_.values(values)) {
    if (const External* api = solver_.external(value)) use.options["exposes"] = api->path;
  }
  add({.facts = use, .exposed = functions}, call.frame, *call.node);
}

}  // namespace rea::javascript

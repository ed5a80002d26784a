// What Node, Electron and React do with values.

#include "base/text.h"
#include "javascript/flow/solver.h"

namespace rea::javascript {
namespace {

constexpr std::string_view window_classes = "BrowserWindow BrowserView WebContentsView";

std::string_view last_step(std::string_view path) { return path.substr(path.rfind('.') + 1); }

// Each call of one of these makes a thing of its own, whose later uses must be told from another's.
bool makes_endpoint(std::string_view path) {
  return is_one_of(last_step(path), window_classes) ||
         is_one_of(last_step(path),
                   "Worker SharedWorker MessageChannel MessageChannelMain BroadcastChannel fork Router route create");
}

bool is_main_listener(std::string_view path) {
  return path.starts_with("electron.") && (path.contains(".ipcMain.") || path.contains(".ipc."));
}

}  // namespace

void Solver::call_external(CallId id, Value callee) {
  const External& own = *external(callee);
  const std::string_view path = own.path;
  if (!own.is_addon && (model_language(id, path) || model_loading(id, path) || model_webpack(id, path) ||
                        model_paths(id, path) || model_react(id, path)))
    return;
  const Call& made = call(id);
  if (path == "util.promisify") return flow(argument(made, 0), made.result);
  if (path.starts_with("electron.contextBridge.exposeIn")) exposures_.push_back(id);
  if (path.starts_with("electron.") &&
      (is_one_of(last_step(path), window_classes) || last_step(path).starts_with("load")))
    window_calls_.insert(id);
  if (is_main_listener(path)) give_event(argument(made, 1), inside(root({"electron"}), atom("IpcMainEvent")));
  if ((own.is_global || (own.is_addon && own.depth != 0)) && made.how != Calling::construction) return;
  add(made.result, result_of(callee, makes_endpoint(path) ? id : CallId::none));
}

void Solver::give_event(Cell listeners, Value event, int indirection) {
  watch(listeners, [this, event, indirection](Value listener) {
    const Object* own = object(listener);
    if (own != nullptr && own->shape == Shape::bound && indirection < 2)
      give_event(call(static_cast<CallId>(own->detail)).receiver, event, indirection + 1);
    if (own == nullptr || own->shape != Shape::function) return;
    const Frame& entered = frame(shared_frame(listener));
    if (entered.parameters != 0) add(entered.parameter(0), event);
  });
}

bool Solver::model_paths(CallId id, std::string_view path) {
  const Call& own = call(id);
  const auto join = [&](Joining how) { flow(joiner_.join(how, arguments_of(own)), own.result); };
  if (is_one_of(path, "path.join path.posix.join")) {
    join(Joining::path);
  } else if (path == "path.resolve") {
    join(Joining::resolved_path);
  } else if (path == "path.dirname") {
    join(Joining::folder);
  } else if (is_one_of(path, "URL url.URL url.pathToFileURL url.format")) {
    // A URL is one with its text.
    path == "url.format" ? flow(read(argument(own, 0), "pathname"), own.result) : join(Joining::url);
  } else if (is_one_of(path, "url.fileURLToPath path.normalize require.resolve")) {
    flow(argument(own, 0), own.result);
  } else if (path == "electron.app.getAppPath") {
    add(own.result, text(resolver_.package_folder(*script_of(own.frame).file)));
  } else {
    return false;
  }
  return true;
}

bool Solver::model_react(CallId id, std::string_view path) {
  if (!path.starts_with("react.")) return false;
  const Call& own = call(id);
  const std::string_view name = last_step(path);
  const Cell first = argument(own, 0);
  if (is_one_of(name, "useCallback memo forwardRef")) flow(first, own.result);
  if (name == "useMemo") call_instead(id, first, Cell::none, {}, Calling::callback, own.result);
  if (is_one_of(name, "jsx jsxs jsxDEV createElement")) render(*own.node, own.frame, first, argument(own, 1));
  if (name == "useRef") {
    const Value reference = make(Shape::plain);
    flow(first, declare(reference, atom("current")));
    add(own.result, reference);
  }
  return true;
}

// A component is called with its properties. Those of a plain element that name events are handlers.
void Solver::render(const Node& node, FrameId in, Cell component, Cell properties) {
  const Cell functions = cell();
  add_call({.node = &node, .frame = in, .callee = functions, .how = Calling::callback}, std::array{properties});
  watch(component, [this, &node, in, properties, functions](Value one) {
    if (const Object* own = object(one); own != nullptr && own->shape == Shape::class_value) {
      const Cell prototype = property(one, atom("prototype"));
      write(prototype, atom("props"), properties);
      flow(read(prototype, "render"), functions);
    } else if (own != nullptr && own->is_callable()) {
      add(functions, one);
    } else if (own != nullptr) {
      for (const std::string_view wrapped : {"type", "render"}) flow(property(one, atom(wrapped)), functions);
    } else if (one.sort == Sort::text) {
      for_each_entry(properties, [this, &node, in](Atom key, Cell value) {
        if (spelling(key).starts_with("on")) handlers.push_back({&node, in, Cell::none, key, value});
      });
    }
  });
}

std::vector<const SourceFile*> Solver::files_named(Cell paths, FrameId from) {
  std::vector<const SourceFile*> files;
  for (const std::string& path : texts(paths)) {
    const SourceFile* file = resolver_.resource(*script_of(from).file, path);
    if (file != nullptr && std::ranges::count(files, file) == 0) files.push_back(file);
  }
  return files;
}

std::vector<Window> Solver::windows() {
  std::map<CallId, Window> found;
  for (const CallId id : std::set(window_calls_)) {
    const Call& own = call(id);
    for (const Value callee : values(own.callee)) {
      const External* api = external(callee);
      if (api == nullptr || !api->path.starts_with("electron.")) continue;
      if (is_one_of(last_step(api->path), window_classes)) {
        Window& window = found[id];
        window.kind = last_step(api->path);
        window.preferences = peek(argument(own, 0), "webPreferences");
        window.preloads = files_named(peek(window.preferences, "preload"), own.frame);
      } else if (is_one_of(last_step(api->path), "loadFile loadURL") && api->origin != CallId::none) {
        std::ranges::copy(files_named(argument(own, 0), own.frame), std::back_inserter(found[api->origin].pages));
        std::ranges::copy(texts(argument(own, 0)), std::back_inserter(found[api->origin].urls));
      }
    }
  }
  std::vector<Window> list;
  for (auto& [id, window] : found) list.emplace_back(std::move(window)).call = id;
  return list;
}

// What a preload script exposes is a global of every page, unless another exposes the same name: then the windows say.
void Solver::expose(CallId id, bool has_waited) {
  const Call& own = call(id);
  const size_t first = own.arguments > 2 ? 1 : 0;
  const std::vector<std::string> names = texts(argument(own, first));
  const auto is_rival = [&](CallId other) {
    const Call& theirs = call(other);
    return frame(theirs.frame).script != frame(own.frame).script &&
           texts(argument(theirs, theirs.arguments > 2 ? 1 : 0)) == names;
  };
  const bool is_contested = std::ranges::any_of(exposures_, is_rival);
  if ((is_contested || names.empty()) && !has_waited) return contested_exposures_.push_back(id);
  std::set<uint32_t> realms, others;
  for (const Window& window : is_contested ? windows() : std::vector<Window>()) {
    const auto loads_it = [&](const SourceFile* preload) { return preload == script_of(own.frame).file; };
    const bool is_own = std::ranges::any_of(window.preloads, loads_it);
    for (const SourceFile* page : window.pages) {
      if (script_numbers_.contains(page) && !window.preloads.empty())
        (is_own ? realms : others).insert(realm_of(script_numbers_[page]));
    }
  }
  for (const auto& [realm, global] : globals_) {
    const bool sees_it = realms.empty() ? !others.contains(realm) : realms.contains(realm);
    for (const std::string& name : sees_it ? names : std::vector<std::string>())
      write(global, atom(name), argument(own, first + 1));
  }
}

}  // namespace rea::javascript

#include "javascript/facts/interfaces.h"

#include "base/text.h"
#include "javascript/words.h"

namespace rea::javascript {
namespace {

constexpr int none = Interface::none, last = Interface::last;
constexpr std::string_view listen = "on once addListener", verbs = "get post put patch delete head options all";

// The first that fits is taken.
constexpr auto interfaces = std::to_array<Interface>({
    {"", "ipcRenderer", "invoke", Topic::ipc, 0, none, "invoke"},
    {"electron", "ipcMain ipc", "handle handleOnce", Topic::ipc, 0, 1, "invoke"},
    {"", "ipcRenderer", "send sendSync postMessage", Topic::ipc, 0, none, "to main"},
    {"electron", "ipcMain ipc", listen, Topic::ipc, 0, 1, "to main"},
    {"", "ipcRenderer", "sendTo", Topic::ipc, 1, none, "to renderer"},
    {"", "ipcRenderer", "sendToHost", Topic::ipc, 0, none, "to host"},
    {"", "ipcRenderer", listen, Topic::ipc, 0, 1, "to renderer"},
    {"electron", "utilityProcess", "fork", Topic::worker},
    {"electron", "fork port1 port2 ports 0", "postMessage", Topic::message, none, none, "port"},
    {"electron", "", "sendToFrame", Topic::ipc, 1, none, "to renderer"},
    {"electron", "", "send postMessage reply", Topic::ipc, 0, none, "to renderer"},
    {"electron", "shell", "openExternal openPath", Topic::process},
    {"electron", "net", "fetch request", Topic::http},
    {"electron", "protocol",
     "handle registerFileProtocol registerBufferProtocol registerStringProtocol registerStreamProtocol "
     "registerHttpProtocol",
     Topic::route, 0, 1},

    {"window", "runtime", "sendMessage", Topic::message, none, none, "extension"},
    {"window", "tabs", "sendMessage", Topic::message, none, none, "extension"},
    {"window", "onMessage", "addListener", Topic::message, none, 0, "extension"},
    {"window", "runtime tabs", "connect", Topic::message, none, none, "connection"},
    {"window", "onConnect", "addListener", Topic::message, none, 0, "connection"},
    {"window", "runtime", "connectNative sendNativeMessage", Topic::process},
    {"window worker_threads", "", "Worker SharedWorker", Topic::worker},
    {"window", "serviceWorker", "register", Topic::worker},
    {"window worker_threads", "", "postMessage", Topic::message, none, none, "port"},
    {"window child_process", "process fork", "send", Topic::message, none, none, "port"},
    {"window worker_threads child_process electron", "", "addEventListener on once addListener", Topic::message, none,
     1, "port"},

    {"window node-fetch", "", "fetch node-fetch WebSocket EventSource sendBeacon", Topic::http},
    {"window", "XMLHttpRequest", "open", Topic::http, 1},
    {"window jquery", "$ jQuery jquery", "ajax get post getJSON", Topic::http},
    {"http https", "http https", "get request", Topic::http},
    {"axios got ws", "", "axios got ws WebSocket request get post put patch delete head", Topic::http},
    {"express fastify koa-router @koa/router", "", verbs, Topic::route, 0, last},

    {"window", "localStorage sessionStorage", "getItem setItem removeItem", Topic::storage},
    {"window", "indexedDB caches", "open", Topic::storage},
    {"window", "local sync session", "get set remove", Topic::storage},
    {"electron-store", "", "get set has delete", Topic::storage},

    {"child_process", "", "spawn spawnSync exec execSync execFile execFileSync fork", Topic::process},
    {"execa cross-spawn", "", "execa execaSync cross-spawn spawn sync", Topic::process},
});

std::vector<std::string_view> steps_of(const External& callee) {
  std::vector<std::string_view> steps = split(callee.path, '.');
  for (std::string_view& step : steps) step = step.substr(0, step.find('('));
  return steps;
}

}  // namespace

const Interface* interface_of(const External& callee) {
  if (callee.is_addon || callee.path.empty()) return nullptr;
  const std::vector<std::string_view> steps = steps_of(callee);
  if (callee.path.ends_with(')') && steps.size() > 1) return nullptr;
  const std::string_view root = callee.is_global ? "window" : steps[0],
                         owner = steps.size() > 1 ? steps[steps.size() - 2] : "";
  const auto* const found = std::ranges::find_if(interfaces, [&](const Interface& one) {
    return is_one_of(steps.back(), one.methods) && (one.roots.empty() || is_one_of(root, one.roots)) &&
           (one.owners.empty() || is_one_of(owner, one.owners));
  });
  return found != interfaces.end() ? found : nullptr;
}

std::string short_name(const External& callee) {
  const std::vector<std::string_view> steps = steps_of(callee);
  return (steps.size() > 1 ? std::string(steps[steps.size() - 2]) + '.' : "").append(steps.back());
}

}  // namespace rea::javascript

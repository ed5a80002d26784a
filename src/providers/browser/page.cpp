#include "providers/browser/page.h"

#include <fmt/core.h>

#include "base/base64.h"
#include "base/embedded.h"
#include "base/text.h"
#include "providers/browser/console.h"

namespace rea {
std::span<const EmbeddedFile> browser_scripts();
}

namespace rea::browser {
namespace {

using namespace std::chrono_literals;

constexpr size_t most_listening_nodes = 500;

}  // namespace

Json Page::call(std::string_view method, JsonObject parameters, Deadline deadline) {
  return devtools_.call(session_, method, std::move(parameters), deadline);
}

// The page's scripts can neither see what runs there, nor change what it relies on.
Json Page::world(Deadline deadline) {
  return member(call("Page.createIsolatedWorld", {{"frameId", frame_}, {"worldName", "rea"}}, deadline),
                "executionContextId");
}

Json Page::ask(JsonObject request, Deadline deadline, const JsonArray& nodes) {
  JsonArray arguments;
  arguments.emplace_back(JsonObject{{"value", std::move(request)}});
  arguments.insert(arguments.end(), nodes.begin(), nodes.end());
  const Json reply = call("Runtime.callFunctionOn",
                          {{"functionDeclaration", fmt::format("{}{}", browser_scripts()[0].text, own_code_mark)},
                           {"executionContextId", world(deadline)},
                           {"arguments", std::move(arguments)},
                           {"returnByValue", true},
                           {"awaitPromise", true}},
                          deadline);
  if (const Json& thrown = member(reply, "exceptionDetails"); thrown.is_object())
    throw Error(ErrorCode::invalid_request, exception_text(thrown));
  return member(member(reply, "result"), "value");
}

Json Page::prepare(const Action& action, Deadline deadline) {
  const auto [task, selector] = action.click    ? std::pair("point", action.click)
                                : action.hover  ? std::pair("point", action.hover)
                                : action.type   ? std::pair("focus", action.type)
                                : action.select ? std::pair("select", action.select)
                                                : std::pair("see", action.wait_for);
  std::string problem;
  do {
    try {
      Json found = ask({{"task", task}, {"selector", *selector}, {"text", action.text.value_or("")}}, deadline);
      if (member(found, "problem").is_null()) return found;
      problem = text_of(member(found, "problem"));
    } catch (const Error& error) {
      if (error.code() == ErrorCode::provider_timeout && !problem.empty()) break;
      // It is refused while one document gives way to the next.
      if (error.code() != ErrorCode::capability_unavailable) throw;
      problem = error.message();
    }
    devtools_.wait_until([] { return false; }, std::min(deadline, Clock::now() + 100ms));
  } while (Clock::now() < deadline);
  throw Error(ErrorCode::not_found, problem);
}

void Page::move_mouse(const Json& place, Deadline deadline) {
  call("Input.dispatchMouseEvent", {{"type", "mouseMoved"}, {"x", member(place, "x")}, {"y", member(place, "y")}},
       deadline);
}

void Page::click(const Json& place, Deadline deadline) {
  move_mouse(place, deadline);
  for (const char* type : {"mousePressed", "mouseReleased"}) {
    call("Input.dispatchMouseEvent",
         {{"type", type}, {"x", member(place, "x")}, {"y", member(place, "y")}, {"button", "left"}, {"clickCount", 1}},
         deadline);
  }
}

void Page::press(JsonObject key, Deadline deadline) {
  for (const char* type : {"keyDown", "keyUp"}) {
    key["type"] = type;
    call("Input.dispatchKeyEvent", key, deadline);
  }
}

void Page::type(std::string_view text, Deadline deadline) {
  constexpr size_t longest_by_keys = 100;
  if (text.empty()) return press(*key_event("Delete"), deadline);
  if (text.size() > longest_by_keys) {
    call("Input.insertText", {{"text", text}}, deadline);
    return;
  }
  while (!text.empty()) {
    const std::string_view letter = text.substr(0, std::max<size_t>(first_code_point(text).length, 1));
    if (auto key = key_event(letter == "\n" ? "Enter" : letter)) press(std::move(*key), deadline);
    text.remove_prefix(letter.size());
  }
}

Json Page::outline(Deadline deadline) { return ask({{"task", "outline"}}, deadline); }

Json Page::storage(Deadline deadline) {
  JsonArray items;
  const Json cookies = call("Network.getCookies", {}, deadline), stored = ask({{"task", "storage"}}, deadline);
  for (const Json& cookie : rows_of(member(cookies, "cookies")))
    items.emplace_back(
        JsonObject{{"area", "cookie"}, {"key", member(cookie, "name")}, {"value", member(cookie, "value")}});
  for (const Json& item : rows_of(stored)) items.push_back(item);
  return items;
}

std::map<uint64_t, std::string> Page::selectors_of(const std::set<uint64_t>& nodes, Deadline deadline) {
  const Json context = world(deadline);
  const auto objects = std::make_shared<std::map<uint64_t, Json>>();
  for (const uint64_t node : nodes) {
    devtools_.send(session_, "DOM.resolveNode", {{"backendNodeId", node}, {"executionContextId", context}},
                   [objects, node](const Json& result) {
                     if (result.is_object()) (*objects)[node] = member(member(result, "object"), "objectId");
                   });
  }
  devtools_.wait_for_replies(deadline);
  const std::map<uint64_t, Json> resolved = std::exchange(*objects, {});
  JsonArray arguments;
  for (const auto& [node, object] : resolved) arguments.emplace_back(JsonObject{{"objectId", object}});
  const Json names = ask({{"task", "name"}}, deadline, arguments);
  std::map<uint64_t, std::string> selectors;
  for (auto node = resolved.begin(); const Json& name : rows_of(names)) {
    if (node == resolved.end()) break;
    if (name.is_string()) selectors[node->first] = shortened(text_of(name), 1000);
    ++node;
  }
  return selectors;
}

std::vector<Listener> Page::listeners(const Scripts& scripts, Coverage& coverage, Deadline deadline) {
  const auto listeners_of = [&](std::string_view name) {
    const Json found = call("Runtime.evaluate", {{"expression", fmt::format("{}{}", name, own_code_mark)}}, deadline);
    const Json& object = member(member(found, "result"), "objectId");
    return member(
        call("DOMDebugger.getEventListeners", {{"objectId", object}, {"depth", -1}, {"pierce", true}}, deadline),
        "listeners");
  };
  const Json of_nodes = listeners_of("document"), of_window = listeners_of("window");
  std::set<uint64_t> nodes;
  for (const Json& listener : rows_of(of_nodes)) {
    if (nodes.size() < most_listening_nodes) nodes.insert(count_of(member(listener, "backendNodeId")));
  }
  if (nodes.size() == most_listening_nodes) coverage.add_gap("only the listeners of the first 500 elements were read");
  std::map<uint64_t, std::string> selectors = selectors_of(nodes, deadline);
  selectors[0] = "window";

  // A framework gives one function a hundred events.
  std::vector<Listener> rows;
  std::map<std::string, size_t> places;
  for (const Json* list : {&of_nodes, &of_window}) {
    for (const Json& listener : rows_of(*list)) {
      const auto selector = selectors.find(count_of(member(listener, "backendNodeId")));
      if (selector == selectors.end()) continue;
      const std::string key =
          fmt::format("{} {} {} {}", selector->first, text_of(member(listener, "scriptId")),
                      count_of(member(listener, "lineNumber")), count_of(member(listener, "columnNumber")));
      const auto [place, is_new] = places.try_emplace(key, rows.size());
      if (is_new) rows.push_back({selector->second, {}, scripts.site(session_, listener)});
      std::vector<std::string>& events = rows[place->second].events;
      std::string event = shortened(text_of(member(listener, "type")), 80);
      if (events.size() < 200 && std::ranges::count(events, event) == 0) events.push_back(std::move(event));
    }
  }
  std::ranges::stable_partition(rows, [](const Listener& row) { return row.events.size() < 10; });
  return rows;
}

Text Page::download(const std::string& url, size_t longest, Deadline deadline) {
  const JsonObject options{{"disableCache", false}, {"includeCredentials", true}};
  const Json reply =
      call("Network.loadNetworkResource", {{"frameId", frame_}, {"url", url}, {"options", options}}, deadline);
  const Json& stream = member(member(reply, "resource"), "stream");
  if (stream.is_null()) return std::nullopt;
  std::string bytes;
  for (Json part; member(part, "eof") != true && bytes.size() <= longest;) {
    part = call("IO.read", {{"handle", stream}, {"size", 4 << 20}}, deadline);
    const std::string_view data = text_of(member(part, "data"));
    bytes += member(part, "base64Encoded") == true ? from_base64(data) : std::string(data);
  }
  devtools_.send(session_, "IO.close", {{"handle", stream}});
  return bytes.size() <= longest ? Text(std::move(bytes)) : std::nullopt;
}

std::string Page::screenshot(Deadline deadline) {
  return from_base64(text_of(member(call("Page.captureScreenshot", {{"format", "png"}}, deadline), "data")));
}

}  // namespace rea::browser

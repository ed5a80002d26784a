#include "providers/browser/connection.h"

#include <fmt/core.h>

#include "base/reflect.h"
#include "providers/browser/private_browser.h"

namespace rea::browser {
namespace {

// From "Chrome/140.0.1.2" or "node.js/v20.1.0".
ProviderIdentity engine_named(std::string_view product) {
  const size_t slash = product.find('/');
  const std::string name = shortened(product.substr(0, slash), 40);
  return {name == "node.js" ? "node" : "chromium", name,
          slash == std::string_view::npos ? "unknown" : shortened(product.substr(slash + 1), 40)};
}

bool shows_document(const Json& target) {
  const Json& type = member(target, "type");
  return type == "page" || type == "webview" || type == "app" || type == "iframe" || type == "background_page";
}

std::vector<const Json*> fitting(const Json& listing, const Text& page, std::string_view path) {
  std::vector<const Json*> usual, others;
  for (const Json& target : rows_of(listing)) {
    const auto field = [&](std::string_view key) { return text_of(member(target, key)); };
    if (page ? field("id") == *page : !field("id").empty() && path.ends_with('/' + std::string(field("id"))))
      return {&target};
    if (page && !field("url").contains(*page) && !field("title").contains(*page)) continue;
    const bool is_usual =
        (field("type") == "page" || field("type") == "node") && !field("url").starts_with("devtools:");
    (is_usual ? usual : others).push_back(&target);
  }
  return usual.empty() && page ? others : usual;
}

const Json& chosen_target(const Json& listing, const Text& page, std::string_view path, Wording& wording) {
  std::vector<const Json*> targets = fitting(listing, page, path);
  if (targets.size() == 1) return *targets[0];
  const size_t count = targets.size();
  if (count == 0) {
    for (const Json& target : rows_of(listing)) targets.push_back(&target);
  }
  JsonArray candidates;
  for (const Json* target : std::span(targets).first(std::min<size_t>(targets.size(), 20))) {
    const auto field = [&](std::string_view key) { return wording.text(text_of(member(*target, key)), 100); };
    candidates.push_back(to_json(Headers{{"page", field("id")}, {"title", field("title")}, {"url", field("url")}}));
  }
  throw Error(count == 0 ? ErrorCode::not_found : ErrorCode::ambiguous,
              count == 0 ? "the endpoint has no such page" : fmt::format("the endpoint has {} such pages", count),
              "Give page: an id, or part of a URL or a title.")
      .with("candidates", std::move(candidates));
}

}  // namespace

Connection Connection::launch(const std::string& chromium, const Text& bubblewrap, const std::string& url,
                              const std::stop_token& stop, Deadline deadline) {
  auto browser = std::make_unique<PrivateBrowser>(chromium, bubblewrap);
  Connection connection{.debuggee = {.url = url, .is_private = true}, .isolation = browser->isolation()};
  connection.channel = std::move(browser);
  connection.devtools = std::make_unique<DevTools>(*connection.channel, stop);
  if (!PrivateBrowser::has_own_sandbox())
    connection.limitations.emplace_back("as root, Chromium ran with --no-sandbox");
  const auto ask = [&](std::string_view method, JsonObject parameters, std::string_view key) {
    try {
      return string_of(member(connection.devtools->call("", method, std::move(parameters), deadline), key));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::provider_timeout) throw;
      throw Error(ErrorCode::provider_unavailable, "the browser did not start within timeout_ms",
                  "Raise timeout_ms, or name another browser in REA_CHROMIUM.");
    }
  };
  connection.engine = engine_named(ask("Browser.getVersion", {}, "product"));
  const std::string context = ask("Target.createBrowserContext", {{"proxyServer", "direct://"}}, "browserContextId");
  ask("Browser.setDownloadBehavior", {{"behavior", "deny"}, {"browserContextId", context}}, "");
  Debuggee& page = connection.debuggee;
  page.id = ask("Target.createTarget", {{"url", "about:blank"}, {"browserContextId", context}}, "targetId");
  page.session = ask("Target.attachToTarget", {{"targetId", page.id}, {"flatten", true}}, "sessionId");
  return connection;
}

Connection Connection::attach(const Endpoint& endpoint, const Text& page, Wording& wording, const std::stop_token& stop,
                              Deadline deadline) {
  // A live endpoint answers at once, and these waits cannot be cancelled.
  deadline = std::min(deadline, Clock::now() + std::chrono::seconds(10));
  const Json version = endpoint.get("/json/version", deadline), listing = endpoint.get("/json/list", deadline);
  const Json& target = chosen_target(listing, page, endpoint.path, wording);
  Connection connection{.channel = endpoint.open(text_of(member(target, "webSocketDebuggerUrl")), deadline),
                        .debuggee = {.id = string_of(member(target, "id")),
                                     .url = string_of(member(target, "url")),
                                     .title = string_of(member(target, "title")),
                                     .is_node = member(target, "type") == "node",
                                     .is_page = shows_document(target)},
                        .engine = engine_named(text_of(member(version, "Browser"))),
                        .isolation = "none: attached to a running program"};
  connection.devtools = std::make_unique<DevTools>(*connection.channel, stop);
  return connection;
}

}  // namespace rea::browser

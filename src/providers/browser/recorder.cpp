#include "providers/browser/recorder.h"

#include <fmt/core.h>

namespace rea::browser {

Recorder::Recorder(DevTools& devtools, const Debuggee& debuggee, bool counts_calls)
    : scripts(devtools),
      traffic(devtools, scripts),
      console(devtools, scripts),
      url(debuggee.url),
      devtools_(devtools),
      debuggee_(debuggee),
      counts_calls_(counts_calls) {
  devtools_.on_event = [this](const Event& event) { take(event); };
  listen(debuggee.session, debuggee.is_page);
  if (debuggee.is_node)
    devtools_.send(debuggee.session, "NodeRuntime.notifyWhenWaitingForDisconnect", {{"enabled", true}});
}

Recorder::~Recorder() {
  devtools_.on_event = [](const Event&) {};
}

// Each of these settings ends with the connection. A target that lacks one refuses it, and takes the rest.
void Recorder::listen(const std::string& session, bool is_document) {
  sessions_.insert(session);
  const auto send = [&](std::string_view method, JsonObject parameters = {}) {
    devtools_.send(session, method, std::move(parameters));
  };
  // Before, so that no `debugger` statement can slip in between, and after, for a V8 that heeds it only then.
  send("Debugger.setSkipAllPauses", {{"skip", true}});
  send("Debugger.enable", {{"maxScriptsCacheSize", 32 << 20}});
  send("Debugger.setSkipAllPauses", {{"skip", true}});
  send("Debugger.setBreakpointsActive", {{"active", false}});
  send("Debugger.setAsyncCallStackDepth", {{"maxDepth", Scripts::async_depth}});
  send("Runtime.enable");
  send("Network.enable", {{"maxPostDataSize", 1 << 20}});
  if (counts_calls_) {
    send("Profiler.enable");
    send("Profiler.startPreciseCoverage", {{"callCount", true}, {"detailed", false}});
  }
  if (debuggee_.is_node) return;
  send("Log.enable");
  if (is_document) {
    send("Page.enable");
    send("Inspector.enable");
  }
  send("Target.setAutoAttach",
       {{"autoAttach", true}, {"waitForDebuggerOnStart", debuggee_.is_private}, {"flatten", true}});
}

void Recorder::begin_step(uint64_t number, const Action* action) {
  step_ = number;
  action_ = action;
}

void Recorder::end_steps() {
  action_ = nullptr;
  are_steps_over_ = true;
}

void Recorder::take_counts() {
  if (!counts_calls_) return;
  for (const std::string& session : sessions_) scripts.take_counts(session, step_);
}

std::optional<std::string> Recorder::hold_up() const {
  if (is_paused_) return "another debugger has paused it";
  if (has_dialog_) return "it shows a dialog, which was left to its user";
  return std::nullopt;
}

void Recorder::take(const Event& event) {
  if (event.method.starts_with("Network.")) return traffic.take(event, step_);
  if (event.method == "Debugger.scriptParsed") return scripts.add(event);
  if (!are_steps_over_) console.take(event, step_);
  if (event.method == "Target.attachedToTarget") {
    adopt(event);
  } else if (event.method == "Target.detachedFromTarget") {
    sessions_.erase(string_of(event["sessionId"]));
    if (text_of(event["sessionId"]) == debuggee_.session) devtools_.end("the page was closed");
  } else if (event.method == "Page.javascriptDialogOpening") {
    answer_dialog(event);
  } else if (event.method == "Page.windowOpen") {
    coverage_.add_gap("a window was opened, and was not observed: its URL is in console");
  } else if (event.method == "Debugger.paused" && debuggee_.is_private) {
    devtools_.send(event.session, "Debugger.resume");
  } else if (event.session == debuggee_.session) {
    take_own(event);
  } else if (event.method == "Inspector.targetCrashed") {
    sessions_.erase(event.session);
    coverage_.add_gap("a frame or a worker crashed or was stopped");
  }
}

void Recorder::take_own(const Event& event) {
  const std::string_view method = event.method;
  if (method == "Inspector.targetCrashed") {
    devtools_.end("the page crashed");
  } else if (method == "Inspector.detached") {
    devtools_.end(text_of(event["reason"]).contains("gone") ? "the page crashed" : "the page was closed");
  } else if (method == "NodeRuntime.waitingForDisconnect") {
    has_exited_ = true;
  } else if (method == "Debugger.paused" || method == "Debugger.resumed") {
    is_paused_ = method == "Debugger.paused";
  } else if (method == "Page.javascriptDialogClosed") {
    has_dialog_ = false;
  } else if (method == "Page.frameStartedLoading" || method == "Page.frameStoppedLoading") {
    if (text_of(event["frameId"]) == debuggee_.id) is_loading_ = method == "Page.frameStartedLoading";
  } else if (method == "Page.frameRequestedNavigation") {
    take_counts();
  } else if (method == "Page.frameNavigated" && text_of(member(event["frame"], "id")) == debuggee_.id) {
    url = text_of(member(event["frame"], "url"));
    if (step_ != 0 && !(action_ != nullptr && action_->navigate))
      coverage_.add_gap(
          fmt::format("the page was left in step {}, so the last functions that ran in it may be missing", step_));
  }
}

void Recorder::adopt(const Event& attached) {
  constexpr size_t most_sessions = 100;
  const std::string session = string_of(attached["sessionId"]);
  if (session == debuggee_.session) return;
  if (sessions_.size() < most_sessions) {
    listen(session, member(attached["targetInfo"], "type") == "iframe");
  } else {
    coverage_.add_gap("only 100 frames and workers were observed at once");
  }
  if (debuggee_.is_private) devtools_.send(session, "Runtime.runIfWaitingForDebugger");
}

void Recorder::answer_dialog(const Event& event) {
  if (!debuggee_.is_private && action_ == nullptr) {
    has_dialog_ = true;
    return;
  }
  const Text answer = action_ != nullptr ? action_->answer : std::nullopt;
  // The user's own page may hold work that is not saved.
  const bool may_leave = event["type"] == "beforeunload" && debuggee_.is_private;
  devtools_.send(event.session, "Page.handleJavaScriptDialog",
                 {{"accept", answer.has_value() || may_leave}, {"promptText", answer.value_or("")}});
}

}  // namespace rea::browser

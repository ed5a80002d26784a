#include "providers/browser/observer.h"

#include <fmt/core.h>

#include "base/text.h"
#include "providers/browser/page_report.h"
#include "providers/browser/recorder.h"

namespace rea::browser {
namespace {

using namespace std::chrono_literals;

// Longer than most fields wait for the next key.
constexpr auto quiet_time = 500ms;
constexpr std::string_view done = "done";

// JSON alone has {} for most of these.
constexpr std::string_view as_json = R"js(function () {
  return JSON.stringify(this, (_, value) => {
    if (value instanceof Error || value instanceof RegExp || typeof value === "bigint") return String(value);
    if (typeof Node === "function" && value instanceof Node)
      return [value.nodeName.toLowerCase() + (value.id ? "#" + value.id : ""), ...(value.classList ?? [])].join(".");
    if (value instanceof Map && [...value.keys()].every((key) => typeof key === "string")) return Object.fromEntries(value);
    return typeof value === "object" && value?.[Symbol.iterator] && !value.next ? [...value] : value;
  });
})js";

// The failure of a part, which ends only that part.
std::optional<Error> failure_of(const std::function<void()>& part) {
  try {
    part();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::cancelled || error.code() == ErrorCode::target_unavailable) throw;
    return error;
  }
  return std::nullopt;
}

class Observer {
 public:
  Observer(DevTools& devtools, const Debuggee& debuggee, Plan& plan, Wording& wording)
      : devtools_(devtools),
        debuggee_(debuggee),
        plan_(plan),
        wording_(wording),
        // The rest is for reading the page.
        steps_deadline_(plan.deadline - std::min<Clock::duration>((plan.deadline - Clock::now()) / 3, 8s)),
        recorder_(devtools, debuggee, debuggee.is_private || !plan.actions.empty()),
        page_(devtools, debuggee.session, debuggee.id) {}

  Answer<Observation> run() && {
    bool goes_on = take_step(debuggee_.is_private ? "load" : "attach", nullptr);
    for (const Action& action : plan_.actions) {
      if (goes_on && Clock::now() < steps_deadline_ && !recorder_.has_exited()) {
        goes_on = take_step(action.summary(), &action);
      } else {
        steps().push_back({steps().size(), action.summary(), "not run"});
        answer_.coverage.add_gap(goes_on && !recorder_.has_exited() ? "timeout_ms passed before all actions were run"
                                                                    : "not all actions were run");
      }
    }
    recorder_.end_steps();
    if (debuggee_.is_page) read_page();
    failure_of([&] { devtools_.wait_for_replies(std::min(plan_.deadline, Clock::now() + plan_.step_time)); });
    report();
    return std::move(answer_);
  }

 private:
  std::vector<StepRow>& steps() { return answer_.data.steps; }
  Deadline step_deadline() const { return std::min(steps_deadline_, Clock::now() + plan_.step_time); }

  // False if it makes no sense to go on.
  bool take_step(std::string summary, const Action* action) {
    const uint64_t number = steps().size();
    steps().push_back({number, std::move(summary), std::string(done)});
    plan_.progress(fmt::format("step {} of {}", number, plan_.actions.size()));
    recorder_.begin_step(number, action != nullptr && !action->wait_ms && !action->wait_for ? action : nullptr);
    bool is_settled = false;
    std::optional<Error> failure = failure_of([&] {
      if (action != nullptr) perform(*action);
      if (action == nullptr && debuggee_.is_private) load();
      is_settled = settle();
    });
    // What a script did before it was stopped still counts.
    const std::optional<std::string> blockage = is_settled ? std::nullopt : unblock();
    recorder_.take_counts();
    if (const auto end = failure_of([&] {
          if (!devtools_.wait_for_replies(std::min(plan_.deadline, Clock::now() + plan_.step_time)))
            answer_.coverage.add_gap(
                fmt::format("some functions, scripts or bodies of step {} did not come in time", number));
        });
        end && !failure)
      failure = end;

    std::string& outcome = steps().back().outcome;
    if (failure) outcome = "failed: " + failure->message();
    if (!failure && !is_settled) outcome = recorder_.is_loading() ? "done, but still loading" : "done, but not settled";
    if (blockage) outcome = "failed: " + *blockage;
    if (outcome != done)
      answer_.coverage.add_gap(fmt::format(
          "step {} {}", number,
          failure || blockage ? "failed" : "did not settle, so what it led to later is missing or in the next step"));
    return !failure && !blockage;
  }

  void load() {
    // A setting that is still on its way when the page changes process would miss the first scripts.
    answers(steps_deadline_);
    const std::string problem = navigate(debuggee_.url, steps_deadline_);
    if (problem.empty()) return;
    // These two mean that the server did answer.
    if (problem == "net::ERR_HTTP_RESPONSE_CODE_FAILURE" || problem == "net::ERR_ABORTED")
      throw Error(ErrorCode::not_found, problem);
    throw Error(ErrorCode::target_unavailable,
                fmt::format("cannot load {}: {}", wording_.text(debuggee_.url, 200), problem),
                "Check the URL, and that its server is running.");
  }

  // What went wrong, if anything did.
  std::string navigate(const std::string& url, Deadline deadline) {
    return string_of(member(devtools_.call(debuggee_.session, "Page.navigate", {{"url", url}}, deadline), "errorText"));
  }

  void perform(const Action& action) {
    if (action.wait_ms) {
      const Deadline end = Clock::now() + std::chrono::milliseconds(*action.wait_ms);
      if (!devtools_.wait_until([&] { return recorder_.has_exited() || Clock::now() >= end; }, steps_deadline_))
        throw Error(ErrorCode::provider_timeout, "timeout_ms cut it short");
    } else if (action.evaluate) {
      evaluate(*action.evaluate);
    } else if (action.navigate) {
      if (const std::string problem = navigate(*action.navigate, steps_deadline_); !problem.empty())
        throw Error(ErrorCode::not_found, problem);
    } else {
      give_input(action);
    }
  }

  void give_input(const Action& action) {
    // A tab in the background would otherwise hold input back.
    if (!action.wait_for) devtools_.send(debuggee_.session, "Emulation.setFocusEmulationEnabled", {{"enabled", true}});
    if (action.press) return page_.press(*key_event(*action.press), step_deadline());
    const Json place = page_.prepare(action, step_deadline());
    if (action.click) page_.click(place, step_deadline());
    if (action.hover) page_.move_mouse(place, step_deadline());
    if (!action.type) return;
    if (member(place, "secret") == true || is_secret_name(text_of(member(place, "name")))) {
      wording_.learn_secret(action.text.value_or(""));
    } else {
      plain_typing_.insert(&action);
    }
    page_.type(action.text.value_or(""), step_deadline());
  }

  void evaluate(const std::string& expression) {
    const Json reply = devtools_.call(debuggee_.session, "Runtime.evaluate",
                                      {{"expression", expression + std::string(own_code_mark)},
                                       {"awaitPromise", true},
                                       {"objectGroup", "rea-result"},
                                       {"includeCommandLineAPI", true},
                                       // An endless loop of ours must not outlast the call.
                                       {"timeout", plan_.step_time.count()}},
                                      step_deadline());
    if (const Json& thrown = member(reply, "exceptionDetails"); thrown.is_object())
      throw Error(ErrorCode::invalid_request, exception_text(thrown));
    const Json& result = member(reply, "result");
    if (member(result, "type") != "undefined") steps().back().result = shortened(spelled(result), 1 << 16);
    devtools_.send(debuggee_.session, "Runtime.releaseObjectGroup", {{"objectGroup", "rea-result"}});
  }

  // As JSON, or else by its description, as when it holds itself.
  std::string spelled(const Json& result) {
    const Json& description = member(result, "description");
    if (!member(result, "value").is_null() || description.is_null()) return json_text(member(result, "value"));
    if (member(result, "type") != "object") return string_of(description);
    const Json reply = devtools_.call(debuggee_.session, "Runtime.callFunctionOn",
                                      {{"objectId", member(result, "objectId")},
                                       {"functionDeclaration", std::string(as_json) + std::string(own_code_mark)},
                                       {"silent", true}},
                                      step_deadline());
    const Json& text = member(member(reply, "result"), "value");
    return string_of(text.is_string() && (text != "{}" || description == "Object") ? text : description);
  }

  // Its answer also means that all earlier events have arrived.
  bool answers(Deadline deadline) {
    const auto failure = failure_of([&] {
      devtools_.call(debuggee_.session, "Runtime.evaluate", {{"expression", fmt::format("0{}", own_code_mark)}},
                     deadline);
    });
    return !failure || failure->code() == ErrorCode::capability_unavailable;
  }

  bool settle() {
    const Clock::time_point start = Clock::now();
    const Deadline deadline = step_deadline();
    const auto is_quiet = [&] {
      return !recorder_.is_busy() && Clock::now() - std::max(start, recorder_.traffic.last_activity()) >= quiet_time;
    };
    while (devtools_.wait_until(is_quiet, deadline) && answers(deadline)) {
      if (is_quiet()) return !recorder_.hold_up();
    }
    return false;
  }

  // Says what keeps the target from answering, if anything does. Only a private page is freed of it.
  std::optional<std::string> unblock() {
    const auto soon = [&] {
      return Clock::now() + std::min<Clock::duration>(plan_.step_time, (plan_.deadline - Clock::now()) / 4);
    };
    if (const auto reason = recorder_.hold_up()) {
      is_blocked_ = true;
      return reason;
    }
    if (answers(soon()) || devtools_.has_ended()) return std::nullopt;
    if (!debuggee_.is_private) {
      is_blocked_ = true;
      return "it does not answer: a script is running, a dialog is open, or a server keeps it waiting";
    }
    if (recorder_.is_loading()) {
      devtools_.send(debuggee_.session, "Page.stopLoading");
      if (answers(soon())) return "the page did not arrive in time, and loading was stopped";
    }
    devtools_.send(debuggee_.session, "Runtime.terminateExecution");
    is_blocked_ = !answers(soon());
    return is_blocked_ ? "the page does not answer" : "a script was still running after step_ms, and was stopped";
  }

  void read_page() {
    if (is_blocked_ || devtools_.has_ended()) return answer_.coverage.add_gap("the page could not be read at the end");
    plan_.progress("reading the page");
    const Deadline deadline = std::min(plan_.deadline, Clock::now() + std::max<Clock::duration>(plan_.step_time, 15s));
    const auto read = [&](std::string_view what, const std::function<void()>& part) {
      if (const auto failure = failure_of(part))
        answer_.coverage.add_gap(fmt::format("{} could not be read: {}", what, wording_.text(failure->message(), 200)));
    };
    read("the elements", [&] { reading_.outline = page_.outline(deadline); });
    read("the storage", [&] { reading_.storage = page_.storage(deadline); });
    read("the listeners", [&] { reading_.listeners = page_.listeners(recorder_.scripts, answer_.coverage, deadline); });
    read("the screenshot", [&] { reading_.screenshot = page_.screenshot(deadline); });
    if (!plan_.fetches_maps) return;
    const auto download = [&](const std::string& url, size_t longest) {
      return page_.download(url, longest, plan_.deadline);
    };
    read("the source maps", [&] { recorder_.scripts.fetch_maps(download, answer_.coverage); });
  }

  void report() {
    Observation& data = answer_.data;
    Coverage& coverage = answer_.coverage;
    const bool has_outline = reading_.outline.is_object();
    const std::string url = has_outline ? string_of(member(reading_.outline, "url")) : recorder_.url;
    learn_secrets();
    wording_.set_page(url);
    data.url = wording_.text(url, 500);
    data.title = wording_.text(has_outline ? text_of(member(reading_.outline, "title")) : debuggee_.title, 200);
    data.scripts = recorder_.scripts.save(plan_.keep_script, url, wording_, coverage);
    if (recorder_.counts_calls()) data.functions = recorder_.scripts.functions();
    for (StepRow& step : data.steps) {
      step.action = wording_.text(step.action, 100);
      step.outcome = wording_.text(step.outcome, 300);
      if (step.result) step.result = wording_.text(*step.result, 4000);
    }
    recorder_.traffic.report(data, wording_, coverage);
    recorder_.console.report(data, wording_, coverage);
    if (debuggee_.is_page) {
      reading_.report(data, recorder_.scripts, wording_, coverage);
      data.screenshot.emplace();
      if (const std::string& png = reading_.screenshot; png.size() >= png_heading_size)
        *data.screenshot = screenshot_at(plan_.keep_screenshot("screenshot.png", png), as_bytes(png));
    }
    redact_actions();
    coverage.merge(recorder_.coverage());
    if (!debuggee_.is_private) coverage.add_gap("what ran or was sent before attaching was not seen");
    if (debuggee_.is_node)
      coverage.add_gap(
          "Node's worker threads are not observed, nor its requests without --experimental-network-inspection");
    if (recorder_.has_exited()) answer_.limitations.emplace_back("the program ended while it was observed");
    if (devtools_.unread_messages() != 0)
      coverage.add_gap(counted(devtools_.unread_messages(), "message") + " passed 64 MiB, or could not be read");
  }

  // A trial report finds the secrets, so that the real one can take each out wherever else it stands.
  void learn_secrets() {
    Answer<Observation> trial;
    reading_.teach_passwords(wording_);
    reading_.report(trial.data, recorder_.scripts, wording_, trial.coverage);
    recorder_.traffic.report(trial.data, wording_, trial.coverage);
    recorder_.console.report(trial.data, wording_, trial.coverage);
    wording_.learn_redacted();
  }

  // A field that was never found may have been for a password, and so may a prompt.
  void redact_actions() {
    for (Action& action : plan_.actions) {
      if (action.type && action.text && !plain_typing_.contains(&action)) action.text = wording_.secret(*action.text);
      if (action.answer) action.answer = wording_.secret(*action.answer);
      for (Text* text : {&action.navigate, &action.evaluate}) {
        if (*text) *text = wording_.text(**text, SIZE_MAX);
      }
    }
  }

  DevTools& devtools_;
  const Debuggee& debuggee_;
  Plan& plan_;
  Wording& wording_;
  const Deadline steps_deadline_;
  Recorder recorder_;
  Page page_;
  PageReading reading_;
  std::set<const Action*> plain_typing_;
  bool is_blocked_ = false;
  Answer<Observation> answer_;
};

}  // namespace

Answer<Observation> observe(DevTools& devtools, const Debuggee& debuggee, Plan& plan, Wording& wording) {
  return Observer(devtools, debuggee, plan, wording).run();
}

}  // namespace rea::browser

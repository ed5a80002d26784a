#include <fmt/core.h>

#include "providers/browser/connection.h"
#include "session/launch.h"
#include "workspace/host_programs.h"
#include "workspace/kept_files.h"

namespace rea {
namespace {

using namespace browser;
using std::chrono::milliseconds;

struct ObserveBrowser {
  std::string url;
  std::vector<Action> actions;
  bool attach = false;
  Text page;
  bool source_maps = false;
  bool reveal_secrets = false;
  uint64_t step_ms = 5000;
  uint64_t timeout_ms = 40'000;
  Paging paging;

  void declare(Parameters& parameters) {
    parameters.required("url", url, "Page, or port to attach to");
    parameters.optional("actions", actions, "{click:SELECTOR}, {type:SELECTOR,text}, {press}, {wait_ms}, {evaluate}");
    parameters.optional("attach", attach, "To a browser, Electron or Node");
    parameters.optional("page", page, "Part of its URL or title");
    parameters.optional("source_maps", source_maps, "Fetch them too");
    parameters.optional("reveal_secrets", reveal_secrets, "No redaction");
    parameters.optional("step_ms", step_ms, "Longest wait", Bounds{1, INT32_MAX});
    parameters.optional("timeout_ms", timeout_ms, "Deadline", Bounds{1, 3'600'000});
    paging.declare(parameters);
  }

  Connection connect(const Settings& settings, Wording& wording, const Caller& caller, Deadline deadline) const {
    if (attach) return Connection::attach(Endpoint::parse(url), page, wording, caller.stop, deadline);
    if (page) throw Error(ErrorCode::invalid_request, "page goes only with attach").with("argument", "page");
    check_url(url, "url");
    caller.progress("starting the browser");
    return Connection::launch(require_host_program(settings, "chromium"), find_host_program(settings, "bubblewrap"),
                              url, caller.stop, deadline);
  }

  Reply run(Session& session, const Request& request) const {
    check(actions);
    Plan plan{actions, milliseconds(step_ms), Clock::now() + milliseconds(timeout_ms), source_maps};
    Wording wording(reveal_secrets, [&] { request.caller.throw_if_cancelled(); });
    Connection connection = connect(session.settings, wording, request.caller, plan.deadline);
    if (!connection.debuggee.is_page && std::ranges::any_of(actions, &Action::needs_page))
      throw Error(ErrorCode::invalid_request, "this target shows no page", "Use only wait_ms and evaluate.")
          .with("argument", "actions");

    KeptFiles kept(session.settings.home);
    const std::filesystem::path scripts = kept.folder() / "scripts";
    plan.keep_script = [&](std::string_view name, std::string_view text) {
      return kept.add(fmt::format("scripts/{}", name), as_bytes(text)).lexically_relative(scripts).string();
    };
    plan.keep_screenshot = [&](std::string_view name, std::string_view bytes) {
      return kept.add(name, as_bytes(bytes)).string();
    };
    plan.progress = request.caller.progress;
    Answer<Observation> answer = observe(*connection.devtools, connection.debuggee, plan, wording);
    connection.devtools.reset();
    connection.channel.reset();

    if (std::filesystem::exists(scripts)) answer.data.scripts_folder = scripts.string();
    Question question = runtime_question(request, connection.engine, std::nullopt);
    question.parameters["url"] = to_json(wording.text(url, SIZE_MAX));
    question.parameters["actions"] = to_json(plan.actions);
    answer.coverage.add_scope({"this run"});
    answer.limitations.emplace_back("step says when a thing happened; what did not happen in this run still may");
    std::ranges::copy(connection.limitations, std::back_inserter(answer.limitations));
    wording.declare(answer);
    declare_run(answer, connection.isolation);
    Evidence evidence = session.record(question, untyped(answer));
    kept.keep();
    return first_page(std::move(evidence), request);
  }
};

// With actions, the reply is about what they did. Without, it is about what can be done.
FirstPage first_page_rows(const JsonObject& arguments, const JsonObject& data) {
  const bool acts = !rows_of(member(arguments, "actions")).empty();
  const auto is_of_action = [](const Json& row) { return member(row, "step") != 0; };
  const std::span<const Json> functions = rows_of(data.at("functions"));
  // A few rows cost less than a call for them.
  const uint64_t ran = functions.size() <= 6 ? functions.size() : std::ranges::count_if(functions, is_of_action);
  return {{"requests", 12},
          {"functions", std::min<uint64_t>(ran, 15)},
          {"frames", 6},
          {"console", 6},
          {"elements", acts ? 12 : 40},
          {"listeners", acts ? 0 : 10},
          {"page_text", 8},
          {"storage", 6},
          {"scripts", acts ? 0 : 6},
          {"resources", 0},
          {"exchanges", 0}};
}

}  // namespace

Tool observe_browser_tool() {
  Tool tool = session_tool<ObserveBrowser, Observation>(
      {.name = "observe_browser",
       .description = "Load a URL in a private Chromium, or attach, and act. Gives elements, requests with their "
                      "senders, functions run, and the scripts as a target.",
       .manual = "An action is one of `{\"click\":S}`, `{\"hover\":S}`, `{\"type\":S,\"text\":T}`, "
                 "`{\"select\":S,\"text\":OPTION}`, `{\"press\":\"Control+Enter\"}`, `{\"navigate\":URL}`, "
                 "`{\"wait_for\":S}`, `{\"wait_ms\":N}` and `{\"evaluate\":JAVASCRIPT}`. S is a CSS selector, as "
                 "`elements` gives them, or `text=LABEL`. A dialog is dismissed unless the action has an `answer`. "
                 "A function is given as `FILE:LINE:COLUMN#NAME`, which analyze_function accepts on `scripts_folder`. "
                 "The headers, bodies and stack of request N are row N of `exchanges`. An attached program is never "
                 "closed or paused, and only actions change it.",
       .example = R"('data:text/html,<button onclick=console.log(6*7)>Go</button>' --actions '[{"click":"text=Go"}]')",
       .effects = {.writes_files = true, .launches_process = true, .uses_network = true, .runs_foreign_code = true},
       .allowed_by = {Permission::runtime}});
  tool.first_page_rows = first_page_rows;
  return tool;
}

}  // namespace rea

#include "domain/call_questions.h"
#include "domain/seen_calls.h"
#include "providers/lldb/lessons.h"
#include "session/launch.h"
#include "workspace/host_programs.h"

namespace rea {
namespace {

// The worker is asked twice: for the plan, and to read the reports of the run.
struct WorkerTask {
  std::vector<std::string> functions;
  bool all_indirect = false;
  std::optional<lldb::Plan> plan;
  std::optional<lldb::Reports> reports;
};
BOOST_DESCRIBE_STRUCT(WorkerTask, (), (functions, all_indirect, plan, reports))

Answer<Json> do_in_worker(const JsonObject& arguments, const CodeModel& model) {
  const auto task = from_json<WorkerTask>(arguments);
  if (!task.plan || !task.reports) return {{}, to_json(lldb::make_plan(model, task.functions, task.all_indirect))};
  Answer<lldb::RuntimeTrace> answer = lldb::read_trace(model, *task.plan, *task.reports);
  const auto calls = answer.data.indirect_calls.value_or(std::vector<lldb::IndirectCall>());
  answer.raw = to_json(lldb::lessons_of(model, calls, answer));
  return untyped(answer);
}

void save_edges(Session& session, const Target& target, std::span<const lldb::SeenEdge> edges, const std::string& id) {
  const AnnotationLog::Revision base = session.annotations.latest(target.annotations.subject);
  const JsonObject before = session.annotations.entries(base);
  Annotations annotations = Annotations::from_entries(before);
  bool is_new = false;
  for (const lldb::SeenEdge& edge : edges) is_new |= add_seen(annotations.notes[edge.site], {edge.to, id});
  if (!is_new) return;
  session.store.keep(id);
  session.annotations.commit(base, changed_entries(before, annotations.entries()));
}

// The unknowns that a run bears on, of those that are in the ledger and still open.
class LedgerUpdate {
 public:
  LedgerUpdate(UnknownLedger& ledger, const Subject& subject, const lldb::Lessons& lessons, const Evidence& draft)
      : ledger_(ledger) {
    for (lldb::Answered answered : lessons.answered) {
      const std::string id = unknown_for(answered.question, subject).unknown_id;
      const std::vector<Json> history = ledger.history(id);
      if (history.empty()) continue;
      const Unknown unknown = Unknown::read(history.back());
      if (unknown.status == UnknownStatus::resolved) continue;
      answered.is_whole &= !unknown.contradicting_evidence_ids && !why_unfit(unknown, draft);
      if (answered.is_whole) resolved_ids.push_back(id);
      answers_.emplace(id, std::move(answered));
    }
  }

  void apply(const std::string& evidence_id) const {
    for (const auto& [id, answered] : answers_) {
      ledger_.revise(id, std::nullopt, [&](Unknown& unknown) {
        revise_ids(unknown.supporting_evidence_ids, {&evidence_id, 1});
        if (answered.is_whole) {
          unknown.status = UnknownStatus::resolved;
          unknown.resolution = {Disposition::verified, answered.text + ". Another run may show more."};
          return;
        }
        if (unknown.status == UnknownStatus::open) unknown.status = UnknownStatus::investigating;
        unknown.note = answered.text;
      });
    }
  }

  std::vector<std::string> resolved_ids;

 private:
  UnknownLedger& ledger_;
  std::map<std::string, lldb::Answered> answers_;
};

struct TraceRuntimeCalls {
  TargetName name;
  std::vector<std::string> functions;
  bool all_indirect = false;
  std::optional<std::string> program;
  uint64_t max_calls = 50;
  uint64_t frames = 3;
  Launch launch;
  Paging paging;

  void declare(Parameters& parameters) {
    name.declare(parameters);
    parameters.optional("functions", functions, "Or imports: NAME[/ARGC]");
    parameters.optional("all_indirect", all_indirect, "Watch every indirect call");
    parameters.optional("program", program, "That loads the target");
    parameters.optional("max_calls", max_calls, "Of each", Bounds{1, INT32_MAX});
    parameters.optional("frames", frames, "Callers", Bounds{0, 64});
    launch.declare(parameters);
    paging.declare(parameters);
  }

  Reply run(Session& session, const Request& request) const {
    const Caller& caller = request.caller;
    const std::string debugger = require_host_program(session.settings, "lldb");
    // A binding may lay the file out in another way than the loader does.
    const Target target = session.resolve(TargetPath::parse(name.target), {"builtin", LoadOptions()}, caller);
    const auto ask = [&](const WorkerTask& task) {
      return session.ask_tool(target, *request.tool, to_json(task).as_object(), caller);
    };
    auto plan = from_json<lldb::Plan>(ask({functions, all_indirect}).data);
    if (plan.is_library && !program)
      throw Error(ErrorCode::invalid_request, target.subject.name + " is a shared library, and does not run alone",
                  "Give as program one that loads it.")
          .with("argument", "program");
    const TargetPath started = program ? TargetPath::parse(*program) : target.path;
    const lldb::RunRequest wanted{
        Launch::program(started), launch.arguments, target.subject.digest.sha256, max_calls, frames, launch.timeout_ms};
    const Subject started_subject = session.identify(started, caller);

    process::Stage stage = launch.stage(session, caller);
    caller.progress("running under LLDB");
    lldb::Reports reports;
    try {
      reports = lldb::run(debugger, stage, plan, wanted, launch.input, caller.stop);
    } catch (const Error&) {
      caller.throw_if_cancelled();
      throw;
    }
    caller.throw_if_cancelled();

    Question question = runtime_question(request, {"lldb", "LLDB", reports.version}, target.subject);
    question.profile = target.profile;
    if (program) question.parameters["program"] = started_subject.digest.sha256;
    Answer<Json> answer = ask({.plan = std::move(plan), .reports = std::move(reports)});
    answer.data.as_object()["isolation"] = to_json(stage.isolation());
    declare_run(answer, stage);
    return first_page(record(session, target, question, std::move(answer)), request);
  }

  // The record, its edges and the ledger change together or not at all.
  static Evidence record(Session& session, const Target& target, const Question& question, Answer<Json> answer) {
    const auto lessons = from_json<lldb::Lessons>(std::exchange(answer.raw, nullptr));
    const Evidence draft(question, {static_cast<const Grounds&>(answer), JsonObject()});
    std::optional<Evidence> evidence;
    session.store.transaction([&] {
      const LedgerUpdate update(session.unknowns, target.subject, lessons, draft);
      if (!update.resolved_ids.empty()) answer.data.as_object()["resolved_unknown_ids"] = to_json(update.resolved_ids);
      evidence = session.record(question, std::move(answer));
      save_edges(session, target, lessons.edges, evidence->id());
      update.apply(evidence->id());
    });
    // No call will ask for a worker of the earlier annotations.
    if (session.annotations.latest(target.annotations.subject).digest != target.annotations.digest)
      session.workers.evict([&](const WorkerSpec& spec) { return spec.opening.key.starts_with(target.key()); });
    return std::move(*evidence);
  }
};

}  // namespace

Tool trace_runtime_calls_tool() {
  Tool tool = session_tool<TraceRuntimeCalls, lldb::RuntimeTrace>(
      {.name = "trace_runtime_calls",
       .description = "Run under LLDB: arguments, results, indirect call targets, and where it crashes.",
       .manual =
           "`ending` is `exited`, `signalled`, `deadline`, `output_limit` or `lost`. Functions are named as in the "
           "static analysis, "
           "and "
           "every place in the target is given so, wherever it was loaded. The indirect calls that are watched are the "
           "unresolved ones in `functions`, or with `all_indirect` in the whole target. Each target that is seen "
           "becomes an edge for trace_call_path, xrefs and analyze_function, and may resolve the unknown that asked "
           "for it. For a shared library, `program` is what is run. `max_calls` bounds the calls that are recorded of "
           "each function, and how long an indirect call is watched while it shows nothing new. Child processes run, "
           "and are not traced. docs/debugger.md has the forms of values.",
       .example = R"(/usr/bin/gzip --functions main,getenv --arguments '["--version"]')",
       .effects = {.writes_files = true, .launches_process = true, .uses_network = true, .runs_foreign_code = true},
       .allowed_by = {Permission::runtime}});
  tool.analyze = do_in_worker;
  return tool;
}

}  // namespace rea

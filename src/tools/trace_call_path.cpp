#include "domain/call_questions.h"
#include "domain/names.h"
#include "domain/registered_functions.h"
#include "domain/seen_calls.h"
#include "domain/source_names.h"
#include "domain/uses.h"
#include "session/session.h"

namespace rea {
namespace {

// The end of a path that is called may also be an import, a string or data.
Node resolve_end(LinkedPrograms& programs, const std::string& text, bool is_called, std::optional<size_t> near = {}) {
  const auto [program, name] = programs.find(text, near);
  const auto model = programs.model(program);
  const std::optional<Address> function = is_called ? std::nullopt : find_in_source(*model, name, true);
  const Node named{program, model->code().destination(function ? *function : resolve_with_registered(*model, name))};
  if (const Node defined = programs.definition_of(named).node; defined != named) return defined;
  if (is_called && !may_be_code(*model, named.address))
    return {program, object_at(model->index(), named.address).start};
  return programs.definition_of({program, resolve_function(*model, name).entry}).node;
}

ToolCall probe_for(const ResidualUnknown& blocked, CallDirection direction) {
  const std::string function = (blocked.member ? *blocked.member + '#' : "") + hex(blocked.function.address);
  switch (blocked.reason) {
    case Obstacle::unresolved_call:
      return {"analyze_function", {{"function", function}, {"addresses", true}}};
    case Obstacle::unresolved_jump:
    case Obstacle::undecodable:
      if (blocked.line) return {"analyze_function", {{"function", function}}};
      return {"analyze_function", {{"function", function}, {"facets", to_json(std::vector<std::string>{"assembly"})}}};
    case Obstacle::depth_limit:
      return {"trace_call_path", {{"start", function}, {"direction", name_of(direction)}}};
    case Obstacle::address_taken:
      if (direction == CallDirection::callees)
        return {"analyze_function", {{"function", function}, {"addresses", true}}};
      [[fallthrough]];
    default:
      return {"xrefs", {{"symbol", function}}};
  }
}

bool is_indirect(const ResidualUnknown& blocked) {
  return blocked.reason == Obstacle::unresolved_call || blocked.reason == Obstacle::unresolved_jump;
}

// It goes by the file alone, and not by what this machine can run, so that the record is the same everywhere.
std::optional<ToolCall> runtime_probe_for(const CodeModel& model, const CallTrace& trace) {
  constexpr size_t most_functions = 12;
  std::vector<Address> functions;
  for (const ResidualUnknown& blocked : trace.residual_unknowns) {
    if (is_indirect(blocked) && std::ranges::count(functions, blocked.function.address) == 0 &&
        functions.size() <= most_functions)
      functions.push_back(blocked.function.address);
  }
  if (functions.empty() || trace.goal_status == GoalStatus::reached || !may_be_traced(model.program().overview()))
    return std::nullopt;
  if (functions.size() > most_functions) return ToolCall{"trace_runtime_calls", {{"all_indirect", true}}};
  return ToolCall{"trace_runtime_calls", {{"functions", to_json(functions)}}};
}

struct TraceCallPath {
  std::string start;
  std::optional<std::string> goal;
  CallDirection direction = CallDirection::callees;
  TraceLimits limits;

  void declare(Parameters& parameters) {
    parameters.required("start", start, "Function");
    parameters.optional("goal", goal, "Function, import or data");
    parameters.optional("direction", direction, "To follow");
    parameters.optional("max_depth", limits.max_depth, "Calls", Bounds{1, INT32_MAX});
    parameters.optional("max_paths", limits.max_paths, "To give", Bounds{1, 1000});
  }

  Answer<CallTrace> run(const CodeModel& model) const {
    Answer<CallTrace> answer = trace(LinkedPrograms(model));
    answer.data.runtime_probe = runtime_probe_for(model, answer.data);
    return answer;
  }
  Answer<CallTrace> run(const Artifact& artifact) const { return trace(LinkedPrograms(artifact)); }

  Answer<CallTrace> trace(LinkedPrograms programs) const {
    const bool down = direction == CallDirection::callees;
    // The end that calls says where to look for the other.
    const bool starts_at_goal = goal && !down;
    Node from = resolve_end(programs, starts_at_goal ? *goal : start, !down && !goal);
    std::optional<Node> to;
    if (goal) to = resolve_end(programs, down ? *goal : start, true, from.program);
    if (starts_at_goal) std::swap(from, *to);
    Answer<CallTrace> answer = trace_calls(programs, from, to, direction, limits);
    for (ResidualUnknown& blocked : answer.data.residual_unknowns) blocked.probe = probe_for(blocked, direction);
    return answer;
  }
};

// The nearest are the ones that matter, and a trace of a whole program can meet thousands.
constexpr size_t most_in_ledger = 200;

std::span<const Json> ledger_rows(const JsonObject& data) {
  const JsonArray& rows = data.at("residual_unknowns").as_array();
  return {rows.data(), std::min(rows.size(), most_in_ledger)};
}

void add_unknown_ids(Json& data, const Target& target) {
  for (Json& row : std::span(data.at("residual_unknowns").as_array()).first(ledger_rows(data.as_object()).size()))
    row.as_object()["unknown_id"] = unknown_for(from_json<ResidualUnknown>(row), target.subject).unknown_id;
}

// Nearly every function of a script makes some call that is not resolved, which matters little once there is a path.
FirstPage first_page_rows(const JsonObject& /*arguments*/, const JsonObject& data) {
  const auto has_line = [](const Json& row) { return !member(row, "line").is_null(); };
  if (std::ranges::none_of(ledger_rows(data), has_line)) return {};
  return {{"residual_unknowns", member(data, "goal_status") == "reached" ? 0 : 8}};
}

Reply trace_and_record(Session& session, const Request& request) {
  Evidence evidence = session.analyze(request);
  const Subject subject = *evidence.question().subject;
  std::vector<Unknown> unknowns;
  for (const Json& row : ledger_rows(evidence.data())) {
    auto blocked = from_json<ResidualUnknown>(row);
    if (!blocked.probe) continue;  // a snapshot may hold anything
    aim_at_subject(blocked.probe->arguments, evidence);
    std::vector<UnknownProbe> probes{{*blocked.probe}};
    if (is_indirect(blocked) && evidence.data().contains("runtime_probe")) {
      probes.push_back(
          {{"trace_runtime_calls",
            {{"functions", to_json(std::vector{blocked.function.address})}, {"target", subject.local_path}}},
           "where they lead in a run, given arguments that reach them"});
    }
    unknowns.emplace_back(unknown_for(blocked, subject)).probes = std::move(probes);
  }
  session.unknowns.open_all(unknowns);
  return first_page(std::move(evidence), request);
}

}  // namespace

Tool trace_call_path_tool() {
  Tool tool = analysis_tool<TraceCallPath>(
      {.name = "trace_call_path",
       .description =
           "Shortest call paths from start to goal, or all that start reaches. goal_status is unknown, never "
           "not_reached, if a call could not be followed.",
       .manual =
           "Paths are in calling order in either direction, and each step has the instruction (`at`) that leads "
           "to it. `not_reached` also needs that no function pointer in reach leads to the goal, and that no "
           "import could call back into a route to it. Routes through a pointer are `possible_paths`. "
           "`residual_unknowns` are the places where the trace was blocked; once the goal is reached, only "
           "those on the paths are listed. Each has a `probe`, and the first 200 are kept in the ledger under their "
           "`unknown_id`. `runtime_probe` is a run that would show where the indirect calls lead: add the `arguments` "
           "that reach them. "
           "A step that such a run saw has its `runtime_evidence_id`. `truncated` says that it was blocked short of an "
           "answer, or that "
           "`max_paths` left out paths to the goal. With no goal there is no `goal_status`, and `functions` "
           "lists all that was reached. In a container an import leads into the library that exports it, and each step "
           "has its `member`. In JavaScript a step has the `line` of its function, and the `code` that leads to it "
           "with the file and line of that as `site`. A `message` has its `channel`, and a call of an add-on's export "
           "leads to the native function. So does a P/Invoke or a JNI method, and a step from bytecode has its "
           "instruction as `code`.",
       .example = "/usr/bin/gzip main --goal unlink"});
  tool.amend = add_unknown_ids;
  tool.run = trace_and_record;
  tool.first_page_rows = first_page_rows;
  return tool;
}

}  // namespace rea

#include "providers/frida/report.h"

namespace rea::frida {
namespace {

void add_functions(Answer<Report>& answer, const Plan& plan, const Observation& seen, const StaticSide& side) {
  std::vector<uint64_t> recorded(plan.hooks.size());
  for (const Call& call : seen.calls) ++recorded[call.hook];
  const bool has_totals = !seen.totals.empty();
  std::vector<FunctionRow>& rows = answer.data.functions.emplace();
  uint64_t unplaced = 0, left_out = 0;
  for (size_t index = 0; index < plan.hooks.size(); ++index) {
    const Hook& hook = plan.hooks[index];
    FunctionRow row{.function = hook.name, .address = hook.address};
    if (const auto placed = seen.placements.find(index); placed == seen.placements.end()) {
      row.problem = seen.was_ready ? side.why_unplaced(index) : "the run ended first";
    } else {
      row.problem = placed->second.problem;
      if (placed->second.follows_jump)
        answer.coverage.add_gap(hook.name +
                                " starts with a jump and was hooked where that leads, so its calls "
                                "include any others that get there");
      if (hook.file != 0) row.module = placed->second.module;
    }
    if (row.problem) {
      ++unplaced;
    } else if (has_totals) {
      row.calls = std::max(seen.totals[index], recorded[index]);
      left_out += std::max(seen.totals[index], recorded[index]) - recorded[index];
    }
    if (hook.file == 0 && hook.address) answer.locations.push_back(Location::at(*hook.address));
    rows.push_back(std::move(row));
  }
  if (unplaced != 0) answer.coverage.add_gap(counted(unplaced, "function") + " could not be hooked");
  if (left_out != 0)
    answer.coverage.add_gap(counted(left_out, "later call") + " counted but not recorded: raise max_calls");
  if (!has_totals) answer.coverage.add_gap("the calls were not counted to the end");
}

void add_calls(Answer<Report>& answer, const Plan& plan, const Observation& seen, const StaticSide& side) {
  std::vector<Site> sites;
  sites.reserve(seen.calls.size());
  for (const Call& call : seen.calls) sites.push_back(call.caller);
  const std::vector<std::string> callers = side.names_of(sites, true);
  std::vector<CallRow>& rows = answer.data.calls.emplace();
  for (const Call& call : seen.calls) {
    CallRow row{plan.hooks[call.hook].name, callers[rows.size()], call.arguments};
    row.thread = call.thread;
    if (!call.returned) {
      row.return_not_seen = true;
    } else {
      if (!call.returned->text) row.result.emplace(call.returned->result);
      row.result_text = call.returned->text;
      if (!call.returned->written.empty()) row.written = call.returned->written;
    }
    rows.push_back(std::move(row));
  }
}

void add_gaps(Coverage& coverage, const Observation& seen, bool is_attached) {
  using enum Ending;
  for (const std::string& gap : seen.gaps) coverage.add_gap(gap);
  if (!seen.was_ready) coverage.mark_unknown("the run ended before the hooks and the script had finished loading");
  if (is_attached) coverage.add_gap("what it did before and after Frida was attached was not seen");
  if (!is_attached && seen.ending == deadline) coverage.add_gap("it was still running, and was ended at the deadline");
  if (seen.ending == output_limit)
    coverage.add_gap("the run was ended at a limit: 10,000 messages, 4 MiB of them, or 32 MiB of events");
  if (seen.ending == lost)
    coverage.add_gap("it was killed, called exec or left without its C library, and its last events may be missing");
  if (is_attached && !seen.has_detached)
    coverage.add_gap("Frida did not confirm that it had let go: the script or the hooks may still be in the process");
  if (std::ranges::count(seen.messages, MessageKind::error, &Message::kind) != 0)
    coverage.add_gap("the script threw an error");
  if (std::ranges::any_of(seen.messages, [](const Message& row) { return row.is_cut.has_value(); }))
    coverage.add_gap("messages are cut at 16,384 characters, and their data at 4 KiB");
}

std::vector<OutputLine> lines_of(const std::string& name, std::string_view bytes, Coverage& coverage) {
  std::vector<OutputLine> lines = output_lines(bytes);
  if (!bytes.empty())
    coverage.add_gap("only the first " + counted(lines.size(), "line") + " of " + name + " are listed");
  return lines;
}

void add_crash(Answer<Report>& answer, const Fault& fault, const StaticSide& side) {
  // Frida has its own names for the signals that it catches.
  static const std::map<std::string, std::string> signals{
      {"abort", "SIGABRT"},      {"access-violation", "SIGSEGV"},   {"arithmetic", "SIGFPE"},
      {"breakpoint", "SIGTRAP"}, {"illegal-instruction", "SIGILL"}, {"system", "SIGSYS"}};
  if (signals.contains(fault.kind)) answer.data.signal = signals.at(fault.kind);
  answer.data.crash = Crash{fault.kind, side.names_of({fault.at}, false).front()};
  if (answer.data.signal == "SIGSEGV") answer.limitations.emplace_back("Frida does not tell SIGBUS from SIGSEGV");
  answer.limitations.emplace_back("Frida may have caused the fault: try capture_process");
}

}  // namespace

void report(Answer<Report>& answer, const Plan& plan, const Observation& seen, const StaticSide& side,
            bool is_attached) {
  Report& data = answer.data;
  data.ending = seen.ending;
  data.exit_status = seen.exit_status;
  if (!is_attached) {
    data.stdout = lines_of("stdout", seen.output, answer.coverage);
    data.stderr = lines_of("stderr", seen.errors, answer.coverage);
  }
  if (seen.ending == Ending::signalled && seen.last_fault) add_crash(answer, *seen.last_fault, side);
  answer.coverage.add_scope({"one run"});
  add_gaps(answer.coverage, seen, is_attached);
  if (!plan.hooks.empty()) {
    add_functions(answer, plan, seen, side);
    add_calls(answer, plan, seen, side);
    answer.limitations.emplace_back("values are integer registers, read without their types");
  }
  answer.coverage.add_gap("what was not seen may happen in another run, or in a child process");
  if (plan.script) {
    data.messages = seen.messages;
    answer.raw = JsonObject{{"script", to_json(*plan.script)}};
    answer.limitations.emplace_back("the script may have changed what the program did, and its messages are its own");
  }
}

}  // namespace rea::frida

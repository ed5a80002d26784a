#include "providers/lldb/trace.h"

#include <fmt/core.h>

#include <set>

#include "base/lists.h"
#include "domain/names.h"
#include "domain/static_places.h"

namespace rea::lldb {
namespace {

constexpr size_t most_listed = 6;

class TraceReader {
 public:
  TraceReader(const CodeModel& model, const Plan& plan, const Reports& reports)
      : model_(model), plan_(plan), reports_(reports) {}

  Answer<RuntimeTrace> read() && {
    answer_.coverage.add_scope({"one run"});
    answer_.coverage.add_gap("what was not seen may happen in another run, or in a child process");
    if (!reports_.was_loaded) answer_.coverage.mark_unknown("the target was not seen to be loaded into the process");
    add_ending(reports_.ending);
    if (!reports_.handled.empty()) trace_.handled_faults = stopped_threads(reports_.handled);
    if (!plan_.functions.empty()) add_calls();
    if (!plan_.sites.empty()) add_indirect_calls();
    answer_.states_relationships = trace_.calls || trace_.indirect_calls;
    return std::move(answer_);
  }

 private:
  StaticPlace place_of(const Spot& spot) const {
    return {*spot.address, name_place(model_, *spot.address - (spot.is_return ? 1 : 0)).function};
  }

  std::string text_of(const Spot& spot) const {
    if (!spot.address) return spot.outside.value_or("?");
    const StaticPlace place = place_of(spot);
    return place.function ? place.text() : place_at(model_.index(), place.address).name;
  }

  Backtrace backtrace_of(const std::vector<Spot>& spots) const {
    Backtrace frames;
    frames.reserve(spots.size());
    for (const Spot& spot : spots) frames.push_back(text_of(spot));
    return frames;
  }

  StoppedThread stopped_thread(const ReportedStop& stop) {
    StoppedThread row{.signal = stop.signal, .cause = stop.cause, .thread = stop.thread};
    if (stop.fault_address || stop.signal == "SIGSEGV" || stop.signal == "SIGBUS") row.fault_address.emplace();
    if (stop.fault_address) *row.fault_address = *stop.fault_address;
    if (!stop.backtrace.empty()) row.backtrace = backtrace_of(stop.backtrace);
    const auto own = std::ranges::find_if(stop.backtrace, [](const Spot& spot) { return spot.address.has_value(); });
    if (own == stop.backtrace.end()) return row;
    row.at = own->address;
    answer_.locations.push_back(Location::at(*own->address));
    if (const std::optional<Place> function = place_of(*own).function) {
      row.function = *function;
      if (!own->is_return) row.instruction = model_.program().instruction_text(function->address, *own->address);
    }
    return row;
  }

  std::vector<StoppedThread> stopped_threads(const std::vector<ReportedStop>& stops) {
    std::vector<StoppedThread> rows;
    rows.reserve(stops.size());
    for (const ReportedStop& stop : stops) rows.push_back(stopped_thread(stop));
    return rows;
  }

  std::vector<OutputLine> lines_of(std::string_view name, const Output& output,
                                   std::optional<std::vector<OutputLine>>& last_lines) {
    std::string start = bytes_of_hex(output.start).value_or("");
    const std::string end = bytes_of_hex(output.end).value_or("");
    if (start.size() + end.size() < output.bytes) {
      answer_.coverage.add_gap(fmt::format("{} has {} bytes, of which the first {} and the last {} are listed", name,
                                           output.bytes, start.size(), end.size()));
      std::string_view rest = end;
      last_lines = output_lines(rest);
    } else {
      start += end;
    }
    std::string_view rest = start;
    return output_lines(rest);
  }

  void add_ending(const Ending& ending) {
    trace_.ending = ending.status;
    trace_.exit_status = ending.exit_status;
    if (ending.output) trace_.stdout = lines_of("stdout", *ending.output, trace_.stdout_end);
    if (ending.errors) trace_.stderr = lines_of("stderr", *ending.errors, trace_.stderr_end);
    if (ending.crash) {
      StoppedThread crash = stopped_thread(*ending.crash);
      trace_.signal = std::exchange(crash.signal, std::nullopt);
      if (crash.backtrace) trace_.crash = std::move(crash);
    }
    if (ending.status == RunStatus::deadline) {
      trace_.threads = stopped_threads(ending.threads);
      answer_.coverage.add_gap("it was still running at timeout_ms, and was ended");
    }
    if (ending.status == RunStatus::lost || ending.status == RunStatus::output_limit)
      answer_.coverage.add_gap("the rest of the run was not seen: " + shortened(ending.reason, 300));
    if (ending.missed_signals && !(plan_.functions.empty() && plan_.sites.empty()))
      answer_.coverage.add_gap("signals came too often to follow, so calls may be miscounted");
    if (ending.unset_breakpoints != 0)
      answer_.coverage.add_gap(counted(ending.unset_breakpoints, "breakpoint") + " could not be set");
  }

  // A pointer into the target gets its name.
  Json named(Json value) const {
    const auto address = parse_address(rea::text_of(member(value, "address")));
    if (!address) return value;
    const StaticPlace place = name_place(model_, *address);
    if (const auto name = place.function ? place.text() : name_at(model_.index(), *address))
      value.as_object()["name"] = to_json(*name);
    return value;
  }

  RuntimeCall row_of(const ReportedCall& call) const {
    RuntimeCall row{plan_.functions.at(call.function).name};
    for (const Json& argument : call.arguments) row.arguments.push_back(named(argument));
    if (call.result && call.result->is_string()) row.result_text = from_json<std::string>(*call.result);
    if (call.result && !call.result->is_string()) row.result = named(*call.result);
    if (!call.has_returned) row.return_not_seen = true;
    if (call.thread != 1) row.thread = call.thread;
    if (!call.backtrace.empty()) row.callers = backtrace_of(call.backtrace);
    return row;
  }

  void add_calls() {
    std::vector<FunctionCalls>& functions = trace_.functions.emplace();
    for (const WatchedFunction& function : plan_.functions) {
      FunctionCalls& row = functions.emplace_back(FunctionCalls{function.name, 0, function.address});
      for (const Slot& parameter : function.parameters) row.parameters.push_back(parameter.name);
      answer_.locations.push_back(Location::at(function.address));
    }
    std::vector<RuntimeCall>& calls = trace_.calls.emplace();
    bool is_inferred = false;
    for (const ReportedCall& call : reports_.calls) {
      calls.push_back(row_of(call));
      ++functions[call.function].calls;
      is_inferred |= !plan_.functions[call.function].is_declared;
    }
    std::vector<std::string> spent;
    for (const uint64_t number : std::set(reports_.spent_functions.begin(), reports_.spent_functions.end()))
      spent.push_back(functions.at(number).function);
    if (!spent.empty())
      answer_.coverage.add_gap("a limit such as max_calls left out the later calls of " +
                               listed_briefly(spent, most_listed));
    if (is_inferred)
      answer_.limitations.emplace_back("with no prototype, which values are arguments and results is inferred");
  }

  void add_indirect_calls() {
    // One target has several addresses in the process if its library was loaded again.
    std::map<std::pair<Address, std::string>, IndirectCall> rows;
    std::set<Address> reached;
    uint64_t unread = 0;
    for (const auto& [key, target] : reports_.targets) {
      reached.insert(target.site);
      unread += target.to ? 0 : target.count;
      if (!target.to) continue;
      const std::optional<Place> caller = name_place(model_, target.site).function;
      const IndirectCall row{target.site, caller.value_or(Place()).name, text_of(*target.to), 0, target.to->address};
      rows.try_emplace({row.at, row.to}, row).first->second.count += target.count;
    }
    trace_.indirect_calls.emplace();
    for (auto& [key, row] : rows) trace_.indirect_calls->push_back(std::move(row));

    std::vector<std::string> missed, spent;
    for (const Address site : plan_.sites) {
      if (!reached.contains(site)) missed.push_back(hex(site));
    }
    std::ranges::transform(reports_.spent_sites, std::back_inserter(spent), [](Address site) { return hex(site); });
    if (!missed.empty())
      answer_.coverage.add_gap("no indirect call was seen at " + listed_briefly(missed, most_listed));
    if (!spent.empty())
      answer_.coverage.add_gap("a limit such as max_calls left out the later targets at " +
                               listed_briefly(spent, most_listed));
    if (unread != 0) answer_.coverage.add_gap("the target could not be read of " + counted(unread, "indirect call"));
  }

  const CodeModel& model_;
  const Plan& plan_;
  const Reports& reports_;
  Answer<RuntimeTrace> answer_;
  RuntimeTrace& trace_ = answer_.data;
};

}  // namespace

Answer<RuntimeTrace> read_trace(const CodeModel& model, const Plan& plan, const Reports& reports) {
  return TraceReader(model, plan, reports).read();
}

}  // namespace rea::lldb

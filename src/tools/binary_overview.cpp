#include <algorithm>

#include "dalvik/android/overview.h"
#include "domain/capture_kinds.h"
#include "domain/details.h"
#include "domain/names.h"
#include "domain/positions.h"
#include "session/tool.h"

namespace rea {
namespace {

// A count is null where none was found and the file could not all be read.
struct AnalysisSummary {
  Observed<uint64_t> functions;
  Observed<uint64_t> strings;
  Observed<uint64_t> imports;
  Observed<uint64_t> exports;
  Observed<uint64_t> unresolved_calls;
  Observed<uint64_t> unresolved_jumps;
  Observed<uint64_t> unclaimed_code_bytes;
};
BOOST_DESCRIBE_STRUCT(AnalysisSummary, (),
                      (functions, strings, imports, exports, unresolved_calls, unresolved_jumps, unclaimed_code_bytes))

struct ProgramOverview : Overview, ProgramDetails {
  std::optional<Place> main;
  Observed<AnalysisSummary> analysis;
  std::vector<ToolCall> next_calls;
};
BOOST_DESCRIBE_STRUCT(ProgramOverview, (Overview, ProgramDetails), (main, analysis, next_calls))

struct ScriptSummary {
  Observed<uint64_t> functions, strings, imports, unresolved_calls;
};
BOOST_DESCRIBE_STRUCT(ScriptSummary, (), (functions, strings, imports, unresolved_calls))

struct ScriptOverview {
  std::string format, kind;
  uint64_t size = 0;
  Observed<ScriptSummary> analysis;
  std::vector<ToolCall> next_calls;
};
BOOST_DESCRIBE_STRUCT(ScriptOverview, (), (format, kind, size, analysis, next_calls))

struct ContainerHeading {
  std::string format;
  uint64_t size = 0;
  std::optional<std::string> note;
};
BOOST_DESCRIBE_STRUCT(ContainerHeading, (), (format, size, note))

struct ContainerOverview : ContainerHeading, dalvik::android::AppOverview {
  JsonObject kinds;                 // how many members there are of each
  std::optional<uint64_t> scripts;  // how many of them are JavaScript, or pages with some
  std::vector<Member> members;      // those that are programs or containers
  std::vector<ToolCall> next_calls;
};
BOOST_DESCRIBE_STRUCT(ContainerOverview, (ContainerHeading, dalvik::android::AppOverview),
                      (kinds, scripts, members, next_calls))

struct CaptureOverview {
  std::string format, kind = "network capture";
  uint64_t size = 0;
  std::vector<ToolCall> next_calls{{"inspect_network_capture", {}}};
};
BOOST_DESCRIBE_STRUCT(CaptureOverview, (), (format, kind, size, next_calls))

using Data = std::variant<ProgramOverview, ContainerOverview, ScriptOverview, CaptureOverview>;

const CodeIndex::Symbol* find_main(const CodeIndex& index) {
  for (const CodeIndex::Symbol& symbol : index.symbols()) {
    const std::string_view name = index.text(symbol.name);
    if ((name == "main" || name == "main.main") && index.function_at(symbol.address) != nullptr) return &symbol;
  }
  return nullptr;
}

AnalysisSummary summarize(const CodeModel& model) {
  const CodeIndex& index = model.index();
  const bool is_whole = model.load_coverage().status == CoverageStatus::complete;
  const auto count = [&](uint64_t found) { return found != 0 || is_whole ? Observed<uint64_t>(found) : std::nullopt; };
  const auto of_code = [&](uint64_t found) { return model.program().code_unavailable() ? std::nullopt : count(found); };
  return {of_code(index.functions().size()),
          count(index.strings().size()),
          count(std::ranges::count(index.symbols(), SymbolKind::import, &CodeIndex::Symbol::kind)),
          count(std::ranges::count_if(index.symbols(), &CodeIndex::Symbol::exported)),
          of_code(index.totals().unresolved_calls),
          of_code(index.totals().unresolved_jumps),
          of_code(index.totals().unclaimed_bytes)};
}

void add_analysis(const CodeModel& model, ProgramOverview& overview, Grounds& grounds) {
  overview.analysis = summarize(model);
  grounds.rest_on(Confidence::derived);
  grounds.coverage.merge(model.code_coverage());
  grounds.coverage.merge(model.symbol_coverage());
  const CodeIndex::Symbol* main = find_main(model.index());
  if (main == nullptr) return;
  overview.main = Place{main->address, name_of(model.index(), *main)};
  if (main->source != NameSource::heuristic) return;
  grounds.rest_on(Confidence::inferred);
  grounds.limitations.emplace_back("main is inferred from the start-up code");
}

void add_details(const Program& program, ProgramDetails& details, Grounds& grounds) {
  program.add_details(details);
  grounds.rest_on(details.confidence);
  for (const std::string& gap : details.gaps) grounds.coverage.add_gap(gap);
  grounds.limitations.insert(grounds.limitations.end(), details.limitations.begin(), details.limitations.end());
}

// A sample says what kind of program it is, and the rest is a call away.
FirstPage first_page_rows(const JsonObject& /*arguments*/, const JsonObject& data) {
  FirstPage rows{{"threads", 8},       {"mapped_files", 12},   {"go_modules", 30},          {"rust_crates", 30},
                 {"objc_classes", 15}, {"objc_selectors", 15}, {"cpp_classes", 15},         {"members", 40},
                 {"components", 20},   {"permissions", 40},    {"declared_permissions", 10}};
  rows.insert({{"dotnet_references", 20}, {"dotnet_resources", 10}, {"dotnet_attributes", 6}, {"wasm_items", 8}});
  if (data.contains("crash")) rows["layout"] = 0;
  return rows;
}

std::vector<ToolCall> next_calls(const ProgramOverview& overview, bool has_code) {
  std::vector<ToolCall> calls;
  if (overview.crash) return {{"search", {{"kind", "strings"}}}};
  if (overview.dotnet && overview.dotnet->bundled_files) return {{"inspect_artifact", {}}};
  if (overview.dotnet && overview.dotnet->methods) {
    if (const auto& entry = overview.dotnet->entry_point)
      calls.push_back({"analyze_function", {{"function", to_json(*entry)}}});
    calls.insert(calls.end(), {{"search", {{"kind", "types"}}}, {"search", {{"kind", "strings"}}}});
    return calls;
  }
  const bool is_library = overview.kind == "shared library";
  if (has_code && overview.main) {
    calls.push_back({"analyze_function", {{"function", to_json(overview.main->name)}}});
  } else if (has_code && overview.go && overview.go->package && !is_library) {
    calls.push_back({"analyze_function", {{"function", "main.main"}}});
  } else if (has_code && !is_library && !overview.entry_points.empty()) {
    calls.push_back({"analyze_function", {{"function", hex(overview.entry_points.front().address)}}});
  }
  const bool is_firmware = overview.kind.ends_with("firmware");
  if (has_code || !is_firmware)
    calls.push_back({"search", {{"kind", is_library ? "exports" : is_firmware ? "functions" : "imports"}}});
  calls.push_back({"search", {{"kind", "strings"}}});
  return calls;
}

constexpr std::string_view not_yet_analysed = "its code is large, and is analysed by the first call that needs it";

Answer<Data> script_overview(const CodeModel& model) {
  const Overview headers = model.program().overview();
  ScriptOverview overview{headers.format, headers.kind, headers.size};
  overview.next_calls = {{"analyze_javascript_application", {}}, {"search", {{"kind", "strings"}}}};
  Answer<Data> answer;
  if (model.is_quick_to_index()) {
    const AnalysisSummary all = summarize(model);
    overview.analysis = ScriptSummary{all.functions, all.strings, all.imports, all.unresolved_calls};
    answer.rest_on(Confidence::derived);
    answer.coverage = model.code_coverage();
  } else {
    answer.coverage.add_scope({"kind"});
    answer.coverage.add_gap(std::string(not_yet_analysed));
  }
  answer.data = std::move(overview);
  return answer;
}

struct BinaryOverview {
  void declare(Parameters& /*parameters*/) {}

  static Answer<Data> run(const CodeModel& model) {
    if (is_source(model)) return script_overview(model);
    Answer<Data> answer;
    ProgramOverview overview{model.program().overview()};
    answer.coverage = model.load_coverage();
    answer.coverage.add_scope({"headers"});
    if (overview.looks_packed) answer.rest_on(Confidence::inferred);
    add_details(model.program(), overview, answer);
    if (overview.crash) {
      answer.coverage.add_scope({"notes"});
    } else if (model.is_quick_to_index()) {
      add_analysis(model, overview, answer);
    } else {
      answer.coverage.add_gap(std::string(not_yet_analysed));
    }
    overview.next_calls = next_calls(
        overview, overview.analysis ? overview.analysis->functions.has_value() : !model.program().code_unavailable());
    answer.data = std::move(overview);
    return answer;
  }

  static Answer<Data> run(const Artifact& artifact) {
    const Listing& listing = artifact.listing();
    Answer<Data> answer;
    if (is_capture_kind(listing.whole.kind)) {
      answer.coverage.add_scope({"kind"});
      answer.data = CaptureOverview{.format = listing.whole.kind, .size = listing.whole.size.value_or(0)};
      return answer;
    }
    answer.coverage = listing.coverage();
    ContainerOverview overview{{listing.whole.kind, listing.whole.size.value_or(0), listing.whole.note},
                               dalvik::android::describe_app(artifact, answer)};
    std::map<std::string, uint64_t> kinds;
    for (const MemberFacts& row : listing.members) {
      ++kinds[row.kind];
      if (row.role != MemberRole::plain) overview.members.push_back(row);
    }
    for (const auto& [kind, count] : kinds) overview.kinds[kind] = count;
    if (const auto activity = main_activity(overview))
      overview.next_calls.push_back({"search", {{"pattern", to_json(*activity + '.')}, {"kind", "functions"}}});
    overview.next_calls.push_back({"inspect_artifact", {}});
    if (std::ranges::any_of(listing.members, is_capture_kind, &Member::kind))
      overview.next_calls.push_back({"inspect_network_capture", {}});
    if (listing.scripts) {
      overview.scripts = std::ranges::count_if(listing.members, &MemberFacts::is_script);
      overview.next_calls.push_back({"analyze_javascript_application", {}});
    }
    answer.data = std::move(overview);
    return answer;
  }
};

}  // namespace

Tool binary_overview_tool() {
  Tool tool = analysis_tool<BinaryOverview>(
      {.name = "binary_overview",
       .alias = "analyze",
       .description = "What a program is: format, toolchain, hardening, dependencies, entry points, layout, and good "
                      "next calls. Start here.",
       .manual = "A file with up to 4 MiB of code is analysed at once, and `analysis` counts what was found. For a "
                 "larger one `analysis` is null. A container gives the count of each kind of member, and as `members` "
                 "its programs and the containers inside it. `scripts` counts its JavaScript files. An Android app "
                 "also gives its `components`, `permissions` and `frameworks`.",
       .example = "/usr/bin/gzip"});
  tool.first_page_rows = first_page_rows;
  tool.takes_captures = tool.reads_any_bytes = true;
  return tool;
}

}  // namespace rea

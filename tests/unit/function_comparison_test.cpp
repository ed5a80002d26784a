// What decides the status of two dossiers and of their facets, from one engine and from two.

#include "domain/function_comparison.h"

#include <gtest/gtest.h>

#include "failure.h"
#include "records.h"

namespace rea {
namespace {

// A function or a variable that another refers to.
struct Thing {
  std::optional<std::string> name, digest;
  Address address{0x2000};
  std::string shown = name.value_or("unnamed");
};
BOOST_DESCRIBE_STRUCT(Thing, (), (name, digest, address, shown))

Thing named(const std::string& name) { return {name, name}; }
Thing unnamed(const std::string& digest, uint64_t address = 0x2000) { return {{}, digest, {address}}; }

// The described members are a dossier's raw result.
struct Function {
  std::string pseudocode = "return a;";
  std::optional<Texts> assembly = Texts{"ret"};
  Texts cfg{"to"}, strings;
  std::vector<Thing> used, callers, callees, references;
  bool is_whole = true;
  std::optional<bool> is_source, is_wasm;
  Grounds grounds;
};
BOOST_DESCRIBE_STRUCT(Function, (),
                      (assembly, cfg, strings, used, callers, callees, references, is_whole, is_source, is_wasm))

const Json& place() {
  static const Json data = parsed(R"({"function": {"address": "0x10", "name": "f"}})");
  return data;
}

Evidence dossier_of(const Function& function, const std::string& sha256) {
  const Json data = with(place(), R"({"pseudocode": [{"text": ")" + function.pseudocode + R"("}]})");
  return record_of(asked("analyze_function", sha256), function.grounds, data, to_json(function));
}

Answer<FunctionComparison> compared(const Function& left, const Function& right, bool is_one_file = false) {
  return compare_dossiers(dossier_of(left, "a"), dossier_of(right, is_one_file ? "a" : "b"));
}

// The status, and each facet that is not unchanged.
std::string summary_of(const FunctionComparison& comparison) {
  std::string summary = name_of(comparison.status);
  for (const FacetChange& row : comparison.facets) {
    if (row.status != ChangeStatus::unchanged) summary += ", " + name_of(row.facet) + ' ' + name_of(row.status);
    if (row.status != ChangeStatus::changed) EXPECT_EQ(row.reason.has_value(), row.status == ChangeStatus::unknown);
  }
  return summary;
}

struct Case {
  Function left, right;
  std::string summary;
};

// Which side is which makes no difference to a status.
void expect_summaries(const std::vector<Case>& cases, bool is_one_file = false) {
  for (size_t number = 0; const auto& [left, right, summary] : cases) {
    SCOPED_TRACE("case " + std::to_string(++number));
    EXPECT_EQ(summary_of(compared(left, right, is_one_file).data), summary);
    EXPECT_EQ(summary_of(compared(right, left, is_one_file).data), summary);
  }
}

TEST(FunctionComparison, JudgesEqualInstructionsByWhatTheyUse) {
  const std::string changed = "changed, assembly changed", unknown = "unknown, assembly unknown";
  expect_summaries({
      {{.used = {{"f", "1"}}}, {.used = {{"f", "2"}}}, "unchanged"},
      {{.used = {{"f", "1"}}}, {.used = {{"g", "1"}}}, changed},
      {{.used = {{"f", "1"}}}, {.used = {unnamed("1", 0x3000)}}, "unchanged"},
      {{.used = {unnamed("1")}}, {.used = {unnamed("2")}}, unknown},
      {{.used = {Thing()}}, {.used = {Thing()}}, unknown},
      {{.used = {unnamed("global 0")}}, {.used = {unnamed("global 1")}}, changed},
      {{.used = {named("f"), unnamed("1")}}, {.used = {named("g"), unnamed("2")}}, changed},
      {{}, {.used = {named("f")}}, changed},
      {{}, {.is_whole = false}, unknown},
      {{}, {.assembly = Texts{"nop"}, .is_whole = false}, changed},
  });
}

TEST(FunctionComparison, TakesAnAddressForANameWithinOneFile) {
  expect_summaries({{{.used = {Thing()}}, {.used = {Thing()}}, "unchanged"},
                    {{.used = {unnamed("1")}}, {.used = {unnamed("1", 0x3000)}}, "changed, assembly changed"}},
                   true);
}

TEST(FunctionComparison, LeavesOpenANeighbourThatMayBeTheSameOneChanged) {
  expect_summaries({
      {{.callees = {unnamed("1")}}, {.callees = {unnamed("2")}}, "unchanged, callees unknown"},
      {{.callees = {named("f")}}, {.callees = {unnamed("2")}}, "unchanged, callees unknown"},
      {{.callees = {named("f")}}, {.callees = {named("g")}}, "unchanged, callees changed"},
      {{.callers = {unnamed("1")}}, {.callers = {unnamed("1"), unnamed("1")}}, "unchanged, callers changed"},
      {{.references = {unnamed("1")}}, {.references = {unnamed("2")}}, "unchanged, references changed"},
  });
}

TEST(FunctionComparison, GoesByTheAssemblyAndWithoutItCanShowOnlyAChange) {
  expect_summaries({
      {{}, {.pseudocode = "return b;"}, "unchanged, pseudocode changed"},
      {{.strings = {"b", "a", "c"}}, {.strings = {"c", "a", "b"}}, "unchanged"},
      {{}, {.strings = {"a"}}, "unchanged, strings changed"},
      {{}, {.assembly = std::nullopt}, "unknown, assembly unknown"},
      {{}, {.assembly = std::nullopt, .callers = {named("f")}}, "unknown, assembly unknown, callers changed"},
      {{}, {.assembly = std::nullopt, .strings = {"a"}}, "changed, assembly unknown, strings changed"},
      {{.is_wasm = true}, {.strings = {"a"}, .is_wasm = true}, "changed, strings changed"},
      {{.is_wasm = true}, {.callees = {named("f")}, .is_wasm = true}, "unchanged, callees changed"},
  });
}

TEST(FunctionComparison, JudgesSourceByItsShapeAndWhatItsNamesStandFor) {
  const Function script{.is_source = true};
  expect_summaries({
      {script, {.pseudocode = "return b;", .cfg = {}, .is_source = true}, "unchanged"},
      {script, {.pseudocode = "return b;"}, "unchanged, pseudocode changed"},
      {script, {.assembly = Texts{"nop"}, .is_source = true}, "changed, pseudocode changed"},
      {script, {.is_whole = false, .is_source = true}, "unknown, pseudocode unknown"},
      // The text has the inner functions too, and a change counts in the innermost.
      {script, {.pseudocode = "return 1;", .is_source = true}, "unchanged, pseudocode changed"},
      {script, {.pseudocode = "return 1;", .is_whole = false, .is_source = true}, "changed, pseudocode changed"},
      {script, {.strings = {"a"}, .is_source = true}, "changed, strings changed"},
      {script, {.callees = {named("f")}, .is_source = true}, "changed, callees changed"},
      {script, {.references = {named("v")}, .is_source = true}, "unchanged, references changed"},
  });
}

TEST(FunctionComparison, SaysWhyTheAssemblyIsNotUnchanged) {
  const auto reason = [](const Function& left, const Function& right) {
    return compared(left, right).data.facets[1].reason.value_or("");
  };
  EXPECT_EQ(reason({.used = {named("f")}}, {.used = {named("g")}}), "it uses g in place of f");
  EXPECT_TRUE(reason({.used = {unnamed("1")}}, {.used = {unnamed("2")}}).ends_with("compare_artifacts pairs them"));
  EXPECT_EQ(reason({}, {.assembly = std::nullopt}), "the right did not observe it");
}

TEST(FunctionComparison, SaysWhereItTookAGlobalToBeTheSame) {
  const Thing known{"v", "global 0"}, nameless = unnamed("global 0");
  const std::vector<std::tuple<Thing, Thing, bool>> cases{
      {known, known, false}, {known, nameless, true}, {nameless, known, true}, {unnamed("1"), unnamed("1"), false}};
  for (const auto& [one, other, is_assumed] : cases)
    EXPECT_EQ(compared({.used = {one}}, {.used = {other}}).limitations.at(0).contains("global"), is_assumed);
}

TEST(FunctionComparison, IsNoSurerThanItsDossiers) {
  const Answer<FunctionComparison> plain = compared({}, {});
  EXPECT_EQ(plain.confidence, Confidence::derived);
  EXPECT_EQ(json_text(to_json(plain.coverage)),
            R"({"status":"complete","scope":[{"name":"both functions"}],"gaps":[]})");

  const Function guessed{.grounds = {.confidence = Confidence::inferred, .limitations = {"no real IDA", "another"}}};
  const Answer<FunctionComparison> weak = compared(guessed, guessed);
  EXPECT_EQ(weak.confidence, Confidence::inferred);
  EXPECT_EQ(weak.limitations, (Texts{std::string(static_equality_caveat), "no real IDA"}));

  const Evidence bare = record_of(asked("analyze_function"), {}, with(place(), R"({"pseudocode": []})"));
  EXPECT_EQ(compare_dossiers(bare, bare).coverage.gaps,
            Texts{"not compared in full: assembly, callers, callees, references, strings, cfg"});
}

Question asked_of(const std::string& engine, const std::string& sha256 = "a", const Json& load = nullptr) {
  Question question = asked("analyze_function", sha256);
  question.provider.id = engine;
  if (!load.is_null()) question.profile = AnalysisProfile::of(question.provider, {{"load", load}});
  return question;
}

Evidence found_by(const Question& question, std::string_view changes = "{}", const Grounds& grounds = {}) {
  const Json usual = with(place(), R"({
      "assembly": [{"address": "0x10", "text": "ret"}],
      "callers": [], "references": [],
      "callees": [{"address": "0x40", "name": "g", "at": "0x10"}],
      "strings": [{"address": "0x80", "value": "a"}],
      "cfg": [{"start": "0x10", "end": "0x11", "successors": ["0x20", "0x30"]}]})");
  return record_of(question, grounds, with(usual, changes));
}

TEST(EngineComparison, GoesByAddressAndNotBySpelling) {
  const std::vector<std::tuple<std::string, std::string, Texts>> cases{
      {R"({"assembly": [{"address": "0x10", "text": "RET"}], "strings": [{"address": "0x80", "value": "A"}],
           "callees": [{"address": "0x40", "name": "FUN_40", "at": "0x10"}],
           "cfg": [{"start": "0x10", "end": "0x11", "successors": ["0x30", "0x20"]}]})",
       "unchanged, pseudocode unknown",
       {}},
      {R"({"assembly": []})", "changed, pseudocode unknown, assembly changed", {"@@ assembly", "-0x10 ret"}},
      {R"({"strings": []})", "changed, pseudocode unknown, strings changed", {"@@ strings", R"(-0x80 "a")"}},
      {R"({"callees": [{"address": "0x40", "name": "g", "at": "0x12"}]})",
       "changed, pseudocode unknown, callees changed",
       {"@@ callees", "-0x40 g at 0x10", "+0x40 g at 0x12"}},
      {R"({"cfg": []})", "changed, pseudocode unknown, cfg changed", {"@@ cfg", "-0x10-0x11 to 0x20, 0x30"}},
      {R"({"assembly": null})", "unknown, pseudocode unknown, assembly unknown", {}}};
  const Evidence usual = found_by(asked_of("builtin"));
  for (const auto& [changes, summary, diff] : cases) {
    const Evidence other = found_by(asked_of("ghidra"), changes);
    const FunctionComparison comparison = compare_dossiers(usual, other).data;
    Texts lines;
    std::ranges::transform(comparison.diff, std::back_inserter(lines), &DiffText::text);
    EXPECT_EQ(summary_of(comparison), summary);
    EXPECT_EQ(lines, diff);
    EXPECT_EQ(summary_of(compare_dossiers(other, usual).data), summary);
  }
}

TEST(EngineComparison, HasTheGapsOfBoth) {
  const Answer<FunctionComparison> answer =
      compare_dossiers(found_by(asked_of("builtin"), R"({"cfg": null})"),
                       found_by(asked_of("ghidra"), "{}", {.coverage = {.gaps = {"an indirect call"}}}));
  EXPECT_EQ(to_json(answer.coverage), parsed(R"({"status": "partial", "scope": [{"name": "both dossiers"}],
      "gaps": ["not compared: pseudocode", "not compared: cfg", "ghidra: an indirect call"]})"));
  EXPECT_EQ(answer.limitations,
            Texts{"the bytes are the same, and a change is where builtin (-) and ghidra (+) disagree"});
}

TEST(EngineComparison, NeedsOneFileLoadedInOneWay) {
  for (const Question& other : {asked_of("ghidra", "b"), asked_of("ghidra", "a", parsed(R"({"base": "0x10"})"))}) {
    EXPECT_EQ(failure_of([&] { compare_dossiers(found_by(asked_of("builtin")), found_by(other)); }),
              ErrorCode::invalid_request);
  }
}

}  // namespace
}  // namespace rea

// What decides the status of two runs, above all where one was cut short or not wholly seen.

#include "domain/capture_comparison.h"

#include <gtest/gtest.h>

#include "records.h"

namespace rea {
namespace {

Written all_of(const std::string& text) { return {text.size(), "digest of " + text, ExactBytes::of(text)}; }
// Only its start was kept.
Written long_one(std::optional<std::string> sha256) { return {100, std::move(sha256), ExactBytes::of("start\n")}; }

struct Recording {
  uint64_t hour = 1;  // at which it ran, on the first day of 1970
  std::string folder = "/tmp/one/work";
  Written output = all_of("");
  std::vector<FileChange> files;
  Written content = all_of("");  // of each regular file
  Observed<std::vector<ChildProcess>> processes = std::vector<ChildProcess>();
  std::optional<int> exit_status = 0;
  bool ran_to_its_end = true, lists_all_files = true, lists_all_processes = true, is_terminal = false;
  std::string isolation = "bubblewrap", input;
};

Evidence capture_of(const Recording& run) {
  Capture data{
      .exit_status = run.exit_status, .isolation = run.isolation, .files = run.files, .processes = run.processes};
  if (!run.is_terminal) data.stderr.emplace();
  RawCapture raw{.scenario = {{"input", run.input}, {"terminal", run.is_terminal}},
                 .program = "/bin/program",
                 .folder = run.folder,
                 .started = run.hour * 3600,
                 .ended = run.hour * 3600,
                 .ran_to_its_end = run.ran_to_its_end,
                 .lists_all_files = run.lists_all_files,
                 .lists_all_processes = run.lists_all_processes,
                 .stdout = run.output,
                 .stderr = all_of("")};
  for (const FileChange& row : run.files) {
    if (row.kind == FileType::file) raw.files[row.path] = run.content;
  }
  return record_of(asked(std::string(capture_tool)), {}, to_json(data), to_json(raw));
}

Answer<CaptureComparison> compared(const Recording& left, const Recording& right,
                                   const std::vector<Dimension>& dimensions = {}, bool is_exact = false) {
  const Normalization usual{{RunVariable::paths, RunVariable::times}};
  return compare_captures(capture_of(left), capture_of(right), dimensions, is_exact ? Normalization() : usual);
}

struct Case {
  Recording left, right;
  std::string verdict;  // the status, and the reason for an unknown one
  bool is_exact = false;
};

// Which side is which makes no difference to a status.
void expect_verdicts(Dimension dimension, const std::vector<Case>& cases) {
  for (size_t number = 0; const auto& [left, right, verdict, is_exact] : cases) {
    SCOPED_TRACE(name_of(dimension) + ", case " + std::to_string(++number));
    for (const auto& [one, other] : {std::pair(&left, &right), {&right, &left}}) {
      const DimensionRow row = compared(*one, *other, {dimension}, is_exact).data.dimensions.at(0);
      EXPECT_EQ(name_of(row.status) + (row.status == Likeness::unknown ? ": " + row.note.value() : ""), verdict);
    }
  }
}

Recording killed_after(const std::string& output) {
  return {.output = all_of(output), .exit_status = std::nullopt, .ran_to_its_end = false};
}

TEST(CaptureComparison, LetsARunThatWasCutShortShowOnlyAChange) {
  const std::string cut_short = "unknown: a run was cut short";
  for (const Dimension dimension : {Dimension::stdout, Dimension::files, Dimension::processes, Dimension::exit})
    expect_verdicts(dimension, {{{}, killed_after(""), cut_short}});
  const Recording ended{.folder = "/tmp/two/work", .output = all_of("in /tmp/two/work\n")};
  expect_verdicts(Dimension::stdout, {{ended, killed_after("in "), cut_short, true},
                                      {ended, killed_after("in /tmp/one/wo"), cut_short},
                                      {ended, killed_after("in /tmp/one/wo"), "changed", true},
                                      {ended, killed_after(std::string(600, 'x')), "changed"}});
}

TEST(CaptureComparison, JudgesWhatWasNotKeptByItsDigest) {
  const auto writing = [](const Written& content) { return Recording{.files = {{"f"}}, .content = content}; };
  const Recording one = writing(long_one("1")), other = writing(long_one("2"));
  expect_verdicts(Dimension::files,
                  {{one, one, "unchanged"},
                   {one, other, "changed", true},
                   {one, other,
                    "unknown: f: they differ after the first 6 bytes, which are all that is kept; without "
                    "normalisation that is a change"},
                   {one, writing(long_one({})), "unknown: f: it could not be read", true}});
}

TEST(CaptureComparison, MatchesWhatIsEqualAsItIsOrAfterNormalisation) {
  const auto logging = [](uint64_t hour, const std::string& time) {
    return Recording{.hour = hour, .files = {{"log " + time}}};
  };
  expect_verdicts(Dimension::files, {{logging(1, "01:00:00"), logging(2, "02:00:00"), "unchanged"},
                                     {logging(1, "01:00:00"), logging(2, "01:00:00"), "unchanged"}});
  // The first time is data, though it falls within one of the runs.
  expect_verdicts(Dimension::stdout, {{{.output = all_of("opens 01:00:00\nnow 01:00:00\n")},
                                       {.hour = 2, .output = all_of("opens 01:00:00\nnow 02:00:00\n")},
                                       "unchanged"}});
}

TEST(CaptureComparison, MissesAFileOnlyWhereAllWereListed) {
  const auto linking = [](const std::string& target) {
    return Recording{.files = {{.path = "f", .kind = FileType::link, .link_target = target}}};
  };
  expect_verdicts(Dimension::files, {{linking("a"), linking("a"), "unchanged"},
                                     {linking("a"), linking("b"), "changed"},
                                     {linking("a"), {}, "changed"},
                                     {linking("a"), {.lists_all_files = false}, "unknown: not all files were listed"}});
}

TEST(CaptureComparison, CountsEveryChildButWhatTheProgramItselfBecomes) {
  const auto starting = [](const std::vector<ChildProcess>& children) { return Recording{.processes = children}; };
  const ChildProcess fork{1, 0}, child{1, 0, Texts{"ls"}};
  const std::string unlisted = "unknown: not all children were listed";
  expect_verdicts(Dimension::processes, {{{}, starting({{1, 0, Texts{"sh"}, true}}), "unchanged"},
                                         {starting({fork}), starting({fork, {2, 1, Texts{"ls"}, true}}), "changed"},
                                         {starting({child}), starting({child, {2, 0, Texts{"ls"}}}), "changed"},
                                         {starting({{.number = 1, .exit_status = 0}}),
                                          starting({{.number = 1, .exit_status = 1}}), "changed"},
                                         {{}, {.processes = std::nullopt}, unlisted},
                                         {{}, {.lists_all_processes = false}, unlisted}});
  EXPECT_EQ(compared(starting({fork}), {}).data.first_divergence->left, "a fork");
}

TEST(CaptureComparison, HasTheWorstStatusAndTheFirstDivergence) {
  const Answer<CaptureComparison> open = compared({}, {.lists_all_files = false});
  EXPECT_EQ(open.data.status, Likeness::unknown);
  EXPECT_FALSE(open.data.first_divergence);
  EXPECT_EQ(to_json(open.coverage), parsed(R"({"status": "partial", "scope": [{"name": "two runs"}],
                                               "gaps": ["files could not be compared in full"]})"));
  const CaptureComparison differing = compared({}, {.files = {{"f"}}, .processes = {}, .exit_status = 1}).data;
  EXPECT_EQ(differing.status, Likeness::changed);
  EXPECT_EQ(differing.first_divergence.value().dimension, Dimension::files);
}

TEST(CaptureComparison, SaysWhatItDidNotSee) {
  const std::string no_proof = "this is one input: evidence, not proof",
                    unwatched = "a run had no sandbox, so files outside its folder were not watched";
  const Recording terminal{.is_terminal = true}, bare{.isolation = "none"};
  const std::vector<std::tuple<Recording, Recording, Texts>> cases{
      {{}, {}, {no_proof}},
      {{}, {.exit_status = 1}, {}},
      {terminal, terminal, {"on a terminal, stderr cannot be told from stdout", no_proof}},
      {terminal, {}, {no_proof}},
      {{}, terminal, {no_proof}},
      {bare, {}, {unwatched, no_proof}},
      {{}, bare, {unwatched, no_proof}}};
  for (const auto& [left, right, limitations] : cases) EXPECT_EQ(compared(left, right).limitations, limitations);
  EXPECT_EQ(compared({}, {}, {Dimension::stdout, Dimension::exit}).limitations.at(0),
            "not compared: stderr, files, processes");
  EXPECT_EQ(compared({}, {}).data.scenario_differences, std::nullopt);
  EXPECT_EQ(compared({}, {.input = "other"}).data.scenario_differences, Texts{"input"});
}

}  // namespace
}  // namespace rea

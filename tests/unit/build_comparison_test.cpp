// The status of each function of two builds, from fingerprints that no program has.

#include "domain/build_comparison.h"

#include <gtest/gtest.h>

#include "base/text.h"

namespace rea {
namespace {

using Functions = std::vector<Fingerprint>;

// It is paired by its name, and is like no other.
Fingerprint function(const std::string& name, std::vector<uint32_t> callees = {}) {
  Fingerprint print{{.name = name}, name};
  print.digest = name;
  print.parts = {0, 0, 0, 0};
  print.functions = std::move(callees);
  return print;
}

Fingerprint edited(Fingerprint print, const std::vector<Difference>& parts) {
  print.digest += " edited";
  for (const Difference part : parts) ++print.parts.at(static_cast<size_t>(part));
  return print;
}

// Each function that is not unchanged, with what differs.
std::string summary_of(const BuildPrint& left, const BuildPrint& right) {
  std::vector<std::string> rows;
  for (const FunctionChange& row : compare_builds(left, right, {}).functions) {
    if (row.status == ChangeStatus::unchanged) continue;
    rows.push_back(row.name + ' ' + name_of(row.status));
    for (const Difference part : row.differs.value_or(std::vector<Difference>())) rows.back() += ' ' + name_of(part);
  }
  return joined(rows, "; ");
}

TEST(BuildComparison, SaysWhichPartsDiffer) {
  using enum Difference;
  const std::vector<std::pair<std::vector<Difference>, std::string>> cases{
      {{constants}, "f changed constants"},
      {{constants, data}, "f changed constants data"},
      {{instructions, constants, strings}, "f changed instructions strings"},  // other instructions have other numbers
      {{}, "f changed instructions"}};                                         // the hashes of a part collide
  for (const auto& [parts, summary] : cases)
    EXPECT_EQ(summary_of({{function("f")}}, {{edited(function("f"), parts)}}), summary);
}

TEST(BuildComparison, NeedsEachCalleeToBePairedWithTheOneInItsPlace) {
  const Fingerprint caller = function("f", {1}), g = function("g"), h = function("h");
  const std::vector<std::tuple<Functions, Functions, std::string>> cases{
      {{caller, g}, {caller, h}, "h added; g removed; f unknown"},
      {{caller, g}, {caller, h, g}, "f changed callees; h added"},
      {{caller, g, h}, {caller, h}, "f changed callees; g removed"},
      {{caller, g, h}, {edited(caller, {Difference::strings}), h, g}, "f changed strings callees"},
      {{caller, g, h}, {edited(caller, {Difference::instructions}), h, g}, "f changed instructions"}};
  for (const auto& [left, right, summary] : cases) EXPECT_EQ(summary_of({left}, {right}), summary);
}

TEST(BuildComparison, DoesNotCallAddedOrRemovedWhatHadACandidate) {
  const auto lookalike = [](const std::string& name) {
    Fingerprint print = function(name);
    print.own_name.reset();
    print.features = {1, 2, 3};
    return print;
  };
  EXPECT_EQ(summary_of({{lookalike("a"), function("f")}}, {{function("f"), lookalike("b"), lookalike("c")}}),
            "a unknown; b unknown; c unknown");
}

TEST(BuildComparison, DoesNotCallUnchangedWhatItCouldNotFollow) {
  Fingerprint broken = function("f");
  broken.is_whole = false;
  EXPECT_EQ(summary_of({{broken}}, {{function("f")}}), "f unknown");
  EXPECT_EQ(summary_of({{function("f")}}, {{broken}}), "f unknown");

  for (const auto list : {&Fingerprint::globals, &Fingerprint::tables}) {
    Fingerprint reader = function("f");
    reader.*list = {Address{0x110}};
    const auto after_data = [&](const std::string& digest) {
      return BuildPrint{.functions = {reader}, .loose_data = {{{0x100}, {0x110}, digest}}};
    };
    EXPECT_EQ(summary_of(after_data("1"), after_data("1")), "");
    EXPECT_EQ(summary_of(after_data("1"), after_data("2")), "f unknown");
  }
}

// One function, and the global that it uses in each build. The functions are called a, b, c and so on.
struct Use {
  uint64_t before, after;
  bool is_rewritten = false;
};

std::string summary_of(const std::vector<Use>& uses, bool is_source = false) {
  BuildPrint left{.is_source = is_source}, right = left;
  for (char name = 'a'; const Use& use : uses) {
    const Fingerprint print = function({name++});
    left.functions.emplace_back(print).globals = {Address{use.before}};
    right.functions.push_back(use.is_rewritten ? edited(print, {Difference::instructions}) : print);
    right.functions.back().globals = {Address{use.after}};
  }
  return summary_of(left, right);
}

TEST(BuildComparison, PairsGlobalsAsMostFunctionsAndTheirNeighboursDo) {
  const std::vector<std::pair<std::vector<Use>, std::string>> cases{
      {{{0x100, 0x300}, {0x100, 0x300}, {0x100, 0x200}}, "c changed globals"},
      {{{0x100, 0x300}, {0x100, 0x300}, {0x180, 0x300}}, "c changed globals"},
      // A pair that lost leaves its address free for another.
      {{{0x100, 0x300}, {0x100, 0x300}, {0x100, 0x200}, {0x080, 0x200}}, "c changed globals"},
      {{{0x100, 0x300, true}, {0x100, 0x300, true}, {0x100, 0x200}}, "a changed instructions; b changed instructions"},
      {{{0x100, 0x200}, {0x100, 0x900}, {0x108, 0x208}}, "b changed globals"},
      // Those that moved as `a` says are too far away to have a say.
      {{{0x100, 0x200}, {0x100, 0x900}, {0x108, 0x908}, {0x110, 0x700}, {0x118, 0x218}, {0x120, 0x220}, {0x128, 0x228}},
       "a changed globals"}};
  for (const auto& [uses, summary] : cases) EXPECT_EQ(summary_of(uses), summary);
}

TEST(BuildComparison, TakesAGlobalThatLeftItsNeighboursForAnotherExceptInSource) {
  const std::vector<Use> uses{{0x100, 0x200}, {0x108, 0x508}, {0x110, 0x210}};
  EXPECT_EQ(summary_of(uses), "b changed globals");
  EXPECT_EQ(summary_of(uses, true), "");
}

TEST(BuildComparison, DoubtsAnAddressThatMovedAloneByAFewBytes) {
  const std::vector<std::pair<std::vector<Use>, std::string>> cases{{{{0x100, 0x104}}, "a unknown"},
                                                                    {{{0x100, 0x100}}, ""},
                                                                    {{{0x100, 0x200}}, ""},
                                                                    {{{0x100, 0x104}, {0x100, 0x104}}, ""},
                                                                    {{{0x100, 0x104}, {0x108, 0x10c}}, ""}};
  for (const auto& [uses, summary] : cases) EXPECT_EQ(summary_of(uses), summary);
}

}  // namespace
}  // namespace rea

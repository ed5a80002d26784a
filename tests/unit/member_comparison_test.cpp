// How the members of two containers are paired, and the status of each.

#include "domain/member_comparison.h"

#include <gtest/gtest.h>

#include "records.h"

namespace rea {
namespace {

using Members = std::vector<MemberFacts>;

MemberFacts file(const std::string& name, const std::string& sha256, std::string_view changes = "{}") {
  return from_json<MemberFacts>(with(to_json(Member{name, "text", 1, sha256}), changes));
}

MemberFacts box(const std::string& name, const std::string& kind, const std::string& sha256,
                std::optional<std::string> problem = {}) {
  return {{.member = name, .kind = kind, .size = 1, .sha256 = sha256, .problem = std::move(problem)},
          MemberRole::container};
}

// Each row as "STATUS MEMBER from LEFT_MEMBER (NOTE)".
std::string summary_of(const Listing& left, const Listing& right) {
  Texts rows;
  for (const MemberChange& row : compare_members(left, right)) {
    rows.push_back(name_of(row.status) + ' ' + row.member + (row.left_member ? " from " + *row.left_member : "") +
                   (row.note ? " (" + *row.note + ')' : ""));
  }
  return joined(rows, "; ");
}

struct Case {
  Members left, right;
  std::string summary;
};

void expect_summaries(const std::vector<Case>& cases) {
  for (const auto& [left, right, summary] : cases)
    EXPECT_EQ(summary_of({.members = left}, {.members = right}), summary);
}

TEST(MemberComparison, PairsByPathWhateverTheOffsetOrCompression) {
  expect_summaries({
      {{box("a.gz", "gzip", "1")}, {box("a.lz4", "lz4", "2")}, "changed a.lz4 from a.gz (was gzip)"},
      {{box("a.cpio.zst", "cpio.zstd", "1"), file("a.cpio.zst!f", "3")},
       {box("a.cpio", "cpio", "2"), file("a.cpio!f", "3")},
       "changed a.cpio from a.cpio.zst (was cpio.zstd); unchanged a.cpio!f from a.cpio.zst!f"},
      {{box("a.tgz", "tar.gzip", "1")}, {box("a.txz", "tar.xz", "2")}, "changed a.txz from a.tgz (was tar.gzip)"},
      {{file("a.gz", "1")}, {file("a.xz", "2")}, "added a.xz; removed a.gz"},
      {{box("a.gz", "gzip", "1"), box("a.xz", "xz", "2")}, {box("a.xz", "xz", "2")}, "removed a.gz; unchanged a.xz"},
      {{file("@0x10", "1"), file("@0x20", "2")},
       {file("@0x20", "1"), file("@0x30", "2")},
       "unchanged @0x20 from @0x10; unchanged @0x30 from @0x20"},
      // A new region takes the first place, and the file is still where it was.
      {{box("@0x20", "zip", "1"), file("@0x20!f", "3")},
       {box("@0x10", "zip", "2"), box("@0x20", "zip", "1"), file("@0x20!f", "3")},
       "changed @0x10 from @0x20; added @0x20; unchanged @0x20!f"},
      {{file("@0x10", "1", R"({"kind": "padding"})")}, {}, ""},
  });
}

TEST(MemberComparison, PairsTheRestByContent) {
  const std::string empty = R"({"size": 0})", damaged = R"({"problem": "cut"})", link = R"({"sha256": null})";
  expect_summaries({
      {{file("a", "1"), file("b", "1")}, {file("c", "1"), file("d", "1")}, "moved c from a; moved d from b"},
      {{file("x/a", "1"), file("x/b", "1")},
       {file("y/b", "1"), file("y/a", "1")},
       "moved y/b from x/b; moved y/a from x/a"},
      {{file("a", "1", empty)}, {file("b", "1", empty)}, "added b; removed a"},
      {{file("a", "1", damaged)}, {file("b", "1", damaged)}, "added b; removed a"},
      {{file("x/a", "1", link)}, {file("y/a", "1", link)}, "added y/a; removed x/a"},
  });
}

TEST(MemberComparison, PairsByANameThatDiffersInItsNumbersWhereThereIsNoChoice) {
  const std::string program = R"({"role": "program"})";
  expect_summaries({
      {{file("x-2.so.9", "1")}, {file("x-2.1.so.10", "2")}, "changed x-2.1.so.10 from x-2.so.9"},
      {{file("x", "1")}, {file("x1", "2")}, "added x1; removed x"},
      {{file("x1.a", "1")}, {file("x2a", "2")}, "added x2a; removed x1.a"},
      {{file("x1.", "1")}, {file("x2", "2")}, "added x2; removed x1."},
      {{file("x1-2", "1")}, {file("x1", "2")}, "added x1; removed x1-2"},
      {{file("x1", "1"), file("x2", "2")}, {file("x3", "3")}, "added x3; removed x1; removed x2"},
      {{file("x1", "1")}, {file("x2", "2"), file("x3", "3")}, "added x2; added x3; removed x1"},
      {{file("bin/x1", "1", program)}, {file("sbin/x2", "2", program)}, "changed sbin/x2 from bin/x1"},
      {{file("bin/x1", "1")}, {file("sbin/x2", "2")}, "added sbin/x2; removed bin/x1"},
  });
}

TEST(MemberComparison, FindsAChangeBesideTheBytes) {
  const std::string link = R"({"link": "b"})", loaded = R"({"load": {"base": "0x10"}})";
  const std::vector<std::array<std::string, 3>> cases{
      {link, R"({"link": "c"})", "changed a (led to b, now to c)"},
      {link, link, "unchanged a"},
      {link, "{}", "unchanged a"},
      {"{}", link, "unchanged a"},
      {loaded, R"({"load": {"base": "0x20"}})", "changed a (was loaded at 0x10)"},
      {loaded, loaded, "unchanged a"},
      {loaded, "{}", "unchanged a"},
      {"{}", loaded, "unchanged a"},
      {"{}", R"({"setuid": true})", "changed a (now setuid)"},
      {R"({"setuid": true})", "{}", "changed a (no longer setuid)"},
      {"{}", R"({"is_executable": true})", "changed a (now executable)"},
      {R"({"is_executable": true})", "{}", "changed a (no longer executable)"}};
  for (const auto& [left, right, summary] : cases)
    expect_summaries({{{file("a", "1", left)}, {file("a", "1", right)}, summary}});
}

TEST(MemberComparison, DoesNotJudgeWhatCouldNotBeRead) {
  const MemberFacts locked = box("a", "zip", "1", "locked");
  const MemberFacts unread = file("a", "", R"({"kind": "zip", "role": "container", "sha256": null, "problem": "cut"})");
  const std::vector<std::tuple<MemberFacts, MemberFacts, std::string>> pairs{
      {locked, box("a", "zip", "1"), "unknown a (locked)"},
      {locked, box("a", "zip", "2"), "changed a (locked)"},  // its own bytes were read
      {locked, file("a", "2"), "unknown a (locked)"},
      {unread, box("a", "zip", "2"), "unknown a (cut)"},
      {file("a", "1", R"({"problem": "cut"})"), file("a", "2"), "unknown a (cut)"}};
  for (const auto& [one, other, summary] : pairs)
    expect_summaries({{{one}, {other}, summary}, {{other}, {one}, summary}});
  EXPECT_EQ(summary_of({.whole = locked}, {.members = {file("b", "2")}}),
            "unknown b (it may lie in what could not be read on the left)");
  expect_summaries({{{box("a", "zip", "1")}, {box("a", "zip", "2"), file("a!b", "3")}, "changed a; added a!b"}});
}

}  // namespace
}  // namespace rea

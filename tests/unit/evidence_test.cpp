// What a record says of its coverage and confidence, when it is intact, and what it is about.

#include <gtest/gtest.h>

#include "base/error.h"
#include "records.h"

namespace rea {
namespace {

Coverage coverage_that_is(CoverageStatus status) {
  Coverage coverage;
  if (status == CoverageStatus::partial) coverage.add_gap("a gap");
  if (status == CoverageStatus::unknown) coverage.mark_unknown("a reason");
  return coverage;
}

TEST(Coverage, ListsEachScopeAndGapOnce) {
  Coverage coverage;
  const Coverage other{.scope = {{"code", Address{1}}, {"code", Address{2}}, {"data", Address{1}}}, .gaps = {"a gap"}};
  coverage.merge(other);
  coverage.merge(other);
  EXPECT_EQ(to_json(coverage.scope), to_json(other.scope));
  EXPECT_EQ(coverage.gaps, other.gaps);
}

TEST(Coverage, IsAsWeakAsItsWeakestPart) {
  using enum CoverageStatus;
  for (const auto& [strong, weak] : {std::pair(complete, partial), {complete, unknown}, {partial, unknown}}) {
    Coverage one = coverage_that_is(strong), other = coverage_that_is(weak);
    one.merge(coverage_that_is(weak));
    other.merge(coverage_that_is(strong));
    EXPECT_EQ(one.status, weak);
    EXPECT_EQ(other.status, weak);
  }
}

TEST(Confidence, IsThatOfTheWeakestPartAndOnlyAnInferredRowSaysSo) {
  Grounds grounds;
  grounds.rest_on(Confidence::inferred);
  grounds.rest_on(Confidence::derived);
  EXPECT_EQ(grounds.confidence, Confidence::inferred);
  EXPECT_EQ(if_inferred(Confidence::inferred), Confidence::inferred);
  EXPECT_EQ(if_inferred(Confidence::derived), std::nullopt);
}

TEST(Evidence, StatesTheCoverageOfRelationshipsOnlyWhereItHasSome) {
  const auto stated = [](CoverageStatus status, bool has_some) {
    const Grounds grounds{.coverage = coverage_that_is(status), .states_relationships = has_some};
    return json_text(record_of(asked("xrefs"), grounds).record().at("relationship_coverage"));
  };
  EXPECT_EQ(stated(CoverageStatus::complete, true), R"({"status":"complete"})");
  EXPECT_EQ(stated(CoverageStatus::partial, true), R"({"status":"partial","limitations":["a gap"]})");
  EXPECT_EQ(stated(CoverageStatus::unknown, true), R"({"status":"unknown","reason":"a reason"})");
  EXPECT_EQ(stated(CoverageStatus::partial, false), "null");
}

TEST(Evidence, OfAnotherFormHasUnknownCoverageUnlessItStatesIt) {
  const Json own = record_of(asked("xrefs")).record();
  for (const std::string result : {R"({"items": []})", R"({"data": {}, "coverage": {"status": "complete"}})",
                                   R"({"data": [], "coverage": {"status": "complete", "scope": [], "gaps": []}})"}) {
    const Json foreign = with(own, R"({"normalized_result": )" + result + "}");
    EXPECT_EQ(Json(Evidence(foreign).data()), parsed(result));
    EXPECT_EQ(Evidence(foreign).grounds().coverage.status, CoverageStatus::unknown) << result;
    const Evidence stated(with(foreign, R"({"relationship_coverage": {"status": "complete"}})"));
    EXPECT_EQ(stated.grounds().coverage.status, CoverageStatus::complete) << result;
  }
}

std::string refusal_of(const Json& record) {
  try {
    Evidence::verified(record);
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::evidence_integrity_mismatch);
    return error.message();
  }
  return "none";
}

// A record with no subject, whose id is right for what is left of it.
Json sealed_without(std::string_view field) {
  JsonObject record = record_of({.operation = "xrefs"}).record().as_object();
  record.erase("evidence_id");
  record.erase(field);
  const std::string id = "ev_" + json_digest(record);
  record["evidence_id"] = id;
  return record;
}

TEST(Evidence, IsRefusedUnlessWholeAndUnaltered) {
  const Json older = sealed_without("relationship_coverage");
  const std::vector<std::pair<Json, std::string>> cases{
      {older, "none"},
      {with(older, R"({"relationship_coverage": null})"), "none"},
      {with(older, R"({"relationship_coverage": {"status": "complete"}})"), "the content that its id names"},
      {with(older, R"({"confidence": "derived"})"), "the content that its id names"},
      {sealed_without("subject"), "lacks a field"},
      {parsed("[]"), "is not an object"}};
  for (const auto& [record, refusal] : cases) EXPECT_TRUE(refusal_of(record).contains(refusal)) << json_text(record);
}

TEST(Evidence, KeepsTheNameOfItsSubjectOutOfItsId) {
  Question renamed = asked("search");
  renamed.subject->name = renamed.subject->local_path = "other";
  const Evidence record = Evidence::verified(record_of(renamed).record());
  EXPECT_EQ(record.id(), record_of(asked("search")).id());
  EXPECT_EQ(record.question().subject->name, "other");
}

TEST(Evidence, ConcernsItsSubjectAndThoseThatItCompares) {
  Question comparison = asked("compare_artifacts", "b");
  comparison.parameters["subjects"] = JsonArray{"a", "b"};
  EXPECT_TRUE(record_of(comparison).concerns("a"));
  EXPECT_FALSE(record_of(comparison).concerns("c"));
  EXPECT_EQ(record_of({.operation = "binary_session"}).subjects(), Texts());
}

TEST(Evidence, AboutTheWorkspaceIsBookkeepingAndSoIsAViewOfIt) {
  const auto view_of = [](std::string_view operation) {
    return record_of({.operation = "inspect_analysis_view", .parameters = {{"parent_operation", operation}}});
  };
  for (const char* operation :
       {"annotate", "binary_session", "close_binary", "compare_bundles", "export_evidence_bundle",
        "import_evidence_bundle", "list_unknowns", "record_unknown", "update_unknown", "track_obligations"})
    EXPECT_TRUE(record_of(asked(operation)).is_bookkeeping() && view_of(operation).is_bookkeeping()) << operation;
  for (const char* operation : {"search", "record_finding"})
    EXPECT_FALSE(record_of(asked(operation)).is_bookkeeping() || view_of(operation).is_bookkeeping()) << operation;
}

}  // namespace
}  // namespace rea

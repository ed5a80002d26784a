// An unknown's forms and history, and which Evidence can resolve it.

#include "domain/unknown.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "records.h"

namespace rea {
namespace {

Unknown about_file() { return Unknown::asking("Who calls it?", "call-graph", file_with("a")); }

TEST(Unknown, IsReadFromEitherForm) {
  Unknown own = about_file();
  own.probes = std::vector{UnknownProbe{{.name = "xrefs"}, "it lists the callers"}};
  own.depends_on = Texts{"unk_1"};
  EXPECT_EQ(to_json(Unknown::read(own.sealed())), to_json(own));
  const Json foreign = with(about_file().sealed(), R"({
      "recommended_probes": [{"operation": "xrefs", "rationale": "it lists the callers"}],
      "relationships": [{"type": "depends-on", "unknown_id": "unk_1"}, {"type": "related-to", "unknown_id": "unk_2"}]
  })");
  EXPECT_EQ(to_json(Unknown::read(foreign)), to_json(own));
}

TEST(Unknown, CitesEachRecordOnce) {
  const Unknown unknown{.supporting_evidence_ids = Texts{"ev_2", "ev_4"},
                        .contradicting_evidence_ids = Texts{"ev_1"},
                        .resolution = Resolution{.evidence_ids = Texts{"ev_2", "ev_3"}}};
  EXPECT_EQ(unknown.evidence_ids(), (Texts{"ev_1", "ev_2", "ev_3", "ev_4"}));
}

std::string refusal_of(const std::vector<Json>& revisions) {
  try {
    verify_history(revisions);
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::evidence_integrity_mismatch);
    return error.message();
  }
  return "none";
}

TEST(Unknown, HasOneUnbrokenHistory) {
  const auto revision = [](std::string_view changes, const Json& previous) {
    return from_json<Unknown>(with(to_json(about_file()), changes)).sealed(previous);
  };
  const Json first = about_file().sealed(), second = revision(R"({"revision": 2})", first);
  const std::vector<std::pair<std::vector<Json>, std::string>> cases{
      {{first, second}, "none"},
      {{first, revision(R"({"revision": 3})", first)}, "is missing or repeated"},
      {{first, revision(R"({"revision": 2, "question": "Why?"})", first)}, "the content that its digest names"},
      {{first, with(second, R"({"status": "resolved"})")}, "the content that its digest names"},
      {{revision(R"({"note": "another start"})", {}), second}, "does not follow the one before it"}};
  for (const auto& [history, refusal] : cases)
    EXPECT_TRUE(refusal_of(history).contains(refusal)) << json_text(to_json(history));
}

TEST(Unknown, IsResolvedOnlyByEvidenceThatMeetsItsRequirements) {
  using enum Authority;
  const auto document = [](Authority authority) {
    return record_of(asked("supply_file", "d"), {Confidence::inferred, authority});
  };
  const Evidence analysis = record_of(asked("search"), {Confidence::derived}),
                 elsewhere = record_of(asked("search", "b")),
                 hearsay = record_of(asked("record_finding"), {Confidence::inferred, analyst_inference},
                                     parsed(R"({"rests_on_supplied_file": true})"));
  const std::string supplied = "rests on a supplied file, and the unknown does not ask for one";
  const std::vector<std::tuple<std::string, Evidence, std::string>> cases{
      {R"({"required_confidence": "derived", "required_authority": "shipped-artifact"})", analysis, "fit"},
      {R"({"required_confidence": "observed"})", analysis, "is derived, and observed is required"},
      {R"({"required_authority": "controlled-replay"})", analysis,
       "has the authority shipped-artifact, and controlled-replay is required"},
      {"{}", elsewhere, "is not about file a"},
      {R"({"required_authority": "shipped-artifact"})", elsewhere, "is not about file a"},
      {R"({"scope_digest": null})", elsewhere, "fit"},
      {R"({"scope_digest": null})", document(historical_reference), supplied},
      {R"({"required_authority": "historical-reference"})", document(historical_reference), "fit"},
      {R"({"required_authority": "external-service"})", document(external_service), "fit"},
      {R"({"required_authority": "analyst-inference"})", hearsay, supplied}};
  for (const auto& [requirements, evidence, expected] : cases) {
    const auto unknown = from_json<Unknown>(with(to_json(about_file()), requirements));
    EXPECT_EQ(why_unfit(unknown, evidence).value_or("fit"), expected) << requirements;
  }
}

}  // namespace
}  // namespace rea

#include "domain/evidence.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/json_list.h"
#include "base/reflect.h"

namespace rea {
namespace {

Json relationship_coverage(const Grounds& grounds) {
  if (!grounds.states_relationships) return nullptr;
  const Coverage& coverage = grounds.coverage;
  JsonObject stated{{"status", to_json(coverage.status)}};
  if (coverage.status == CoverageStatus::partial) stated["limitations"] = to_json(coverage.gaps);
  if (coverage.status == CoverageStatus::unknown) stated["reason"] = to_json(joined(coverage.gaps, "; "));
  return stated;
}

std::string predicate_type(std::string operation) {
  std::ranges::replace(operation, '_', '-');
  return "rea." + operation + "/v1";
}

// The record is changed only for the while, since a copy of it may be large.
std::string id_of(JsonObject& record) {
  const Json subject = member(record, "subject");
  if (subject.is_object()) {
    record["subject"].get_object().erase("name");
    record["subject"].get_object().erase("local_path");
  }
  Json whole(std::move(record));
  std::string id = "ev_" + json_digest(whole);
  record = std::move(whole.get_object());
  if (subject.is_object()) record["subject"] = subject;
  return id;
}

bool has_own_form(const Json& result) {
  try {
    from_json<Coverage>(result.at("coverage"));
    return result.at("data").is_object() && result.at("coverage").as_object().size() == 3;
  } catch (const std::exception&) {
    return false;
  }
}

// REA's result is whatever its tool gave, and only its relationships have a coverage.
Json adapted_result(const Json& record) {
  const Json& result = record.at("normalized_result");
  const Json& relationships = member(record, "relationship_coverage");
  Coverage coverage{.scope = {{"what its provider examined"}}};
  if (member(relationships, "status") != "complete")
    coverage.mark_unknown("the record does not say how much it covers");
  return JsonObject{{"data", result.is_object() ? result : JsonObject{{"result", result}}},
                    {"coverage", to_json(coverage)}};
}

ProviderIdentity provider_in(const Json& provider) {
  return {from_json<std::string>(provider.at("id")), std::string(text_of(member(provider, "name"))),
          std::string(text_of(member(provider, "version")))};
}

}  // namespace

AnalysisProfile AnalysisProfile::of(ProviderIdentity provider, JsonObject parameters) {
  std::string digest = json_digest(JsonObject{{"provider", to_json(provider)}, {"parameters", parameters}});
  return {std::move(provider), std::move(parameters), std::move(digest)};
}

std::string Question::key() const {
  return json_digest(JsonArray{operation, parameters, subject ? to_json(subject->digest) : Json(), to_json(provider),
                               to_json(profile)});
}

Evidence::Evidence(const Question& question, Answer<Json> answer) {
  JsonObject& record = record_.emplace_object();
  record["subject"] = to_json(question.subject);
  record["provider"] = to_json(question.provider);
  record["analysis_profile"] = to_json(question.profile);
  record["predicate_type"] = predicate_type(question.operation);
  record["operation"] = question.operation;
  record["parameters"] = question.parameters;
  record["raw_result"] = std::move(answer.raw);
  JsonObject& result = record["normalized_result"].emplace_object();
  result["data"] = std::move(answer.data);
  result["coverage"] = to_json(answer.coverage);
  record["confidence"] = to_json(answer.confidence);
  record["authority"] = to_json(answer.authority);
  record["environment"] = to_json(answer.environment);
  record["limitations"] = to_json(answer.limitations);
  record["relationship_coverage"] = relationship_coverage(answer);
  record["locations"] = to_json(answer.locations);
  record["evidence_links"] = to_json(question.links);
  const std::string id = id_of(record);
  record["evidence_id"] = id;
}

Evidence::Evidence(Json record) : record_(std::move(record)) {
  if (!has_own_form(record_.at("normalized_result"))) adapted_ = adapted_result(record_);
}

Evidence Evidence::verified(Json record) {
  const std::string claimed(text_of(member(record, "evidence_id")));
  const auto refuse = [&](std::string_view problem) {
    return Error(ErrorCode::evidence_integrity_mismatch,
                 fmt::format("the record {} {}", claimed.empty() ? "with no id" : shortened(claimed, 70), problem),
                 "Get an intact copy. Spacing and encoding may change, and nothing else.")
        .with("evidence_id", Json(shortened(claimed, 70)));
  };
  if (!record.is_object()) throw refuse("is not an object");
  JsonObject& fields = record.get_object();
  fields.stable_erase("evidence_id");
  bool is_intact = id_of(fields) == claimed;
  // REA 6.5 leaves this out of the digest where it is null.
  if (const Json* stated = fields.if_contains("relationship_coverage");
      !is_intact && stated != nullptr && stated->is_null()) {
    fields.stable_erase("relationship_coverage");
    is_intact = id_of(fields) == claimed;
    fields["relationship_coverage"] = nullptr;
  }
  if (!is_intact) throw refuse("does not have the content that its id names");
  fields["evidence_id"] = claimed;
  try {
    Evidence evidence(std::move(record));
    evidence.question();
    evidence.grounds();
    return evidence;
  } catch (const std::exception&) {
    throw refuse("lacks a field, or has one of the wrong kind");
  }
}

Question Evidence::question() const {
  Question asked{from_json<std::string>(record_.at("operation")), record_.at("parameters").as_object(),
                 from_json<Observed<Subject>>(record_.at("subject")), provider_in(record_.at("provider"))};
  if (const Json& profile = member(record_, "analysis_profile"); !profile.is_null())
    asked.profile = AnalysisProfile{provider_in(profile.at("provider")), member(profile, "parameters"),
                                    std::string(text_of(member(profile, "digest")))};
  asked.links = from_json<std::vector<std::string>>(record_.at("evidence_links"));
  return asked;
}

Grounds Evidence::grounds() const {
  const bool is_own = adapted_.is_null();
  return {.confidence = from_json<Confidence>(record_.at("confidence")),
          .authority = from_json<Authority>(record_.at("authority")),
          .coverage = from_json<Coverage>(coverage()),
          .limitations = from_json<std::vector<std::string>>(record_.at("limitations")),
          .locations = is_own ? from_json<std::vector<Location>>(record_.at("locations")) : std::vector<Location>(),
          .states_relationships = !member(record_, "relationship_coverage").is_null(),
          .environment = from_json<Observed<Environment>>(member(record_, "environment"))};
}

std::string_view Evidence::subject_sha256() const {
  return text_of(member(member(member(record_, "subject"), "digest"), "sha256"));
}

void Evidence::rename_subject(const Subject& subject) {
  JsonObject& stored = record_.at("subject").as_object();
  stored["name"] = to_json(subject.name);
  stored["local_path"] = to_json(subject.local_path);
}

std::vector<std::string> Evidence::subjects() const {
  std::vector<std::string> digests;
  if (!subject_sha256().empty()) digests.emplace_back(subject_sha256());
  for (const Json& digest : rows_of(member(record_.at("parameters"), "subjects")))
    digests.emplace_back(text_of(digest));
  return digests;
}

bool Evidence::concerns(std::string_view sha256) const { return std::ranges::count(subjects(), sha256) != 0; }

bool Evidence::is_bookkeeping() const {
  static constexpr std::array operations{"annotate",         "binary_session",         "close_binary",
                                         "compare_bundles",  "export_evidence_bundle", "import_evidence_bundle",
                                         "list_unknowns",    "record_unknown",         "update_unknown",
                                         "track_obligations"};
  const std::string_view viewed = text_of(member(record_.at("parameters"), "parent_operation"));
  return std::ranges::count(operations, viewed.empty() ? operation() : viewed) != 0;
}

std::string short_id(std::string_view id) { return std::string(id.substr(0, id.find('_') + 13)); }

}  // namespace rea

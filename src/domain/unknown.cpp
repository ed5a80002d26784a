#include "domain/unknown.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/json_list.h"
#include "base/reflect.h"

namespace rea {
namespace {

std::string id_of(const Unknown& unknown) {
  return "unk_" + json_digest(JsonObject{{"domain", unknown.domain},
                                         {"question", unknown.question},
                                         {"scope_digest", to_json(unknown.scope_digest)}});
}

std::string digest_of(Json revision) {
  revision.as_object().erase("revision_digest");
  return json_digest(revision);
}

}  // namespace

Unknown Unknown::asking(std::string_view question, std::string_view domain, const Observed<Subject>& scope) {
  Unknown unknown{.question = single_spaced(valid_utf8(question)), .domain = valid_utf8(trimmed(domain))};
  if (scope) std::tie(unknown.target, unknown.scope_digest) = std::tie(scope->name, scope->digest.sha256);
  unknown.unknown_id = id_of(unknown);
  return unknown;
}

Unknown Unknown::read(const Json& revision) {
  auto unknown = from_json<Unknown>(revision);
  if (const auto probes = rows_of(member(revision, "recommended_probes")); !probes.empty()) {
    unknown.probes.emplace();
    for (const Json& probe : probes)
      unknown.probes->push_back(
          {{from_json<std::string>(probe.at("operation"))}, from_json<std::string>(probe.at("rationale"))});
  }
  for (const Json& other : rows_of(member(revision, "relationships"))) {
    if (other.at("type") == "depends-on")
      revise_ids(unknown.depends_on, {{from_json<std::string>(other.at("unknown_id"))}});
  }
  for (Ids* ids : {&unknown.supporting_evidence_ids, &unknown.contradicting_evidence_ids}) revise_ids(*ids, {});
  return unknown;
}

Json Unknown::sealed(const Json& previous) const {
  Json revision = to_json(*this);
  revision.get_object()["previous_revision_digest"] = member(previous, "revision_digest");
  revision.get_object()["revision_digest"] = digest_of(revision);
  return revision;
}

std::vector<std::string> Unknown::evidence_ids() const {
  Ids all;
  for (const Ids& ids :
       {supporting_evidence_ids, contradicting_evidence_ids, resolution ? resolution->evidence_ids : Ids()}) {
    if (ids) revise_ids(all, *ids);
  }
  return all.value_or(std::vector<std::string>());
}

void revise_ids(Unknown::Ids& ids, std::span<const std::string> added, std::span<const std::string> removed) {
  std::vector<std::string> all = ids.value_or(std::vector<std::string>());
  all.insert(all.end(), added.begin(), added.end());
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  for (const std::string& id : removed) std::erase(all, id);
  ids = all.empty() ? std::nullopt : std::optional(std::move(all));
}

void verify_history(std::span<const Json> revisions) {
  for (size_t place = 0; place < revisions.size(); ++place) {
    const Json& revision = revisions[place];
    const std::string id = shortened(text_of(member(revision, "unknown_id")), 70);
    const auto refuse = [&](std::string_view problem) {
      return Error(ErrorCode::evidence_integrity_mismatch,
                   fmt::format("revision {} of the unknown {} {}", place + 1, id, problem),
                   "Get an intact copy. Spacing and encoding may change, and nothing else.")
          .with("unknown_id", Json(id));
    };
    Unknown unknown;
    try {
      unknown = Unknown::read(revision);
    } catch (const std::exception&) {
      throw refuse("lacks a field, or has one of the wrong kind");
    }
    if (unknown.revision != place + 1) throw refuse("is missing or repeated");
    if (id_of(unknown) != unknown.unknown_id || text_of(member(revision, "revision_digest")) != digest_of(revision))
      throw refuse("does not have the content that its digest names");
    if (member(revision, "previous_revision_digest") !=
        (place == 0 ? Json() : revisions[place - 1].at("revision_digest")))
      throw refuse("does not follow the one before it");
  }
}

std::optional<std::string> why_unfit(const Unknown& unknown, const Evidence& evidence) {
  const Grounds grounds = evidence.grounds();
  if (evidence.is_bookkeeping()) return "is about the workspace, and shows nothing of a target";
  if (unknown.required_confidence && grounds.confidence > *unknown.required_confidence)
    return fmt::format("is {}, and {} is required", name_of(grounds.confidence), name_of(*unknown.required_confidence));
  if (unknown.required_authority && grounds.authority != *unknown.required_authority)
    return fmt::format("has the authority {}, and {} is required", name_of(grounds.authority),
                       name_of(*unknown.required_authority));
  // A document is about whatever it says, and may answer only where the unknown asks for one.
  const bool is_asked_for = unknown.required_authority && is_second_hand(grounds.authority);
  if (evidence.rests_on_supplied_file() && !is_asked_for)
    return "rests on a supplied file, and the unknown does not ask for one";
  if (unknown.scope_digest && !is_asked_for && !evidence.concerns(*unknown.scope_digest))
    return "is not about " + unknown.target.value_or("the file " + *unknown.scope_digest);
  return std::nullopt;
}

}  // namespace rea

#include <algorithm>

#include "domain/change_status.h"
#include "session/session.h"
#include "workspace/bundle_file.h"

namespace rea {
namespace {

struct RecordChange {
  ChangeStatus status = ChangeStatus::changed;
  std::string operation;
  std::optional<std::string> subject, left_id, right_id;
  std::optional<std::vector<std::string>> differs;  // fields of the record
};
BOOST_DESCRIBE_STRUCT(RecordChange, (), (status, operation, subject, left_id, right_id, differs))

struct UnknownChange {
  ChangeStatus status = ChangeStatus::changed;
  std::string unknown_id, question;
  std::optional<UnknownStatus> left, right;
};
BOOST_DESCRIBE_STRUCT(UnknownChange, (), (status, unknown_id, question, left, right))

struct AnnotationChange {
  ChangeStatus status = ChangeStatus::changed;
  std::string subject, key;
};
BOOST_DESCRIBE_STRUCT(AnnotationChange, (), (status, subject, key))

struct BundleComparison {
  ChangeStatus status = ChangeStatus::unchanged;
  std::map<ChangeStatus, uint64_t> summary;  // of the records
  std::vector<RecordChange> records;
  std::vector<UnknownChange> unknowns;
  std::vector<AnnotationChange> annotations;
};
BOOST_DESCRIBE_STRUCT(BundleComparison, (), (status, summary, records, unknowns, annotations))

ChangeStatus status_of(bool has_left, bool has_right) {
  return !has_left ? ChangeStatus::added : !has_right ? ChangeStatus::removed : ChangeStatus::changed;
}

RecordChange record_change(const std::optional<Evidence>& left, const std::optional<Evidence>& right) {
  const Question question = (right ? right : left)->question();
  RecordChange row{status_of(left.has_value(), right.has_value()), question.operation};
  if (question.subject) row.subject = question.subject->name;
  if (left) row.left_id = left->id();
  if (right) row.right_id = right->id();
  if (!left || !right) return row;
  row.differs.emplace();
  for (const auto& [field, value] : right->record().as_object()) {
    if (field != "evidence_id" && field != "subject" && member(left->record(), field) != value)
      row.differs->emplace_back(field);
  }
  return row;
}

// A record has changed if each side has just one other answer to the same question about the same bytes.
void compare_records(const BundleFile& left, const BundleFile& right, BundleComparison& result) {
  std::map<std::string, std::array<std::vector<std::string>, 2>> by_question;
  for (size_t side = 0; const BundleFile* bundle : {&left, &right}) {
    for (const auto& [id, text] : bundle->records()) {
      if ((side == 0 ? right : left).records().contains(id)) continue;
      const Evidence record = bundle->record(id);
      const JsonArray question{record.operation(), record.subject_sha256(), record.record().at("parameters"),
                               member(record.data(), "claim")};
      by_question[json_digest(question)][side].push_back(id);
    }
    ++side;
  }
  for (const auto& [question, sides] : by_question) {
    if (sides[0].size() == 1 && sides[1].size() == 1) {
      result.records.push_back(record_change(left.record(sides[0][0]), right.record(sides[1][0])));
      continue;
    }
    for (const std::string& id : sides[0]) result.records.push_back(record_change(left.record(id), std::nullopt));
    for (const std::string& id : sides[1]) result.records.push_back(record_change(std::nullopt, right.record(id)));
  }
  std::ranges::stable_sort(result.records, {},
                           [](const RecordChange& row) { return std::tie(row.status, row.operation); });
  for (const ChangeStatus status : {ChangeStatus::changed, ChangeStatus::added, ChangeStatus::removed})
    result.summary[status] = std::ranges::count(result.records, status, &RecordChange::status);
  result.summary[ChangeStatus::unchanged] =
      left.records().size() - result.summary[ChangeStatus::changed] - result.summary[ChangeStatus::removed];
}

void compare_unknowns(const Bundle& left, const Bundle& right, BundleComparison& result) {
  std::map<std::string, std::array<const Json*, 2>> last;
  for (const auto& [id, revisions] : left.unknowns) last[id][0] = &revisions.back();
  for (const auto& [id, revisions] : right.unknowns) last[id][1] = &revisions.back();
  for (const auto& [id, sides] : last) {
    const auto [one, other] = sides;
    if (one != nullptr && other != nullptr && one->at("revision_digest") == other->at("revision_digest")) continue;
    const auto status = [](const Json* revision) {
      return revision != nullptr ? std::optional(Unknown::read(*revision).status) : std::nullopt;
    };
    result.unknowns.push_back({status_of(one != nullptr, other != nullptr), id,
                               Unknown::read(one != nullptr ? *one : *other).question, status(one), status(other)});
  }
}

void compare_annotations(Bundle& left, Bundle& right, BundleComparison& result) {
  for (const auto& row : left.annotations) right.annotations[row.first];
  for (const auto& [subject, entries] : right.annotations) {
    const JsonObject& before = left.annotations[subject];
    for (const auto& [key, entry] : changed_entries(before, entries))
      result.annotations.push_back({status_of(before.contains(key), !entry.is_null()), subject, key});
  }
}

struct CompareBundles {
  std::string left, right;
  Paging paging;

  void declare(Parameters& parameters) {
    parameters.required("left", left, "Older bundle");
    parameters.required("right", right, "Newer bundle");
    paging.declare(parameters);
  }

  Reply run(Session& session, const Request& request) const {
    BundleFile one(user_path(left));
    BundleFile other(user_path(right));
    Answer<BundleComparison> answer{{Confidence::derived, Authority::external_service}};
    BundleComparison& result = answer.data;
    compare_records(one, other, result);
    compare_unknowns(one.rest, other.rest, result);
    compare_annotations(one.rest, other.rest, result);
    if (!result.records.empty() || !result.unknowns.empty() || !result.annotations.empty())
      result.status = ChangeStatus::changed;
    answer.coverage.add_scope({"both bundles"});
    answer.limitations.emplace_back(
        "a record that one bundle lacks was not asked for there, and shows no absence in a target");
    return first_page(session.record(request.tool->name, {{"left", one.rest.sha256}, {"right", other.rest.sha256}},
                                     nullptr, untyped(answer)),
                      request);
  }
};

}  // namespace

Tool compare_bundles_tool() {
  return session_tool<CompareBundles, BundleComparison>(
      {.name = "compare_bundles",
       .description = "The records, unknowns and annotations that differ between two bundles.",
       .manual =
           "Both are verified, and neither is imported. A record is `changed` where each bundle has its own answer to "
           "the same question about the same bytes, and `differs` names the fields.",
       .example = "earlier.bundle.json gzip.bundle.json"});
}

}  // namespace rea

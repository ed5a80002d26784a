#include "workspace/unknown_ledger.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/reflect.h"

namespace rea {
namespace {

const std::vector<std::string>& listed(const Unknown::Ids& ids) {
  static const std::vector<std::string> none;
  return ids ? *ids : none;
}

bool says_the_same(Unknown one, const Unknown& other) {
  std::tie(one.note, one.merged_from) = std::tie(other.note, other.merged_from);
  return to_json(one) == to_json(other);
}

}  // namespace

std::string UnknownLedger::whole_id(std::string_view prefix) { return store_.whole_id("unknowns", "unk_", prefix); }

std::vector<Json> UnknownLedger::history(std::string_view id) {
  std::vector<Json> revisions;
  for (const auto& row : store_.query("SELECT record FROM unknowns WHERE id = ? ORDER BY revision", {id}))
    revisions.push_back(parse_json(row[0], "a stored unknown"));
  return revisions;
}

std::vector<Unknown> UnknownLedger::latest() {
  std::vector<Unknown> unknowns;
  for (const auto& row :
       store_.query("SELECT record FROM unknowns JOIN (SELECT max(rowid) AS last, min(rowid) AS first FROM unknowns "
                    "GROUP BY id) ON unknowns.rowid = last ORDER BY first"))
    unknowns.push_back(Unknown::read(parse_json(row[0], "a stored unknown")));
  return unknowns;
}

void UnknownLedger::append(const Json& revision) {
  const Unknown unknown = Unknown::read(revision);
  for (const std::string& id : unknown.evidence_ids()) {
    if (!store_.keep(id))
      throw Error(ErrorCode::not_found,
                  fmt::format("the unknown {} cites {}, which is missing", unknown.unknown_id, shortened(id, 70)));
  }
  store_.query("INSERT INTO unknowns (id, revision, record) VALUES (?, ?, ?)",
               {unknown.unknown_id, unknown.revision, json_text(revision)});
}

Unknown UnknownLedger::open(const Unknown& unknown) {
  open_all({&unknown, 1});
  return Unknown::read(history(unknown.unknown_id).back());
}

void UnknownLedger::open_all(std::span<const Unknown> unknowns) {
  const auto is_new = [&](const Unknown& unknown) {
    return store_.query("SELECT 1 FROM unknowns WHERE id = ? LIMIT 1", {unknown.unknown_id}).empty();
  };
  if (std::ranges::none_of(unknowns, is_new)) return;
  store_.transaction([&] {
    for (const Unknown& unknown : unknowns) {
      if (is_new(unknown)) append(unknown.sealed());
    }
  });
}

void UnknownLedger::check_dependencies(const Unknown& unknown) {
  std::set<std::string> seen;
  for (std::vector<std::string> pending = listed(unknown.depends_on); !pending.empty();) {
    const std::string id = std::move(pending.back());
    pending.pop_back();
    if (id == unknown.unknown_id) throw Error(ErrorCode::invalid_request, short_id(id) + " would depend on itself");
    if (const auto revisions = seen.insert(id).second ? history(id) : std::vector<Json>(); !revisions.empty())
      std::ranges::copy(listed(Unknown::read(revisions.back()).depends_on), std::back_inserter(pending));
  }
}

void UnknownLedger::verify(Unknown& unknown) {
  if (unknown.contradicting_evidence_ids) {
    throw Error(ErrorCode::unsupported_claim, "Evidence that contradicts it still stands",
                "If it has been explained, take it out with retract and say why in note.")
        .with("contradicting_evidence_ids", to_json(unknown.contradicting_evidence_ids));
  }
  std::vector<std::string> fit;
  std::vector<std::string> faults;
  for (const std::string& id : listed(unknown.supporting_evidence_ids)) {
    const std::optional<std::string> fault = why_unfit(unknown, store_.viewed(store_.get(id)));
    fault ? faults.push_back(short_id(id) + ' ' + *fault) : fit.push_back(id);
  }
  if (fit.empty()) {
    throw Error(
        ErrorCode::unsupported_claim, faults.empty() ? "no Evidence supports it" : joined(faults, "; "),
        "Give evidence_ids that meet its requirements, or resolve it with the disposition withdrawn or out-of-scope.");
  }
  unknown.resolution->evidence_ids = std::move(fit);
}

Unknown UnknownLedger::revise(std::string_view id, std::optional<uint64_t> expected,
                              const std::function<void(Unknown&)>& change) {
  Unknown unknown;
  store_.transaction([&] {
    const Json last = history(id).back();
    const Unknown before = unknown = Unknown::read(last);
    if (expected && expected != unknown.revision) {
      throw Error(ErrorCode::revision_conflict,
                  fmt::format("{} is at revision {}, not {}", short_id(id), unknown.revision, *expected),
                  "See what changed with list_unknowns, then call again with the current revision.")
          .with("current_revision", unknown.revision)
          .with("status", to_json(unknown.status));
    }
    unknown.note = unknown.merged_from = std::nullopt;
    change(unknown);
    check_dependencies(unknown);
    if (unknown.resolution && unknown.resolution->disposition == Disposition::verified) verify(unknown);
    if (!unknown.note && says_the_same(unknown, before)) return void(unknown = before);
    ++unknown.revision;
    append(unknown.sealed(last));
  });
  return unknown;
}

bool UnknownLedger::merge(std::span<const Json> revisions) {
  const Unknown theirs = Unknown::read(revisions.back());
  const std::vector<Json> own = history(theirs.unknown_id);
  const auto digest = [](const Json& revision) { return text_of(revision.at("revision_digest")); };
  const auto [ours_from, theirs_from] = std::ranges::mismatch(own, revisions, {}, digest, digest);
  const bool continues = ours_from == own.end();
  if (theirs_from == revisions.end()) return false;
  if (continues) std::for_each(theirs_from, revisions.end(), [&](const Json& revision) { append(revision); });
  const auto has_it = [&](const Json& revision) {
    return text_of(member(revision, "merged_from")) == digest(revisions.back());
  };
  if (std::ranges::any_of(own, has_it)) return false;

  // Both may have gone on from where they parted, or have asked the same question.
  const Json& last = continues ? revisions.back() : own.back();
  Unknown before = Unknown::read(last);
  Unknown merged = before;
  revise_ids(merged.supporting_evidence_ids, listed(theirs.supporting_evidence_ids));
  revise_ids(merged.contradicting_evidence_ids, listed(theirs.contradicting_evidence_ids));
  if (merged.status == UnknownStatus::open || (!merged.resolution && theirs.resolution))
    std::tie(merged.status, merged.resolution) = std::tie(theirs.status, theirs.resolution);
  try {
    if (merged.resolution && merged.resolution->disposition == Disposition::verified) verify(merged);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported_claim) throw;
    merged.resolution.reset();
    merged.status = merged.contradicting_evidence_ids ? UnknownStatus::contradicted : UnknownStatus::investigating;
  }
  if (before.resolution && merged.resolution) before.resolution->evidence_ids = merged.resolution->evidence_ids;
  if (says_the_same(merged, before)) return continues;
  merged.note = fmt::format("a bundle had it as {}", name_of(theirs.status));
  merged.merged_from = digest(revisions.back());
  ++merged.revision;
  append(merged.sealed(last));
  return true;
}

}  // namespace rea

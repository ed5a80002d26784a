#pragma once

// A question that is still open, kept as a chain of revisions. The ids and the digests are made as REA makes them.

#include "domain/evidence.h"

namespace rea {

BOOST_DEFINE_ENUM_CLASS(UnknownStatus, open, investigating, blocked, contradicted, resolved)
BOOST_DEFINE_ENUM_CLASS(Severity, low, medium, high, critical)
BOOST_DEFINE_ENUM_CLASS(Disposition, verified, withdrawn, out_of_scope)
template <>
inline constexpr bool spelled_with_hyphens<Disposition> = true;

struct UnknownProbe : ToolCall {
  std::optional<std::string> rationale;
};
BOOST_DESCRIBE_STRUCT(UnknownProbe, (ToolCall), (rationale))

struct Resolution {
  Disposition disposition = Disposition::verified;
  std::optional<std::string> rationale;
  std::optional<std::vector<std::string>> evidence_ids;  // that met the requirements
};
BOOST_DESCRIBE_STRUCT(Resolution, (), (disposition, rationale, evidence_ids))

struct Unknown {
  using Ids = std::optional<std::vector<std::string>>;

  std::string unknown_id;
  uint64_t revision = 1;
  UnknownStatus status = UnknownStatus::open;
  Severity severity = Severity::medium;
  std::string question;
  std::string domain;
  std::optional<std::string> target;        // its name
  std::optional<std::string> scope_digest;  // its SHA-256
  std::optional<Confidence> required_confidence;
  std::optional<Authority> required_authority;
  std::optional<std::vector<UnknownProbe>> probes;
  Ids depends_on, supporting_evidence_ids, contradicting_evidence_ids;
  std::optional<Resolution> resolution;
  std::optional<std::string> note;         // on this revision
  std::optional<std::string> merged_from;  // the digest of a revision that was made elsewhere

  // The first revision.
  static Unknown asking(std::string_view question, std::string_view domain, const Observed<Subject>& scope);
  // From a stored revision, which may be REA's.
  static Unknown read(const Json& revision);
  // As it is stored, after `previous` or else first.
  Json sealed(const Json& previous = {}) const;

  std::vector<std::string> evidence_ids() const;
};
BOOST_DESCRIBE_STRUCT(Unknown, (),
                      (unknown_id, revision, status, severity, question, domain, target, scope_digest,
                       required_confidence, required_authority, probes, depends_on, supporting_evidence_ids,
                       contradicting_evidence_ids, resolution, note, merged_from))

// Adds those that are new, and takes out `removed`. An empty list is no list.
void revise_ids(Unknown::Ids& ids, std::span<const std::string> added, std::span<const std::string> removed = {});

// Throws `evidence_integrity_mismatch` unless these are all the revisions of one unknown, in order and unaltered.
void verify_history(std::span<const Json> revisions);

// Why this Evidence could not verify an answer, if it could not.
std::optional<std::string> why_unfit(const Unknown& unknown, const Evidence& evidence);

}  // namespace rea

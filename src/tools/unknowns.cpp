// The three tools of the unknown ledger.

#include <fmt/core.h>

#include <algorithm>

#include "session/target_scope.h"
#include "tools/catalogue.h"

namespace rea {
namespace {

using Ids = Unknown::Ids;
using Probes = std::optional<std::vector<UnknownProbe>>;

template <class Data>
Reply ledger_reply(Session& session, const Request& request, Data data) {
  Answer<Data> answer{{Confidence::inferred, Authority::analyst_inference}, std::move(data)};
  answer.coverage.add_scope({"the ledger"});
  return first_page(session.record(request.tool->name, {}, nullptr, untyped(answer)), request);
}

// Each must be a call that can be sent as it is. One that lacks a target is given the unknown's.
Probes checked_probes(Probes probes, const Json& target) {
  if (!probes || probes->empty()) return std::nullopt;
  for (size_t index = 0; UnknownProbe & probe : *probes) {
    try {
      const Tool* tool = find_tool(probe.name);
      if (tool == nullptr) throw Error(ErrorCode::invalid_request, "there is no tool " + in_quotes(probe.name));
      if (!target.is_null() && std::ranges::count(tool->parameters, "target", &Parameter::name) != 0)
        probe.arguments.emplace("target", target);
      checked_arguments(tool->parameters, probe.arguments);
    } catch (const Error& error) {
      throw Error(ErrorCode::invalid_request, fmt::format("probes[{}]: {}", index, error.message()),
                  "Give each as {name, arguments, rationale}: a tool call that would help, and why.");
    }
    ++index;
  }
  return probes;
}

std::vector<std::string> whole_ids(const Ids& prefixes, const std::function<std::string(std::string_view)>& complete) {
  std::vector<std::string> ids = prefixes.value_or(std::vector<std::string>());
  for (std::string& id : ids) id = complete(id);
  return ids;
}

Observed<Subject> scope_of(Session& session, const std::optional<std::string>& target, const Caller& caller) {
  return target ? Observed<Subject>(session.identify(TargetPath::parse(*target), caller)) : std::nullopt;
}

struct RecordUnknown {
  std::string question;
  std::string domain = "general";
  std::optional<std::string> target;
  std::optional<Severity> severity;
  std::optional<Confidence> required_confidence;
  std::optional<Authority> required_authority;
  Probes probes;
  Ids depends_on;

  void declare(Parameters& parameters) {
    parameters.required("question", question, "What is not known");
    parameters.optional("domain", domain, "Topic");
    parameters.optional("target", target, "File it is about");
    parameters.optional("severity", severity, "Default: medium");
    parameters.optional("required_confidence", required_confidence, "To resolve it");
    parameters.optional("required_authority", required_authority, "To resolve it");
    parameters.optional("probes", probes, "Calls that would help: {name,arguments,rationale}");
    parameters.optional("depends_on", depends_on, "Unknown ids");
  }

  Reply run(Session& session, const Request& request) const {
    const Observed<Subject> scope = scope_of(session, target, request.caller);
    Unknown asked = Unknown::asking(question, domain, scope);
    if (asked.question.empty()) throw Error(ErrorCode::invalid_request, "question is blank");
    asked.severity = severity.value_or(asked.severity);
    std::tie(asked.required_confidence, asked.required_authority) = std::tie(required_confidence, required_authority);
    asked.probes = checked_probes(probes, scope ? to_json(scope->local_path) : Json());
    revise_ids(asked.depends_on,
               whole_ids(depends_on, [&](std::string_view id) { return session.unknowns.whole_id(id); }));
    const Unknown standing = session.unknowns.open(asked);
    return ledger_reply(session, request, standing);
  }
};

struct UpdateUnknown {
  std::string unknown_id;
  std::optional<uint64_t> expected_revision;
  std::optional<UnknownStatus> status;
  std::optional<Disposition> disposition;
  Ids evidence_ids, contradicting, retract, depends_on;
  std::optional<std::string> note;
  std::optional<Severity> severity;
  std::optional<Confidence> required_confidence;
  std::optional<Authority> required_authority;
  Probes probes;

  void declare(Parameters& parameters) {
    parameters.required("unknown_id", unknown_id, "Id or unique prefix");
    parameters.optional("expected_revision", expected_revision, "Conflict if it is stale");
    parameters.optional("status", status, "New");
    parameters.optional("disposition", disposition, "If resolved; default verified");
    parameters.optional("evidence_ids", evidence_ids, "Add as support");
    parameters.optional("contradicting", contradicting, "Evidence ids to add");
    parameters.optional("retract", retract, "Evidence ids to take out");
    parameters.optional("note", note, "The answer, or why");
    parameters.optional("severity", severity, "New");
    parameters.optional("required_confidence", required_confidence, "New");
    parameters.optional("required_authority", required_authority, "New");
    parameters.optional("probes", probes, "Replace");
    parameters.optional("depends_on", depends_on, "Replace");
  }

  void change_evidence(Session& session, Unknown& unknown) const {
    const auto complete = [&](std::string_view id) { return session.store.get(id).id(); };
    const std::vector<std::string> supporting = whole_ids(evidence_ids, complete);
    const std::vector<std::string> opposing = whole_ids(contradicting, complete);
    const std::vector<std::string> retracted = whole_ids(retract, complete);
    revise_ids(unknown.supporting_evidence_ids, supporting, retracted);
    revise_ids(unknown.supporting_evidence_ids, {}, opposing);
    revise_ids(unknown.contradicting_evidence_ids, opposing, retracted);
    if (!opposing.empty()) unknown.status = UnknownStatus::contradicted;
    if (unknown.status == UnknownStatus::contradicted && !unknown.contradicting_evidence_ids)
      unknown.status = UnknownStatus::investigating;
  }

  void change(Session& session, Unknown& unknown) const {
    change_evidence(session, unknown);
    unknown.status = status.value_or(disposition ? UnknownStatus::resolved : unknown.status);
    if (unknown.status == UnknownStatus::contradicted && !unknown.contradicting_evidence_ids)
      throw Error(ErrorCode::unsupported_claim, "no Evidence contradicts it", "Give the ids in contradicting.");
    if (unknown.status != UnknownStatus::resolved) unknown.resolution.reset();
    if (unknown.status == UnknownStatus::resolved && (status || disposition))
      unknown.resolution = {disposition.value_or(Disposition::verified)};
    if (note) unknown.note = valid_utf8(*note);
    if (unknown.resolution && (status || disposition))
      unknown.resolution->rationale = std::exchange(unknown.note, std::nullopt);
    unknown.severity = severity.value_or(unknown.severity);
    if (required_confidence) unknown.required_confidence = required_confidence;
    if (required_authority) unknown.required_authority = required_authority;
    if (probes) unknown.probes = checked_probes(probes, nullptr);
    if (!depends_on) return;
    unknown.depends_on.reset();
    revise_ids(unknown.depends_on,
               whole_ids(depends_on, [&](std::string_view id) { return session.unknowns.whole_id(id); }));
  }

  Reply run(Session& session, const Request& request) const {
    const auto apply = [&](Unknown& unknown) { change(session, unknown); };
    return ledger_reply(session, request,
                        session.unknowns.revise(session.unknowns.whole_id(unknown_id), expected_revision, apply));
  }
};

struct FindingRow {
  std::string evidence_id;
  Confidence confidence = Confidence::inferred;
  std::string claim;
};
BOOST_DESCRIBE_STRUCT(FindingRow, (), (evidence_id, confidence, claim))

struct Ledger {
  std::vector<Unknown> unknowns;
  std::optional<std::vector<FindingRow>> findings;
};
BOOST_DESCRIBE_STRUCT(Ledger, (), (unknowns, findings))

struct ListUnknowns {
  std::optional<std::string> target, domain, unknown_id;
  std::optional<UnknownStatus> status;
  Paging paging;

  void declare(Parameters& parameters) {
    parameters.optional("target", target, "Only this file's");
    parameters.optional("status", status, "Only these");
    parameters.optional("domain", domain, "Only these");
    parameters.optional("unknown_id", unknown_id, "Give its revisions");
    paging.declare(parameters);
  }

  static std::vector<FindingRow> findings_on(Session& session, const TargetScope& scope) {
    std::vector<FindingRow> rows;
    for (const std::string& id : session.store.ids("record_finding", "")) {
      const std::optional<Evidence> finding = session.store.find(id);
      if (!finding) rows.push_back({id, Confidence::inferred, "(this record is damaged)"});
      if (finding && scope.covers(*finding))
        rows.push_back({id, finding->grounds().confidence, std::string(text_of(member(finding->data(), "claim")))});
    }
    return rows;
  }

  Reply run(Session& session, const Request& request) const {
    Ledger ledger;
    if (unknown_id) {
      std::ranges::transform(session.unknowns.history(session.unknowns.whole_id(*unknown_id)),
                             std::back_inserter(ledger.unknowns), Unknown::read);
      return ledger_reply(session, request, std::move(ledger));
    }
    const TargetScope scope(session, target, request.caller);
    ledger.unknowns = session.unknowns.latest();
    std::erase_if(ledger.unknowns, [&](const Unknown& unknown) {
      return !scope.covers(unknown.scope_digest.value_or("")) || (status && unknown.status != status) ||
             (domain && unknown.domain != trimmed(*domain));
    });
    std::ranges::stable_sort(ledger.unknowns, {}, [](const Unknown& unknown) {
      return std::pair(unknown.status == UnknownStatus::resolved, -static_cast<int>(unknown.severity));
    });
    if (!status && !domain) ledger.findings = findings_on(session, scope);
    return ledger_reply(session, request, std::move(ledger));
  }
};

}  // namespace

Tool record_unknown_tool() {
  return session_tool<RecordUnknown, Unknown>(
      {.name = "record_unknown",
       .description = "Keep an open question in the ledger. Asking twice gives one record.",
       .manual =
           "The id is a digest of the question with its spacing made even, the domain, and the target's bytes. If it "
           "is there already, the reply is the record as it stands, and nothing changes. A probe with no `target` is "
           "given this one.",
       .example = "'Is the checksum ever skipped?' --target /usr/bin/gzip --required-confidence derived",
       .effects = {.writes_files = true}});
}

Tool update_unknown_tool() {
  return session_tool<UpdateUnknown, Unknown>(
      {.name = "update_unknown",
       .description = "Revise an unknown. Resolving as verified needs fit Evidence and none against.",
       .manual =
           "Each change appends a revision. To be verified, an unknown needs one supporting record that is about its "
           "target, at least as sure as `required_confidence` and of `required_authority`, and no contradicting "
           "one; otherwise the error is `unsupported_claim`. Adding `contradicting` Evidence makes it "
           "`contradicted`, even if it was resolved.",
       .example = "unk_5d0c2b7e91aa --status resolved --evidence-ids ev_3f9a1c0b7d2e --note 'Only with --force'",
       .effects = {.writes_files = true}});
}

Tool list_unknowns_tool() {
  return session_tool<ListUnknowns, Ledger>(
      {.name = "list_unknowns",
       .description = "The ledger: unknowns, gravest first, and the findings so far. Use it to take up earlier work.",
       .manual = "Those that are resolved come last. `findings` is left out under `status`, `domain` or `unknown_id`.",
       .example = "--target /usr/bin/gzip --status open"});
}

}  // namespace rea

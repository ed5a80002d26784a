#include "report/selection.h"

#include <fmt/core.h>

#include "base/tally.h"
#include "report/rereader.h"
#include "report/sites.h"
#include "session/obligations.h"
#include "session/quotes.h"
#include "session/target_scope.h"
#include "tools/catalogue.h"
#include "workspace/replay_log.h"

namespace rea::report {
namespace {

constexpr uint64_t most_analyses = 1000;
constexpr size_t most_uncited = 20;  // of each kind
constexpr size_t most_functions_for_a_quote = 6;

std::string function_key(const Evidence& about, Address function) {
  return std::string(about.subject_sha256()) + hex(function);
}

std::optional<Address> function_of_dossier(const Evidence& evidence) {
  return evidence.operation() == "analyze_function" ? address_in(member(evidence.data(), "function")) : std::nullopt;
}

// Whether it is worth showing though nothing cites it.
bool stands_alone(const Evidence& evidence) {
  static const std::set<std::string_view> operations{"analyze_function",     "compare_artifacts", "compare_functions",
                                                     "emulate_function",     "trace_call_path",   "trace_feature",
                                                     "verify_reconstruction"};
  return operations.contains(evidence.operation());
}

class Selector {
 public:
  Selector(Session& session, const Extent& extent, const Caller& caller)
      : session_(session),
        extent_(extent),
        caller_(caller),
        reader_(session, caller),
        scope_(session, extent.target, caller) {}

  Selection select() && {
    chosen_.is_narrowed = extent_.is_narrowed();
    if (extent_.target) {
      target_ = session_.identify(TargetPath::parse(*extent_.target), caller_);
      reader_.locate(*target_);
      chosen_.subjects.push_back(*target_);
    }
    extent_.is_narrowed() ? add_named() : add_investigation();
    // A record brings those that it links to, which may bring more.
    for (size_t next = 0; next < chosen_.order.size();) follow(std::string(chosen_.order[next++]));
    if (!extent_.is_narrowed()) add_analyses();
    lead_to_code();
    fill_dossiers();
    if (!extent_.is_narrowed()) add_annotations();
    chosen_.title = target_ || chosen_.subjects.size() == 1 ? chosen_.subjects.front().name : "the workspace";
    return std::move(chosen_);
  }

 private:
  bool is_wanted(const Evidence& evidence) const { return scope_.covers(evidence); }

  // A report is read to decide on trust, so each id is worked out again.
  std::optional<Evidence> load(const std::string& id) {
    return attempt("The record " + short_id(id) + " is not shown",
                   [&] { return Evidence::verified(session_.store.get(id).record()); });
  }

  // What goes wrong with one record is said in the report, and spoils no other.
  template <class Work>
  std::optional<std::invoke_result_t<Work>> attempt(const std::string& consequence, Work work) {
    try {
      return work();
    } catch (const Error& error) {
      if (error.code() == ErrorCode::workspace_unavailable) throw;
      chosen_.omissions.insert(fmt::format("{}: {}.", consequence, error.message()));
      return std::nullopt;
    }
  }

  void note_subject(const Evidence& evidence) {
    // A comparison has only the digest of its older file, whose name some other record may have.
    for (const std::string& digest : evidence.subjects()) {
      if (digest == evidence.subject_sha256() || chosen_.subject_with(digest) != nullptr) continue;
      const std::vector<std::string> ids = session_.store.ids("", digest);
      if (const auto other = ids.empty() ? std::nullopt : session_.store.find(ids.back())) note_own_subject(*other);
    }
    note_own_subject(evidence);
  }

  void note_own_subject(const Evidence& evidence) {
    const Observed<Subject> subject = evidence.question().subject;
    if (!subject || is_second_hand(evidence.grounds().authority)) return;
    if (chosen_.subject_with(subject->digest.sha256) == nullptr) chosen_.subjects.push_back(*subject);
    // The target itself was only hashed.
    if (Subject& first = chosen_.subjects.front();
        first.digest.sha256 == subject->digest.sha256 && first.format.empty())
      std::tie(first.format, first.architecture) = std::tie(subject->format, subject->architecture);
  }

  Exhibit& add(const Evidence& evidence) {
    const auto [entry, is_new] = chosen_.exhibits.try_emplace(evidence.id(), Exhibit{evidence});
    if (!is_new) return entry->second;
    chosen_.order.push_back(evidence.id());
    entry->second.is_imported = session_.store.is_imported(evidence.id());
    note_subject(evidence);
    if (const auto function = function_of_dossier(evidence))
      chosen_.dossiers.try_emplace(function_key(evidence, *function), evidence.id());
    return entry->second;
  }

  // A page stands for the result that it is cut from.
  Exhibit* add(const std::string& id) {
    if (const Exhibit* known = chosen_.find(id)) return &chosen_.exhibits.at(known->evidence.id());
    std::optional<Evidence> evidence = load(id);
    while (evidence && evidence->operation() == "inspect_analysis_view" && !evidence->question().links.empty())
      evidence = load(evidence->question().links.front());
    if (evidence && evidence->id() != id) chosen_.wholes[id] = evidence->id();
    return evidence ? &add(*evidence) : nullptr;
  }

  Exhibit& add_reread(const Evidence& evidence) {
    Exhibit& exhibit = add(evidence);
    exhibit.is_retained = session_.store.has(evidence.id());
    exhibit.fuller = evidence;
    return exhibit;
  }

  void add_named() {
    for (const std::string& prefix : extent_.evidence_ids.value_or(std::vector<std::string>()))
      add(session_.store.get(prefix).id());
    if (!extent_.functions) return;
    if (!target_)
      throw Error(ErrorCode::invalid_request, "--function needs a target", "Run: rea report TARGET --function NAME");
    for (const std::string& function : *extent_.functions) {
      JsonObject question{{"function", function}};
      const Target target =
          session_.target_of(TargetPath::parse(*extent_.target), {"builtin", extent_.load}, question, caller_);
      add_reread(reader_.dossier(target, text_of(question.at("function"))));
    }
  }

  void add_investigation() {
    for (const std::string& id : session_.store.ids("record_finding", "")) {
      if (const auto finding = load(id); finding && is_wanted(*finding)) add(*finding);
    }
    chosen_.unknowns = session_.unknowns.latest();
    std::erase_if(chosen_.unknowns, [&](const Unknown& unknown) {
      return unknown.scope_digest && !scope_.covers(*unknown.scope_digest);
    });
    for (const Unknown& unknown : chosen_.unknowns) {
      for (const std::string& id : unknown.evidence_ids()) add(id);
    }
    for (const auto& [name, obligations] : obligation_ledgers(session_.store)) {
      if (std::ranges::any_of(obligations, [&](const Obligation& one) { return may_concern_target(one); }))
        add_ledger(name);
    }
  }

  bool may_concern_target(const Obligation& obligation) {
    if (!target_ || obligation.target_sha256) return !target_ || scope_.covers(*obligation.target_sha256);
    const std::optional<Evidence> evidence = session_.store.find(obligation.evidence_id.value_or(""));
    return !evidence || is_wanted(*evidence);
  }

  void add_ledger(const std::string& name) {
    const Evidence ledger =
        session_.call(*find_tool("track_obligations"), JsonObject{{"ledger", name}}, {}, caller_).evidence;
    chosen_.ledgers.push_back(ledger.data());
    for (const std::string& id : ledger.question().links) add(id);
  }

  void follow(const std::string& id) {
    const Evidence& evidence = chosen_.exhibits.at(id).evidence;
    for (const std::string& link : evidence.question().links) add(link);
    if (evidence.operation() != "record_finding") return;
    Finding finding{id};
    const size_t number = chosen_.exhibits.at(id).finding_number = chosen_.findings.size() + 1;
    for (const Json& given : rows_of(member(evidence.data(), "citations"))) {
      Citation& citation = finding.citations.emplace_back(std::string(text_of(member(given, "evidence_id"))),
                                                          std::string(text_of(member(given, "quote"))));
      Exhibit* cited = add(citation.evidence_id);
      if (cited == nullptr) continue;
      citation.evidence_id = cited->evidence.id();
      citation.holds =
          quotables_.try_emplace(citation.evidence_id, cited->evidence).first->second.holds(citation.quote);
      if (citation.holds) cited->marks.quotes.insert(citation.quote);
      cited->cited_by.insert(number);
    }
    chosen_.findings.push_back(std::move(finding));
  }

  void add_analyses() {
    const auto rows = session_.store.query(
        "SELECT id FROM evidence WHERE subject_sha256 IS NOT NULL AND operation NOT IN ('inspect_analysis_view', "
        "'annotate', 'record_finding', 'supply_file') AND (?1 = '[]' OR subject_sha256 IN (SELECT value FROM "
        "json_each(?1)) OR operation LIKE 'compare%') "
        "ORDER BY rowid DESC LIMIT ?2",
        {json_text(JsonArray(scope_.digests().begin(), scope_.digests().end())), most_analyses});
    if (rows.size() == most_analyses)
      chosen_.omissions.insert(
          fmt::format("Of the analyses that nothing cites, the latest {} were read.", most_analyses));
    std::map<std::string, size_t, std::less<>> shown;
    std::set<std::string> asked;
    Tally tally(caller_.progress, "reading Evidence", rows.size());
    for (const Database::Row& row : rows) {
      tally.add();
      const std::optional<Evidence> evidence = load(row[0]);
      if (!evidence || !is_wanted(*evidence) || evidence->is_bookkeeping()) continue;
      const Question question = evidence->question();
      chosen_.analyses.push_back({row[0], question, evidence->grounds()});
      note_subject(*evidence);
      const std::optional<Address> function = function_of_dossier(*evidence);
      const bool is_repeat = function ? !chosen_.dossier_of(*evidence, *function).empty()
                                      : !asked.insert(question.operation + json_text(question.parameters)).second;
      if (is_repeat || !stands_alone(*evidence) || chosen_.find(row[0]) != nullptr) continue;
      if (++shown[question.operation] <= most_uncited) {
        add(*evidence);
      } else {
        chosen_.omissions.insert(fmt::format("Of the results of {} that nothing cites, the latest {} are shown.",
                                             question.operation, most_uncited));
      }
    }
  }

  void lead_to_code() {
    std::map<std::string, SiteFinder> finders;
    Tally tally(caller_.progress, "following findings", chosen_.findings.size());
    for (Finding& finding : chosen_.findings) {
      tally.add();
      for (Citation& citation : finding.citations) {
        const Exhibit* cited = chosen_.find(citation.evidence_id);
        if (!citation.holds || citation.quote.empty() || function_of_dossier(cited->evidence)) continue;
        const SiteFinder& finder = finders.try_emplace(citation.evidence_id, cited->evidence).first->second;
        for (const Site& site : finder.sites_of(citation.quote)) {
          if (citation.code.size() == most_functions_for_a_quote) break;
          Exhibit* code =
              attempt(unread(cited->evidence), [&] { return &mark(cited->evidence, site); }).value_or(nullptr);
          if (code == nullptr) break;
          if (const size_t number = chosen_.find(finding.evidence_id)->finding_number; !code->cited_by.contains(number))
            code->related_to.insert(number);
          if (std::ranges::count(citation.code, code->evidence.id()) == 0) citation.code.push_back(code->evidence.id());
        }
      }
    }
  }

  static std::string unread(const Evidence& about) {
    return fmt::format("Code of {} is shown only as far as its records hold it",
                       text_of(member(member(about.record(), "subject"), "name")));
  }

  Exhibit& mark(const Evidence& about, const Site& site) {
    const auto target = [&] {
      const Target whole = reader_.target_of(about, Rereader::Annotated::now);
      JsonObject place{{"function", site.member + (site.member.empty() ? "" : "#") + hex(site.function)}};
      return whole.is_container() ? session_.target_of(whole.path, {"builtin"}, place, caller_) : whole;
    };
    const std::string known = chosen_.dossier_of(about, site.function);
    Exhibit& code =
        known.empty() ? add_reread(reader_.dossier(target(), hex(site.function))) : chosen_.exhibits.at(known);
    if (site.instruction) code.marks.addresses.insert(*site.instruction);
    if (!site.uses) return code;
    const auto uses =
        attempt(unread(about), [&] { return reader_.ask(target(), "xrefs", {{"symbol", hex(*site.uses)}}); });
    for (const Json& use : uses ? rows_of(member(uses->data(), "items")) : std::span<const Json>())
      code.marks.addresses.insert(*address_in(use));
    return code;
  }

  void fill_dossiers() {
    Tally tally(caller_.progress, "reading functions", chosen_.order.size());
    for (const std::string& id : std::vector(chosen_.order)) {
      tally.add();
      Exhibit& exhibit = chosen_.exhibits.at(id);
      const Evidence& evidence = exhibit.evidence;
      const std::optional<Address> function = function_of_dossier(evidence);
      if (!function || !evidence.question().profile) continue;
      if (const auto check = find_pseudocode_check(session_.store, evidence)) exhibit.check = add(*check).evidence.id();
      if (exhibit.fuller || evidence.question().provider.id != "builtin") continue;
      exhibit.fuller = attempt(unread(evidence), [&] {
        return reader_.dossier(reader_.target_of(evidence, Rereader::Annotated::then), hex(*function));
      });
    }
  }

  // What its annotations may be filed under: its own digest, and that of the scripts in it that were edited.
  std::set<std::string> digests_in(const Subject& subject) {
    std::set<std::string> digests{subject.digest.sha256};
    for (const std::string& id : session_.store.ids("annotate", subject.digest.sha256)) {
      const std::optional<Evidence> edit = session_.store.find(id);
      if (const auto profile = edit ? edit->question().profile : std::nullopt)
        digests.emplace(text_of(member(profile->parameters, "scripts")));
    }
    return digests;
  }

  void add_annotations() {
    std::multimap<std::string, std::string> names;  // of the subjects, by each of their digests
    size_t named = 0;
    for (const std::string& annotated : session_.annotations.subjects()) {
      // A member of the target may have no record but its edits.
      const std::string digest = annotated.substr(0, annotated.find('@'));
      const auto edits =
          target_ && scope_.covers(digest) ? session_.store.ids("annotate", digest) : std::vector<std::string>();
      if (const auto record = edits.empty() ? std::nullopt : session_.store.find(edits.back()))
        note_own_subject(*record);
      for (; named < chosen_.subjects.size(); ++named) {
        for (const std::string& own : digests_in(chosen_.subjects[named]))
          names.emplace(own, chosen_.subjects[named].name);
      }
      for (auto [name, end] = names.equal_range(digest); name != end; ++name)
        chosen_.annotations.emplace_back(
            name->second,
            Annotations::from_entries(session_.annotations.entries(session_.annotations.latest(annotated))));
    }
  }

  Session& session_;
  const Extent& extent_;
  const Caller& caller_;
  Rereader reader_;
  TargetScope scope_;
  std::optional<Subject> target_;
  std::map<std::string, Quotable> quotables_;
  Selection chosen_;
};

}  // namespace

const Exhibit* Selection::find(const std::string& id) const {
  const auto whole = wholes.find(id);
  const auto found = exhibits.find(whole == wholes.end() ? id : whole->second);
  return found == exhibits.end() ? nullptr : &found->second;
}

const Subject* Selection::subject_with(std::string_view sha256) const {
  const auto found = std::ranges::find_if(subjects, [&](const Subject& one) { return one.digest.sha256 == sha256; });
  return found == subjects.end() ? nullptr : &*found;
}

std::string Selection::dossier_of(const Evidence& about, Address function) const {
  const auto found = dossiers.find(function_key(about, function));
  return found == dossiers.end() ? "" : found->second;
}

Selection select(Session& session, const Extent& extent, const Caller& caller) {
  return Selector(session, extent, caller).select();
}

}  // namespace rea::report

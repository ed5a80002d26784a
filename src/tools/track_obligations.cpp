#include <fmt/core.h>

#include "session/obligations.h"
#include "tools/catalogue.h"

namespace rea {
namespace {

struct ObligationEdit {
  std::optional<std::string> name, requirement, target, function, evidence_id;
  std::optional<bool> remove;
};
BOOST_DESCRIBE_STRUCT(ObligationEdit, (), (name, requirement, target, function, evidence_id, remove))

BOOST_DEFINE_ENUM_CLASS(LedgerStatus, passed, failed, unknown)

struct ObligationRow {
  std::string name;
  ObligationStatus status = ObligationStatus::open;
  std::optional<std::string> requirement;
  std::optional<Address> function;
  std::optional<std::string> reason, evidence_id;
  std::optional<std::vector<std::string>> caveats;
};
BOOST_DESCRIBE_STRUCT(ObligationRow, (), (name, status, requirement, function, reason, evidence_id, caveats))

struct Ledger {
  std::string ledger;
  LedgerStatus status = LedgerStatus::unknown;
  std::vector<ObligationRow> obligations;
  std::optional<std::vector<std::string>> other_ledgers;  // where this one is empty
};
BOOST_DESCRIBE_STRUCT(Ledger, (), (ledger, status, obligations, other_ledgers))

struct TrackObligations {
  std::string ledger;
  std::optional<std::vector<ObligationEdit>> edits;
  Paging paging;

  void declare(Parameters& parameters) {
    parameters.required("ledger", ledger, "Its name");
    parameters.optional("edits", edits, "{name,requirement,target,function,evidence_id,remove}");
    paging.declare(parameters);
  }

  // What an edit says, in the form that is stored. This may analyse, so it comes before the transaction.
  static Obligation read(const ObligationEdit& edit, Session& session, const Request& request) {
    Obligation said{single_spaced(edit.name.value_or("")), edit.requirement};
    if (said.name.empty()) throw Error(ErrorCode::invalid_request, "it has no name");
    if (edit.function && !edit.target) throw Error(ErrorCode::invalid_request, "a function needs its target");
    if (edit.function) {
      const Tool& tool = *find_tool("analyze_function");
      const JsonObject arguments{{"target", *edit.target}, {"function", *edit.function}, {"facets", "strings"}};
      const Evidence dossier =
          session.analyze({&tool, checked_arguments(tool.parameters, arguments), request.medium, request.caller});
      said.target_sha256 = dossier.subject_sha256();
      said.function = from_json<Address>(dossier.data().at("function").at("address"));
    } else if (edit.target) {
      said.target_sha256 = session.identify(TargetPath::parse(*edit.target), request.caller).digest.sha256;
    }
    if (edit.evidence_id) said.evidence_id = session.store.viewed(session.store.get(*edit.evidence_id)).id();
    return said;
  }

  void apply(Obligation said, bool removes, Store& store, const ObligationAudit& audit) const {
    const auto rows = store.query("SELECT record FROM obligations WHERE ledger = ? AND name = ?", {ledger, said.name});
    if (removes && rows.empty())
      throw Error(ErrorCode::not_found, "the ledger has no obligation " + in_quotes(said.name));
    if (removes) return void(store.query("DELETE FROM obligations WHERE ledger = ? AND name = ?", {ledger, said.name}));
    const Obligation old = rows.empty() ? Obligation() : from_json<Obligation>(parse_json(rows[0][0], "an obligation"));
    if (!said.requirement) said.requirement = old.requirement;
    if (!said.target_sha256) std::tie(said.target_sha256, said.function) = std::pair(old.target_sha256, old.function);
    if (said.evidence_id) {
      audit.require_fit(said, store.get(*said.evidence_id));
      store.keep(*said.evidence_id);
    } else if (said.requirement == old.requirement && said.target_sha256 == old.target_sha256 &&
               said.function == old.function) {
      said.evidence_id = old.evidence_id;
    }
    store.query("INSERT INTO obligations VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET record = ?3",
                {ledger, said.name, json_text(to_json(said))});
  }

  void edit(Session& session, const Request& request, const ObligationAudit& audit) const {
    const auto each_edit = [&](auto work) {
      for (size_t index = 0; index < edits->size(); ++index) {
        try {
          work(index, (*edits)[index]);
        } catch (const Error& error) {
          JsonObject json = error.to_json();
          json["message"] = fmt::format("edits[{}]: {}", index, error.message());
          throw Error::from_json(json).with("index", index);
        }
      }
    };
    std::vector<Obligation> said;
    each_edit([&](size_t, const ObligationEdit& next) { said.push_back(read(next, session, request)); });
    session.store.transaction([&] {
      each_edit([&](size_t index, const ObligationEdit& next) {
        apply(said[index], next.remove == true, session.store, audit);
      });
    });
  }

  Reply run(Session& session, const Request& request) {
    ledger = single_spaced(ledger);
    if (ledger.empty()) throw Error(ErrorCode::invalid_request, "ledger is blank");
    ObligationAudit audit(session, request.caller);
    if (edits) edit(session, request, audit);

    Answer<Ledger> answer{{Confidence::derived, Authority::analyst_inference}, {ledger}};
    Question question = Session::question(request.tool->name, {{"ledger", ledger}});
    std::vector<ObligationRow>& rows = answer.data.obligations;
    std::set<std::string> links;
    for (const Database::Row& row :
         session.store.query("SELECT record FROM obligations WHERE ledger = ? ORDER BY rowid", {ledger})) {
      const auto obligation = from_json<Obligation>(parse_json(row[0], "an obligation"));
      const auto [status, reason, caveats] = audit.standing_of(obligation);
      rows.push_back(
          {obligation.name, status, obligation.requirement, obligation.function, reason, obligation.evidence_id});
      if (!caveats.empty()) rows.back().caveats = caveats;
      if (obligation.evidence_id && session.store.has(*obligation.evidence_id)) links.insert(*obligation.evidence_id);
    }
    question.links.assign(links.begin(), links.end());
    // What needs work comes first.
    std::ranges::stable_sort(rows, {}, [](const ObligationRow& row) {
      return row.status == ObligationStatus::closed ? 2 : row.status == ObligationStatus::open ? 1 : 0;
    });
    if (rows.empty()) {
      answer.data.other_ledgers.emplace();
      for (const Database::Row& row : session.store.query("SELECT DISTINCT ledger FROM obligations ORDER BY ledger"))
        answer.data.other_ledgers->push_back(row[0]);
    } else if (rows[0].status != ObligationStatus::open) {
      answer.data.status = rows[0].status == ObligationStatus::failed ? LedgerStatus::failed : LedgerStatus::passed;
    }
    answer.coverage.add_scope({"the ledger"});
    if (answer.data.status == LedgerStatus::passed)
      answer.limitations.emplace_back("this is evidence for what is listed, not proof, and the list may not be whole");
    return first_page(session.record(question, untyped(answer)), request);
  }
};

}  // namespace

Tool track_obligations_tool() {
  return session_tool<TrackObligations, Ledger>(
      {.name = "track_obligations",
       .description = "A ledger of what a reimplementation must do. An obligation closes on Evidence from "
                      "verify_reconstruction, compare_functions or compare_captures.",
       .manual = "An edit adds or changes the obligation that it names, and a batch is atomic. With `target`, and "
                 "perhaps `function`, only "
                 "Evidence about those is taken. An obligation is `closed`, `failed` or `open`. It reopens when its "
                 "requirement is reworded, and "
                 "while the source, a header of it, or a compared file is not as it was. It fails if any retained "
                 "replay of the same source "
                 "differs. One failure makes the ledger `failed`; otherwise it is `unknown` if it is empty or any is "
                 "open, and else `passed`.",
       .example = R"(audio --edits '[{"name": "pan", "requirement": "Pans as the original does"}]')",
       .effects = {.writes_files = true}});
}

}  // namespace rea

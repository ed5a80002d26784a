// Bundles into and out of the workspace.

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "domain/replay.h"
#include "session/target_scope.h"
#include "workspace/bundle_file.h"
#include "workspace/replay_log.h"

namespace rea {
namespace {

struct Counts {
  uint64_t records = 0;
  uint64_t unknowns = 0;
  uint64_t annotations = 0;
};
BOOST_DESCRIBE_STRUCT(Counts, (), (records, unknowns, annotations))

struct Exported : Counts {
  std::string path;
  uint64_t bytes = 0;
};
BOOST_DESCRIBE_STRUCT(Exported, (Counts), (path, bytes))

struct Imported : Counts {
  Counts added;
};
BOOST_DESCRIBE_STRUCT(Imported, (Counts), (added))

template <class Data>
Answer<Data> about_bundle(std::string scope) {
  Answer<Data> answer{{Confidence::derived, Authority::external_service}};
  answer.coverage.add_scope({std::move(scope)});
  return answer;
}

bool is_program(Bytes file) {
  const std::array magics{"\177ELF", "MZ", "\xcf\xfa\xed\xfe", "\xce\xfa\xed\xfe", "\xca\xfe\xba\xbe"};
  return std::ranges::any_of(magics, [&](std::string_view magic) { return as_text(file).starts_with(magic); });
}

// A counterexample to a source holds wherever it was found. Anyone may have made the record, so it must be legible.
bool is_refutation(const Evidence& record) {
  const JsonObject& data = record.data();
  if (record.operation() != "verify_reconstruction" || member(data, "verdict") != "differs" ||
      member(data, "checked") == "pseudocode")
    return false;
  try {
    from_json<RunInputs>(data.at("counterexample"));
    return !from_json<std::vector<SourceFile>>(data.at("sources")).empty();
  } catch (const std::exception&) {
    return false;
  }
}

struct ExportBundle {
  std::string path;
  std::optional<std::string> target;
  bool overwrite = false;

  void declare(Parameters& parameters) {
    parameters.required("path", path, "File to write");
    parameters.optional("target", target, "Only what is about this file");
    parameters.optional("overwrite", overwrite, "Replace an existing file");
  }

  // Gives the Evidence that they cite.
  static std::vector<std::string> add_unknowns(Session& session, const TargetScope& scope, Bundle& bundle) {
    std::vector<std::string> cited;
    std::vector<std::string> pending;
    for (const Unknown& unknown : session.unknowns.latest()) {
      if (scope.covers(unknown.scope_digest.value_or(""))) pending.push_back(unknown.unknown_id);
    }
    for (size_t next = 0; next < pending.size(); ++next) {
      if (bundle.unknowns.contains(pending[next])) continue;
      for (const Json& revision : bundle.unknowns[pending[next]] = session.unknowns.history(pending[next])) {
        const Unknown unknown = Unknown::read(revision);
        std::ranges::copy(unknown.evidence_ids(), std::back_inserter(cited));
        std::ranges::copy(unknown.depends_on.value_or(std::vector<std::string>()), std::back_inserter(pending));
      }
    }
    return cited;
  }

  static void write(Session& session, const TargetScope& scope, BundleWriter& writer, const Caller& caller,
                    Answer<Exported>& answer) {
    Bundle rest;
    for (const std::string& subject : session.annotations.subjects()) {
      JsonObject entries = scope.covers(subject.substr(0, subject.find('@')))
                               ? session.annotations.entries(session.annotations.latest(subject))
                               : JsonObject();
      answer.data.annotations += entries.size();
      if (!entries.empty()) rest.annotations[subject] = std::move(entries);
    }
    std::vector<std::string> wanted = add_unknowns(session, scope, rest);
    answer.data.unknowns = rest.unknowns.size();
    std::set<std::string> seen;
    const auto add = [&](const std::string& id, bool is_cited) {
      caller.throw_if_cancelled();
      const std::optional<Evidence> record = seen.contains(id) ? std::nullopt : session.store.find(id);
      // A bundle that lacked it could not be imported.
      if (!record && is_cited && !seen.contains(id) && session.store.has(id)) session.store.get(id);
      if (!record && !seen.contains(id) && !is_cited)
        answer.coverage.add_gap(short_id(id) + " is damaged, and was left out");
      if (!record || (!is_cited && (record->is_bookkeeping() || !scope.covers(*record)))) return;
      seen.insert(id);
      writer.add(*record);
      std::ranges::copy(record->question().links, std::back_inserter(wanted));
    };
    for (const std::string& digest : scope.digests().empty() ? std::set<std::string>{""} : scope.digests()) {
      for (const std::string& id : session.store.ids("", digest)) add(id, false);
    }
    for (const std::string& id : session.store.ids("record_finding", "")) add(id, false);
    // The list grows as it is read.
    for (size_t next = 0; next < wanted.size();) add(std::string(wanted[next++]), true);
    answer.data.records = seen.size();
    if (!session.store.query("SELECT 1 FROM obligations LIMIT 1").empty())
      answer.limitations.emplace_back("a bundle holds no ledger of obligations");
    answer.data.bytes = writer.finish(rest);
  }

  Reply run(Session& session, const Request& request) const {
    const TargetScope scope(session, target, request.caller);
    auto answer = about_bundle<Exported>("the workspace");
    answer.data.path = user_path(path);
    std::error_code problem;
    const auto file = std::filesystem::weakly_canonical(answer.data.path, problem);
    if (file.native().starts_with(
            (std::filesystem::weakly_canonical(session.settings.home, problem) / "workspace.sqlite").native()))
      throw Error(ErrorCode::invalid_request, path + " is the workspace itself", "Give another path.");
    if (const auto old =
            std::filesystem::is_regular_file(file, problem) && overwrite ? MappedFile::open(file) : std::nullopt;
        old && is_program(old->bytes()))
      throw Error(ErrorCode::invalid_request, path + " is a program, and rea never changes one", "Give another path.");
    BundleWriter writer(answer.data.path, overwrite);
    session.store.read_at_once([&] { write(session, scope, writer, request.caller, answer); });
    return first_page(session.record(request.tool->name, {}, nullptr, untyped(answer)), request);
  }
};

struct ImportBundle {
  std::string path;

  void declare(Parameters& parameters) { parameters.required("path", path, "Bundle of rea or REA"); }

  // What is said here stands, and the bundle fills in the rest. Gives how many entries it added, and how many it could
  // not.
  static std::pair<uint64_t, uint64_t> merge_annotations(AnnotationLog& log, const std::string& subject,
                                                         const JsonObject& theirs) {
    const AnnotationLog::Revision base = log.latest(subject);
    const JsonObject before = log.entries(base);
    Annotations merged = Annotations::from_entries(before);
    const uint64_t overruled = merged.fill_from(Annotations::from_entries(theirs));
    const JsonObject changes = changed_entries(before, merged.entries());
    log.commit(base, changes);
    return {changes.size(), overruled};
  }

  static void store(Session& session, const BundleFile& bundle, const Caller& caller, Answer<Imported>& answer) {
    Imported& counts = answer.data;
    std::map<std::string, std::vector<std::string>> citations;  // of each finding
    for (const auto& [id, text] : bundle.records()) {
      caller.throw_if_cancelled();
      const Evidence record = bundle.record(id);
      counts.added.records += session.store.retain(record, Store::Origin::imported) ? 1 : 0;
      if (record.operation() == "record_finding") citations[id] = record.question().links;
      if (is_refutation(record)) note_replay(session.store, record);
    }
    for (const auto& [id, text] : bundle.records()) session.store.keep(id);
    for (const auto& [id, links] : citations) {
      for (const std::string& link : links) {
        if (!session.store.keep(link))
          throw Error(ErrorCode::not_found,
                      fmt::format("the finding {} cites {}, which is missing", id, shortened(link, 70)));
      }
    }
    for (const auto& [id, revisions] : bundle.rest.unknowns)
      counts.added.unknowns += session.unknowns.merge(revisions) ? 1 : 0;
    uint64_t overruled = 0;
    for (const auto& [subject, entries] : bundle.rest.annotations) {
      const auto [added, left] = merge_annotations(session.annotations, subject, entries);
      counts.annotations += entries.size();
      counts.added.annotations += added;
      overruled += left;
    }
    if (overruled != 0)
      answer.limitations.push_back(counted(overruled, "annotation") + " gave way to what this workspace says");
  }

  Reply run(Session& session, const Request& request) const {
    const BundleFile bundle(user_path(path));
    auto answer = about_bundle<Imported>("the bundle");
    answer.data.records = bundle.records().size();
    answer.data.unknowns = bundle.rest.unknowns.size();
    answer.limitations.emplace_back("ids show that records are intact, not who made them");
    try {
      session.store.transaction([&] { store(session, bundle, request.caller, answer); });
    } catch (const Error& error) {
      if (error.code() != ErrorCode::not_found) throw;
      throw Error(ErrorCode::evidence_integrity_mismatch, error.message(),
                  "Get a whole copy of the bundle. Nothing was imported.");
    }
    return first_page(session.record(request.tool->name, {{"bundle", bundle.rest.sha256}}, nullptr, untyped(answer)),
                      request);
  }
};

}  // namespace

Tool export_evidence_bundle_tool() {
  return session_tool<ExportBundle, Exported>(
      {.name = "export_evidence_bundle",
       .description = "Write the workspace's Evidence, unknowns and annotations to one JSON file.",
       .manual =
           "The file appears whole or not at all, and only its owner may read it. With `target`, whatever that "
           "target's findings and unknowns cite goes too. Replies that are only about the workspace are left out.",
       .example = "gzip.bundle.json --target /usr/bin/gzip",
       .effects = {.writes_files = true, .discards_data = true}});
}

Tool import_evidence_bundle_tool() {
  return session_tool<ImportBundle, Imported>(
      {.name = "import_evidence_bundle",
       .description = "Add a bundle to the workspace, all or nothing. Every id is recomputed.",
       .manual =
           "The counts are of what the bundle holds, and `added` of what was new. REA's bundles keep their ids. An "
           "unknown that was revised in both places gets one more revision, with the Evidence of both. Where "
           "annotations disagree, the workspace's stand.",
       .example = "gzip.bundle.json",
       .effects = {.writes_files = true}});
}

}  // namespace rea

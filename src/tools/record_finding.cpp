#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "session/quotes.h"
#include "session/session.h"

namespace rea {
namespace {

constexpr size_t most_citations = 200;

BOOST_DEFINE_ENUM_CLASS(ClaimKind, presence, absence)

struct Citation {
  std::optional<std::string> evidence_id, file;
  std::optional<Authority> authority;  // of a file
  std::optional<std::string> quote;
};
BOOST_DESCRIBE_STRUCT(Citation, (), (evidence_id, file, authority, quote))

struct Source {
  std::string evidence_id;
  Authority authority = Authority::shipped_artifact;
  std::optional<std::string> quote;
};
BOOST_DESCRIBE_STRUCT(Source, (), (evidence_id, authority, quote))

struct Finding {
  std::string claim;
  ClaimKind kind = ClaimKind::presence;
  bool rests_on_artifact_alone = true;  // and on no supplied file, and nothing that an analyst said
  std::optional<bool> rests_on_supplied_file;
  std::vector<Source> citations;
};
BOOST_DESCRIBE_STRUCT(Finding, (), (claim, kind, rests_on_artifact_alone, rests_on_supplied_file, citations))

struct Problem {
  uint64_t citation = 0;
  std::string problem;
  std::string mend;
};
BOOST_DESCRIBE_STRUCT(Problem, (), (citation, problem, mend))

Evidence supplied_file(const Citation& citation, const Caller& caller) {
  const Authority authority = citation.authority.value_or(Authority::historical_reference);
  if (!is_second_hand(authority))
    throw Error(ErrorCode::invalid_request,
                "a supplied file cannot have the authority " + std::string(name_of(authority)),
                "Give historical-reference or external-service.");
  const FileVersion file = FileVersion::of(user_path(*citation.file));
  const std::string text = read_text_file(file.path);
  if (text.contains('\0'))
    throw Error(ErrorCode::invalid_request, file.path.string() + " is not text",
                "Save its text to a file, or analyse it and cite that Evidence.");
  JsonArray lines;
  for (std::string_view line : split(text, '\n'))
    lines.push_back(JsonObject{{"text", valid_utf8(line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0)))}});
  Question question = Session::question("supply_file", {});
  question.subject = Subject{file.path.filename(), {file.sha256(caller.stop)}, "text", {}, file.path};
  Answer<Json> answer{{Confidence::observed, authority}, JsonObject{{"lines", std::move(lines)}}};
  answer.coverage.add_scope({"the file"});
  answer.limitations.emplace_back("a user supplied this; it was not seen in the shipped artifact");
  return {question, std::move(answer)};
}

// A view is as sure and as complete as it says, but what it may be quoted for is the result that it is a view of.
struct Cited {
  Evidence evidence;
  Quotable result;
  bool is_supplied = false;
};

Cited cited(Store& store, const Evidence& evidence) {
  const Evidence whole = store.viewed(evidence);
  return {evidence, Quotable(whole), whole.rests_on_supplied_file() || is_second_hand(whole.grounds().authority)};
}

struct RecordFinding {
  std::string claim;
  std::vector<Citation> citations;
  Confidence confidence = Confidence::inferred;
  ClaimKind kind = ClaimKind::presence;

  void declare(Parameters& parameters) {
    parameters.required("claim", claim, "What you conclude");
    parameters.required("citations", citations, "{evidence_id,quote}, or {file,quote} for a document");
    parameters.optional("confidence", confidence, "At most its sources'");
    parameters.optional("kind", kind, "absence needs complete coverage");
  }

  // Throws what is wrong, and what would mend it.
  void check(const Citation& citation, const Cited& read) const {
    const Evidence& source = read.evidence;
    const Quotable& result = read.result;
    const std::string id = citation.file ? *citation.file : short_id(source.id());
    const auto refuse = [&](const std::string& problem, const std::string& mend) {
      throw Error(ErrorCode::unsupported_claim, id + ' ' + problem, mend);
    };
    const Grounds grounds = source.grounds();
    const std::string quote = single_spaced(citation.quote.value_or(""));
    if (source.is_bookkeeping())
      refuse("is about the workspace, and shows nothing of a target", "Cite the result of an analysis.");
    if (quote.empty() && kind != ClaimKind::absence)
      refuse("is cited with no quote", "Quote the part of it that carries the claim.");
    if (!result.holds(quote)) {
      const std::optional<std::string> nearest = result.nearest(quote);
      refuse("does not hold the quote",
             "Quote its result word for word." + (nearest ? " The nearest line is: " + *nearest : ""));
    }
    if (read.is_supplied && (confidence != Confidence::inferred || kind == ClaimKind::absence))
      refuse("rests on a supplied file, which shows nothing of the shipped artifact",
             "Claim presence as inferred, or cite an analysis in its place.");
    if (grounds.confidence > confidence)
      refuse(fmt::format("is only {}, and the claim is {}", name_of(grounds.confidence), name_of(confidence)),
             fmt::format("Claim it as {}, or cite surer Evidence.", name_of(grounds.confidence)));
    if (kind == ClaimKind::absence && grounds.coverage.status != CoverageStatus::complete)
      refuse(fmt::format("has {} coverage ({}), so it cannot show an absence", name_of(grounds.coverage.status),
                         joined(grounds.coverage.gaps, "; ")),
             "Cite a result whose coverage is complete, or keep the question open with record_unknown.");
  }

  std::vector<const Cited*> checked_sources(Session& session, const Caller& caller,
                                            std::map<std::string, Cited>& read) const {
    std::vector<const Cited*> sources;
    std::vector<Problem> problems;
    for (uint64_t index = 0; index < citations.size(); ++index) {
      const Citation& citation = citations[index];
      try {
        if (citation.file.has_value() == citation.evidence_id.has_value())
          throw Error(ErrorCode::invalid_request, "it must have either evidence_id or file");
        const std::string key =
            citation.evidence_id.value_or(json_text(JsonArray{to_json(citation.file), to_json(citation.authority)}));
        if (!read.contains(key)) {
          const Evidence source = citation.file ? supplied_file(citation, caller) : session.store.get(key);
          read.emplace(key, cited(session.store, source));
        }
        check(citation, read.at(key));
        sources.push_back(&read.at(key));
      } catch (const Error& error) {
        if (error.code() == ErrorCode::workspace_unavailable || error.code() == ErrorCode::cancelled) throw;
        problems.push_back({index, error.message(), std::string(text_of(error.to_json().at("remediation")))});
      }
    }
    if (problems.empty()) return sources;
    throw Error(ErrorCode::unsupported_claim,
                fmt::format("citations[{}]: {}", problems[0].citation, problems[0].problem), problems[0].mend)
        .with("problems", to_json(problems));
  }

  Reply run(Session& session, const Request& request) const {
    if (single_spaced(claim).empty()) throw Error(ErrorCode::invalid_request, "claim is blank");
    if (citations.empty())
      throw Error(ErrorCode::unsupported_claim, "it cites nothing", "Give citations: [{evidence_id, quote}].");
    if (citations.size() > most_citations)
      throw Error(ErrorCode::invalid_request, fmt::format("a finding has at most {} citations", most_citations));
    std::map<std::string, Cited> read;
    const std::vector<const Cited*> sources = checked_sources(session, request.caller, read);

    Answer<Finding> answer{{confidence, Authority::analyst_inference}, {std::string(trimmed(claim)), kind}};
    answer.limitations.emplace_back("this checks the citations, not the reasoning");
    Question question = Session::question(request.tool->name, {});
    std::set<std::string> links;
    std::set<std::string> subjects, untested;
    for (size_t index = 0; const Cited* next : sources) {
      const Evidence* source = &next->evidence;
      const Grounds grounds = source->grounds();
      answer.data.citations.push_back({source->id(), grounds.authority, citations[index++].quote});
      if (next->is_supplied) answer.data.rests_on_supplied_file = true;
      for (const std::string& limitation : grounds.limitations) {
        if (limitation.starts_with(never_run_prefix)) untested.insert(limitation);
        if (limitation.starts_with("an analyst") && std::ranges::count(answer.limitations, limitation) == 0)
          answer.limitations.push_back(limitation);
      }
      answer.data.rests_on_artifact_alone &= !next->is_supplied && answer.limitations.size() == 1;
      answer.coverage.merge(grounds.coverage);
      links.insert(source->id());
      if (is_second_hand(grounds.authority)) continue;
      for (std::string& subject : source->subjects()) subjects.insert(std::move(subject));
      if (!question.subject) question.subject = source->question().subject;
    }
    answer.limitations.insert(answer.limitations.end(), untested.begin(), untested.end());
    question.links.assign(links.begin(), links.end());
    question.parameters["subjects"] = JsonArray(subjects.begin(), subjects.end());
    Evidence finding(question, untyped(answer));
    session.store.transaction([&] {
      // A collection may have taken a source since it was read.
      for (const Cited* source : sources) {
        if (!session.store.has(source->evidence.id())) session.store.retain(source->evidence);
      }
      session.store.retain(finding);
      session.store.keep(finding.id());
    });
    return first_page(std::move(finding), request);
  }
};

}  // namespace

Tool record_finding_tool() {
  return session_tool<RecordFinding, Finding>(
      {.name = "record_finding",
       .description = "Keep a conclusion with quotes from its Evidence. Refused if they do not carry it. Checks the "
                      "citations, not the reasoning.",
       .manual =
           "It is refused as `unsupported_claim`, with each problem and what would mend it, if a record is missing, a "
           "quote is not in its result, `confidence` is above that of any source, or an `absence` rests on coverage "
           "that is not complete. Spacing in a quote does not count, and an absence needs no quote. `file` is text "
           "of up to 16 MiB, such as old source; it is retained whole, with the `authority` `historical-reference` "
           "(the default) or `external-service`, and carries only an inferred presence. An accepted finding is "
           "`analyst-inference` Evidence, and list_unknowns lists it.",
       .example = R"('It checks a magic number' '[{"evidence_id": "ev_a9cdcf5e03b6", "quote": "not in gzip format"}]')",
       .effects = {.writes_files = true}});
}

}  // namespace rea

#include "session/obligations.h"

#include <fmt/core.h>

#include "base/json_list.h"
#include "domain/capture_comparison.h"
#include "domain/replay.h"
#include "workspace/replay_log.h"

namespace rea {
namespace {

using enum ObligationStatus;

constexpr std::string_view replay_tool = "verify_reconstruction", comparison_tool = "compare_functions";

// The file and the function of each side that is in a target.
std::vector<std::pair<std::string, Address>> sides_of(const Evidence& evidence) {
  const auto place = [&](std::string_view key) {
    return parse_address(text_of(member(member(evidence.data(), key), "address"))).value_or(Address());
  };
  if (evidence.operation() == replay_tool) return {{std::string(evidence.subject_sha256()), place("function")}};
  const auto subjects = from_json<std::vector<std::string>>(evidence.record().at("parameters").at("subjects"));
  return {{subjects.at(0), place("left")}, {subjects.at(1), place("right")}};
}

// The same for two replays of one source against one function.
std::string pairing_of(const Evidence& replay) {
  std::string text = fmt::format("{} {} {}", replay.subject_sha256(), hex(sides_of(replay)[0].second),
                                 text_of(member(replay.data(), "signature")));
  for (const SourceFile& source : from_json<std::optional<std::vector<SourceFile>>>(member(replay.data(), "sources"))
                                      .value_or(std::vector<SourceFile>()))
    text += source.text_sha256;
  return text;
}

// An unchanged comparison of two runs, beside all others of the same two programs.
Standing among_other_runs(Store& store, const Evidence& cited) {
  const auto pair_of = [](const Evidence& evidence) {
    const std::vector<std::string> subjects = evidence.subjects();
    return std::set(subjects.begin(), subjects.end());
  };
  std::vector<std::string> compared;
  for (const Json& row : rows_of(member(cited.data(), "dimensions")))
    compared.emplace_back(text_of(member(row, "dimension")));
  Standing standing{closed, "on one input they agree in " + joined(compared, ", ")};
  for (const std::string& subject : pair_of(cited)) {
    for (const std::string& id : store.ids(capture_comparison_tool, subject)) {
      const std::optional<Evidence> other = store.find(id);
      if (!other || pair_of(*other) != pair_of(cited) || member(other->data(), "status") != "changed" ||
          other->data().contains("scenario_differences"))
        continue;
      const auto is_same = [&](std::string_view name) {
        return member(other->record().at("parameters"), name) == member(cited.record().at("parameters"), name);
      };
      if (is_same("scenario") && is_same("dimensions") && is_same("normalize") && is_same("ignore"))
        return {failed, "the same comparison of other runs differs in " + short_id(id)};
      standing.caveats = {"with other input or rules, these programs differ in " + short_id(id)};
    }
  }
  return standing;
}

}  // namespace

void ObligationAudit::require_fit(const Obligation& obligation, const Evidence& evidence) const {
  const auto refuse = [&](const std::string& problem) {
    throw Error(ErrorCode::unsupported_claim, short_id(evidence.id()) + ' ' + problem,
                "Cite verify_reconstruction of your source, or compare_functions or compare_captures of the original "
                "and your build.");
  };
  if (evidence.operation() != replay_tool && evidence.operation() != comparison_tool &&
      evidence.operation() != capture_comparison_tool)
    refuse(fmt::format("is from {}, which compares nothing", evidence.operation()));
  if (evidence.operation() == replay_tool && member(evidence.data(), "sources").is_null())
    refuse("checks pseudocode, not a reimplementation");
  if (const Json& names = member(evidence.data(), "scenario_differences"); names.is_array())
    refuse("compares runs that differ in their " + joined(from_json<std::vector<std::string>>(names), ", "));
  const auto sides = sides_of(evidence);
  if (sides.size() == 2 && sides[0].first == sides[1].first) refuse("compares a file with itself");
  const auto is_meant = [&](const auto& side) {
    return obligation.target_sha256.value_or(side.first) == side.first &&
           obligation.function.value_or(side.second) == side.second;
  };
  if (std::ranges::none_of(sides, is_meant))
    refuse(fmt::format("is about another {} than {} is", obligation.function ? "function" : "file",
                       in_quotes(obligation.name)));
}

// Empty if it cannot be read.
const std::string& ObligationAudit::digest_now(const std::string& path, bool is_source) {
  const auto [known, is_new] = digests_.try_emplace(path);
  try {
    if (is_new)
      known->second = is_source ? source_digest(read_text_file(path))
                                : session_.identify(TargetPath::parse(path), caller_).digest.sha256;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::cancelled) throw;
  }
  return known->second;
}

std::optional<std::string> ObligationAudit::refutation_of(const Evidence& evidence) {
  for (const Evidence& other :
       find_refutations(session_.store, evidence.subject_sha256(), sides_of(evidence)[0].second, INT32_MAX)) {
    if (pairing_of(other) == pairing_of(evidence)) return other.id();
  }
  return std::nullopt;
}

Standing ObligationAudit::by_replay(const Evidence& evidence) {
  for (const auto& [path, digest] : from_json<std::vector<SourceFile>>(evidence.data().at("sources"))) {
    if (path && digest_now(*path, true) != digest)
      return {open, *path + (digest_now(*path, true).empty() ? " cannot be read" : " has changed")};
  }
  const Json& verdict = member(evidence.data(), "verdict");
  if (verdict == "differs")
    return {failed, fmt::format("it differs in its {}",
                                text_of(member(member(evidence.data(), "counterexample"), "difference")))};
  if (const auto other = refutation_of(evidence)) return {failed, "the same source differs in " + short_id(*other)};
  if (verdict != "agrees") return {open, std::string(text_of(member(evidence.data(), "reason")))};
  return {closed};
}

Standing ObligationAudit::by_comparison(const Evidence& evidence) {
  for (const std::string& id : evidence.question().links) {
    const std::optional<Evidence> side = session_.store.find(id);
    const Observed<Subject> subject = side ? side->question().subject : Observed<Subject>();
    if (!subject) return {open, short_id(id) + " is no longer retained"};
    if (const std::string& now = digest_now(subject->local_path, false); now != subject->digest.sha256)
      return {open, subject->local_path + (now.empty() ? " cannot be read" : " has changed")};
  }
  const Json& status = member(evidence.data(), "status");
  if (status == "unchanged")
    return evidence.operation() == capture_comparison_tool ? among_other_runs(session_.store, evidence)
                                                           : Standing{closed};
  if (status != "changed") return {open, "the comparison is unknown"};
  const std::string_view dimension = text_of(member(member(evidence.data(), "first_divergence"), "dimension"));
  return {failed,
          dimension.empty() ? "the two functions' code differs" : fmt::format("the runs differ in {}", dimension)};
}

Standing ObligationAudit::standing_of(const Obligation& obligation) {
  if (!obligation.evidence_id) return {open};
  const std::optional<Evidence> evidence = session_.store.find(*obligation.evidence_id);
  if (!evidence) return {open, "its Evidence is no longer retained"};
  Standing standing = evidence->operation() == replay_tool ? by_replay(*evidence) : by_comparison(*evidence);
  if (standing.status != closed) return standing;
  const Grounds grounds = evidence->grounds();
  if (const Json& cases = member(evidence->data(), "cases"); cases.is_number())
    standing.reason = "it agrees on " + counted(cases.to_number<uint64_t>(), "case");
  std::ranges::copy(grounds.coverage.gaps, std::back_inserter(standing.caveats));
  std::ranges::copy_if(grounds.limitations, std::back_inserter(standing.caveats), [](const std::string& limitation) {
    return !limitation.starts_with("an analyst") && !limitation.ends_with("not proof");
  });
  return standing;
}

std::map<std::string, std::vector<Obligation>> obligation_ledgers(Store& store) {
  std::map<std::string, std::vector<Obligation>> ledgers;
  for (const Database::Row& row : store.query("SELECT ledger, record FROM obligations ORDER BY rowid"))
    ledgers[row[0]].push_back(from_json<Obligation>(parse_json(row[1], "an obligation")));
  return ledgers;
}

}  // namespace rea

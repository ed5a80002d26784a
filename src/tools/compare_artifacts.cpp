#include <fmt/core.h>

#include <algorithm>

#include "domain/function_comparison.h"
#include "domain/line_diff.h"
#include "session/builds.h"

namespace rea {
namespace {

constexpr size_t most_diffs = 50;

struct MemberChange {
  std::string member;
  ChangeStatus status = ChangeStatus::unchanged;
  Observed<uint64_t> left_size, right_size;
};
BOOST_DESCRIBE_STRUCT(MemberChange, (), (member, status, left_size, right_size))

struct ArtifactComparison {
  ChangeStatus status = ChangeStatus::unchanged;  // of the bytes
  Observed<std::map<ChangeStatus, uint64_t>> summary;
  std::optional<std::vector<DiffText>> diff;
  Observed<std::vector<FunctionChange>> functions;
  std::vector<MemberChange> members;
};
BOOST_DESCRIBE_STRUCT(ArtifactComparison, (), (status, summary, diff, functions, members))

std::vector<MemberChange> compare_members(const Target& left, const Target& right) {
  const auto members_of = [](const Target& target) {
    return target.probe.members.value_or(std::vector<Member>{{".", target.probe.size, target.subject.digest.sha256}});
  };
  const std::vector<Member> ones = members_of(left);
  const std::vector<Member> others = members_of(right);
  std::vector<MemberChange> rows;
  for (const Member& one : ones) {
    const auto other = std::ranges::find(others, one.member, &Member::member);
    rows.push_back(other == others.end()
                       ? MemberChange{one.member, ChangeStatus::removed, one.size}
                       : MemberChange{one.member,
                                      one.sha256 == other->sha256 ? ChangeStatus::unchanged : ChangeStatus::changed,
                                      one.size, other->size});
  }
  for (const Member& other : others) {
    if (std::ranges::count(ones, other.member, &Member::member) == 0)
      rows.push_back({other.member, ChangeStatus::added, {}, other.size});
  }
  return rows;
}

struct CompareArtifacts {
  std::string left, right;
  bool diff = false;
  std::optional<std::string> provider;
  std::optional<LoadOptions> load;
  Paging paging;

  void declare(Parameters& parameters) {
    parameters.required("left", left, "Older file");
    parameters.required("right", right, "Newer file");
    parameters.optional("diff", diff, "Add pseudocode diffs");
    declare_engine(parameters, provider, load);
    paging.declare(parameters);
  }

  static void add_diffs(Session& session, const Target& one, const Target& other, const Caller& caller,
                        Answer<ArtifactComparison>& answer) {
    const auto lines_of = [&](const Target& target, Address function) {
      const Json code =
          session.ask_worker(target, decompile_task, to_json(SourceRequest{hex(function)}).as_object(), caller);
      const std::vector<std::string_view> lines = split(trimmed(text_of(code)), '\n');
      return std::vector<std::string>(lines.begin(), lines.end());
    };
    std::vector<DiffText>& text = answer.data.diff.emplace();
    for (size_t count = 0; const FunctionChange& row : *answer.data.functions) {
      if (row.status != ChangeStatus::changed) continue;
      if (++count > most_diffs)
        return void(answer.limitations.push_back(
            fmt::format("the first {} changes have a diff; compare_functions gives any other", most_diffs)));
      const LineDiff found = diff_pseudocode(lines_of(one, *row.left), lines_of(other, *row.right));
      text.push_back({fmt::format("@@ {} {} {}{}", row.name, hex(*row.left), hex(*row.right),
                                  found.lines.empty() ? ": the change does not show in the pseudocode" : "")});
      for (const std::string& line : found.lines) text.push_back({line});
    }
  }

  void add_functions(Session& session, const Target& one, const Target& other, const Caller& caller,
                     Answer<ArtifactComparison>& answer) const {
    ComparedBuilds compared = compare_targets(session, one, other, caller);
    auto& summary = answer.data.summary.emplace();
    boost::mp11::mp_for_each<boost::describe::describe_enumerators<ChangeStatus>>(
        [&](auto status) { summary[status.value] = 0; });
    for (const FunctionChange& row : compared.functions) ++summary[row.status];
    answer.data.functions = std::move(compared.functions);
    answer.rest_on(Confidence::inferred);
    for (const auto& [side, print] : {std::pair("left: ", &compared.left), std::pair("right: ", &compared.right)}) {
      for (const std::string& gap : print->coverage.gaps) answer.coverage.add_gap(side + gap);
    }
    answer.coverage.add_scope({"functions and the data that they refer to"});
    if (const auto& ranges = compared.loose_changes; !ranges.empty()) {
      answer.coverage.add_gap(
          fmt::format("data that no function is seen to use differs at {}, the first from {} to {} on the right",
                      counted(ranges.size(), "place"), hex(ranges[0].start), hex(ranges[0].end)));
    }
    if (summary[ChangeStatus::unknown] != 0)
      answer.coverage.add_gap(counted(summary[ChangeStatus::unknown], "function") + " could not be paired or compared");
    if (one.subject.architecture.value_or("") != other.subject.architecture.value_or(""))
      answer.limitations.emplace_back("the builds are for different processors, so every function differs");
    if (!one.annotations.digest.empty() || !other.annotations.digest.empty())
      answer.limitations.emplace_back("some names may be an analyst's; they play no part in the matching");
    if (diff) add_diffs(session, one, other, caller, answer);
  }

  Answer<Json> compare(Session& session, const Target& one, const Target& other, const Caller& caller) const {
    Answer<ArtifactComparison> answer;
    answer.confidence = Confidence::derived;
    answer.coverage.add_scope({"bytes"});
    answer.limitations.emplace_back(static_equality_caveat);
    answer.data.members = compare_members(one, other);
    if (one.subject.digest.sha256 != other.subject.digest.sha256) answer.data.status = ChangeStatus::changed;
    try {
      if (one.probe.members || other.probe.members)
        throw Error(ErrorCode::capability_unavailable, "name a member of each, as FILE!MEMBER");
      add_functions(session, one, other, caller, answer);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::capability_unavailable) throw;
      answer.coverage.add_gap("functions were not compared: " + error.message());
    }
    return untyped(answer);
  }

  Reply run(Session& session, const Request& request) const {
    const Target one = session.resolve(TargetPath::parse(left), {provider, load}, request.caller);
    const Target other = session.resolve(TargetPath::parse(right), {provider, load}, request.caller);
    Question question = Session::question(
        request.tool->name,
        {{"subjects", JsonArray{one.subject.digest.sha256, other.subject.digest.sha256}}, {"diff", diff}});
    question.subject = other.subject;
    question.provider = other.provider.identity;
    question.profile =
        AnalysisProfile::of(question.provider, {{"left", one.profile.digest}, {"right", other.profile.digest}});
    return first_page(session.recall(question, one.provider.is_live || other.provider.is_live,
                                     [&] {
                                       Answer<Json> answer = compare(session, one, other, request.caller);
                                       for (const Target* side : {&one, &other}) declare_caveats(*side, answer);
                                       return answer;
                                     }),
                      request);
  }
};

// Those that are unchanged are most of the rows, and the summary says all that there is to say of them.
FirstPage first_page_rows(const JsonObject& /*arguments*/, const JsonObject& data) {
  const JsonArray* rows = member(data, "functions").if_array();
  if (rows == nullptr) return {};
  return {{"functions", std::ranges::count_if(*rows, [](const Json& row) { return row.at("status") != "unchanged"; })}};
}

}  // namespace

Tool compare_artifacts_tool() {
  Tool tool = session_tool<CompareArtifacts, ArtifactComparison>(
      {.name = "compare_artifacts",
       .description = "Match the functions of two builds, stripped or not: changed, added, removed, unknown or "
                      "unchanged, real changes first.",
       .manual =
           "`differs` says what changed: `instructions`, `constants`, `strings`, `callees`, the `data` that it refers "
           "to, or which `globals` it uses. `similarity` is in percent. A function is `unknown` if it has no "
           "partner though one is like it, or if it could not be read whole. `left` or `right` is null where a "
           "build has none. The first page of text leaves the unchanged to `next`. `diff` gives the pseudocode "
           "diffs of the first 50 changes.",
       .example = "/usr/bin/true /usr/bin/false --diff"});
  tool.first_page_rows = first_page_rows;
  tool.takes_snapshot = true;
  return tool;
}

}  // namespace rea

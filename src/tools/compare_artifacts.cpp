#include <fmt/core.h>

#include <algorithm>

#include "domain/function_comparison.h"
#include "domain/line_diff.h"
#include "domain/member_comparison.h"
#include "domain/used_data.h"

#include "session/builds.h"
#include "session/container.h"

namespace rea {
namespace {

constexpr size_t most_diffs = 50;

struct ArtifactComparison {
  ChangeStatus status = ChangeStatus::unchanged;  // of the bytes
  Observed<std::map<ChangeStatus, uint64_t>> summary;
  std::optional<std::vector<DiffText>> diff;
  Observed<std::vector<FunctionChange>> functions;
  std::optional<std::map<MemberStatus, uint64_t>> member_summary;
  std::vector<MemberChange> members;
};
BOOST_DESCRIBE_STRUCT(ArtifactComparison, (), (status, summary, diff, functions, member_summary, members))

template <class Status>
std::map<Status, uint64_t> zero_counts() {
  std::map<Status, uint64_t> counts;
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<Status>>(
      [&](auto status) { counts[status.value] = 0; });
  return counts;
}

// Two apps are a pair if any of their files are.
std::vector<std::pair<const MemberFacts*, const MemberFacts*>> changed_joints(const Listing& left, const Listing& right,
                                                                              std::span<const MemberChange> members) {
  std::map<std::string, std::string> partners{{std::string(scripts_member), std::string(scripts_member)}};
  for (const MemberChange& row : members) {
    if (row.left != nullptr && row.right != nullptr && row.left->app && row.right->app)
      partners.emplace(*row.right->app, *row.left->app);
  }
  std::vector<std::pair<const MemberFacts*, const MemberFacts*>> pairs;
  for (const auto& [name, old_name] : partners) {
    const MemberFacts *older = left.joint(old_name), *newer = right.joint(name);
    if (older != nullptr && newer != nullptr && *older->sha256 != *newer->sha256) pairs.emplace_back(older, newer);
  }
  return pairs;
}

class Comparison {
 public:
  Comparison(Session& session, const Caller& caller, bool with_diffs) : session_(session), caller_(caller) {
    answer_.confidence = Confidence::derived;
    answer_.coverage.add_scope({"bytes"});
    answer_.limitations.emplace_back(static_equality_caveat);
    if (with_diffs) answer_.data.diff.emplace();
  }

  Answer<Json> of_files(const Target& one, const Target& other) && {
    const bool is_same = one.subject.digest.sha256 == other.subject.digest.sha256;
    answer_.data.status = is_same ? ChangeStatus::unchanged : ChangeStatus::changed;
    answer_.data.members = {{is_same ? MemberStatus::unchanged : MemberStatus::changed, ".", other.facts.kind,
                             one.facts.size, other.facts.size}};
    add_functions(one, other, std::nullopt, answer_);
    return finished();
  }

  Answer<Json> of_containers(const Container& one, const Container& other) && {
    ArtifactComparison& data = answer_.data;
    data.members = compare_members(one.listing(), other.listing());
    auto& counts = data.member_summary.emplace(zero_counts<MemberStatus>());
    for (const MemberChange& row : data.members) ++counts[row.status];
    for (const auto& [side, container] : {std::pair("left: ", &one), std::pair("right: ", &other)}) {
      for (const std::string& gap : container->listing().coverage().gaps) answer_.coverage.add_gap(side + gap);
    }
    answer_.coverage.add_scope({"members"});
    const bool is_same = one.whole().subject.digest.sha256 == other.whole().subject.digest.sha256;
    const bool has_changes = counts[MemberStatus::unchanged] + counts[MemberStatus::unknown] != data.members.size();
    if (answer_.coverage.status != CoverageStatus::complete) data.status = ChangeStatus::unknown;
    if (has_changes || !is_same) data.status = ChangeStatus::changed;
    if (!has_changes && !is_same && counts[MemberStatus::unknown] == 0)
      answer_.limitations.emplace_back("no member differs: the change is in headers, times, order or packing");

    data.summary = zero_counts<ChangeStatus>();
    data.functions.emplace();
    MemberGrounds grounds(answer_);
    for (const MemberChange& row : data.members) {
      if (row.status != MemberStatus::changed || row.left->sha256.value_or("") == row.right->sha256.value_or(""))
        continue;
      if (row.left->role != MemberRole::program || row.right->role != MemberRole::program) continue;
      if (row.left->app && row.right->app) continue;
      caller_.progress("comparing " + row.member);
      Grounds part;
      add_functions(one.program(*row.left), other.program(*row.right), row.member, part);
      grounds.add(*row.right, part);
    }
    for (const auto& [older, newer] : changed_joints(one.listing(), other.listing(), data.members)) {
      caller_.progress(newer->kind == "dex" ? "comparing the app" : "comparing the scripts");
      Grounds part;
      add_functions(one.program(*older), other.program(*newer), std::nullopt, part);
      grounds.add(*newer, part);
    }
    grounds.finish();
    // Code that logs its line numbers has other constants after every edit above it, in every program that links it.
    std::ranges::stable_sort(*data.functions, {}, [](const FunctionChange& row) {
      const auto is_major = [](Difference part) {
        return part == Difference::instructions || part == Difference::strings || part == Difference::callees;
      };
      return std::pair(row.differs && std::ranges::none_of(*row.differs, is_major), row.status);
    });
    return finished();
  }

 private:
  Answer<Json> finished() {
    if (diffs_ > most_diffs) {
      answer_.limitations.push_back(
          fmt::format("the first {} changes have a diff; compare_functions gives any other", most_diffs));
    }
    return untyped(answer_);
  }

  std::vector<std::string> data_changes(const Target& one, const Target& other, const FunctionChange& row) {
    const auto differs_in = [&](Difference part) { return std::ranges::count(*row.differs, part) != 0; };
    if (!differs_in(Difference::data) || differs_in(Difference::instructions)) return {};
    const auto data_of = [&](const Target& target, Address function) {
      return from_json<std::vector<UsedObject>>(
          session_.ask_worker(target, used_data_task, {{"function", hex(function)}}, caller_));
    };
    return diff_data(data_of(one, *row.left), data_of(other, *row.right));
  }

  void add_diff(const Target& one, const Target& other, const FunctionChange& row) {
    const auto lines_of = [&](const Target& target, Address function) {
      const Json code =
          session_.ask_worker(target, decompile_task, to_json(SourceRequest{hex(function)}).as_object(), caller_);
      const std::vector<std::string_view> lines = split(trimmed(text_of(code)), '\n');
      return std::vector<std::string>(lines.begin(), lines.end());
    };
    const auto diff_of = other.facts.kind == "javascript" ? diff_source : diff_pseudocode;
    LineDiff found = diff_of(lines_of(one, *row.left), lines_of(other, *row.right));
    std::ranges::move(data_changes(one, other, row), std::back_inserter(found.lines));
    std::vector<DiffText>& text = *answer_.data.diff;
    text.push_back(
        {fmt::format("@@ {}{} {} {}{}", row.member ? *row.member + '#' : "", row.name, hex(*row.left), hex(*row.right),
                     found.lines.empty() ? ": the change does not show in the pseudocode" : "")});
    for (const std::string& line : found.lines) text.push_back({line});
  }

  static void declare_limits(const Target& one, const Target& other, const ComparedBuilds& compared, Grounds& grounds) {
    grounds.rest_on(Confidence::inferred);
    for (const auto& [side, print] : {std::pair("left: ", &compared.left), std::pair("right: ", &compared.right)}) {
      for (const std::string& gap : print->coverage.gaps) grounds.coverage.add_gap(side + gap);
    }
    if (const auto& ranges = compared.loose_changes; !ranges.empty()) {
      grounds.coverage.add_gap(
          fmt::format("data that no function is seen to use differs at {}, the first from {} to {} on the right",
                      counted(ranges.size(), "place"), hex(ranges[0].start), hex(ranges[0].end)));
    }
    if (const auto count = std::ranges::count(compared.functions, ChangeStatus::unknown, &FunctionChange::status))
      grounds.coverage.add_gap(counted(count, "function") + " could not be paired or compared");
    if (!is_joint(other.facts) && one.subject.architecture.value_or("") != other.subject.architecture.value_or(""))
      grounds.limitations.emplace_back("the builds are for different processors, so every function differs");
    if (!one.annotations.digest.empty() || !other.annotations.digest.empty())
      grounds.limitations.emplace_back("some names may be an analyst's; they play no part in the matching");
  }

  void add_functions(const Target& one, const Target& other, const std::optional<std::string>& member,
                     Grounds& grounds) {
    ArtifactComparison& data = answer_.data;
    try {
      if (one.is_container() || other.is_container())
        throw Error(ErrorCode::capability_unavailable, "only one is a container; name a member of it, as FILE!MEMBER");
      ComparedBuilds compared = compare_targets(session_, one, other, caller_);
      declare_limits(one, other, compared, grounds);
      answer_.coverage.add_scope({"functions and the data that they refer to"});
      if (!data.summary) data.summary = zero_counts<ChangeStatus>();
      if (!data.functions) data.functions.emplace();
      for (FunctionChange& row : compared.functions) {
        ++(*data.summary)[row.status];
        if (member) row.member = member;
        // A container may hold millions.
        if ((!member && !is_joint(other.facts)) || row.status != ChangeStatus::unchanged)
          data.functions->push_back(row);
      }
      for (const FunctionChange& row : compared.functions) {
        if (data.diff && row.status == ChangeStatus::changed && ++diffs_ <= most_diffs) add_diff(one, other, row);
      }
    } catch (const Error& error) {
      if (!is_members_fault(error)) throw;
      grounds.coverage.add_gap("functions were not compared: " + error.message());
    }
  }

  Session& session_;
  const Caller& caller_;
  Answer<ArtifactComparison> answer_;
  size_t diffs_ = 0;
};

struct CompareArtifacts {
  std::string left, right;
  bool diff = false;
  std::optional<std::string> provider;
  std::optional<LoadOptions> load;
  Paging paging;

  void declare(Parameters& parameters) {
    parameters.required("left", left, "Older file or container");
    parameters.required("right", right, "Newer one");
    parameters.optional("diff", diff, "Add pseudocode diffs");
    declare_engine(parameters, provider, load);
    paging.declare(parameters);
  }

  Reply recalled(Session& session, const Request& request, const Target& one, const Target& other,
                 const std::function<Answer<Json>(Comparison)>& compare) const {
    Question question = Session::question(
        request.tool->name,
        {{"subjects", JsonArray{one.subject.digest.sha256, other.subject.digest.sha256}}, {"diff", diff}});
    question.subject = other.subject;
    question.provider = other.provider.identity;
    question.profile =
        AnalysisProfile::of(question.provider, {{"left", one.profile.digest}, {"right", other.profile.digest}});
    const auto work = [&] {
      Answer<Json> answer = compare({session, request.caller, diff});
      for (const Target* side : {&one, &other}) declare_caveats(*side, answer);
      return answer;
    };
    return first_page(session.recall(question, one.provider.is_live || other.provider.is_live, work), request);
  }

  Reply run(Session& session, const Request& request) const {
    const Target one = session.resolve(TargetPath::parse(left), {provider, load}, request.caller);
    const Target other = session.resolve(TargetPath::parse(right), {provider, load}, request.caller);
    if (!one.is_container() || !other.is_container()) {
      return recalled(session, request, one, other,
                      [&](Comparison comparison) { return std::move(comparison).of_files(one, other); });
    }
    if (provider.value_or("builtin") != "builtin")
      throw Error(ErrorCode::capability_unavailable, "only builtin compares containers",
                  "Leave provider out, or name a member of each.");
    Container older(session, one, request.caller), newer(session, other, request.caller);
    older.add_programs();
    newer.add_programs();
    return recalled(session, request, older.whole(), newer.whole(),
                    [&](Comparison comparison) { return std::move(comparison).of_containers(older, newer); });
  }
};

// Those that are unchanged are most of the rows, and the summary says all that there is to say of them.
FirstPage first_page_rows(const JsonObject& /*arguments*/, const JsonObject& data) {
  FirstPage page;
  for (const char* list : {"functions", "members"}) {
    const JsonArray* rows = member(data, list).if_array();
    if (rows != nullptr && rows->size() > 1)
      page[list] = std::ranges::count_if(*rows, [](const Json& row) { return row.at("status") != "unchanged"; });
  }
  return page;
}

}  // namespace

Tool compare_artifacts_tool() {
  Tool tool = session_tool<CompareArtifacts, ArtifactComparison>(
      {.name = "compare_artifacts",
       .description = "Match the functions of two builds, stripped or not, or the members of two containers and the "
                      "functions in them. Real changes first.",
       .manual =
           "`differs` says what changed: `instructions`, `constants`, `strings`, `callees`, the `data` that it refers "
           "to, or which `globals` it uses. `similarity` is in percent. A function is `unknown` if it has no "
           "partner though one is like it, or if it could not be read whole. `left` or `right` is null where a "
           "build has none. The first page of text leaves the unchanged to `next`. `diff` gives the pseudocode "
           "diffs of the first 50 changes, and where only their data differs, its rows. Members of containers are "
           "`changed`, `added`, `removed`, `moved`, `unknown` "
           "or `unchanged`, and `functions` has those that are not unchanged in each changed program, with their "
           "`member`. The scripts of each container are one program, and so are the DEX files of an app, so a function "
           "is paired whatever file it is in.",
       .example = "/usr/bin/true /usr/bin/false --diff"});
  tool.first_page_rows = first_page_rows;
  tool.takes_snapshot = true;
  return tool;
}

}  // namespace rea

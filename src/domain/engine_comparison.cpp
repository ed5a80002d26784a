#include "domain/engine_comparison.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/reflect.h"

namespace rea {
namespace {

// Each row of a facet, by what two engines must agree on, with how to show it.
using Findings = std::map<std::string, std::string>;

std::pair<std::string, std::string> finding_of(Facet facet, const Json& row) {
  const auto field = [&](std::string_view key) { return std::string(text_of(member(row, key))); };
  const std::string address = field("address");
  if (facet == Facet::assembly) return {address, address + ' ' + field("text")};
  if (facet == Facet::strings) return {address, address + ' ' + in_quotes(field("value"))};
  if (facet != Facet::cfg)
    return {address + ' ' + field("at"), fmt::format("{} {} at {}", address, field("name"), field("at"))};
  std::vector<std::string> successors = from_json<std::vector<std::string>>(row.at("successors"));
  std::ranges::sort(successors);
  const std::string block =
      fmt::format("{}-{} to {}", field("start"), field("end"), successors.empty() ? "none" : joined(successors, ", "));
  return {block, block};
}

std::optional<Findings> findings_of(const Evidence& dossier, Facet facet) {
  const JsonArray* rows = member(dossier.data(), name_of(facet)).if_array();
  if (rows == nullptr) return std::nullopt;
  Findings findings;
  for (const Json& row : *rows) findings.insert(finding_of(facet, row));
  return findings;
}

FacetChange compare_facet(Facet facet, const Evidence& left, const Evidence& right, std::vector<DiffText>& diff) {
  const std::optional<Findings> ones = findings_of(left, facet), others = findings_of(right, facet);
  if (!ones || !others)
    return {.facet = facet,
            .reason = fmt::format("{} did not observe it", ones     ? "the right"
                                                           : others ? "the left"
                                                                    : "the two sides")};
  const size_t heading = diff.size();
  const auto add_lone = [&](char sign, const Findings& these, const Findings& those) {
    const size_t before = diff.size();
    for (const auto& [key, shown] : these) {
      if (!those.contains(key)) diff.push_back({sign + shown});
    }
    return diff.size() - before;
  };
  FacetChange change{facet,          ChangeStatus::unchanged,       ones->size(),
                     others->size(), add_lone('-', *ones, *others), add_lone('+', *others, *ones)};
  if (diff.size() == heading) return change;
  diff.insert(diff.begin() + static_cast<ptrdiff_t>(heading), {"@@ " + std::string(name_of(facet))});
  change.status = ChangeStatus::changed;
  return change;
}

}  // namespace

Answer<FunctionComparison> compare_engines(const Evidence& left, const Evidence& right) {
  Answer<FunctionComparison> answer{
      {Confidence::derived},
      {.left = from_json<Place>(left.data().at("function")), .right = from_json<Place>(right.data().at("function"))}};
  FunctionComparison& result = answer.data;
  const auto place_of = [](const Evidence& dossier) {
    const auto& profile = dossier.question().profile;
    return JsonArray{member(dossier.data().at("function"), "address"),
                     profile ? member(profile->parameters, "load") : Json()};
  };
  if (place_of(left) != place_of(right))
    throw Error(ErrorCode::invalid_request, "two providers' dossiers must be of one function, loaded in one way",
                "Ask both for the same address with the same load, or compare two functions under one provider.");
  result.facets.push_back(
      {.facet = Facet::pseudocode,
       .reason = "each engine writes its own; verify_reconstruction checks either against the bytes"});
  for (const Facet facet :
       {Facet::assembly, Facet::callers, Facet::callees, Facet::references, Facet::strings, Facet::cfg})
    result.facets.push_back(compare_facet(facet, left, right, result.diff));
  result.status = !result.diff.empty() ? ChangeStatus::changed : result.facets[1].status;
  answer.coverage.add_scope({"both dossiers"});
  for (const FacetChange& row : result.facets) {
    if (row.status == ChangeStatus::unknown)
      answer.coverage.add_gap("not compared: " + std::string(name_of(row.facet)));
  }
  for (const Evidence* side : {&left, &right}) {
    const Grounds grounds = side->grounds();
    for (const std::string& gap : grounds.coverage.gaps)
      answer.coverage.add_gap(side->question().provider.id + ": " + gap);
  }
  answer.limitations.push_back(fmt::format("the bytes are the same, and a change is where {} (-) and {} (+) disagree",
                                           left.question().provider.id, right.question().provider.id));
  return answer;
}

}  // namespace rea

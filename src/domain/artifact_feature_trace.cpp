#include <algorithm>
#include <set>

#include "base/parallel.h"
#include "base/tally.h"
#include "domain/feature_trace.h"

namespace rea {
namespace {

struct Ranked {
  const MemberFacts* program;
  Answer<FeatureTrace> answer;

  std::vector<std::string> lacks() const { return answer.data.unmatched_words.value_or(std::vector<std::string>()); }
};

std::vector<Ranked> rank_each(const Artifact& artifact, std::string_view query, size_t most) {
  std::vector<Ranked> parts;
  std::set<std::string_view> digests;
  for (const MemberFacts* row : artifact.listing().programs()) {
    if (digests.insert(*row->sha256).second) parts.push_back({row});
  }
  Tally tally(artifact.progress(), "ranking programs", parts.size());
  parallel_for(parts.size(), artifact.jobs(), [&](size_t number) {
    Answer<FeatureTrace>& answer = parts[number].answer;
    try {
      const MemberFacts& program = *parts[number].program;
      answer = trace_feature(*artifact.open(program, is_joint(program) ? artifact.jobs() : 1), query, most);
      for (RankedFunction& row : answer.data.functions) row.member = row.member.value_or(program.member);
      for (FeatureEdge& edge : answer.data.edges) {
        if (!is_joint(program)) edge.member = program.member;
      }
    } catch (const Error& error) {
      if (!is_members_fault(error)) throw;
      answer.coverage.add_gap(error.message());
    }
    tally.add();
  });
  return parts;
}

}  // namespace

Answer<FeatureTrace> trace_feature(const Artifact& artifact, std::string_view query, size_t most) {
  Answer<FeatureTrace> answer;
  answer.confidence = Confidence::inferred;
  answer.coverage = artifact.listing().coverage();
  std::vector<Ranked> parts = rank_each(artifact, query, most);
  MemberGrounds grounds(answer);
  for (Ranked& part : parts) {
    std::erase(part.answer.coverage.gaps, unranked_gap);
    grounds.add(*part.program, part.answer);
  }
  grounds.finish();
  answer.coverage.add_gap(std::string(unranked_gap));

  std::erase_if(parts, [](const Ranked& part) { return part.answer.data.functions.empty(); });
  if (parts.empty()) return answer;
  std::ranges::stable_sort(parts, {}, [](const Ranked& part) { return part.lacks().size(); });
  FeatureTrace& trace = answer.data;
  std::vector<std::string> unmatched = parts.front().lacks();
  for (const Ranked& part : parts) {
    const std::vector<std::string> lacks = part.lacks();
    std::erase_if(unmatched, [&](const std::string& word) { return std::ranges::count(lacks, word) == 0; });
    trace.total += part.answer.data.total;
    for (const RankedFunction& row : part.answer.data.functions)
      trace.functions.emplace_back(row).score >>= lacks.size() - parts.front().lacks().size();
  }
  if (!unmatched.empty()) trace.unmatched_words = std::move(unmatched);
  std::ranges::stable_sort(trace.functions, std::greater(), &RankedFunction::score);
  trace.functions.resize(std::min(trace.functions.size(), most));
  for (const Ranked& part : parts) {
    const auto is_kept = [&](const Place& place) {
      const auto own = std::ranges::find(part.answer.data.functions, place.address, &Place::address);
      return std::ranges::any_of(trace.functions, [&](const RankedFunction& row) {
        return row.address == place.address && row.member == own->member;
      });
    };
    for (const FeatureEdge& edge : part.answer.data.edges) {
      if (is_kept(edge.from) && is_kept(edge.to)) trace.edges.push_back(edge);
    }
  }
  return answer;
}

}  // namespace rea

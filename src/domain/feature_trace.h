#pragma once

#include <optional>
#include <string>
#include <vector>

#include "domain/artifact.h"

namespace rea {

struct RankedFunction : Place {
  uint64_t score = 0;  // the best is 100
  std::string reason;
  std::optional<std::string> member;
  std::optional<uint64_t> line;
  std::optional<std::string> original;
};
BOOST_DESCRIBE_STRUCT(RankedFunction, (Place), (score, reason, member, line, original))

struct FeatureEdge {
  Place from;
  Place to;
  std::string reason;
  std::optional<std::string> member;
};
BOOST_DESCRIBE_STRUCT(FeatureEdge, (), (from, to, reason, member))

struct FeatureTrace {
  std::vector<RankedFunction> functions;
  std::vector<FeatureEdge> edges;
  uint64_t total = 0;                                       // of functions that touch any word
  std::optional<std::vector<std::string>> unmatched_words;  // that no function touches
};
BOOST_DESCRIBE_STRUCT(FeatureTrace, (), (functions, edges, total, unmatched_words))

inline constexpr std::string_view unranked_gap = "code that touches no matching string or name is not ranked";

// Ranks functions by the strings and names that they touch, and links the best `most`.
Answer<FeatureTrace> trace_feature(const CodeModel& model, std::string_view query, size_t most);
// Each program is ranked by itself, and its scores are halved for each word that it lacks and another has.
Answer<FeatureTrace> trace_feature(const Artifact& artifact, std::string_view query, size_t most);

}  // namespace rea

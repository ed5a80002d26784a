#pragma once

#include "domain/evidence.h"
#include "domain/run_normalizer.h"

namespace rea {

inline constexpr std::string_view capture_comparison_tool = "compare_captures";

// In the order in which a divergence counts as the first.
BOOST_DEFINE_ENUM_CLASS(Dimension, stdout, stderr, files, processes, exit)
BOOST_DEFINE_ENUM_CLASS(Likeness, changed, unknown, unchanged)

struct Divergence {
  Dimension dimension = Dimension::stdout;
  std::optional<std::string> path;
  std::optional<uint64_t> line;    // from 1
  std::optional<uint64_t> offset;  // of the byte, on the left
  Observed<std::string> left, right;
};
BOOST_DESCRIBE_STRUCT(Divergence, (), (dimension, path, line, offset, left, right))

struct DimensionRow {
  Dimension dimension = Dimension::stdout;
  Likeness status = Likeness::unchanged;
  std::optional<std::string> note;
};
BOOST_DESCRIBE_STRUCT(DimensionRow, (), (dimension, status, note))

struct CaptureComparison {
  Likeness status = Likeness::unknown;
  std::optional<std::vector<std::string>> scenario_differences;
  std::vector<DimensionRow> dimensions;
  std::optional<Divergence> first_divergence;
  std::optional<std::vector<OutputLine>> diff;
};
BOOST_DESCRIBE_STRUCT(CaptureComparison, (), (status, scenario_differences, dimensions, first_divergence, diff))

// With no `dimensions`, all are compared. Throws `invalid_request` for a record that is no capture.
Answer<CaptureComparison> compare_captures(const Evidence& left, const Evidence& right,
                                           std::span<const Dimension> dimensions, const Normalization& rules);

}  // namespace rea

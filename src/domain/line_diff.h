#pragma once

#include <span>
#include <string>
#include <vector>

namespace rea {

// What is compared of a line may differ from what is shown.
struct DiffLine {
  std::string key;
  std::string text;
};

struct LineDiff {
  uint64_t removed = 0;
  uint64_t added = 0;
  std::vector<std::string> lines;  // as `diff -U2` has them, with "@@" between the parts
};

LineDiff diff_lines(std::span<const DiffLine> left, std::span<const DiffLine> right);

// Blind to the names that are made from addresses, but not to one variable taking the place of another.
LineDiff diff_pseudocode(std::span<const std::string> left, std::span<const std::string> right);
// Likewise, for the names that a minifier chooses.
LineDiff diff_source(std::span<const std::string> left, std::span<const std::string> right);

}  // namespace rea

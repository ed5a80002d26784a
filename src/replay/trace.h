#pragma once

// What a run did on its way, by which further inputs are chosen.

#include <algorithm>
#include <bit>
#include <string>
#include <vector>

#include "replay/memory.h"

namespace rea::replay {

struct Comparison {
  uint64_t left = 0, right = 0;
  uint64_t size = 0;
};

// The library held the bytes at `address` against `text`.
struct TextComparison {
  uint64_t address = 0;
  std::string text;
};

class Trace {
 public:
  static constexpr uint32_t feature_count = 1 << 17;

  std::vector<Span> blocks;
  // Hashes of the edges taken, of how often, and of how near each comparison came. Odd ones are of the function itself.
  std::vector<uint32_t> features;
  std::vector<Comparison> comparisons;
  std::vector<TextComparison> texts;

  void clear() {
    ++run_;
    blocks.clear();
    features.clear();
    comparisons.clear();
    texts.clear();
  }

  // False if this run has shown it already.
  bool add_feature(uint64_t place, uint64_t detail, bool is_own) {
    const uint64_t hash = (place * 0x9e3779b97f4a7c15 + detail) * 0xd6e8feb86659fd93;
    const uint32_t feature = (hash >> 48) * 2 + (is_own ? 1 : 0);
    if (std::exchange(last_runs_[feature], run_) == run_) return false;
    features.push_back(feature);
    return true;
  }

  void add_comparison(uint64_t place, Comparison comparison, bool is_own) {
    const unsigned unused = 64 - 8 * comparison.size;
    const int64_t distance = static_cast<int64_t>((comparison.left - comparison.right) << unused) >> unused;
    const unsigned digits = std::bit_width(distance < 0 ? -static_cast<uint64_t>(distance) : distance);
    const unsigned nearness = is_own ? std::bit_width(digits) : std::min(digits, 1U);
    if (add_feature(place, 2 * nearness + (distance < 0 ? 1 : 0), is_own) && distance != 0)
      comparisons.push_back(comparison);
  }

  void add_text(uint64_t address, std::string_view text) {
    constexpr size_t most = 64, longest = 256;
    if (texts.size() < most) texts.push_back({address, std::string(text.substr(0, longest))});
  }

 private:
  std::vector<uint32_t> last_runs_ = std::vector<uint32_t>(feature_count);
  uint32_t run_ = 1;
};

}  // namespace rea::replay

#include <gtest/gtest.h>

#include <random>

#include "domain/patterns.h"

namespace rea {
namespace {

TEST(TextRuns, SkippingMissesNone) {
  std::mt19937 chance(6);
  std::vector<uint8_t> file;
  while (file.size() < 50'000) {
    const size_t unit = size_t{1} << (chance() % 3);
    for (size_t count = chance() % 12; count > 0; --count) {
      file.push_back(chance() % 8 == 0 ? chance() : 'a');
      file.insert(file.end(), unit - 1, 0);
    }
    file.insert(file.end(), chance() % 6, chance() % 2);
  }
  using Run = std::tuple<size_t, uint64_t, std::string>;
  const auto runs_of = [&](size_t shortest, size_t fewest_kept) {
    std::vector<Run> runs;
    scan_text_runs(file, shortest, [&](const TextRun& run) {
      const auto is_first_byte = [&](char byte) { return run.unit == 1 || (byte & 0xc0) != 0x80; };
      if (std::cmp_greater_equal(std::ranges::count_if(run.text, is_first_byte), fewest_kept))
        runs.emplace_back(run.unit, run.offset, run.text);
      return true;
    });
    return runs;
  };
  for (const size_t shortest : {2, 4, 9}) {
    EXPECT_GT(runs_of(shortest, 0).size(), 100);
    EXPECT_EQ(runs_of(shortest, 0), runs_of(1, shortest));
  }
}

}  // namespace
}  // namespace rea

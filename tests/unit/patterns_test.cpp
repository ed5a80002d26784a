#include <gtest/gtest.h>

#include <random>

#include "domain/patterns.h"

#include "domain/text_runs.h"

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
      const auto is_first_byte = [&](char byte) { return !run.wide_form || (byte & 0xc0) != 0x80; };
      if (std::cmp_greater_equal(std::ranges::count_if(run.text, is_first_byte), fewest_kept))
        runs.emplace_back(run.wide_form ? run.wide_form->unit : 1, run.offset, run.text);
      return true;
    });
    return runs;
  };
  for (const size_t shortest : {2, 4, 9}) {
    EXPECT_GT(runs_of(shortest, 0).size(), 100);
    EXPECT_EQ(runs_of(shortest, 0), runs_of(1, shortest));
  }
}

TEST(TextPatterns, PlainTextIsFoundWhereAnExpressionFindsIt) {
  std::mt19937 chance(7);
  const std::array<std::string, 9> letters{"a", "A", "k", "K", "\u212a", "@", "`", "_", "\x7f"};
  const auto text_of = [&](size_t length) {
    std::string text;
    while (length-- > 0) text += letters[chance() % letters.size()];
    return text;
  };
  size_t found = 0;
  for (int round = 0; round < 300; ++round) {
    const std::string pattern = text_of(1 + (chance() % 3));
    const TextPattern plain(pattern, false), expression("(?i)" + pattern, true);
    for (int trial = 0; trial < 50; ++trial) {
      const std::string text = text_of(chance() % 12);
      ASSERT_EQ(plain.find(text), expression.find(text)) << pattern << " in " << text;
      found += plain.find(text) ? 1 : 0;
    }
  }
  EXPECT_GT(found, 1000);
}

}  // namespace
}  // namespace rea

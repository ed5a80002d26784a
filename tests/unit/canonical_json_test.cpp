#include <gtest/gtest.h>

#include <cstdlib>
#include <random>

#include "base/json.h"

namespace rea {
namespace {

// The vectors of RFC 8785: appendix B, and the examples of sections 3.2.2 and 3.2.3.
TEST(CanonicalJson, WritesTheNumbersOfTheRfc) {
  const std::vector<std::pair<uint64_t, std::string_view>> vectors{{0x0000000000000000, "0"},
                                                                   {0x8000000000000000, "0"},
                                                                   {0x0000000000000001, "5e-324"},
                                                                   {0x8000000000000001, "-5e-324"},
                                                                   {0x7fefffffffffffff, "1.7976931348623157e+308"},
                                                                   {0xffefffffffffffff, "-1.7976931348623157e+308"},
                                                                   {0x4340000000000000, "9007199254740992"},
                                                                   {0xc340000000000000, "-9007199254740992"},
                                                                   {0x4430000000000000, "295147905179352830000"},
                                                                   {0x44b52d02c7e14af5, "9.999999999999997e+22"},
                                                                   {0x44b52d02c7e14af6, "1e+23"},
                                                                   {0x44b52d02c7e14af7, "1.0000000000000001e+23"},
                                                                   {0x444b1ae4d6e2ef4e, "999999999999999700000"},
                                                                   {0x444b1ae4d6e2ef4f, "999999999999999900000"},
                                                                   {0x444b1ae4d6e2ef50, "1e+21"},
                                                                   {0x3eb0c6f7a0b5ed8c, "9.999999999999997e-7"},
                                                                   {0x3eb0c6f7a0b5ed8d, "0.000001"},
                                                                   {0x41b3de4355555553, "333333333.3333332"},
                                                                   {0x41b3de4355555554, "333333333.33333325"},
                                                                   {0x41b3de4355555555, "333333333.3333333"},
                                                                   {0x41b3de4355555556, "333333333.3333334"},
                                                                   {0x41b3de4355555557, "333333333.33333343"},
                                                                   {0xbecbf647612f3696, "-0.0000033333333333333333"},
                                                                   {0x43143ff3c1cb0959, "1424953923781206.2"}};
  for (const auto& [bits, text] : vectors) EXPECT_EQ(canonical_json(std::bit_cast<double>(bits)), text);
  EXPECT_ANY_THROW(canonical_json(std::bit_cast<double>(uint64_t{0x7ff0000000000000})));
  EXPECT_ANY_THROW(canonical_json(std::bit_cast<double>(uint64_t{0x7fffffffffffffff})));
}

TEST(CanonicalJson, WritesTheExamplesOfTheRfc) {
  const std::string_view example = R"({"numbers": [333333333.33333329, 1E30, 4.50, 2e-3, 0.000000000000000000000000001],
      "string": "\u20ac$\u000F\u000aA'\u0042\u0022\u005c\\\"\/", "literals": [null, true, false]})";
  EXPECT_EQ(canonical_json(parse_json(example, "")),
            R"({"literals":[null,true,false],"numbers":[333333333.3333333,1e+30,4.5,0.002,1e-27],)"
            R"("string":"€$\u000f\nA'B\"\\\\\"/"})");
  const std::string_view unsorted =
      R"({"\u20ac": 5, "\r": 1, "\ufb33": 7, "1": 2, "\ud83d\ude00": 6, "\u0080": 3, "\u00f6": 4})";
  const Json sorted = parse_json(canonical_json(parse_json(unsorted, "")), "");
  for (int place = 0; const auto& field : sorted.as_object()) EXPECT_EQ(field.value(), ++place);
}

TEST(CanonicalJson, WritesNumbersAsEcmaScriptDoes) {
  const JsonArray numbers{-0.0, 1e21, 1e20, 1e-6, 1e-7, 123.456, -1.5e300, 5e-324, 100.0, UINT64_MAX, (1LL << 53) + 1};
  EXPECT_EQ(canonical_json(numbers),
            "[0,1e+21,100000000000000000000,0.000001,1e-7,123.456,-1.5e+300,5e-324,100,18446744073709552000,"
            "9007199254740992]");
}

TEST(CanonicalJson, LosesNoBitOfANumber) {
  std::mt19937_64 random(8785);
  for (int trial = 0; trial < 20'000; ++trial) {
    // Every other one is in the range that is written with no exponent.
    const double number = trial % 2 == 0
                              ? std::bit_cast<double>(random() >> 2)
                              : std::ldexp(static_cast<double>(random()), static_cast<int>(random() % 100) - 90);
    ASSERT_EQ(std::strtod(canonical_json(number).c_str(), nullptr), number);
    ASSERT_EQ(parse_json(canonical_json(number), "").to_number<double>(), number);
  }
}

TEST(CanonicalJson, OrdersKeysByUtf16AndEscapesOnlyWhatItMust) {
  const JsonObject object{
      {"\uff21", 1}, {"\U0001f600", 2}, {"b", "\x1f\t\x7f/\"\u2028"}, {"\u00e9", 3}, {"B", nullptr}};
  EXPECT_EQ(canonical_json(object),
            "{\"B\":null,\"b\":\"\\u001f\\t\x7f/\\\"\u2028\",\"\u00e9\":3,\"\U0001f600\":2,\"\uff21\":1}");
}

}  // namespace
}  // namespace rea

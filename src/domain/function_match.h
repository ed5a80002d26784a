#pragma once

#include <stop_token>

#include "domain/fingerprints.h"

namespace rea {

// How a pair was found, surest first.
BOOST_DEFINE_ENUM_CLASS(MatchBasis, name, identical, call_site, similarity)

// By place in BuildPrint::functions.
struct Matching {
  static constexpr uint32_t none = UINT32_MAX;

  struct Side {
    std::vector<uint32_t> partner;
    std::vector<bool> is_in_doubt;  // it has no partner, but there is one that it could be
  };
  Side left, right;
  std::vector<MatchBasis> basis;    // by the left
  std::vector<uint8_t> similarity;  // by the left: in percent, of their instructions, constants and strings
};

Matching match_functions(const BuildPrint& left, const BuildPrint& right, const std::stop_token& stop);

}  // namespace rea

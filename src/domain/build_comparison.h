#pragma once

#include "domain/change_status.h"
#include "domain/function_match.h"

namespace rea {

struct FunctionChange {
  ChangeStatus status = ChangeStatus::unchanged;
  Observed<Address> left;  // null where that build has none, or none was found
  Observed<Address> right;
  std::string name;
  std::optional<std::vector<Difference>> differs;
  std::optional<uint64_t> similarity;  // in percent
  std::optional<MatchBasis> matched_by;
  std::optional<uint64_t> size;  // of one with no partner
  std::optional<std::string> member;
  std::optional<uint64_t> line;  // of source code, on the right unless it has none
};
BOOST_DESCRIBE_STRUCT(FunctionChange, (),
                      (status, left, right, name, differs, similarity, matched_by, size, member, line))

struct BuildComparison {
  std::vector<FunctionChange> functions;    // the real changes first
  std::map<Address, Address> globals;       // as identical functions use them
  std::vector<AddressRange> loose_changes;  // in the right build: data that differs, and is no function's
};

BuildComparison compare_builds(const BuildPrint& left, const BuildPrint& right, const std::stop_token& stop);

}  // namespace rea

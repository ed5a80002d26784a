#pragma once

#include "domain/members.h"

namespace rea {

BOOST_DEFINE_ENUM_CLASS(MemberStatus, changed, added, removed, moved, unknown, unchanged)

struct MemberChange {
  MemberStatus status = MemberStatus::unchanged;
  std::string member;  // on the right, if it is there
  std::string kind;
  Observed<uint64_t> left_size, right_size;
  std::optional<std::string> left_member;  // where it differs
  std::optional<std::string> note;
  const MemberFacts *left = nullptr, *right = nullptr;
};
BOOST_DESCRIBE_STRUCT(MemberChange, (), (status, member, kind, left_size, right_size, left_member, note))

// In order of status, less any padding. The rows point into the listings.
std::vector<MemberChange> compare_members(const Listing& left, const Listing& right);

}  // namespace rea

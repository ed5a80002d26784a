#pragma once

#include <set>

#include "session/session.h"

namespace rea {

// Chooses from the workspace what is about a target or any of its members. With no target it is everything.
class TargetScope {
 public:
  TargetScope(Session& session, const std::optional<std::string>& target, const Caller& caller);

  bool covers(const std::string& sha256) const { return digests_.empty() || digests_.contains(sha256); }
  bool covers(const Evidence& evidence) const;
  // Empty for everything.
  const std::set<std::string>& digests() const { return digests_; }

 private:
  std::set<std::string> digests_;
};

}  // namespace rea

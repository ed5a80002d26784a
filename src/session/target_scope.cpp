#include "session/target_scope.h"

#include <algorithm>

#include "session/container.h"

namespace rea {

TargetScope::TargetScope(Session& session, const std::optional<std::string>& target, const Caller& caller) {
  if (!target) return;
  const Target whole = session.resolve(TargetPath::parse(*target), {"builtin"}, caller);
  digests_.insert(whole.subject.digest.sha256);
  if (!whole.is_container()) return;
  const Container container(session, whole, caller);
  for (const MemberFacts* program : container.listing().programs()) digests_.insert(*program->sha256);
  for (const Member& row : container.listing().members) {
    if (row.sha256) digests_.insert(*row.sha256);
  }
}

bool TargetScope::covers(const Evidence& evidence) const {
  return digests_.empty() ||
         std::ranges::any_of(evidence.subjects(), [&](const std::string& digest) { return covers(digest); });
}

}  // namespace rea

#pragma once

#include "base/error.h"
#include "session/target_path.h"

namespace rea {

// For what only a file of its own can be: "run", "sent".
inline void require_plain_file(const TargetPath& target, const std::string& use) {
  if (!target.member.empty())
    throw Error(ErrorCode::capability_unavailable, "a member of an archive cannot be " + use + " while it is in there",
                "Write it out with extract_artifact, and name that file.");
}

}  // namespace rea

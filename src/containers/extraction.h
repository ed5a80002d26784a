#pragma once

#include "containers/tree.h"

namespace rea::containers {

// Writes `members` of the container `within` below `folder`, which is new and empty. What a nested container holds
// goes into NAME.members. Nothing is written through a link, and no link leads out of its container's folder.
std::vector<ExtractedMember> extract(Tree& tree, std::string_view within, std::span<const MemberFacts> members,
                                     const std::filesystem::path& folder);

}  // namespace rea::containers

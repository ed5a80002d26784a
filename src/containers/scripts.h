#pragma once

// The JavaScript in a container. Its files are chosen by name, as a runtime chooses them.

#include "containers/directory.h"

namespace rea::containers {

// Of a member whose kind is known, or that could not be read.
bool is_script(const MemberFacts& member, Bytes bytes);

// The one program that they make, if there are any. No member is read.
std::optional<MemberFacts> describe_scripts(const Listing& listing);
// The bytes of that program.
Content pack_scripts(const Listing& listing, const std::function<Content(const MemberFacts&)>& read);

// For a file that is named by itself, and so judged by its content alone.
void recognize_script(Bytes bytes, MemberFacts& facts);

}  // namespace rea::containers

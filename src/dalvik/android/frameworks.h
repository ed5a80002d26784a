#pragma once

// Apps whose DEX code is only a shell, told by the names of the files that their build tools write.

#include "domain/artifact.h"

namespace rea::dalvik::android {

struct Framework {
  std::string name;
  std::string form;               // of the app's own code
  std::vector<std::string> code;  // the members that hold it; empty if they are not in this container
};
BOOST_DESCRIBE_STRUCT(Framework, (), (name, form, code))

// A member, and its path in its APK or module.
struct AppMember {
  std::string_view path;
  const MemberFacts* facts;
};

std::vector<Framework> find_frameworks(const Artifact& artifact, std::span<const AppMember> members);

}  // namespace rea::dalvik::android

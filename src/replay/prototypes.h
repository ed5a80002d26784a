#pragma once

// A source may declare less than the original takes or gives, and would then be tried only where it is right.

#include "replay/subject.h"

namespace rea::replay {

struct JointType {
  c::Type type =
      nullptr;  // by which the original is called. The source takes the first parameters, cut to its own sizes
  std::optional<std::string> why_never_agrees;
  std::vector<std::string> gaps;
};

// `given` is the user's signature, if there is one. Throws `invalid_request` if that cannot be the source's.
JointType joint_type(const Subject& subject, const CodeIndex::Function& function, c::Type source, c::Type given);

}  // namespace rea::replay

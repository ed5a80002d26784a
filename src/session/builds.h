#pragma once

#include "domain/build_comparison.h"
#include "session/session.h"

namespace rea {

struct ComparedBuilds : BuildComparison {
  BuildPrint left, right;
};

// Each build is read by its own worker, both at once.
ComparedBuilds compare_targets(Session& session, const Target& left, const Target& right, const Caller& caller);

// Takes a `function`, and gives its domain/used_data.h.
inline constexpr std::string_view used_data_task = "used data";

}  // namespace rea

#pragma once

// How Ghidra is to load each kind of target. docs/engines.md states the bounds.

#include "native/load/image.h"

namespace rea::ghidra {

struct Profile {
  std::vector<std::string> arguments;  // of analyzeHeadless
  Address image_base;                  // as Ghidra will report it
  bool has_soft_floats = false;
  std::vector<Address> entry_points;  // that no header gives it
};

// Throws `unsupported_target`, naming the bound, for what lies outside every profile.
Profile profile_for(const native::Image& image, const Overview& overview, const LoadOptions& load);

}  // namespace rea::ghidra

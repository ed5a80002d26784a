#pragma once

#include <map>
#include <vector>

#include "native/discover/trace.h"

namespace rea::native {

struct Review {
  std::vector<Address> parts;      // of other functions
  std::vector<Address> functions;  // beyond doubt
};

// Judges the starts that nothing calls or names by how other functions jump to them.
Review review_uncertain_starts(const Knowledge& knowledge, const std::map<Address, Trace>& traces,
                               std::span<const Address> jumpers, unsigned jobs);
// `jumpers` are, in order, the entries of at least the traces for which this holds. Once it fails it does for good.
bool jumps_to_uncertain_start(const Knowledge& knowledge, const Trace& trace);

}  // namespace rea::native

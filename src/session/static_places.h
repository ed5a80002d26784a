#pragma once

// The look-ups of domain/static_places.h, for a tool that runs in the server. The target's worker does the reading.

#include "domain/static_places.h"
#include "session/target.h"

namespace rea {

class Session;

inline constexpr std::string_view find_functions_task = "find functions";
inline constexpr std::string_view name_places_task = "name places";

StaticImage find_functions(Session& session, const Target& target, const std::vector<std::string>& names,
                           const Caller& caller);
std::vector<StaticPlace> name_places(Session& session, const Target& target, const std::vector<Address>& addresses,
                                     const Caller& caller);

}  // namespace rea

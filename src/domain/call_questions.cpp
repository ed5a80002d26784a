#include "domain/call_questions.h"

#include <fmt/core.h>

namespace rea {

Unknown unknown_for(const ResidualUnknown& blocked, const Subject& subject) {
  static const std::map<Obstacle, std::string_view> questions{
      {Obstacle::unresolved_call, "Where do the indirect calls of the function at {} lead?"},
      {Obstacle::unresolved_jump, "Where do the indirect jumps of the function at {} lead?"},
      {Obstacle::undecodable, "What runs where the function at {} could not be decoded?"},
      {Obstacle::address_taken, "What calls through the function pointer that is taken or held at {1}?"},
      {Obstacle::called_from_outside, "What outside this file calls the function at {}?"},
      {Obstacle::import_may_call_back, "Does the import at {} call back into this file?"},
      {Obstacle::depth_limit, "What lies past the function at {}, where a trace reached its depth?"}};
  const std::string member = blocked.member ? *blocked.member + '#' : "";
  Unknown unknown = Unknown::asking(fmt::format(fmt::runtime(questions.at(blocked.reason)),
                                                member + hex(blocked.function.address), member + hex(blocked.at)),
                                    "call-graph", subject);
  unknown.severity = Severity::low;
  return unknown;
}

}  // namespace rea

#pragma once

#include <boost/describe/class.hpp>

#include <optional>
#include <string>
#include <vector>

#include "base/enum_names.h"
#include "base/json.h"
#include "base/observed.h"
#include "domain/confidence.h"
#include "domain/coverage.h"

namespace rea {

BOOST_DEFINE_ENUM_CLASS(Authority, shipped_artifact, controlled_replay, historical_reference, external_service,
                        analyst_inference)
template <>
inline constexpr bool spelled_with_hyphens<Authority> = true;

BOOST_DEFINE_ENUM_CLASS(LocationKind, address, address_range, file_offset, file_offset_range, artifact_path)
template <>
inline constexpr bool spelled_with_hyphens<LocationKind> = true;

// A spot in the subject that an answer is about. Each kind fills its own members.
struct Location {
  LocationKind kind = LocationKind::address;
  std::optional<Address> address;
  std::optional<Address> start;
  std::optional<Address> end;
  std::optional<FileOffset> offset;

  static Location at(Address address) { return {.kind = LocationKind::address, .address = address}; }
  static Location at(FileOffset offset) { return {.kind = LocationKind::file_offset, .offset = offset}; }
  static Location at(AddressRange range) {
    return {.kind = LocationKind::address_range, .start = range.start, .end = range.end};
  }
};
BOOST_DESCRIBE_STRUCT(Location, (), (kind, address, start, end, offset))

// Not from the target, but from what somebody wrote about it.
inline bool is_second_hand(Authority authority) {
  return authority == Authority::historical_reference || authority == Authority::external_service;
}

// Starts the limitation of an engine that has been met only as a simulation. What rests on such a result repeats it.
inline constexpr std::string_view never_run_prefix = "no real ";

// Where something was run.
struct Environment {
  std::string id, platform, architecture, isolation;
};
BOOST_DESCRIBE_STRUCT(Environment, (), (id, platform, architecture, isolation))

// A call that can be sent as it is.
struct ToolCall {
  std::string name;
  JsonObject arguments;
};
BOOST_DESCRIBE_STRUCT(ToolCall, (), (name, arguments))

// How far an answer can be trusted.
struct Grounds {
  Confidence confidence = Confidence::observed;
  Authority authority = Authority::shipped_artifact;
  Coverage coverage;
  std::vector<std::string> limitations;
  std::vector<Location> locations;
  bool states_relationships = false;  // who calls or uses what
  Observed<Environment> environment;

  // An answer is no stronger than its weakest part.
  void rest_on(Confidence part) { confidence = std::max(confidence, part); }
};
BOOST_DESCRIBE_STRUCT(Grounds, (),
                      (confidence, authority, coverage, limitations, locations, states_relationships, environment))

template <class Data>
struct Answer : Grounds {
  Data data;
  Json raw;  // retained, and shown only with the whole record
};

// For a row: its confidence if it rests on a heuristic, and nothing to say otherwise.
inline std::optional<Confidence> if_inferred(Confidence confidence) {
  return confidence == Confidence::inferred ? std::optional(confidence) : std::nullopt;
}

}  // namespace rea

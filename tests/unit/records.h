#pragma once

// Records that no tool made, for the rules that judge records.

#include "base/reflect.h"
#include "domain/evidence.h"

namespace rea {

using Texts = std::vector<std::string>;

inline Json parsed(std::string_view text) { return parse_json(text, "the test's JSON"); }

// `object`, with the members of `changes` in place of its own.
inline Json with(Json object, std::string_view changes) {
  const Json members = parsed(changes);
  for (const auto& [key, value] : members.as_object()) object.as_object()[key] = value;
  return object;
}

inline Subject file_with(const std::string& sha256) { return {"file " + sha256, {sha256}, "elf", {}, "/" + sha256}; }

inline Question asked(std::string operation, const std::string& sha256 = "a") {
  return {.operation = std::move(operation), .subject = file_with(sha256), .provider = {"builtin"}};
}

inline Evidence record_of(const Question& question, const Grounds& grounds = {}, Json data = JsonObject(),
                          Json raw = nullptr) {
  return {question, {grounds, std::move(data), std::move(raw)}};
}

}  // namespace rea

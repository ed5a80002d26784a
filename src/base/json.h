#pragma once

#include <boost/json/value.hpp>

#include <string>
#include <string_view>

namespace rea {

using Json = boost::json::value;
using JsonArray = boost::json::array;
using JsonObject = boost::json::object;

// Throws `invalid_request`, naming `what` and the place where it stops being JSON.
Json parse_json(std::string_view text, std::string_view what, size_t deepest = 128);

// On one line, with members in the order they were added, and with nothing in it that a terminal would obey.
std::string json_text(const Json& json);
// The length of json_text, found without building it.
size_t json_size(const Json& json);

// The RFC 8785 form: the one spelling of a value that every implementation agrees on.
std::string canonical_json(const Json& json);
// The SHA-256 of the canonical form, in hex.
std::string json_digest(const Json& json);

// The member, or null if `json` is no object or lacks it.
const Json& member(const Json& json, std::string_view key);
const Json& member(const JsonObject& object, std::string_view key);
// The string, or nothing if `json` is no string.
std::string_view text_of(const Json& json);

}  // namespace rea

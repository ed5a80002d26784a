#pragma once

// Reads what IDA sent. A member that is missing or of another type is an error, and never an empty answer.

#include "base/address.h"
#include "base/error.h"
#include "base/json.h"

namespace rea::ida {

// A message has a short preview in place of any long result, and that result is downloaded.
inline constexpr size_t longest_message = 8 << 20, longest_download = 256 << 20;

Error garbled(std::string_view problem);
Error oversized(size_t limit);
// Fit to be put in a sentence of ours.
std::string quoted_words(std::string_view words);

Json parse_reply(std::string_view text);
const JsonArray& list_in(const Json& object, std::string_view key);
std::string_view text_in(const Json& object, std::string_view key);
bool flag_in(const Json& object, std::string_view key);
Address address_of(const Json& text);
Address address_in(const Json& object, std::string_view key);
// From hex digits with no prefix, as a listing has them.
Address listed_address(std::string_view digits);
// Those of a tool that takes a list of queries, in the same order.
const JsonArray& answers_in(const Json& result, size_t queries);

}  // namespace rea::ida

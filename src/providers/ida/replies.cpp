#include "providers/ida/replies.h"

#include <fmt/core.h>

#include "base/text.h"

namespace rea::ida {
namespace {

const Json& typed_member(const Json& object, std::string_view key, boost::json::kind kind) {
  const Json& found = member(object, key);
  if (found.kind() == kind) return found;
  const std::string_view reason = text_of(member(object, "error"));
  throw garbled(fmt::format("its reply has no {} `{}`{}", std::string_view(to_string(kind)), key,
                            reason.empty() ? "" : ", and says " + quoted_words(reason)));
}

}  // namespace

Error garbled(std::string_view problem) {
  return {ErrorCode::provider_unavailable, fmt::format("IDA cannot be understood: {}", problem),
          "Call again. If it goes on, check that REA_IDA_MCP names ida-pro-mcp 2."};
}

Error oversized(size_t limit) {
  return {ErrorCode::resource_constraint, fmt::format("IDA sent a reply of over {} MiB", limit >> 20),
          "Call again, or use another provider."};
}

std::string quoted_words(std::string_view words) { return in_quotes(shortened(valid_utf8(trimmed(words)), 400)); }

Json parse_reply(std::string_view text) {
  try {
    return parse_json(text, "its reply");
  } catch (const Error& error) {
    throw garbled(error.message());
  }
}

const JsonArray& list_in(const Json& object, std::string_view key) {
  return typed_member(object, key, boost::json::kind::array).get_array();
}

std::string_view text_in(const Json& object, std::string_view key) {
  return typed_member(object, key, boost::json::kind::string).get_string();
}

bool flag_in(const Json& object, std::string_view key) {
  return typed_member(object, key, boost::json::kind::bool_).get_bool();
}

Address address_of(const Json& text) {
  if (const std::optional<Address> address = parse_address(text_of(text))) return *address;
  throw garbled(quoted_words(json_text(text)) + " is no address");
}

Address address_in(const Json& object, std::string_view key) {
  return address_of(typed_member(object, key, boost::json::kind::string));
}

Address listed_address(std::string_view digits) {
  if (const std::optional<uint64_t> value = parse_unsigned(digits, 16)) return {*value};
  throw garbled(quoted_words(digits) + " is no address");
}

const JsonArray& answers_in(const Json& result, size_t queries) {
  const JsonArray& answers = list_in(result, "result");
  if (answers.size() != queries) throw garbled(fmt::format("it answered {} of {} queries", answers.size(), queries));
  return answers;
}

}  // namespace rea::ida

#include "providers/har/fields.h"

#include <fmt/core.h>

#include <charconv>

#include "base/lists.h"

namespace rea::har {
namespace {

constexpr std::string_view grammar =
    R"(For a HAR, give text to find, or compare fields: response.status >= 400 && request.url contains "/api". )"
    "A field is a path into an entry, such as request.headers.user-agent or response.content.mimeType.";

std::string plain_text(const Json& json) {
  if (json.is_string()) return std::string(json.get_string());
  return json.is_double() ? fmt::format("{}", json.get_double()) : json_text(json);
}

std::string redacted_scalar(const Part& part, Redactor& redactor) {
  const std::string text = plain_text(*part.json);
  const bool is_in_query = part.list_name == "queryString" || part.list_name == "params";
  // As in the URL that it was taken from.
  if (part.list_name == "cookies" || (is_in_query && is_among(part.name, {"key", "code"})))
    return redactor.secret(text);
  return redactor.value(part.name, text);
}

Json redacted(const Part& part, Redactor& redactor) {
  if (part.json->is_array()) {
    JsonArray elements;
    for (const Part& element : part.elements()) elements.push_back(redacted(element, redactor));
    return elements;
  }
  if (part.json->is_object()) {
    JsonObject members;
    for (const auto& each : part.json->get_object()) members[each.key()] = redacted(part.child(each.key()), redactor);
    return members;
  }
  const std::string text = redacted_scalar(part, redactor);
  // A number that is too large for a double has no spelling as one.
  const bool stays = !part.json->is_string() && text == plain_text(*part.json) && !text.ends_with("inf");
  return stays ? *part.json : to_json(text);
}

void select(const Part& part, std::string_view path, std::vector<Part>& found) {
  if (part.json->is_null()) return;
  if (path.empty()) return found.push_back(part);
  for (const Part& element : part.elements()) {
    const bool is_named = lowercase(text_of(member(*element.json, "name"))) == lowercase(path);
    select(is_named ? element.child("value") : element, is_named ? "" : path, found);
  }
  const size_t dot = std::min(path.find('.'), path.size());
  if (part.json->is_object())
    select(part.child(path.substr(0, dot)), path.substr(std::min(dot + 1, path.size())), found);
}

bool has_text(const Json& json, const TextPattern& pattern) {
  if (json.is_array())
    return std::ranges::any_of(json.get_array(), [&](const Json& element) { return has_text(element, pattern); });
  if (json.is_object())
    return std::ranges::any_of(json.get_object(), [&](const auto& each) { return has_text(each.value(), pattern); });
  return json.is_string() && pattern.find(json.get_string());
}

// A word, a run of signs, or text in quotes with its quotes.
std::string_view take_token(std::string_view& text) {
  constexpr std::string_view signs = "=!<>&|";
  text = trimmed(text);
  if (text.empty()) return text;
  size_t length = signs.contains(text[0]) ? text.find_first_not_of(signs) : text.find_first_of("=!<>&| \t\r\n");
  if (text[0] == '"' || text[0] == '\'') {
    for (length = 1; length < text.size() && text[length] != text[0];) length += text[length] == '\\' ? 2 : 1;
    ++length;
  }
  const std::string_view token = text.substr(0, length);
  text.remove_prefix(token.size());
  return token;
}

bool is_relation(std::string_view token) {
  return is_among(token, {"==", "!=", "<", "<=", ">", ">=", "contains", "matches"});
}

// Also after a bracket, so that it is refused and not searched for.
bool looks_like_field(std::string_view token) {
  while (token.starts_with('(')) token.remove_prefix(1);
  return token.starts_with("request.") || token.starts_with("response.") || token == "_webSocketMessages";
}

[[noreturn]] void refuse_filter(std::string_view wanted, std::string_view found) {
  refuse_capture_argument("filter",
                          fmt::format("{} is wanted, not {}", wanted, found.empty() ? "its end" : in_quotes(found)),
                          std::string(grammar));
}

// Only a quote is unescaped, so that a regular expression keeps its backslashes.
std::string operand_of(std::string_view token) {
  if (token.empty()) refuse_filter("a value", token);
  if (token[0] != '"' && token[0] != '\'') return std::string(token);
  if (token.size() < 2 || token.back() != token[0]) refuse_filter("a closing quote", "");
  std::string operand;
  for (size_t at = 1; at + 1 < token.size(); ++at) {
    if (token[at] != '\\' || token[at + 1] != token[0]) operand += token[at];
  }
  return operand;
}

}  // namespace

std::optional<double> number_in(std::string_view text) {
  double number = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
  return problem == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

Part Part::child(std::string_view key) const {
  const Json& paired = member(*json, "name");
  if (key == "value" && (paired.is_string() || list_name == "cookies"))
    return {&member(*json, key), text_of(paired), list_name};
  return {&member(*json, key), key};
}

std::vector<Part> Part::elements() const {
  std::vector<Part> parts;
  if (const JsonArray* list = json->if_array()) {
    parts.reserve(list->size());
    for (const Json& element : *list) parts.push_back({&element, name, name});
  }
  return parts;
}

std::string Part::text(Redactor& redactor) const {
  return json->is_structured() ? json_text(redacted(*this, redactor)) : redacted_scalar(*this, redactor);
}

Field::Field(std::string path, std::string_view argument) : path_(std::move(path)) {
  const std::string_view root = std::string_view(path_).substr(0, path_.find('.'));
  if (root.starts_with('_') || is_among(root, {"request", "response", "startedDateTime", "time", "timings", "cache",
                                               "serverIPAddress", "connection", "pageref", "comment"}))
    return;
  refuse_capture_argument(argument, in_quotes(path_) + " is no field of a HAR entry", std::string(grammar));
}

std::vector<Part> Field::in(const Json& entry) {
  std::vector<Part> found;
  select({&entry}, path_, found);
  was_seen_ |= !found.empty();
  return found;
}

void Field::declare(Grounds& grounds) const {
  if (!was_seen_) grounds.limitations.push_back(fmt::format("no entry that was examined has {}", in_quotes(path_)));
}

Filter::Filter(std::string_view text) {
  std::string_view ahead = text;
  const std::string_view first = take_token(ahead), second = take_token(ahead);
  if (!is_relation(second) && first != "!" && !looks_like_field(first == "not" || first == "(" ? second : first)) {
    const bool is_quoted = first == trimmed(text) && first.starts_with('"');
    anywhere_.emplace(is_quoted ? operand_of(first) : std::string(text), false);
    return;
  }
  for (std::string_view joint = "||"; !joint.empty(); joint = take_token(text)) {
    if (!is_among(joint, {"&&", "and", "||", "or"})) refuse_filter("a comparison, && or ||", joint);
    if (joint == "||" || joint == "or") alternatives_.emplace_back();
    alternatives_.back().push_back(take_condition(text));
  }
}

Filter::Condition Filter::take_condition(std::string_view& text) {
  const std::string_view first = take_token(text);
  const bool is_negated = first == "!" || first == "not";
  Condition condition{Field(std::string(is_negated ? take_token(text) : first), "filter")};
  condition.is_negated = is_negated;
  if (std::string_view ahead = text; !is_relation(take_token(ahead))) return condition;
  condition.relation = take_token(text);
  condition.operand = operand_of(take_token(text));
  if (condition.relation == "contains" || condition.relation == "matches")
    condition.pattern.emplace(condition.operand, condition.relation == "matches");
  return condition;
}

bool Filter::Condition::holds_for(const std::string& value) const {
  if (pattern) return pattern->find(value).has_value();
  const std::optional<double> left = number_in(value), right = number_in(operand);
  const std::partial_ordering order = left && right ? *left <=> *right : value <=> operand;
  if (relation == "!=") return order != 0;
  return order == 0 ? relation.ends_with('=') : relation.starts_with(order < 0 ? '<' : '>');
}

// As in Wireshark, != must hold for every value, and any other relation for one.
bool Filter::Condition::holds(const Json& entry) {
  const std::vector<Part> parts = field.in(entry);
  if (parts.empty() || relation.empty()) return !parts.empty();
  Redactor as_it_is(true);
  const auto fits = [&](const Part& part) { return holds_for(part.text(as_it_is)); };
  return relation == "!=" ? std::ranges::all_of(parts, fits) : std::ranges::any_of(parts, fits);
}

bool Filter::matches(const Json& entry) {
  if (anywhere_) return has_text(entry, *anywhere_);
  // Every condition is tried, so that each learns whether its field exists.
  bool any = false;
  for (std::vector<Condition>& conditions : alternatives_) {
    bool all = true;
    for (Condition& condition : conditions) all &= condition.holds(entry) != condition.is_negated;
    any |= all;
  }
  return any;
}

void Filter::declare(Grounds& grounds) const {
  for (const std::vector<Condition>& conditions : alternatives_) {
    for (const Condition& condition : conditions) condition.field.declare(grounds);
  }
}

}  // namespace rea::har

#include "session/parameters.h"

#include <fmt/core.h>

#include <cmath>

#include "base/error.h"

namespace rea {
namespace {

constexpr size_t longest_string = 16 << 10;
constexpr size_t longest_member = 1 << 20;  // of an object in a list, such as the C text of an edit
constexpr size_t longest_list = 100'000;

[[noreturn]] void refuse(const std::string& name, std::string_view expected, const Json& given) {
  constexpr size_t longest_quote = 80;
  throw Error(ErrorCode::invalid_request,
              fmt::format("{} must be {}, not {}", name, expected, shortened(json_text(given), longest_quote)))
      .with("argument", to_json(name));
}

Json checked(const Json& schema, const Json& given, const std::string& name);

Json checked_integer(const Json& schema, const Json& given, const std::string& name) {
  const int64_t least = member(schema, "minimum").is_null() ? 0 : schema.at("minimum").as_int64();
  const int64_t most = member(schema, "maximum").is_null() ? INT32_MAX : schema.at("maximum").as_int64();
  const std::string text = given.is_string() ? lowercase(trimmed(given.get_string())) : json_text(given);
  const auto value = text.starts_with("0x") ? parse_unsigned(text.substr(2), 16) : parse_unsigned(text, 10);
  if (!value || std::cmp_less(*value, least) || std::cmp_greater(*value, most)) {
    refuse(name, fmt::format("a whole number from {} to {}", least, most), given);
  }
  return static_cast<int64_t>(*value);
}

Json checked_boolean(const Json& given, const std::string& name) {
  const std::string text = given.is_string() ? lowercase(trimmed(given.get_string())) : json_text(given);
  if (text != "true" && text != "false" && text != "1" && text != "0") refuse(name, "true or false", given);
  return text == "true" || text == "1";
}

Json checked_string(const Json& schema, const Json& given, const std::string& name) {
  if (!given.is_string() && !given.is_number()) refuse(name, "a string", given);
  const std::string text = given.is_string() ? std::string(given.get_string()) : json_text(given);
  const size_t longest = name.contains("].") ? longest_member : longest_string;
  if (text.size() > longest) refuse(name, fmt::format("at most {} bytes long", longest), given);
  if (const Json& choices = member(schema, "enum"); choices.is_array()) {
    const auto names = from_json<std::vector<std::string>>(choices);
    const std::string word = lowercase(trimmed(text));
    for (const std::string& choice : names) {
      if (choice == word || choice == word + 's') return Json(choice);
    }
    refuse(name, "one of " + joined(names, ", "), given);
  }
  if (text_of(member(schema, "pattern")) == hex_pattern) {
    // Bare digits in a string could be hex or decimal, and only a JSON number says which.
    const auto number = given.is_number() || text == "0" ? parse_unsigned(text, 10) : std::nullopt;
    const auto address = number ? Address{*number} : parse_address(trimmed(text));
    if (!address) refuse(name, "an address such as 0x401000", given);
    return Json(hex(*address));
  }
  return Json(text);
}

// A comma within brackets is part of a name, as in `max<int, long>(int, long)`.
JsonArray words_of_list(std::string_view text) {
  JsonArray words;
  size_t start = 0, depth = 0;
  for (size_t at = 0; at <= text.size(); ++at) {
    const char letter = at < text.size() ? text[at] : ',';
    const bool names_operator = text.substr(0, at).ends_with("operator") || text.substr(0, at).ends_with("operator<");
    if (letter == '(' || (letter == '<' && !names_operator)) ++depth;
    if ((letter == ')' || letter == '>') && depth > 0) --depth;
    if (at < text.size() && (letter != ',' || depth > 0)) continue;
    words.emplace_back(trimmed(text.substr(start, at - start)));
    start = at + 1;
  }
  return words;
}

Json checked_list(const Json& schema, const Json& given, const std::string& name) {
  if (trimmed(text_of(given)).find_first_of("[{") == 0)
    return checked_list(schema, parse_json(text_of(given), name), name);
  JsonArray elements = given.is_array()    ? given.get_array()
                       : given.is_string() ? words_of_list(given.get_string())
                                           : JsonArray(1, given);
  if (elements.size() > longest_list) refuse(name, fmt::format("a list of at most {}", longest_list), elements.size());
  for (size_t index = 0; index < elements.size(); ++index) {
    try {
      elements[index] = checked(schema.at("items"), elements[index], fmt::format("{}[{}]", name, index));
    } catch (const Error& error) {
      throw error.with("index", index);
    }
  }
  return elements;
}

// Models fill arguments that they do not mean to give with null or an empty string.
bool is_absent(const Json& given) { return given.is_null() || (given.is_string() && given.get_string().empty()); }

JsonObject checked_object(const JsonObject& properties, const Json& given, const std::string& name) {
  const std::string prefix = name == "arguments" ? "" : name + '.';
  if (trimmed(text_of(given)).starts_with('{'))
    return checked_object(properties, parse_json(text_of(given), name), name);
  if (!given.is_object()) refuse(name, "an object", given);
  for (const auto& [key, value] : given.get_object()) {
    if (properties.contains(key)) continue;
    std::vector<std::string> known;
    for (const auto& property : properties) known.emplace_back(property.key());
    throw Error(ErrorCode::invalid_request,
                fmt::format("there is no argument {}", in_quotes(prefix + std::string(key))),
                known.empty() ? "This tool takes none." : "Use only: " + joined(known, ", "))
        .with("argument", to_json(shortened(key, 80)));
  }
  JsonObject result;
  for (const auto& [key, schema] : properties) {
    if (const Json& value = member(given, key); !is_absent(value)) {
      result[key] = checked(schema, value, prefix + std::string(key));
    } else if (const Json& usual = member(schema, "default"); !usual.is_null()) {
      result[key] = usual;
    }
  }
  return result;
}

Json checked(const Json& schema, const Json& given, const std::string& name) {
  if (member(schema, "type").is_null()) return given;
  const std::string_view type = text_of(schema.at("type"));
  if (type == "integer") return checked_integer(schema, given, name);
  if (type == "boolean") return checked_boolean(given, name);
  if (type == "string") return checked_string(schema, given, name);
  if (type == "array") return checked_list(schema, given, name);
  if (const JsonObject* properties = member(schema, "properties").if_object();
      properties != nullptr && !properties->empty())
    return checked_object(*properties, given, name);
  Json object = trimmed(text_of(given)).starts_with('{') ? parse_json(text_of(given), name) : given;
  if (!object.is_object()) refuse(name, "an object", given);
  if (const Json& element = member(schema, "additionalProperties"); element.is_object()) {
    for (auto& entry : object.get_object())
      entry.value() = checked(element, entry.value(), fmt::format("{}.{}", name, shortened(entry.key(), 80)));
  }
  return object;
}

}  // namespace

void Parameters::add_optional(std::string_view name, std::string_view description, JsonObject schema, const Json& usual,
                              std::optional<Bounds> bounds) {
  std::vector<std::string> notes;
  if (!usual.is_null()) schema["default"] = usual;
  if (usual.is_number() || !text_of(usual).empty()) {
    notes.push_back("default " + (usual.is_string() ? std::string(usual.get_string()) : json_text(usual)));
  }
  if (bounds) {
    schema["minimum"] = bounds->least;
    schema["maximum"] = bounds->most;
    if (bounds->most < INT32_MAX) notes.push_back(fmt::format("max {}", bounds->most));
  }
  list_.push_back({std::string(name),
                   notes.empty() ? std::string(description) : fmt::format("{} ({})", description, joined(notes, ", ")),
                   std::move(schema)});
}

JsonObject input_schema(std::span<const Parameter> parameters) {
  JsonObject object = schema::of_type("object");
  for (const Parameter& parameter : parameters) {
    // The description says the rest in fewer tokens.
    JsonObject property;
    for (const std::string_view key : {"type", "enum", "items"}) {
      if (const Json* value = parameter.schema.if_contains(key)) property[key] = *value;
    }
    if (member(member(property, "items"), "type") == "object") property["items"] = schema::of_type("object");
    // Some clients refuse elements of no type. Any value may be sent as JSON text.
    if (member(property, "items") == JsonObject()) property["items"] = schema::of_type("string");
    property["description"] = parameter.description;
    schema::add_property(object, parameter.name, std::move(property), parameter.required);
  }
  return object;
}

JsonObject checked_arguments(std::span<const Parameter> parameters, const Json& given) {
  JsonObject properties;
  for (const Parameter& parameter : parameters) properties[parameter.name] = parameter.schema;
  JsonObject arguments = checked_object(properties, is_absent(given) ? JsonObject() : given, "arguments");
  for (const Parameter& parameter : parameters) {
    if (parameter.required && !arguments.contains(parameter.name)) {
      throw Error(ErrorCode::invalid_request, parameter.name + " is required",
                  fmt::format("Give {}: {}.", parameter.name, parameter.description))
          .with("argument", Json(parameter.name));
    }
  }
  return arguments;
}

}  // namespace rea

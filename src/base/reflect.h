#pragma once

// Turns described structs and enums into JSON, back again, and into their JSON Schema.

#include <boost/describe/class.hpp>
#include <boost/describe/members.hpp>

#include <concepts>
#include <map>
#include <optional>
#include <variant>
#include <vector>

#include "base/address.h"
#include "base/enum_names.h"
#include "base/json.h"
#include "base/observed.h"
#include "base/text.h"

namespace rea {

// The `pattern` of an address or a file offset in a schema.
inline constexpr std::string_view hex_pattern = "^0x[0-9a-f]+$";

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

template <class T>
concept Hexadecimal = std::same_as<T, Address> || std::same_as<T, FileOffset>;
template <class T>
concept MaybeEmpty = is_a<T, std::optional> || is_a<T, Observed>;

// Calls `visit(name, pointer to member)` for each member, those of a base first.
template <class Struct>
void for_each_member(auto visit) {
  using namespace boost::describe;
  boost::mp11::mp_for_each<describe_members<Struct, mod_public | mod_inherited>>(
      [&](auto member) { visit(member.name, member.pointer); });
}

template <class T>
Json to_json(const T& value) {
  if constexpr (std::same_as<T, Json> || std::same_as<T, JsonObject> || std::integral<T>) {
    return Json(value);
  } else if constexpr (std::same_as<T, std::string>) {
    return Json(valid_utf8(value));
  } else if constexpr (Hexadecimal<T>) {
    return Json(hex(value));
  } else if constexpr (std::is_enum_v<T>) {
    return Json(name_of(value));
  } else if constexpr (MaybeEmpty<T>) {
    return value ? to_json(*value) : Json();
  } else if constexpr (is_a<T, std::variant>) {
    return std::visit([](const auto& alternative) { return to_json(alternative); }, value);
  } else if constexpr (is_a<T, std::vector>) {
    JsonArray array;
    array.reserve(value.size());
    for (const auto& element : value) array.push_back(to_json(element));
    return array;
  } else if constexpr (is_a<T, std::map>) {
    JsonObject object;
    for (const auto& [key, element] : value) object.emplace(text_of(to_json(key)), to_json(element));
    return object;
  } else {
    JsonObject object;
    for_each_member<T>([&]<class Member, class Owner>(const char* name, Member Owner::* pointer) {
      if constexpr (is_a<Member, std::optional>) {
        if (!(value.*pointer)) return;
      }
      object.emplace(name, to_json(value.*pointer));
    });
    return object;
  }
}

// For JSON that rea wrote itself, or has checked against the schema. A missing member keeps its default.
template <class T>
T from_json(const Json& json) {
  if constexpr (std::same_as<T, Json>) {
    return json;
  } else if constexpr (std::same_as<T, JsonObject>) {
    return json.as_object();
  } else if constexpr (std::same_as<T, bool>) {
    return json.as_bool();
  } else if constexpr (std::integral<T>) {
    return json.to_number<T>();
  } else if constexpr (std::same_as<T, std::string>) {
    return std::string(json.as_string());
  } else if constexpr (Hexadecimal<T>) {
    return T{parse_address(json.as_string()).value().value};
  } else if constexpr (std::is_enum_v<T>) {
    return enum_named<T>(json.as_string()).value();
  } else if constexpr (MaybeEmpty<T>) {
    return json.is_null() ? T() : T(from_json<typename T::value_type>(json));
  } else if constexpr (is_a<T, std::vector>) {
    T list;
    for (const Json& element : json.as_array()) list.push_back(from_json<typename T::value_type>(element));
    return list;
  } else if constexpr (is_a<T, std::map>) {
    T map;
    for (const auto& [key, element] : json.as_object()) map.emplace(key, from_json<typename T::mapped_type>(element));
    return map;
  } else {
    T value;
    for_each_member<T>([&]<class Member, class Owner>(const char* name, Member Owner::* pointer) {
      if (const Json* given = json.as_object().if_contains(name)) value.*pointer = from_json<Member>(*given);
    });
    return value;
  }
}

template <class T>
JsonObject schema_of();

// The parts of schema_of that need no template, kept out of every tool's object file.
namespace schema {
JsonObject of_type(std::string_view type);
JsonObject of_hex();
JsonObject of_names(const std::vector<std::string>& names);
JsonObject of_list(JsonObject element);
JsonObject of_map(JsonObject element);
JsonObject any_of(std::initializer_list<JsonObject> alternatives);
void add_property(JsonObject& object, std::string_view name, JsonObject property, bool required);

template <class... Alternatives>
JsonObject of_variant(std::variant<Alternatives...>* /*tag*/) {
  return any_of({schema_of<Alternatives>()...});
}
}  // namespace schema

template <class T>
JsonObject schema_of() {
  if constexpr (std::same_as<T, Json>) {
    return {};
  } else if constexpr (std::same_as<T, JsonObject>) {
    return schema::of_type("object");
  } else if constexpr (std::integral<T>) {
    return schema::of_type(std::same_as<T, bool> ? "boolean" : "integer");
  } else if constexpr (std::same_as<T, std::string>) {
    return schema::of_type("string");
  } else if constexpr (Hexadecimal<T>) {
    return schema::of_hex();
  } else if constexpr (std::is_enum_v<T>) {
    return schema::of_names(enum_names<T>());
  } else if constexpr (is_a<T, std::optional>) {
    return schema_of<typename T::value_type>();
  } else if constexpr (is_a<T, Observed>) {
    return schema::any_of({schema_of<typename T::value_type>(), schema::of_type("null")});
  } else if constexpr (is_a<T, std::variant>) {
    return schema::of_variant(static_cast<T*>(nullptr));
  } else if constexpr (is_a<T, std::vector>) {
    return schema::of_list(schema_of<typename T::value_type>());
  } else if constexpr (is_a<T, std::map>) {
    return schema::of_map(schema_of<typename T::mapped_type>());
  } else {
    JsonObject object = schema::of_type("object");
    for_each_member<T>([&]<class Member, class Owner>(const char* name, Member Owner::*) {
      schema::add_property(object, name, schema_of<Member>(), !is_a<Member, std::optional>);
    });
    return object;
  }
}

}  // namespace rea

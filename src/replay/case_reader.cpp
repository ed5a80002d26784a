#include <fmt/core.h>

#include <cmath>

#include "base/error.h"
#include "base/reflect.h"
#include "domain/capture.h"
#include "domain/data_type.h"
#include "domain/names.h"
#include "replay/case_text.h"

namespace rea::replay {
namespace {

constexpr std::string_view grammar =
    R"(A value is a number, "text", null, [1, 2] for an array, {"hex": "00ff"}, {"size": 64}, {"u16": [1, 2]}, )"
    R"({"pointers": {"0x8": VALUE}}, {"address": "name"}, {"ref": "arg1", "offset": 4} or {"callback": true}.)";

[[noreturn]] void refuse(const std::string& name, const std::string& problem) {
  throw Error(ErrorCode::invalid_request, name + ": " + problem, std::string(grammar));
}

// With a sign, in decimal or hex.
std::optional<std::pair<uint64_t, bool>> whole_number(const Json& given) {
  if (given.is_bool()) return std::pair(given.get_bool() ? 1 : 0, false);
  const bool is_whole = given.is_double() && std::abs(given.get_double()) < 0x1p53 &&
                        std::trunc(given.get_double()) == given.get_double();
  const std::string spelling = is_whole            ? std::to_string(static_cast<int64_t>(given.get_double()))
                               : given.is_string() ? lowercase(trimmed(given.get_string()))
                                                   : json_text(given);
  const bool is_negative = spelling.starts_with('-');
  const std::string_view digits = std::string_view(spelling).substr(is_negative ? 1 : 0);
  const auto value = digits.starts_with("0x") ? parse_unsigned(digits.substr(2), 16) : parse_unsigned(digits, 10);
  return value ? std::optional(std::pair(*value, is_negative)) : std::nullopt;
}

// Nothing if it is no number at all.
std::optional<uint64_t> number_from(const Json& given, c::Type type, const std::string& name) {
  if (given.is_null()) return 0;
  if (is_floating(type)) {
    const std::string text = given.is_string() ? std::string(trimmed(given.get_string())) : json_text(given);
    char* end = nullptr;
    const double value = std::strtod(text.c_str(), &end);
    return text.empty() || *end != '\0' ? std::nullopt : std::optional(bits_of(value, type->size));
  }
  const auto number = whole_number(given);
  if (!number && given.is_number()) refuse(name, json_text(given) + " is no integer, which the signature wants here");
  if (!number) return std::nullopt;
  const auto [magnitude, is_negative] = *number;
  const uint64_t most = native::truncated(UINT64_MAX, type->size);
  if (magnitude > (is_negative ? most / 2 + 1 : most))
    refuse(name, fmt::format("{} does not fit in {}", json_text(given), counted(type->size, "byte")));
  return native::truncated(is_negative ? -magnitude : magnitude, type->size);
}

uint64_t offset_named(std::string_view key, const std::string& name) {
  const auto offset = whole_number(Json(key));
  if (!offset || offset->second || offset->first > largest_object)
    refuse(name, in_quotes(shortened(key, 40)) + " is no offset of up to 1 MiB");
  return offset->first;
}

std::string bytes_from(const Json& given, const std::string& name) {
  std::string digits(text_of(given));
  std::erase_if(digits, [](char letter) { return letter == ' ' || letter == '\n'; });
  std::optional<std::string> bytes = given.is_string() ? bytes_of_hex(digits) : std::nullopt;
  if (!bytes) refuse(name, "hex must be a string of pairs of hex digits");
  return std::move(*bytes);
}

// Clients that allow only strings in a list send the rest as JSON text.
Json unwrapped(const Json& given, c::Type type) {
  const std::string_view text = trimmed(text_of(given));
  const c::Type target = is_pointer(type) ? type->target : type;
  if (target->size > 1 && (text.starts_with('[') || text == "null")) return parse_json(text, "a value");
  static constexpr std::array keys{"hex", "size", "text", "pointers", "address", "ref", "callback", "u8", "u16",
                                   "u32", "u64",  "i8",   "i16",      "i32",     "i64", "f32",      "f64"};
  if (!text.starts_with('{')) return given;
  try {
    Json parsed = parse_json(text, "a value");
    const auto is_known = [](const auto& field) {
      return std::ranges::count(keys, std::string_view(field.key())) != 0 || field.key() == "offset";
    };
    return !parsed.get_object().empty() && std::ranges::all_of(parsed.get_object(), is_known) ? parsed : given;
  } catch (const Error&) {
    return given;
  }
}

class CaseReader {
 public:
  explicit CaseReader(World& world)
      : world_(world), word_(world.abi.word_size()), word_type_(c::integer_type(word_, false)) {}

  Case read(const RunInputs& inputs, c::Type function) && {
    for (const Json& given : inputs.arguments.value_or(std::vector<Json>())) {
      const c::Type type = function->members.at(case_.arguments.size()).type;
      const std::string name = fmt::format("arg{}", case_.arguments.size() + 1);
      case_.arguments.push_back(type->is_scalar() ? value(unwrapped(given, type), type, name)
                                                  : object(unwrapped(given, type), type, name));
    }
    for (const auto& [name, given] : inputs.globals.value_or(JsonObject())) add_global(name, given);
    for (const Json& given : inputs.call_results.value_or(std::vector<Json>())) {
      const c::Type type = given.is_double() ? c::float_type(8) : c::integer_type(8, true);
      case_.call_results.push_back(
          value(unwrapped(given, type), type, fmt::format("call{}", case_.call_results.size() + 1)));
    }
    for (const Json& given : inputs.call_outputs.value_or(std::vector<Json>())) {
      const std::string name = fmt::format("output{}", case_.call_outputs.size() + 1);
      case_.call_outputs.push_back(given.is_null() ? Value() : object(unwrapped(given, c::void_type()), nullptr, name));
    }
    case_.failing_allocation = inputs.failing_allocation.value_or(0);
    case_.tidy();
    return std::move(case_);
  }

 private:
  Value value(const Json& given, c::Type type, const std::string& name) {
    if (!(given.is_string() && is_pointer(type))) {
      if (const auto number = number_from(given, type, name)) return {*number};
    }
    if (is_floating(type) || type->size < word_)
      refuse(name, shortened(json_text(given), 60) + " is no number, which the signature wants here");
    if (member(given, "callback") == true) return {0, Value::callback};
    if (const Json& address = member(given, "address"); !address.is_null()) return {address_of(address)};
    if (const Json& ref = member(given, "ref"); !ref.is_null()) {
      const auto known = objects_.find(text_of(ref));
      if (known == objects_.end())
        refuse(name, "ref must name an object that comes earlier, not " + shortened(json_text(ref), 60));
      return {offset_in(given, name), known->second};
    }
    return object(given, is_pointer(type) ? type->target : nullptr, name);
  }

  uint64_t offset_in(const Json& given, const std::string& name) const {
    const auto offset = number_from(member(given, "offset"), word_type_, name);
    if (!offset) refuse(name, "offset must be a number");
    return native::sign_extended(*offset, 8 * word_);
  }

  uint64_t address_of(const Json& given) {
    if (const Import* import = world_.find_import(text_of(given))) return import->address;
    return world_.pointer_to(resolve(world_.subject.model,
                                     given.is_string() ? std::string(text_of(given))
                                                       : hex(whole_number(given).value_or(std::pair(0, false)).first)));
  }

  Value object(const Json& given, c::Type type, const std::string& name) {
    if (case_.objects.size() == most_objects) refuse(name, fmt::format("a case has at most {} objects", most_objects));
    Value pointer = case_.add({});
    objects_[name] = pointer.object;
    Object filled = content(given, type, name);
    case_.objects[pointer.object] = std::move(filled);
    pointer.bits = offset_in(given, name);
    return pointer;
  }

  void put(Object& object, uint64_t offset, const Json& given, c::Type type, const std::string& name) {
    if (offset > largest_object - 8) refuse(name, "an object has at most 1 MiB");
    object.put(offset, type->size, value(given, type, fmt::format("{}[{}]", name, hex(offset))), world_.words);
  }

  // A list fills the scalars of a record in order, and goes on to the next.
  void put_list(Object& object, const Json& given, c::Type type, const std::string& name) {
    const JsonArray elements = given.is_array() ? given.get_array() : JsonArray{given};
    while (type != nullptr && type->is(c::TypeKind::array)) type = type->target;
    std::vector<Scalar> scalars = type != nullptr ? scalars_of(type) : std::vector<Scalar>();
    if (scalars.empty()) {
      const auto is_other = [](const Json& element) { return !element.is_int64() && !element.is_uint64(); };
      const auto other = std::ranges::find_if(elements, is_other);
      type = other == elements.end() ? c::integer_type(4, true) : type_by_look(*other, world_.subject.types);
      scalars = {{0, type}};
    }
    for (size_t n = 0; n < elements.size(); ++n) {
      const auto& [offset, scalar] = scalars[n % scalars.size()];
      if (scalar->size > 8) refuse(name, "a long double cannot be given");
      put(object, n / scalars.size() * type->size + offset, elements[n], scalar, name);
    }
  }

  void put_field(Object& object, std::string_view key, const Json& given, const std::string& name) {
    if (key == "text" && given.is_string()) return object.put(0, given.get_string(), world_.words);
    if (key == "hex") {
      for (const auto& [offset, digits] : given.is_object() ? given.get_object() : JsonObject{{"0", given}})
        object.put(offset_named(offset, name), bytes_from(digits, name), world_.words);
      return;
    }
    if (key == "size") {
      const auto size = number_from(given, word_type_, name);
      if (!size || *size > largest_object) refuse(name, "size must be a number of at most 1 MiB");
      object.size = *size;
    } else if (const auto bits = parse_unsigned(key.substr(std::min<size_t>(1, key.size())), 10);
               bits && std::has_single_bit(*bits) && *bits >= (key[0] == 'f' ? 32 : 8) && *bits <= 64 &&
               std::string_view("uif").contains(key[0])) {
      put_list(object, given, key[0] == 'f' ? c::float_type(*bits / 8) : c::integer_type(*bits / 8, key[0] == 'i'),
               name);
    } else if (key != "offset" && !(key == "pointers" && given.is_object())) {
      refuse(name, fmt::format("{} cannot be {}", in_quotes(shortened(key, 40)), shortened(json_text(given), 60)));
    }
  }

  Object content(const Json& given, c::Type type, const std::string& name) {
    Object object{.type = type};
    if (given.is_string()) {
      object.put(0, given.get_string(), world_.words);
    } else if (!given.is_object()) {
      put_list(object, given, type, name);
    } else {
      for (const auto& [key, part] : given.get_object()) put_field(object, key, part, name);
    }
    if (const JsonObject* pointers = member(given, "pointers").if_object()) {
      for (const auto& [key, target] : *pointers) {
        const uint64_t offset = offset_named(key, name);
        const c::Type field = scalar_at(type, offset).type;
        put(object, offset, target, is_pointer(field) ? field : world_.subject.types.pointer_to(c::void_type()), name);
      }
    }
    if (object.bytes.size() > largest_object) refuse(name, "an object has at most 1 MiB");
    return object;
  }

  void add_global(std::string_view key, const Json& given) {
    const std::optional<Address> plain = parse_address(key);
    const bool is_device = plain && world_.memory.is_in(Memory::Kind::devices, world_.loaded(*plain));
    const Address in_file = is_device ? *plain : resolve(world_.subject.model, key);
    const uint64_t address = world_.loaded(in_file);
    const std::string name = global_name(world_, address);
    c::Type type = global_scalar(world_, address).type;
    const auto declared = world_.subject.declared->global_containing(in_file);
    const bool is_whole = declared && declared->address == in_file && !declared->type->is_scalar();
    const CodeIndex::Symbol* symbol = world_.subject.index.symbol_containing(in_file);
    if (type == nullptr && given.is_number()) {
      const uint64_t size =
          symbol != nullptr && symbol->address == in_file && std::has_single_bit(symbol->size) && symbol->size <= 8
              ? symbol->size
              : 4;
      type = given.is_double() && size >= 4 ? c::float_type(size) : c::integer_type(size, true);
    }
    const bool is_pointer_value = given.is_null() || !member(given, "address").is_null() ||
                                  !member(given, "ref").is_null() || !member(given, "callback").is_null();
    if (type == nullptr &&
        (is_pointer_value || (given.is_string() && !world_.subject.index.pointers_in({in_file, in_file + 1}).empty())))
      type = world_.subject.types.pointer_to(c::void_type());
    const bool is_value = is_pointer_value || (given.is_string() && type != nullptr && !is_whole);
    Object global =
        content(is_value ? Json(JsonArray{given}) : given, is_whole && !is_value ? declared->type : type, name);
    if (given.is_string() && !is_value) global.bytes += '\0';
    global.bytes.resize(std::max<uint64_t>(global.bytes.size(), global.size));
    if (world_.memory.view(address).size() < global.bytes.size()) refuse(name, "that runs past the end of the image");
    case_.globals[address] = std::move(global);
  }

  World& world_;
  const uint64_t word_;
  const c::Type word_type_;
  Case case_;
  std::map<std::string, int, std::less<>> objects_;
};

}  // namespace

Case read_case(const RunInputs& inputs, c::Type function, World& world) {
  return CaseReader(world).read(inputs, function);
}

c::Type type_by_look(const Json& given, c::TypeTable& types) {
  if (given.is_double()) return c::float_type(8);
  if (!given.is_string() && whole_number(given)) return c::integer_type(types.pointer_size(), true);
  return types.pointer_to(given.is_string() ? c::integer_type(1, true) : c::void_type());
}

}  // namespace rea::replay

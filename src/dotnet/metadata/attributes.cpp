#include "dotnet/metadata/attributes.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.h"
#include "base/text.h"

namespace rea::dotnet {
namespace {

constexpr size_t longest_text = 1000;
// Kinds of argument that no signature has.
constexpr Element type_name{0x50}, boxed{0x51}, enumeration{0x55};

// "Demo.Outer+Inner, App, Version=1.0" is Demo.Outer.Inner.
std::string plain_type_name(std::string_view stored) {
  std::string name = identifier(stored.substr(0, stored.find(',', stored.rfind(']') + 1)));
  std::ranges::replace(name, '+', '.');
  return name;
}

// Two values that are not shown whole still differ by this.
std::string digest_note(Bytes stored) { return fmt::format(" /* sha256 {} */", sha256(stored).substr(0, 32)); }

std::string cut_text(std::string text, Bytes stored) {
  return text.size() <= longest_text ? std::move(text) : shortened(text, longest_text) + digest_note(stored);
}

class ArgumentReader {
 public:
  // The size of another assembly's enum is not stored, so `foreign_enum` is a guess at it.
  ArgumentReader(const Assembly& assembly, Bytes blob, Element foreign_enum)
      : assembly_(assembly), bytes_(blob, "an attribute's arguments"), foreign_enum_(foreign_enum) {}

  std::string read(const Signature& constructor) {
    if (bytes_.at_end() && constructor.parameters.empty()) return "";
    if (bytes_.u16() != 1) bytes_.fail("the prolog is not 1");
    std::vector<std::string> arguments;
    arguments.reserve(constructor.parameters.size());
    for (const Type& parameter : constructor.parameters) arguments.push_back(value(kind_of(parameter.plain()), 0));
    for (uint32_t left = bytes_.u16(); left != 0; --left) {
      bytes_.u8();
      const Kind kind = stored_kind();
      const std::string name = identifier(as_text(text().value_or(Bytes())));
      arguments.push_back(name + " = " + value(kind, 0));
    }
    if (!bytes_.at_end()) bytes_.fail("bytes are left over");
    return joined(arguments, ", ");
  }

  std::vector<Bytes> strings;

 private:
  struct Kind {
    Element element = Element::none;
    bool is_array = false;
    std::string enum_name;
    Token definition;  // of the enum, if it is here
  };

  Kind kind_of(const Type& type) const {
    if (type.is(Element::vector)) {
      Kind kind = kind_of(type.parts.front().plain());
      kind.is_array = true;
      return kind;
    }
    if (type.is(Element::object)) return {boxed};
    if (type.is(Element::class_type)) return {type_name};
    if (!type.is(Element::value_type)) return {type.element};
    return {assembly_.underlying(type.token).value_or(foreign_enum_), false,
            Speller(assembly_).type(type, Spelling::brief), type.token};
  }

  Kind stored_kind() {
    Kind kind{static_cast<Element>(bytes_.u8())};
    if (kind.element == Element::vector) kind = {static_cast<Element>(bytes_.u8()), true};
    if (kind.element != enumeration) return kind;
    const std::string name = plain_type_name(as_text(text().value_or(Bytes())));
    return {foreign_enum_, kind.is_array, name.substr(name.rfind('.') + 1)};
  }

  std::optional<Bytes> text() {
    if (bytes_.u8() == 0xff) return std::nullopt;
    return bytes_.take(read_compressed(bytes_.seek(bytes_.offset() - 1)));
  }

  std::string items(Kind kind, int depth) {
    const uint32_t count = bytes_.u32();
    if (count == UINT32_MAX) return "null";
    kind.is_array = false;
    std::string list;
    for (uint32_t number = 0; number < count; ++number) {
      const std::string item = value(kind, depth + 1);
      if (list.size() <= longest_text) list.append(number == 0 ? "" : ", ").append(item);
    }
    return '[' + list + ']';
  }

  std::string enumerator(const Kind& kind, int64_t number) {
    auto [known, is_new] = enumerators_.try_emplace(kind.definition);
    if (is_new) known->second = assembly_.enumerators(kind.definition);
    const auto name = known->second.find(number);
    return name != known->second.end() ? kind.enum_name + '.' + identifier(name->second)
                                       : fmt::format("({}){}", kind.enum_name, number);
  }

  std::string value(const Kind& kind, int depth) {
    constexpr int most_depth = 8;
    if (depth > most_depth) bytes_.fail("they nest too deeply");
    if (kind.is_array) return items(kind, depth);
    if (kind.element == boxed) return value(stored_kind(), depth + 1);
    if (kind.element != Element::string && kind.element != type_name) {
      const int64_t number = read_number(bytes_, kind.element);
      return kind.enum_name.empty() ? number_text(kind.element, number) : enumerator(kind, number);
    }
    const std::optional<Bytes> stored = text();
    if (!stored) return "null";
    if (kind.element == type_name) return "typeof(" + plain_type_name(as_text(*stored)) + ')';
    strings.push_back(*stored);
    return in_quotes(as_text(*stored));
  }

  const Assembly& assembly_;
  ByteReader bytes_;
  Element foreign_enum_;
  std::map<Token, std::map<int64_t, std::string_view>> enumerators_;
};

}  // namespace

std::string number_text(Element element, int64_t value) {
  if (element == Element::boolean) return value != 0 ? "true" : "false";
  if (element == Element::float32) return fmt::format("{}", std::bit_cast<float>(static_cast<uint32_t>(value)));
  if (element == Element::float64) return fmt::format("{}", std::bit_cast<double>(value));
  if (element == Element::uint64) return std::to_string(static_cast<uint64_t>(value));
  if (element != Element::character) return std::to_string(value);
  const bool is_plain = value >= ' ' && value <= '~' && value != '\'' && value != '\\';
  return is_plain ? fmt::format("'{}'", static_cast<char>(value)) : fmt::format("'\\u{:04x}'", value);
}

Attribute read_attribute(const Assembly& assembly, uint32_t row) {
  constexpr std::string_view ending = "Attribute";
  Attribute attribute{"?"};
  std::optional<std::string> arguments;
  Bytes blob;
  Gaps faults;
  attempt(faults, [&] {
    const Member constructor = read_member(assembly, assembly.tables.token(column::attribute_constructor, row));
    attribute.name = Speller(assembly).type(constructor.owner, Spelling::brief);
    if (attribute.name.ends_with(ending) && attribute.name != ending)
      attribute.name.resize(attribute.name.size() - ending.size());
    blob = assembly.tables.blob(column::attribute_value, row);
    const Signature signature = constructor.arguments.applied(constructor.signature);
    for (const Element guess : {Element::int32, Element::uint8, Element::int64, Element::int16}) {
      ArgumentReader reader(assembly, blob, guess);
      if (!attempt(faults, [&] { arguments = reader.read(signature); })) continue;
      attribute.strings = std::move(reader.strings);
      return;
    }
  });
  if (!arguments) arguments = "/* " + faults.front() + " */" + digest_note(blob);
  attribute.text = arguments->empty() ? attribute.name : attribute.name + '(' + cut_text(*arguments, blob) + ')';
  return attribute;
}

std::optional<std::string> constant_of(const Assembly& assembly, Token owner) {
  const uint32_t row = assembly.constants.first(owner);
  if (row == 0) return std::nullopt;
  const auto element = static_cast<Element>(assembly.tables.number(column::constant_type, row));
  const Bytes stored = assembly.tables.blob(column::constant_value, row);
  if (element == Element::string) return cut_text(in_quotes(utf8_from_utf16(stored)), stored);
  ByteReader reader(stored, "a constant");
  return element == Element::class_type ? "null" : number_text(element, read_number(reader, element));
}

std::vector<Attribute> attributes_of(const Assembly& assembly, Token owner) {
  constexpr size_t most = 1000;
  std::vector<Attribute> attributes;
  for (const auto& [key, row] : assembly.attributes.of(owner)) {
    if (attributes.size() == most) break;
    attributes.push_back(read_attribute(assembly, row));
  }
  if (assembly.attributes.of(owner).size() > most) attributes.push_back({"?", "/* only 1,000 attributes are shown */"});
  return attributes;
}

}  // namespace rea::dotnet

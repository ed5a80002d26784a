#include "dotnet/metadata/signature.h"

#include <fmt/core.h>

namespace rea::dotnet {
namespace {

constexpr size_t most_parts = 4096, most_parts_of_list = 1 << 17;
constexpr int most_depth = 64;

class SignatureReader {
 public:
  SignatureReader(const Tables& tables, Bytes blob, size_t& parts_left)
      : tables_(tables), bytes_(blob, "a signature"), parts_left_(parts_left) {}

  Type named(Token token, Element element, int depth) {
    if (token.table == Table::type_spec)
      return SignatureReader(tables_, tables_.blob(column::type_spec_blob, token.row), parts_left_).type(depth + 1);
    if ((token.table != Table::type_def && token.table != Table::type_ref) || !tables_.has(token))
      throw damaged(fmt::format("the token {:#010x} names no type", token.value()));
    return {element, token};
  }

  Signature signature(int depth) {
    constexpr uint8_t field = 6, generic = 0x10, has_this = 0x20, explicit_this = 0x40;
    const uint8_t flags = bytes_.u8();
    Signature read{.is_field = (flags & 0xf) == field, .has_this = (flags & (has_this | explicit_this)) == has_this};
    if ((flags & generic) != 0) read.arity = read_compressed(bytes_);
    const uint32_t count = read.is_field ? 0 : read_compressed(bytes_);
    read.fixed_count = count;
    read.result = type(depth + 1);
    while (read.parameters.size() < count) {
      if (skip(Element::sentinel)) read.fixed_count = read.parameters.size();
      read.parameters.push_back(type(depth + 1));
    }
    return read;
  }

  std::vector<Type> list() {
    bytes_.u8();
    return types(0);
  }

 private:
  bool skip(Element element) {
    if (bytes_.u8() == static_cast<uint8_t>(element)) return true;
    bytes_.seek(bytes_.offset() - 1);
    return false;
  }

  Token token() {
    constexpr std::array choices{Table::type_def, Table::type_ref, Table::type_spec, Table::none};
    const uint32_t coded = read_compressed(bytes_);
    return {choices[coded & 3], coded >> 2};
  }

  std::vector<Type> types(int depth) {
    std::vector<Type> read;
    for (uint32_t left = read_compressed(bytes_); left != 0; --left) read.push_back(type(depth + 1));
    return read;
  }

  Type around(Type outer, int depth) {
    outer.parts.push_back(type(depth + 1));
    return outer;
  }

  Type shaped(int depth) {
    constexpr uint32_t most_dimensions = 32;
    Type read = around({Element::array}, depth);
    read.number = read_compressed(bytes_);
    // Its sizes, and then its lower bounds.
    for (int list = 0; list < 2; ++list) {
      const uint32_t count = read_compressed(bytes_);
      if (std::max(count, read.number) > most_dimensions) bytes_.fail("an array has over 32 dimensions");
      for (uint32_t skipped = 0; skipped < count; ++skipped) read_compressed(bytes_);
    }
    return read;
  }

  Type type(int depth) {
    using enum Element;
    if (depth > most_depth || parts_left_ == 0) bytes_.fail("it passes the limit on the depth or size of a type");
    --parts_left_;
    const auto element = static_cast<Element>(bytes_.u8());
    switch (element) {
      case pointer:
      case by_ref:
      case vector:
      case pinned:
        return around({element}, depth);
      case required_modifier:
      case optional_modifier:
        return around({element, named(token(), class_type, depth).token}, depth);
      case value_type:
      case class_type:
        return named(token(), element, depth);
      case type_parameter:
      case method_parameter:
        return {element, {}, read_compressed(bytes_)};
      case array:
        return shaped(depth);
      case instance: {
        Type generic = type(depth + 1);
        if (!generic.is_named()) bytes_.fail("what has type arguments is no class or value type");
        generic.parts = types(depth);
        return generic;
      }
      case function: {
        Signature called = signature(depth);
        called.parameters.push_back(std::move(called.result));
        return {function, {}, 0, std::move(called.parameters)};
      }
      case typed_reference:
      case native_int:
      case native_uint:
      case object:
        return {element};
      default:
        if (element < none || element > string)
          bytes_.fail(fmt::format("{:#x} is no kind of type", static_cast<uint8_t>(element)));
        return {element};
    }
  }

  const Tables& tables_;
  ByteReader bytes_;
  size_t& parts_left_;
};

void charge(const Type& type, size_t& parts_left) {
  if (parts_left-- == 0) throw damaged("a generic type passes the limit on the size of a type");
  for (const Type& part : type.parts) charge(part, parts_left);
}

void apply(const TypeArguments& arguments, Type& type, size_t& parts_left) {
  for (Type& part : type.parts) apply(arguments, part, parts_left);
  if (!type.is(Element::type_parameter) && !type.is(Element::method_parameter)) return;
  const std::vector<Type>& given = type.is(Element::type_parameter) ? arguments.of_type : arguments.of_method;
  if (type.number >= given.size()) return;
  charge(given[type.number], parts_left);
  type = given[type.number];
}

}  // namespace

const Type& Type::plain() const {
  const bool is_wrapped = is(Element::required_modifier) || is(Element::optional_modifier) || is(Element::pinned);
  return is_wrapped ? parts.front().plain() : *this;
}

Type TypeArguments::applied(const Type& type) const {
  size_t parts_left = most_parts;
  Type result = type;
  apply(*this, result, parts_left);
  return result;
}

Signature TypeArguments::applied(Signature signature) const {
  size_t parts_left = most_parts;
  apply(*this, signature.result, parts_left);
  for (Type& parameter : signature.parameters) apply(*this, parameter, parts_left);
  return signature;
}

Type read_type(const Tables& tables, Token token) {
  size_t parts_left = most_parts;
  return SignatureReader(tables, {}, parts_left).named(token, Element::class_type, 0);
}

Signature read_signature(const Tables& tables, Bytes blob) {
  size_t parts_left = most_parts;
  return SignatureReader(tables, blob, parts_left).signature(0);
}

std::vector<Type> read_type_list(const Tables& tables, Bytes blob) {
  size_t parts_left = most_parts_of_list;
  return SignatureReader(tables, blob, parts_left).list();
}

}  // namespace rea::dotnet

#pragma once

// Types and the signatures made of them (ECMA-335 II.23.2).

#include <vector>

#include "dotnet/metadata/tables.h"

namespace rea::dotnet {

// clang-format off
enum class Element : uint8_t {
  none = 1, boolean, character, int8, uint8, int16, uint16, int32, uint32, int64, uint64, float32, float64, string,
  pointer, by_ref, value_type, class_type, type_parameter, array, instance, typed_reference,
  native_int = 0x18, native_uint, function = 0x1b, object, vector, method_parameter, required_modifier,
  optional_modifier, sentinel = 0x41, pinned = 0x45,
};
// clang-format on

// An instance of a generic type is its class or value type with `parts`, and a TypeSpec is what it stands for.
struct Type {
  Element element = Element::none;
  Token token;              // a TypeDef or a TypeRef
  uint32_t number = 0;      // a parameter's position, or an array's rank
  std::vector<Type> parts;  // what it is made of; a function's result comes last

  bool is(Element other) const { return element == other; }
  bool is_named() const { return is(Element::class_type) || is(Element::value_type); }
  // Less modifiers and pinning.
  const Type& plain() const;
};

struct Signature {
  bool is_field = false;
  bool has_this = false;  // and it is not among the parameters
  uint32_t arity = 0;     // how many type parameters the method has
  Type result;            // or a field's type
  std::vector<Type> parameters;
  size_t fixed_count = 0;  // the parameters after these are a call's variable arguments
};

// What the parameters of a generic type and method stand for. Those with no argument stand for themselves.
struct TypeArguments {
  std::vector<Type> of_type, of_method;

  Type applied(const Type& type) const;
  Signature applied(Signature signature) const;
};

// Each throws `unsupported_target` at damage, or past a limit on depth and size.
Type read_type(const Tables& tables, Token token);
Signature read_signature(const Tables& tables, Bytes blob);
// A method's locals, or the arguments of a generic method.
std::vector<Type> read_type_list(const Tables& tables, Bytes blob);

}  // namespace rea::dotnet

#pragma once

// How types and members are spelled.

#include <string>

#include "dotnet/metadata/assembly.h"

namespace rea::dotnet {

enum class Spelling : uint8_t {
  brief,  // List<int>.Add(int)
  full,   // System.Collections.Generic.List<int>.Add(int): the namespace of the type itself, and no other
  exact,  // System.Collections.Generic.List`1::Add(!0):void, which is the same in every assembly
};

// A method or a field as one token names it.
struct Member {
  Token token;  // a definition or a reference, never a MethodSpec
  Type owner;   // of no element for a function that belongs to a module
  std::string_view name;
  Signature signature;  // as declared
  TypeArguments arguments;
};

// Throws `unsupported_target` if the token names none.
Member read_member(const Assembly& assembly, Token token);

// A stored name, with nothing in it that cannot be seen or typed.
std::string identifier(std::string_view stored);

// Names are cut at 2,000 bytes. Damage throws `unsupported_target`.
class Speller {
 public:
  // Type parameters get the names that they have in `scope`, a method or a type.
  explicit Speller(const Assembly& assembly, Token scope = {});

  // A generic type with no arguments is shown with its parameters.
  std::string type(const Type& type, Spelling spelling) const;
  std::string type(Token token, Spelling spelling) const { return type(read_type(assembly_.tables, token), spelling); }
  // With its type arguments put in, but for the exact spelling.
  std::string member(const Member& member, Spelling spelling) const;
  // Its own name and type arguments: Select<int, string>.
  std::string simple_name(const Member& member) const;
  // The definition that it is an instance of, in full.
  std::string definition(Member member) const;

 private:
  void add_type(std::string& text, const Type& type, Spelling spelling) const;
  void add_types(std::string& text, std::span<const Type> types, Spelling spelling) const;
  void add_named(std::string& text, const Type& type, Spelling spelling) const;
  void add_parameter(std::string& text, const Type& type, Spelling spelling) const;

  const Assembly& assembly_;
  Token type_, method_;
  uint32_t type_arity_ = 0, method_arity_ = 0;  // of a reference, whose parameters have no names
};

// The assembly or module that a TypeRef lies in. Empty for any other token.
std::string home_of(const Assembly& assembly, Token type);

// The assembly that has each outermost type that this one forwards, by the type's exact name.
std::map<std::string, std::string> forwarded_types(const Assembly& assembly);

// As far as they can be read.
std::vector<std::string> referenced_assemblies(const Assembly& assembly);

// Of its namespaces, types, methods and fields, as far as they can be read.
std::vector<std::string_view> declared_names(const Assembly& assembly);

struct PlatformImport {
  std::string library, entry_point;
};
PlatformImport platform_import(const Assembly& assembly, uint32_t method);

}  // namespace rea::dotnet

#pragma once

// C types, whether inferred, declared by a library, or read from debug information.

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

namespace rea::native::c {

struct TypeNode;
using Type = const TypeNode*;

enum class TypeKind : uint8_t { none, boolean, integer, floating, pointer, array, record, function };

// `standard` is the platform's own: System V, Windows x64, AAPCS64 or cdecl.
enum class Convention : uint8_t { standard, stdcall, fastcall, thiscall };

// A field of a record, or a parameter of a function.
struct Member {
  std::string name;
  Type type = nullptr;
  uint64_t offset = 0;  // in bytes. Fields are in order of offset, and may overlap. Bit-fields are left out
};

struct Enumerator {
  std::string name;
  int64_t value = 0;
};

// There are no qualifiers, and a typedef is a copy of its type under another `name`.
struct TypeNode {
  TypeKind kind = TypeKind::none;
  uint64_t size = 0;       // zero for void, a function, an opaque record and an array of unknown length
  bool is_signed = false;  // of an integer
  std::string name;        // of a record, an enumeration or a typedef
  Type target = nullptr;   // what is pointed to, the element, or the result
  std::vector<Member> members;
  std::vector<Enumerator> enumerators;
  bool is_variadic = false;
  bool has_prototype = true;  // false for a function whose parameters are not known
  Convention convention = Convention::standard;

  bool is(TypeKind other) const { return kind == other; }
  bool is_scalar() const { return kind >= TypeKind::boolean && kind <= TypeKind::pointer; }
};

// These live for ever. Integers have 1, 2, 4 or 8 bytes; floats have 4, 8, or 10 for x87's, whose padding varies.
Type void_type();
Type bool_type();
Type integer_type(uint64_t size, bool is_signed);
Type float_type(uint64_t size);

// Whether C takes one for the other with no conversion. Names count only for records.
bool same(Type one, Type other);

// Owns types, which may refer to those of a table that outlives it.
class TypeTable {
 public:
  explicit TypeTable(uint64_t pointer_size) : pointer_size_(pointer_size) {}

  TypeNode* add(TypeNode node) { return &nodes_.emplace_back(std::move(node)); }
  Type pointer_to(Type target) { return add({.kind = TypeKind::pointer, .size = pointer_size_, .target = target}); }
  Type array_of(Type element, uint64_t length) {
    return add({.kind = TypeKind::array, .size = element->size * length, .target = element});
  }
  uint64_t pointer_size() const { return pointer_size_; }

 private:
  uint64_t pointer_size_;
  std::deque<TypeNode> nodes_;
};

}  // namespace rea::native::c

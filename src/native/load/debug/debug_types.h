#pragma once

// What debug information says of types and variables. Types refer to each other by number, and are not checked:
// they may form cycles of any kind.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/address.h"

namespace rea::native {

// Has a meaning only to the source that gave it.
using DebugTypeId = uint64_t;
inline constexpr DebugTypeId debug_void = 0;

enum class DebugConvention : uint8_t { standard, stdcall, fastcall, thiscall, other };

// A field, a parameter, a local or a global.
struct DebugVariable {
  std::string name;  // empty for a base class
  DebugTypeId type = debug_void;
  int64_t offset = 0;  // in the record, from the canonical frame address, or from address zero
};

struct DebugType {
  enum class Kind : uint8_t {
    unknown,
    none,
    boolean,
    integer,
    floating,
    complex,
    pointer,
    array,
    record,
    enumeration,
    function,
    alias,  // a typedef, or with no name a qualifier
  };

  Kind kind = Kind::unknown;
  std::string name;
  uint64_t size = 0;  // of an array, only where `lengths` is empty. Zero for a record that is only declared
  bool is_signed = false;
  DebugTypeId target = debug_void;  // what is pointed to, the element, the result, or what an enumeration rests on
  std::vector<uint64_t> lengths;    // from the outermost. Zero where unknown
  std::vector<DebugVariable> members;
  std::vector<std::pair<std::string, int64_t>> enumerators;
  bool has_bit_fields = false;
  // It is passed in a way that its size and fields do not show, as a vector or a class with a destructor is.
  bool is_passed_specially = false;
  bool is_variadic = false;
  bool has_prototype = true;
  DebugConvention convention = DebugConvention::standard;
};

struct DebugFunction {
  // Of unknown kind where the code may take other parameters than the source declares.
  DebugType signature;
  // Only its symbol's name can tell the function itself from a copy that the compiler changed.
  bool may_be_copy = false;
  std::vector<DebugVariable> locals;
};

}  // namespace rea::native

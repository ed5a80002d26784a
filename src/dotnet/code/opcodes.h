#pragma once

// CIL's instructions (ECMA-335 partition III).

#include "dotnet/metadata/signature.h"

namespace rea::dotnet {

// clang-format off
enum class Operand : uint8_t {
  none, int8, int32, int64, float32, float64, uint8, uint16, near_target, target, targets,
  method, field, type, string, signature, any_token,
};
// clang-format on

// All but the first two are read off the name, whose parts say what varies: conv.ovf.u4.un, ldarg.2, bge.un.s.
struct Opcode {
  std::string_view name;
  Operand operand = Operand::none;
  std::string_view stem;
  Element element = Element::none;
  int implied = 0;  // the number in the name
  bool is_unsigned = false;
  bool is_checked = false;
  bool falls_through = true;

  bool has_token() const { return operand >= Operand::method; }
};

// Throws `unsupported_target` at bytes that are none.
const Opcode& read_opcode(ByteReader& code);

}  // namespace rea::dotnet

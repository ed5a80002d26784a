#pragma once

// A method's body (ECMA-335 II.25.4), decoded.

#include "bytecode/method.h"
#include "dotnet/code/opcodes.h"
#include "dotnet/metadata/assembly.h"

namespace rea::dotnet {

struct Instruction {
  AddressRange range;
  const Opcode* opcode = nullptr;
  int64_t number = 0;  // the operand, or the number in the name. A float is its bits
  std::vector<Address> targets;

  bool is(std::string_view stem) const { return opcode->stem == stem; }
  Token token() const { return Token::of(static_cast<uint32_t>(number)); }
  // Its token is to name a type, not a member.
  bool has_type() const;
};

struct Clause {
  Address address;  // of the clause itself
  bytecode::HandlerKind kind = bytecode::HandlerKind::typed;
  AddressRange guarded, handler;
  Token caught;
  Address filter;
};

struct Fault {
  Address address;
  std::string cause;
};

struct Body {
  Address header;
  AddressRange code;
  Token locals;
  std::vector<Instruction> instructions;  // in address order
  std::vector<Clause> clauses;
  std::vector<Fault> faults;
  uint64_t size = 0;  // of all that was read

  // Of the instruction that starts there.
  std::optional<size_t> number_at(Address address) const;
};

// Empty for a method with no IL. Where the bytes do not all decode, it has the instructions that flow reaches.
Body read_body(const Assembly& assembly, uint32_t method);

std::vector<Type> locals_of(const Assembly& assembly, const Body& body);
// The operands of ldstr, in UTF-16, and of calli.
Bytes literal(const Assembly& assembly, Token token);
Signature called_signature(const Assembly& assembly, Token token);

}  // namespace rea::dotnet

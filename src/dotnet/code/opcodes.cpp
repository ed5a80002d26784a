#include "dotnet/code/opcodes.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/address.h"
#include "base/text.h"

namespace rea::dotnet {
namespace {

constexpr size_t second_page = 256;

// Opcodes that follow one another and have the same kind of operand.
struct Run {
  size_t first;
  Operand operand;
  std::string_view names;
};

using enum Operand;
constexpr auto runs = std::to_array<Run>({
    {0x00, none,
     "nop break ldarg.0 ldarg.1 ldarg.2 ldarg.3 ldloc.0 ldloc.1 ldloc.2 ldloc.3 stloc.0 stloc.1 stloc.2 stloc.3"},
    {0x0e, uint8, "ldarg.s ldarga.s starg.s ldloc.s ldloca.s stloc.s"},
    {0x14, none, "ldnull ldc.i4.m1 ldc.i4.0 ldc.i4.1 ldc.i4.2 ldc.i4.3 ldc.i4.4 ldc.i4.5 ldc.i4.6 ldc.i4.7 ldc.i4.8"},
    {0x1f, int8, "ldc.i4.s"},
    {0x20, int32, "ldc.i4"},
    {0x21, int64, "ldc.i8"},
    {0x22, float32, "ldc.r4"},
    {0x23, float64, "ldc.r8"},
    {0x25, none, "dup pop"},
    {0x27, method, "jmp call"},
    {0x29, signature, "calli"},
    {0x2a, none, "ret"},
    {0x2b, near_target,
     "br.s brfalse.s brtrue.s beq.s bge.s bgt.s ble.s blt.s bne.un.s bge.un.s bgt.un.s ble.un.s blt.un.s"},
    {0x38, target, "br brfalse brtrue beq bge bgt ble blt bne.un bge.un bgt.un ble.un blt.un"},
    {0x45, targets, "switch"},
    {0x46, none,
     "ldind.i1 ldind.u1 ldind.i2 ldind.u2 ldind.i4 ldind.u4 ldind.i8 ldind.i ldind.r4 ldind.r8 ldind.ref stind.ref "
     "stind.i1 stind.i2 stind.i4 stind.i8 stind.r4 stind.r8 add sub mul div div.un rem rem.un and or xor shl shr "
     "shr.un neg not conv.i1 conv.i2 conv.i4 conv.i8 conv.r4 conv.r8 conv.u4 conv.u8"},
    {0x6f, method, "callvirt"},
    {0x70, type, "cpobj ldobj"},
    {0x72, string, "ldstr"},
    {0x73, method, "newobj"},
    {0x74, type, "castclass isinst"},
    {0x76, none, "conv.r.un"},
    {0x79, type, "unbox"},
    {0x7a, none, "throw"},
    {0x7b, field, "ldfld ldflda stfld ldsfld ldsflda stsfld"},
    {0x81, type, "stobj"},
    {0x82, none,
     "conv.ovf.i1.un conv.ovf.i2.un conv.ovf.i4.un conv.ovf.i8.un conv.ovf.u1.un conv.ovf.u2.un conv.ovf.u4.un "
     "conv.ovf.u8.un conv.ovf.i.un conv.ovf.u.un"},
    {0x8c, type, "box newarr"},
    {0x8e, none, "ldlen"},
    {0x8f, type, "ldelema"},
    {0x90, none,
     "ldelem.i1 ldelem.u1 ldelem.i2 ldelem.u2 ldelem.i4 ldelem.u4 ldelem.i8 ldelem.i ldelem.r4 ldelem.r8 ldelem.ref "
     "stelem.i stelem.i1 stelem.i2 stelem.i4 stelem.i8 stelem.r4 stelem.r8 stelem.ref"},
    {0xa3, type, "ldelem stelem unbox.any"},
    {0xb3, none, "conv.ovf.i1 conv.ovf.u1 conv.ovf.i2 conv.ovf.u2 conv.ovf.i4 conv.ovf.u4 conv.ovf.i8 conv.ovf.u8"},
    {0xc2, type, "refanyval"},
    {0xc3, none, "ckfinite"},
    {0xc6, type, "mkrefany"},
    {0xd0, any_token, "ldtoken"},
    {0xd1, none,
     "conv.u2 conv.u1 conv.i conv.ovf.i conv.ovf.u add.ovf add.ovf.un mul.ovf mul.ovf.un sub.ovf sub.ovf.un "
     "endfinally"},
    {0xdd, target, "leave"},
    {0xde, near_target, "leave.s"},
    {0xdf, none, "stind.i conv.u"},
    {second_page + 0x00, none, "arglist ceq cgt cgt.un clt clt.un"},
    {second_page + 0x06, method, "ldftn ldvirtftn"},
    {second_page + 0x09, uint16, "ldarg ldarga starg ldloc ldloca stloc"},
    {second_page + 0x0f, none, "localloc"},
    {second_page + 0x11, none, "endfilter"},
    {second_page + 0x12, uint8, "unaligned."},
    {second_page + 0x13, none, "volatile. tail."},
    {second_page + 0x15, type, "initobj constrained."},
    {second_page + 0x17, none, "cpblk initblk"},
    {second_page + 0x19, uint8, "no."},
    {second_page + 0x1a, none, "rethrow"},
    {second_page + 0x1c, type, "sizeof"},
    {second_page + 0x1d, none, "refanytype readonly."},
});

Opcode described(std::string_view name, Operand operand) {
  static const std::map<std::string_view, Element> elements{
      {"i1", Element::int8},      {"u1", Element::uint8},     {"i2", Element::int16},  {"u2", Element::uint16},
      {"i4", Element::int32},     {"u4", Element::uint32},    {"i8", Element::int64},  {"u8", Element::uint64},
      {"r4", Element::float32},   {"r8", Element::float64},   {"r", Element::float64}, {"ref", Element::object},
      {"i", Element::native_int}, {"u", Element::native_uint}};
  constexpr std::array<std::string_view, 8> enders{"br",    "leave",   "ret",        "jmp",
                                                   "throw", "rethrow", "endfinally", "endfilter"};
  const std::vector<std::string_view> parts = split(name, '.');
  Opcode opcode{name, operand, parts.front()};
  opcode.falls_through = std::ranges::count(enders, opcode.stem) == 0;
  for (const std::string_view part : std::span(parts).subspan(1)) {
    if (elements.contains(part)) opcode.element = elements.at(part);
    if (const auto digit = parse_unsigned(part, 10)) opcode.implied = static_cast<int>(*digit);
    if (part == "m1") opcode.implied = -1;
    opcode.is_unsigned |= part == "un";
    opcode.is_checked |= part == "ovf";
  }
  return opcode;
}

}  // namespace

const Opcode& read_opcode(ByteReader& code) {
  static const std::vector<Opcode> opcodes = [] {
    std::vector<Opcode> table(2 * second_page);
    for (const Run& run : runs) {
      for (size_t next = run.first; const std::string_view name : split(run.names, ' '))
        table[next++] = described(name, run.operand);
    }
    return table;
  }();
  constexpr uint8_t escape = 0xfe;
  const uint8_t first = code.u8();
  const size_t number = first == escape ? second_page + code.u8() : first;
  if (opcodes[number].name.empty())
    code.fail(fmt::format("{:#x} is no instruction", first == escape ? 0xfd00 + number : number));
  return opcodes[number];
}

}  // namespace rea::dotnet

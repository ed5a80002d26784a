#include "dalvik/instructions.h"

#include <fmt/core.h>

#include "base/text.h"

namespace rea::dalvik {
namespace {

// As the specification names them. A format that differs from another only in what its number means is left out.
enum Format : uint8_t {
  f10x,
  f12x,
  f11n,
  f11x,
  f10t,
  f20t,
  f22x,
  f21s,
  f21h,
  f21c,
  f23x,
  f22b,
  f22s,
  f22c,
  f30t,
  f32x,
  f31i,
  f31c,
  f35c,
  f3rc,
  f51l
};

// Consecutive opcodes of one form.
struct Family {
  uint8_t first;
  Format format;
  Operand operand;
  std::string_view mnemonics;
};

using enum Operand;
constexpr auto families = std::to_array<Family>({
    {0x00, f10x, none, "nop"},
    {0x01, f12x, none, "move"},
    {0x02, f22x, none, "move/from16"},
    {0x03, f32x, none, "move/16"},
    {0x04, f12x, none, "move-wide"},
    {0x05, f22x, none, "move-wide/from16"},
    {0x06, f32x, none, "move-wide/16"},
    {0x07, f12x, none, "move-object"},
    {0x08, f22x, none, "move-object/from16"},
    {0x09, f32x, none, "move-object/16"},
    {0x0a, f11x, none, "move-result move-result-wide move-result-object move-exception"},
    {0x0e, f10x, none, "return-void"},
    {0x0f, f11x, none, "return return-wide return-object"},
    {0x12, f11n, literal, "const/4"},
    {0x13, f21s, literal, "const/16"},
    {0x14, f31i, literal, "const"},
    {0x15, f21h, literal, "const/high16"},
    {0x16, f21s, literal, "const-wide/16"},
    {0x17, f31i, literal, "const-wide/32"},
    {0x18, f51l, literal, "const-wide"},
    {0x19, f21h, literal, "const-wide/high16"},
    {0x1a, f21c, string, "const-string"},
    {0x1b, f31c, string, "const-string/jumbo"},
    {0x1c, f21c, type, "const-class"},
    {0x1d, f11x, none, "monitor-enter monitor-exit"},
    {0x1f, f21c, type, "check-cast"},
    {0x20, f22c, type, "instance-of"},
    {0x21, f12x, none, "array-length"},
    {0x22, f21c, type, "new-instance"},
    {0x23, f22c, type, "new-array"},
    {0x24, f35c, type, "filled-new-array"},
    {0x25, f3rc, type, "filled-new-array/range"},
    {0x26, f31i, target, "fill-array-data"},
    {0x27, f11x, none, "throw"},
    {0x28, f10t, target, "goto"},
    {0x29, f20t, target, "goto/16"},
    {0x2a, f30t, target, "goto/32"},
    {0x2b, f31i, target, "packed-switch sparse-switch"},
    {0x2d, f23x, none, "cmpl-float cmpg-float cmpl-double cmpg-double cmp-long"},
    {0x32, f22s, target, "if-eq if-ne if-lt if-ge if-gt if-le"},
    {0x38, f21s, target, "if-eqz if-nez if-ltz if-gez if-gtz if-lez"},
    {0x44, f23x, none, "aget aget-wide aget-object aget-boolean aget-byte aget-char aget-short"},
    {0x4b, f23x, none, "aput aput-wide aput-object aput-boolean aput-byte aput-char aput-short"},
    {0x52, f22c, field, "iget iget-wide iget-object iget-boolean iget-byte iget-char iget-short"},
    {0x59, f22c, field, "iput iput-wide iput-object iput-boolean iput-byte iput-char iput-short"},
    {0x60, f21c, field, "sget sget-wide sget-object sget-boolean sget-byte sget-char sget-short"},
    {0x67, f21c, field, "sput sput-wide sput-object sput-boolean sput-byte sput-char sput-short"},
    {0x6e, f35c, method, "invoke-virtual invoke-super invoke-direct invoke-static invoke-interface"},
    {0x74, f3rc, method,
     "invoke-virtual/range invoke-super/range invoke-direct/range invoke-static/range invoke-interface/range"},
    {0x7b, f12x, none, "neg-int not-int neg-long not-long neg-float neg-double"},
    {0x81, f12x, none,
     "int-to-long int-to-float int-to-double long-to-int long-to-float long-to-double float-to-int float-to-long "
     "float-to-double double-to-int double-to-long double-to-float int-to-byte int-to-char int-to-short"},
    {0x90, f23x, none, "add-int sub-int mul-int div-int rem-int and-int or-int xor-int shl-int shr-int ushr-int"},
    {0x9b, f23x, none,
     "add-long sub-long mul-long div-long rem-long and-long or-long xor-long shl-long shr-long ushr-long"},
    {0xa6, f23x, none, "add-float sub-float mul-float div-float rem-float"},
    {0xab, f23x, none, "add-double sub-double mul-double div-double rem-double"},
    {0xb0, f12x, none,
     "add-int/2addr sub-int/2addr mul-int/2addr div-int/2addr rem-int/2addr and-int/2addr or-int/2addr xor-int/2addr "
     "shl-int/2addr shr-int/2addr ushr-int/2addr"},
    {0xbb, f12x, none,
     "add-long/2addr sub-long/2addr mul-long/2addr div-long/2addr rem-long/2addr and-long/2addr or-long/2addr "
     "xor-long/2addr shl-long/2addr shr-long/2addr ushr-long/2addr"},
    {0xc6, f12x, none, "add-float/2addr sub-float/2addr mul-float/2addr div-float/2addr rem-float/2addr"},
    {0xcb, f12x, none, "add-double/2addr sub-double/2addr mul-double/2addr div-double/2addr rem-double/2addr"},
    {0xd0, f22s, literal,
     "add-int/lit16 rsub-int mul-int/lit16 div-int/lit16 rem-int/lit16 and-int/lit16 or-int/lit16 xor-int/lit16"},
    {0xd8, f22b, literal,
     "add-int/lit8 rsub-int/lit8 mul-int/lit8 div-int/lit8 rem-int/lit8 and-int/lit8 or-int/lit8 xor-int/lit8 "
     "shl-int/lit8 shr-int/lit8 ushr-int/lit8"},
    {0xfa, f35c, method, "invoke-polymorphic"},
    {0xfb, f3rc, method, "invoke-polymorphic/range"},
    {0xfc, f35c, call_site, "invoke-custom"},
    {0xfd, f3rc, call_site, "invoke-custom/range"},
    {0xfe, f21c, handle, "const-method-handle"},
    {0xff, f21c, prototype, "const-method-type"},
});

// A family for each opcode, with that one's mnemonic alone.
constexpr std::array<Family, 256> opcodes = [] {
  std::array<Family, 256> table{};
  for (Family family : families) {
    for (std::string_view rest = family.mnemonics; !rest.empty(); ++family.first) {
      family.mnemonics = rest.substr(0, rest.find(' '));
      rest.remove_prefix(std::min(family.mnemonics.size() + 1, rest.size()));
      table.at(family.first) = family;
    }
  }
  return table;
}();

void set_registers(Instruction& instruction, std::initializer_list<unsigned> registers) {
  for (const unsigned next : registers) instruction.registers.at(instruction.register_count++) = next;
}

void read_registers(ByteReader& code, Format format, uint8_t high, Instruction& instruction) {
  const unsigned low_half = high & 15U, high_half = high >> 4U;
  switch (format) {
    case f10x:
    case f10t:
    case f20t:
    case f30t:
    case f35c:
    case f3rc:
      return;
    case f12x:
    case f22s:
    case f22c:
      return set_registers(instruction, {low_half, high_half});
    case f11n:
      return set_registers(instruction, {low_half});
    case f22x:
      return set_registers(instruction, {high, code.u16()});
    case f23x:
      return set_registers(instruction, {high, code.u8(), code.u8()});
    case f22b:
      return set_registers(instruction, {high, code.u8()});
    case f32x:
      return set_registers(instruction, {code.u16(), code.u16()});
    default:
      return set_registers(instruction, {high});
  }
}

int64_t read_value(ByteReader& code, Format format, uint8_t high, bool is_wide) {
  switch (format) {
    case f11n:
      return static_cast<int8_t>(high) >> 4;
    case f10t:
      return static_cast<int8_t>(high);
    case f22b:
      return code.read<int8_t>();
    case f20t:
    case f21s:
    case f22s:
      return code.read<int16_t>();
    case f21h:
      return int64_t{code.read<int16_t>()} << (is_wide ? 48 : 16);
    case f21c:
    case f22c:
    case f35c:
    case f3rc:
      return code.u16();
    case f30t:
    case f31i:
      return code.read<int32_t>();
    case f31c:
      return code.u32();
    case f51l:
      return code.read<int64_t>();
    default:
      return 0;
  }
}

void read_arguments(ByteReader& code, Format format, uint8_t high, Instruction& instruction) {
  const unsigned unit = code.u16();
  instruction.is_range = format == f3rc;
  if (instruction.is_range) {
    set_registers(instruction, {unit});
    instruction.register_count = high;
  } else {
    set_registers(instruction, {unit & 15, unit >> 4 & 15, unit >> 8 & 15, unit >> 12, high & 15U});
    instruction.register_count = high >> 4;
    if (instruction.register_count > instruction.registers.size()) code.fail("a call lists more than five registers");
  }
  if (instruction.listed_opcode() == Op::invoke_polymorphic) instruction.prototype = code.u16();
}

}  // namespace

std::string_view Instruction::mnemonic() const { return opcodes.at(opcode).mnemonics; }

uint8_t Instruction::listed_opcode() const {
  if (is_in(Op::invoke_virtual_range, Op::invoke_interface_range))
    return opcode - Op::invoke_virtual_range + Op::invoke_virtual;
  return is_range ? opcode - 1 : opcode;
}

Instruction decode(ByteReader& code, uint32_t offset) {
  const uint64_t start = code.offset();
  Instruction instruction{.offset = offset, .opcode = code.u8()};
  const Family& form = opcodes.at(instruction.opcode);
  if (form.mnemonics.empty()) code.seek(start).fail(fmt::format("{:#04x} is no opcode", instruction.opcode));
  const uint8_t high = code.u8();
  instruction.operand = form.operand;
  read_registers(code, form.format, high, instruction);
  instruction.value = read_value(code, form.format, high, instruction.opcode >= Op::const_wide_16);
  if (form.operand == target) instruction.value += offset;
  if (form.format == f35c || form.format == f3rc) read_arguments(code, form.format, high, instruction);
  instruction.length = static_cast<uint32_t>(code.offset() - start) / 2;
  return instruction;
}

}  // namespace rea::dalvik

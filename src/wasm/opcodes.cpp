#include "wasm/opcodes.h"

#include <array>
#include <vector>

#include "base/text.h"

namespace rea::wasm {
namespace {

using enum Immediate;

// Consecutive opcodes that take and give the same. Each is named `stem` and one of `names`; a - skips a number.
struct Run {
  uint32_t first;
  std::string_view stem, names;
  uint8_t pops = 0;
  char result = 0;
  Immediate immediate = none;
};

constexpr std::string_view integer_tests = "eq ne lt_s lt_u gt_s gt_u le_s le_u ge_s ge_u",
                           integer_arithmetic =
                               "add sub mul div_s div_u rem_s rem_u and or xor shl shr_s shr_u rotl rotr",
                           float_tests = "eq ne lt gt le ge", float_functions = "abs neg ceil floor trunc nearest sqrt",
                           float_arithmetic = "add sub mul div min max copysign",
                           truncations = "f32_s f32_u f64_s f64_u", conversions = "i32_s i32_u i64_s i64_u",
                           shifts = "shl shr_s shr_u", saturating = "add add_sat_s add_sat_u sub sub_sat_s sub_sat_u",
                           extremes = "min_s min_u max_s max_u", lane_arithmetic = "add sub mul div min max pmin pmax",
                           halves_of_8 = "low_i8x16_s high_i8x16_s low_i8x16_u high_i8x16_u",
                           halves_of_16 = "low_i16x8_s high_i16x8_s low_i16x8_u high_i16x8_u",
                           halves_of_32 = "low_i32x4_s high_i32x4_s low_i32x4_u high_i32x4_u";

constexpr auto scalar_runs = std::to_array<Run>({
    {0x00, "", "unreachable nop"},
    {0x02, "", "block loop", 0, 0, block_type},
    {0x04, "", "if", 1, 0, block_type},
    {0x05, "", "else"},
    {0x06, "", "try", 0, 0, block_type},
    {0x07, "", "catch throw rethrow", 0, 0, one_index},
    {0x0a, "", "throw_ref", 1},
    {0x0b, "", "end"},
    {0x0c, "", "br", 0, 0, label},
    {0x0d, "", "br_if", 1, 0, label},
    {0x0e, "", "br_table", 1, 0, label_table},
    {0x0f, "", "return"},
    {0x10, "", "call - return_call", 0, 0, one_index},
    {0x11, "", "call_indirect - return_call_indirect", 1, 0, two_indexes},
    {0x14, "", "call_ref return_call_ref", 1, 0, one_index},
    {0x18, "", "delegate", 0, 0, one_index},
    {0x19, "", "catch_all"},
    {0x1a, "", "drop", 1},
    {0x1b, "", "select", 3, '?'},
    {0x1c, "", "select", 3, '?', value_types},
    {0x1f, "", "try_table", 0, 0, try_table},
    {0x20, "", "local.get - - global.get", 0, '?', one_index},
    {0x21, "", "local.set - - global.set", 1, 0, one_index},
    {0x22, "", "local.tee - - table.get", 1, '?', one_index},
    {0x26, "", "table.set", 2, 0, one_index},
    {0x28, "i32.", "load - - - load8_s load8_u load16_s load16_u", 1, 'i', memory},
    {0x29, "i64.", "load - - - - - - load8_s load8_u load16_s load16_u load32_s load32_u", 1, 'l', memory},
    {0x2a, "f32.", "load", 1, 'f', memory},
    {0x2b, "f64.", "load", 1, 'd', memory},
    {0x36, "", "i32.store i64.store f32.store f64.store i32.store8 i32.store16", 2, 0, memory},
    {0x3c, "i64.store", "8 16 32", 2, 0, memory},
    {0x3f, "memory.", "size", 0, 'i', one_index},
    {0x40, "memory.", "grow", 1, 'i', one_index},
    {0x41, "i32.", "const", 0, 'i', integer},
    {0x42, "i64.", "const", 0, 'l', integer},
    {0x43, "f32.", "const", 0, 'f', float32},
    {0x44, "f64.", "const", 0, 'd', float64},
    {0x45, "i32.", "eqz", 1, 'i'},
    {0x46, "i32.", integer_tests, 2, 'i'},
    {0x50, "i64.", "eqz", 1, 'i'},
    {0x51, "i64.", integer_tests, 2, 'i'},
    {0x5b, "f32.", float_tests, 2, 'i'},
    {0x61, "f64.", float_tests, 2, 'i'},
    {0x67, "i32.", "clz ctz popcnt", 1, 'i'},
    {0x6a, "i32.", integer_arithmetic, 2, 'i'},
    {0x79, "i64.", "clz ctz popcnt", 1, 'l'},
    {0x7c, "i64.", integer_arithmetic, 2, 'l'},
    {0x8b, "f32.", float_functions, 1, 'f'},
    {0x92, "f32.", float_arithmetic, 2, 'f'},
    {0x99, "f64.", float_functions, 1, 'd'},
    {0xa0, "f64.", float_arithmetic, 2, 'd'},
    {0xa7, "i32.", "wrap_i64", 1, 'i'},
    {0xa8, "i32.trunc_", truncations, 1, 'i'},
    {0xac, "i64.", "extend_i32_s extend_i32_u", 1, 'l'},
    {0xae, "i64.trunc_", truncations, 1, 'l'},
    {0xb2, "f32.convert_", conversions, 1, 'f'},
    {0xb6, "f32.", "demote_f64 - - - - - - - reinterpret_i32", 1, 'f'},
    {0xb7, "f64.convert_", conversions, 1, 'd'},
    {0xbb, "f64.", "promote_f32 - - - reinterpret_i64", 1, 'd'},
    {0xbc, "i32.", "reinterpret_f32 - - - extend8_s extend16_s", 1, 'i'},
    {0xbd, "i64.", "reinterpret_f64 - - - - extend8_s extend16_s extend32_s", 1, 'l'},
    {0xd0, "ref.", "null", 0, '?', heap_type},
    {0xd1, "ref.", "is_null", 1, 'i'},
    {0xd2, "ref.", "func", 0, '?', one_index},
    {0xd3, "ref.", "eq", 2, 'i'},
    {0xd4, "ref.", "as_non_null", 1, '?'},
    {0xd5, "", "br_on_null", 1, '?', label},
    {0xd6, "", "br_on_non_null", 1, 0, label},

    {0xfb000, "struct.", "new new_default", 0, '?', one_index},
    {0xfb002, "struct.", "get get_s get_u", 1, '?', two_indexes},
    {0xfb005, "struct.", "set", 2, 0, two_indexes},
    {0xfb006, "array.", "new - - - - get get_s get_u", 2, '?', one_index},
    {0xfb007, "array.", "new_default", 1, '?', one_index},
    {0xfb008, "array.", "new_fixed", 0, '?', two_indexes},
    {0xfb009, "array.", "new_data new_elem", 2, '?', two_indexes},
    {0xfb00e, "array.", "set", 3, 0, one_index},
    {0xfb00f, "array.", "len", 1, 'i'},
    {0xfb010, "array.", "fill", 4, 0, one_index},
    {0xfb011, "array.", "copy", 5, 0, two_indexes},
    {0xfb012, "array.", "init_data init_elem", 4, 0, two_indexes},
    {0xfb014, "ref.", "test test", 1, 'i', heap_type},
    {0xfb016, "ref.", "cast cast", 1, '?', heap_type},
    {0xfb018, "", "br_on_cast br_on_cast_fail", 1, '?', cast_branch},
    {0xfb01a, "", "any.convert_extern extern.convert_any ref.i31", 1, '?'},
    {0xfb01d, "i31.", "get_s get_u", 1, 'i'},

    {0xfc000, "i32.trunc_sat_", truncations, 1, 'i'},
    {0xfc004, "i64.trunc_sat_", truncations, 1, 'l'},
    {0xfc008, "", "memory.init - memory.copy - table.init - table.copy", 3, 0, two_indexes},
    {0xfc009, "", "data.drop - - - elem.drop", 0, 0, one_index},
    {0xfc00b, "", "memory.fill - - - - - table.fill", 3, 0, one_index},
    {0xfc00f, "table.", "grow", 2, 'i', one_index},
    {0xfc010, "table.", "size", 0, 'i', one_index},

    {0xfe000, "memory.atomic.", "notify", 2, 'i', memory},
    {0xfe001, "memory.atomic.", "wait32 wait64", 3, 'i', memory},
    {0xfe003, "atomic.", "fence", 0, 0, reserved},
    {0xfe010, "i32.atomic.", "load - load8_u load16_u", 1, 'i', memory},
    {0xfe011, "i64.atomic.", "load - - load8_u load16_u load32_u", 1, 'l', memory},
    {0xfe017, "i32.atomic.", "store - store8 store16", 2, 0, memory},
    {0xfe018, "i64.atomic.", "store - - store8 store16 store32", 2, 0, memory},
});

constexpr auto vector_runs = std::to_array<Run>({
    {0xfd000, "v128.", "load load8x8_s load8x8_u load16x4_s load16x4_u load32x2_s load32x2_u", 1, 'v', memory},
    {0xfd007, "v128.load", "8_splat 16_splat 32_splat 64_splat", 1, 'v', memory},
    {0xfd00b, "v128.", "store", 2, 0, memory},
    {0xfd00c, "v128.", "const", 0, 'v', vector},
    {0xfd00d, "i8x16.", "shuffle", 2, 'v', vector},
    {0xfd00e, "i8x16.", "swizzle", 2, 'v'},
    {0xfd00f, "", "i8x16.splat i16x8.splat i32x4.splat i64x2.splat f32x4.splat f64x2.splat", 1, 'v'},
    {0xfd015, "i8x16.", "extract_lane_s extract_lane_u", 1, 'i', lane},
    {0xfd017, "", "i8x16.replace_lane - - i16x8.replace_lane - i32x4.replace_lane", 2, 'v', lane},
    {0xfd018, "", "i16x8.extract_lane_s i16x8.extract_lane_u - i32x4.extract_lane", 1, 'i', lane},
    {0xfd01d, "i64x2.", "extract_lane", 1, 'l', lane},
    {0xfd01e, "", "i64x2.replace_lane - f32x4.replace_lane - f64x2.replace_lane", 2, 'v', lane},
    {0xfd01f, "f32x4.", "extract_lane", 1, 'f', lane},
    {0xfd021, "f64x2.", "extract_lane", 1, 'd', lane},
    {0xfd023, "i8x16.", integer_tests, 2, 'v'},
    {0xfd02d, "i16x8.", integer_tests, 2, 'v'},
    {0xfd037, "i32x4.", integer_tests, 2, 'v'},
    {0xfd041, "f32x4.", float_tests, 2, 'v'},
    {0xfd047, "f64x2.", float_tests, 2, 'v'},
    {0xfd04d, "v128.", "not", 1, 'v'},
    {0xfd04e, "v128.", "and andnot or xor", 2, 'v'},
    {0xfd052, "v128.", "bitselect", 3, 'v'},
    {0xfd053, "v128.", "any_true", 1, 'i'},
    {0xfd054, "v128.load", "8_lane 16_lane 32_lane 64_lane", 2, 'v', memory_lane},
    {0xfd058, "v128.store", "8_lane 16_lane 32_lane 64_lane", 2, 0, memory_lane},
    {0xfd05c, "v128.load", "32_zero 64_zero", 1, 'v', memory},
    {0xfd05e, "", "f32x4.demote_f64x2_zero f64x2.promote_low_f32x4", 1, 'v'},
    {0xfd060, "i8x16.", "abs neg popcnt", 1, 'v'},
    {0xfd063, "i8x16.", "all_true bitmask", 1, 'i'},
    {0xfd065, "i8x16.", "narrow_i16x8_s narrow_i16x8_u", 2, 'v'},
    {0xfd067, "f32x4.", "ceil floor trunc nearest", 1, 'v'},
    {0xfd06b, "i8x16.", shifts, 2, 'v'},
    {0xfd06e, "i8x16.", saturating, 2, 'v'},
    {0xfd074, "f64x2.", "ceil floor - - - - trunc", 1, 'v'},
    {0xfd076, "i8x16.", extremes, 2, 'v'},
    {0xfd07b, "i8x16.", "avgr_u", 2, 'v'},
    {0xfd07c, "i16x8.extadd_pairwise_", "i8x16_s i8x16_u", 1, 'v'},
    {0xfd07e, "i32x4.extadd_pairwise_", "i16x8_s i16x8_u", 1, 'v'},
    {0xfd080, "i16x8.", "abs neg", 1, 'v'},
    {0xfd082, "i16x8.", "q15mulr_sat_s - - narrow_i32x4_s narrow_i32x4_u", 2, 'v'},
    {0xfd083, "i16x8.", "all_true bitmask", 1, 'i'},
    {0xfd087, "i16x8.extend_", halves_of_8, 1, 'v'},
    {0xfd08b, "i16x8.", shifts, 2, 'v'},
    {0xfd08e, "i16x8.", saturating, 2, 'v'},
    {0xfd094, "f64x2.", "nearest", 1, 'v'},
    {0xfd095, "i16x8.", "mul - - - - - avgr_u", 2, 'v'},
    {0xfd096, "i16x8.", extremes, 2, 'v'},
    {0xfd09c, "i16x8.extmul_", halves_of_8, 2, 'v'},
    {0xfd0a0, "i32x4.", "abs neg", 1, 'v'},
    {0xfd0a3, "i32x4.", "all_true bitmask", 1, 'i'},
    {0xfd0a7, "i32x4.extend_", halves_of_16, 1, 'v'},
    {0xfd0ab, "i32x4.", shifts, 2, 'v'},
    {0xfd0ae, "i32x4.", "add - - sub - - - mul - - - - dot_i16x8_s", 2, 'v'},
    {0xfd0b6, "i32x4.", extremes, 2, 'v'},
    {0xfd0bc, "i32x4.extmul_", halves_of_16, 2, 'v'},
    {0xfd0c0, "i64x2.", "abs neg", 1, 'v'},
    {0xfd0c3, "i64x2.", "all_true bitmask", 1, 'i'},
    {0xfd0c7, "i64x2.extend_", halves_of_32, 1, 'v'},
    {0xfd0cb, "i64x2.", shifts, 2, 'v'},
    {0xfd0ce, "i64x2.", "add - - sub - - - mul eq ne lt_s gt_s le_s ge_s", 2, 'v'},
    {0xfd0dc, "i64x2.extmul_", halves_of_32, 2, 'v'},
    {0xfd0e0, "f32x4.", "abs neg - sqrt", 1, 'v'},
    {0xfd0e4, "f32x4.", lane_arithmetic, 2, 'v'},
    {0xfd0ec, "f64x2.", "abs neg - sqrt", 1, 'v'},
    {0xfd0f0, "f64x2.", lane_arithmetic, 2, 'v'},
    {0xfd0f8, "i32x4.trunc_sat_", "f32x4_s f32x4_u - - f64x2_s_zero f64x2_u_zero", 1, 'v'},
    {0xfd0fa, "f32x4.convert_", "i32x4_s i32x4_u", 1, 'v'},
    {0xfd0fe, "f64x2.convert_low_", "i32x4_s i32x4_u", 1, 'v'},
    {0xfd100, "i8x16.", "relaxed_swizzle", 2, 'v'},
    {0xfd101, "i32x4.relaxed_trunc_", "f32x4_s f32x4_u f64x2_s_zero f64x2_u_zero", 1, 'v'},
    {0xfd105, "", "f32x4.relaxed_madd f32x4.relaxed_nmadd f64x2.relaxed_madd f64x2.relaxed_nmadd", 3, 'v'},
    {0xfd109, "", "i8x16.relaxed_laneselect i16x8.relaxed_laneselect", 3, 'v'},
    {0xfd10b, "", "i32x4.relaxed_laneselect i64x2.relaxed_laneselect", 3, 'v'},
    {0xfd10d, "", "f32x4.relaxed_min f32x4.relaxed_max f64x2.relaxed_min f64x2.relaxed_max", 2, 'v'},
    {0xfd111, "i16x8.relaxed_", "q15mulr_s dot_i8x16_i7x16_s", 2, 'v'},
    {0xfd113, "i32x4.relaxed_", "dot_i8x16_i7x16_add_s", 3, 'v'},
});

// The name says it: i64.load8_s, v128.load16x4_u, i32.atomic.rmw16.add_u, or else the width of the type.
uint8_t access_size_of(const Opcode& opcode) {
  const std::string_view operation = opcode.operation();
  const size_t digit = operation.find_first_of("1368");
  if (digit == std::string_view::npos) return opcode.name[0] == 'v' ? 16 : opcode.name[1] == '6' ? 8 : 4;
  if (operation.substr(digit, 3).contains('x') || operation[digit] == '6') return 8;
  return operation[digit] == '8' ? 1 : operation[digit] == '1' ? 2 : 4;
}

class Table {
 public:
  Table() {
    for (const Run& run : scalar_runs) add(run);
    for (const Run& run : vector_runs) add(run);
    uint32_t code = 0xfe01e;
    for (const std::string_view change : split("add sub and or xor xchg cmpxchg", ' ')) {
      for (const std::string_view stem : split("i32.atomic.rmw i64.atomic.rmw i32.atomic.rmw8 i32.atomic.rmw16 "
                                               "i64.atomic.rmw8 i64.atomic.rmw16 i64.atomic.rmw32",
                                               ' ')) {
        const std::string name = std::string(".").append(change).append(stem.ends_with('w') ? "" : "_u");
        const uint8_t pops = change == "cmpxchg" ? 3 : 2;
        add({code++, stem, name, pops, stem[1] == '6' ? 'l' : 'i', memory});
      }
    }
  }

  const Opcode* find(uint8_t prefix, uint32_t number) const {
    const std::vector<Opcode>& page = pages_[page_of(prefix)];
    return number < page.size() && !page[number].name.empty() ? &page[number] : nullptr;
  }

 private:
  static size_t page_of(uint32_t prefix) { return prefix == 0 ? 0 : 0xff - prefix; }

  void add(const Run& run) {
    uint32_t next = run.first;
    for (const std::string_view name : split(run.names, ' ')) {
      const uint32_t code = next++;
      if (name == "-") continue;
      Opcode opcode{Code{code}, std::string(run.stem).append(name), run.immediate, run.pops, run.result};
      if (run.immediate == memory || run.immediate == memory_lane) {
        opcode.access_size = access_size_of(opcode);
        opcode.writes_memory = opcode.name.contains("store") || opcode.name.contains("rmw");
      }
      std::vector<Opcode>& page = pages_[page_of(code >> 12)];
      page.resize(std::max<size_t>(page.size(), (code & 0xfff) + 1));
      page[code & 0xfff] = std::move(opcode);
    }
  }

  std::array<std::vector<Opcode>, 5> pages_;
};

}  // namespace

const Opcode* find_opcode(uint8_t prefix, uint32_t number) {
  static const Table table;
  return table.find(prefix, number);
}

}  // namespace rea::wasm

#pragma once

// The operations of the IR. A value is a string of 1, 8, 16, 32, 64 or 80 bits with no type: the operation says
// whether it is read as signed, unsigned or floating. There are no vectors. A lifter spells out each lane, so that
// every later pass, and the C that comes out, deals in scalars alone.
//
// A result that the hardware leaves open, or on which machines differ, is *unspecified*.

#include <array>
#include <cstdint>
#include <string_view>

namespace rea::native::ir {

// In bits. Zero for an operation that has no result.
using Width = uint8_t;

// How the widths of the operands and the result go together. The validator enforces it.
enum class Shape : uint8_t {
  leaf,         // no operands
  integer,      // all alike, of at most 64 bits
  floating,     // all alike, of 32, 64 or 80 bits
  shift,        // the result's, and a count of any width
  compare,      // two alike give one bit
  own,          // as its comment says
  access,       // an address, then values of the result's width
  destination,  // an address, and no result
};

enum class Effect : uint8_t { none, reads, writes, leaves };

// clang-format off
#define REA_IR_OPERATIONS(OP)                                                                                          \
  OP(constant,          0, leaf,     none)   /* the immediate */                                                       \
  OP(address,           0, leaf,     none)   /* the same, made from the address of the instruction */                  \
  OP(unspecified,       0, leaf,     none)                                                                             \
  OP(get,               0, leaf,     reads)  /* the whole register numbered by the immediate */                        \
  OP(set,               1, own,      writes)                                                                           \
  OP(add,               2, integer,  none)                                                                             \
  OP(sub,               2, integer,  none)                                                                             \
  OP(mul,               2, integer,  none)                                                                             \
  OP(umul_high,         2, integer,  none)   /* the upper half of the product at twice the width */                    \
  OP(smul_high,         2, integer,  none)                                                                             \
  OP(udiv,              2, integer,  none)   /* these eight are unspecified if there is no quotient that fits */       \
  OP(sdiv,              2, integer,  none)                                                                             \
  OP(urem,              2, integer,  none)                                                                             \
  OP(srem,              2, integer,  none)                                                                             \
  OP(udiv_wide,         3, integer,  none)   /* the dividend's upper half, its lower half, the divisor */              \
  OP(sdiv_wide,         3, integer,  none)                                                                             \
  OP(urem_wide,         3, integer,  none)                                                                             \
  OP(srem_wide,         3, integer,  none)                                                                             \
  OP(neg,               1, integer,  none)                                                                             \
  OP(bit_and,           2, integer,  none)                                                                             \
  OP(bit_or,            2, integer,  none)                                                                             \
  OP(bit_xor,           2, integer,  none)                                                                             \
  OP(bit_not,           1, integer,  none)                                                                             \
  OP(shl,               2, shift,    none)   /* a count of the width or more shifts every bit out */                   \
  OP(lshr,              2, shift,    none)                                                                             \
  OP(ashr,              2, shift,    none)                                                                             \
  OP(rotl,              2, shift,    none)                                                                             \
  OP(rotr,              2, shift,    none)                                                                             \
  OP(popcount,          1, integer,  none)                                                                             \
  OP(leading_zeros,     1, integer,  none)   /* the width, for zero */                                                 \
  OP(trailing_zeros,    1, integer,  none)                                                                             \
  OP(byte_swap,         1, integer,  none)                                                                             \
  OP(bit_reverse,       1, integer,  none)                                                                             \
  OP(eq,                2, compare,  none)                                                                             \
  OP(ne,                2, compare,  none)                                                                             \
  OP(ult,               2, compare,  none)                                                                             \
  OP(ule,               2, compare,  none)                                                                             \
  OP(slt,               2, compare,  none)                                                                             \
  OP(sle,               2, compare,  none)                                                                             \
  OP(zext,              1, own,      none)   /* to a greater width */                                                  \
  OP(sext,              1, own,      none)                                                                             \
  OP(extract,           1, own,      none)   /* the bits from the immediate up */                                      \
  OP(insert,            2, own,      none)   /* the first, with the second in place of its bits from the immediate */  \
  OP(select,            3, own,      none)   /* one bit, the value if it is set, the value if it is not */             \
  OP(fadd,              2, floating, none)   /* IEEE 754, to nearest. Which NaN comes out is unspecified */            \
  OP(fsub,              2, floating, none)                                                                             \
  OP(fmul,              2, floating, none)                                                                             \
  OP(fdiv,              2, floating, none)                                                                             \
  OP(fma,               3, floating, none)   /* first * second + third, rounded once */                                \
  OP(fmin,              2, floating, none)   /* passes over a quiet NaN, and puts -0 below 0 */                        \
  OP(fmax,              2, floating, none)   /* for both, a signalling NaN leaves the result unspecified */            \
  OP(fsqrt,             1, floating, none)                                                                             \
  OP(fneg,              1, floating, none)                                                                             \
  OP(fabs,              1, floating, none)                                                                             \
  OP(fround,            2, own,      none)   /* to a whole number, by a Rounding in 8 bits */                          \
  OP(feq,               2, compare,  none)   /* these three are false if either is a NaN */                            \
  OP(flt,               2, compare,  none)                                                                             \
  OP(fle,               2, compare,  none)                                                                             \
  OP(funordered,        2, compare,  none)                                                                             \
  OP(fconvert,          1, own,      none)   /* to another floating width */                                           \
  OP(from_signed,       1, own,      none)                                                                             \
  OP(from_unsigned,     1, own,      none)                                                                             \
  OP(to_signed,         1, own,      none)   /* towards zero; unspecified if it does not fit */                        \
  OP(to_unsigned,       1, own,      none)                                                                             \
  OP(load,              1, access,   reads)  /* in the image's byte order */                                           \
  OP(store,             2, own,      writes) /* address, value */                                                      \
  OP(copy,              4, own,      writes) /* to, from, count, stride: elements of `immediate` bytes, one by one */  \
  OP(fill,              4, own,      writes) /* to, value, count, stride */                                            \
  OP(exchange,          2, access,   writes) /* these six are atomic, and give what memory held before */              \
  OP(fetch_add,         2, access,   writes)                                                                           \
  OP(fetch_and,         2, access,   writes)                                                                           \
  OP(fetch_or,          2, access,   writes)                                                                           \
  OP(fetch_xor,         2, access,   writes)                                                                           \
  OP(compare_swap,      3, access,   writes) /* address, expected, replacement */                                      \
  OP(store_exclusive,   2, own,      writes) /* address, value. Gives one bit: whether it was stored */                \
  OP(fence,             0, own,      writes)                                                                           \
  OP(intrinsic,        -1, own,      writes) /* no semantics: it may touch any memory. The immediate numbers a name */ \
  OP(result,            1, own,      none)   /* of an intrinsic, numbered by the immediate */                          \
  OP(branch,            2, own,      leaves) /* one bit, and the address to go to if it is set */                      \
  OP(jump,              1, destination, leaves)                                                                        \
  OP(call,              1, destination, leaves) /* a jump, after the lifter has saved the return address */            \
  OP(ret,               1, destination, leaves)                                                                        \
  OP(system_call,       0, own,      leaves) /* the ABI says which registers it uses; it returns to what follows */    \
  OP(trap,              0, own,      leaves)                                                                           \
  /* The rest are found only in whole functions (decompile/ssa/graph.h). */                                            \
  OP(import,            0, leaf,     none)   /* the address of the import numbered by the immediate */                 \
  OP(frame,             0, leaf,     none)   /* an address in the stack, by its distance from the arguments */         \
  OP(entry,             0, leaf,     none)   /* what a location held when the function began */                        \
  OP(allocate,          1, own,      writes) /* alloca */                                                              \
  OP(phi,              -1, own,      none)   /* one operand for each predecessor */                                    \
  OP(choose,            1, own,      leaves) /* a switch */
// clang-format on

enum class Op : uint8_t {
#define REA_IR_ENUMERATOR(name, operands, shape, effect) name,
  REA_IR_OPERATIONS(REA_IR_ENUMERATOR)
#undef REA_IR_ENUMERATOR
};

struct OpInfo {
  std::string_view name;
  int operands;  // negative for any number
  Shape shape;
  Effect effect;
};

inline constexpr std::array op_table{
#define REA_IR_ROW(name, operands, shape, effect) OpInfo{#name, operands, Shape::shape, Effect::effect},
    REA_IR_OPERATIONS(REA_IR_ROW)
#undef REA_IR_ROW
};

constexpr const OpInfo& info(Op op) { return op_table[static_cast<size_t>(op)]; }

// The first four are numbered as x86 numbers them.
enum class Rounding : uint8_t { nearest_even, down, up, towards_zero, nearest_away };

}  // namespace rea::native::ir

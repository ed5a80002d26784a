#include "native/decompile/c/file/helpers.h"

#include <fmt/core.h>

#include <bit>
#include <map>

namespace rea::native::c {
namespace {

using ir::Op;

// $U, $S and $F are the unsigned, signed and floating types of the size that is worked at, and $N is its bits.
// $W and $V are the unsigned and signed types of twice that size. $A is the type of the last operand.
// $O is the builtin's number, and $f ends the name of a compiler's builtin for $F.
// clang-format off
const std::map<Op, std::string_view> portable{
    {Op::umul_high, "$U @($U a, $U b) { return ($W)a * b >> $N; }"},
    {Op::smul_high, "$S @($S a, $S b) { return ($V)a * b >> $N; }"},
    {Op::udiv, "$U @($U a, $U b) { return b ? a / b : 0; }"},
    {Op::sdiv, "$S @($S a, $S b) { return b == -1 ? -($U)a : b ? a / b : 0; }"},
    {Op::urem, "$U @($U a, $U b) { return b ? a % b : a; }"},
    {Op::srem, "$S @($S a, $S b) { return b == -1 ? 0 : b ? a % b : a; }"},
    {Op::udiv_wide, "$U @($U high, $U low, $U b) { return (($W)high << $N | low) / b; }"},
    {Op::sdiv_wide, "$S @($U high, $U low, $S b) { return ($V)(($W)high << $N | low) / b; }"},
    {Op::urem_wide, "$U @($U high, $U low, $U b) { return (($W)high << $N | low) % b; }"},
    {Op::srem_wide, "$S @($U high, $U low, $S b) { return ($V)(($W)high << $N | low) % b; }"},
    {Op::shl, "$U @($U a, u64 n) { return n < $N ? (u64)a << n : 0; }"},
    {Op::lshr, "$U @($U a, u64 n) { return n < $N ? a >> n : 0; }"},
    {Op::ashr, "$S @($S a, u64 n) { return a >> (n < $N ? n : $N - 1); }"},
    {Op::rotl, "$U @($U a, u32 n) { return a << n % $N | a >> -n % $N; }"},
    {Op::rotr, "$U @($U a, u32 n) { return a >> n % $N | a << -n % $N; }"},
    {Op::popcount, "$U @($U a) { return __builtin_popcountll(a); }"},
    {Op::leading_zeros, "$U @($U a) { return a ? __builtin_clzll(a) - (64 - $N) : $N; }"},
    {Op::trailing_zeros, "$U @($U a) { return a ? __builtin_ctzll(a) : $N; }"},
    {Op::byte_swap, "$U @($U a) { return __builtin_bswap64(a) >> (64 - $N); }"},
    {Op::bit_reverse, "$U @($U a) { $U r = 0; for (int i = 0; i < $N; i++) r = r << 1 | (a >> i & 1); return r; }"},
    {Op::extract, "$U @(long double a) { return *($U *)((char *)&a + $O / 8); }"},
    {Op::insert, "long double @(long double a, $A part) { *($A *)((char *)&a + $O / 8) = part; return a; }"},
    {Op::fmin, "$F @($F a, $F b) { return a < b || b != b || (a == b && __builtin_signbit(a)) ? a : b; }"},
    {Op::fmax, "$F @($F a, $F b) { return a > b || b != b || (a == b && __builtin_signbit(b)) ? a : b; }"},
    {Op::fneg, "$F @($F a) { return -a; }"},
    {Op::fabs, "$F @($F a) { return __builtin_fabs$f(a); }"},
    {Op::fround, "$F @($F a, u8 mode) {  // to even, down, up, towards zero, or halves away from it\n"
                 "  if (!(a > -0x1p63 && a < 0x1p63)) return a;\n"
                 "  i64 whole = a;\n"
                 "  $F r = whole, rest = a < 0 ? r - a : a - r;\n"
                 "  int away = mode == 0 ? rest > 0.5 || (rest == 0.5 && whole & 1)\n"
                 "             : mode == 1 ? a < r : mode == 2 ? a > r : mode == 4 && rest >= 0.5;\n"
                 "  if (away) r += a < 0 ? -1 : 1;\n"
                 "  return r == 0 ? a * 0 : r;\n}"},
    {Op::funordered, "int @($A a, $A b) { return a != a || b != b; }"},
    {Op::copy, "void *@(void *to, void *from, __SIZE_TYPE__ n) {\n"
               "  for (__SIZE_TYPE__ i = 0; i < n; i++) ((char *)to)[i] = ((char *)from)[i];\n  return to;\n}"},
    {Op::fill, "void *@(void *to, $U value, __SIZE_TYPE__ n) { while (n) (($U *)to)[--n] = value; return to; }"},
    {Op::exchange, "$U @(void *p, $U a) { return __atomic_exchange_n(($U *)p, a, __ATOMIC_SEQ_CST); }"},
    {Op::fetch_add, "$U @(void *p, $U a) { return __sync_fetch_and_add(($U *)p, a); }"},
    {Op::fetch_and, "$U @(void *p, $U a) { return __sync_fetch_and_and(($U *)p, a); }"},
    {Op::fetch_or, "$U @(void *p, $U a) { return __sync_fetch_and_or(($U *)p, a); }"},
    {Op::fetch_xor, "$U @(void *p, $U a) { return __sync_fetch_and_xor(($U *)p, a); }"},
    {Op::compare_swap, "$U @(void *p, $U old, $U a) { return __sync_val_compare_and_swap(($U *)p, old, a); }"},
    {Op::store_exclusive, "int @(void *p, $A a) { *($A *)p = a; return 1; }"},
    {Op::fence, "void @(void) { __sync_synchronize(); }"},
    {Op::trap, "void @(void) { __builtin_trap(); }"},
};

// $x ends the name of an SSE instruction for $F, and $r is its letter in other assembly languages.
// $t is its constraint on ARM, and $P the modifier that names such a register.
const std::map<std::pair<Architecture, Op>, std::string_view> particular{
    {{Architecture::x86_64, Op::fsqrt}, R"($F @($F a) { __asm__("sqrt$x %0, %0" : "+x"(a)); return a; })"},
    {{Architecture::x86, Op::fsqrt}, R"($F @(long double a) { __asm__("fsqrt" : "+t"(a)); return a; })"},
    {{Architecture::aarch64, Op::fsqrt}, R"($F @($F a) { __asm__("fsqrt %$r0, %$r0" : "+w"(a)); return a; })"},
    {{Architecture::x86_64, Op::fma}, R"(__attribute__((target("fma"))) $F @($F a, $F b, $F c) {
  __asm__("vfmadd231$x %2, %1, %0" : "+x"(c) : "x"(a), "x"(b));
  return c;
})"},
    {{Architecture::aarch64, Op::fma}, R"($F @($F a, $F b, $F c) {
  __asm__("fmadd %$r0, %$r1, %$r2, %$r0" : "+w"(c) : "w"(a), "w"(b));
  return c;
})"},
    {{Architecture::x86_64, Op::system_call}, R"(i64 @(i64 n, i64 a, i64 b, i64 c, i64 d, i64 e, i64 f) {
  register i64 r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
  __asm__ volatile("syscall" : "+a"(n) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9) : "rcx", "r11", "memory");
  return n;
})"},
    {{Architecture::x86, Op::system_call}, R"(int @(int n, int a, int b, int c, int d, int e, int f) {
  int rest[] = {n, f}, result;
  __asm__ volatile("push %%ebp; mov 4(%%eax), %%ebp; mov (%%eax), %%eax; int $128; pop %%ebp"
                   : "=a"(result) : "0"(rest), "b"(a), "c"(b), "d"(c), "S"(d), "D"(e) : "memory");
  return result;
})"},
    {{Architecture::aarch64, Op::system_call}, R"(i64 @(i64 n, i64 a, i64 b, i64 c, i64 d, i64 e, i64 f) {
  register i64 x8 __asm__("x8") = n, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
  register i64 x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  return x0;
})"},
    {{Architecture::arm, Op::fsqrt}, R"($F @($F a) { __asm__("vsqrt.f$N %$P0, %$P0" : "+$t"(a)); return a; })"},
    {{Architecture::arm, Op::fma}, R"($F @($F a, $F b, $F c) {
  __asm__(".fpu vfpv4\nvfma.f$N %$P0, %$P1, %$P2" : "+$t"(c) : "$t"(a), "$t"(b));
  return c;
})"},
    {{Architecture::mips, Op::fsqrt}, R"($F @($F a) { __asm__("sqrt.$r %0, %0" : "+f"(a)); return a; })"},
    {{Architecture::riscv64, Op::fsqrt}, R"($F @($F a) { __asm__("fsqrt.$r %0, %0" : "+f"(a)); return a; })"},
    {{Architecture::riscv64, Op::fma}, R"($F @($F a, $F b, $F c) {
  __asm__("fmadd.$r %0, %1, %2, %0" : "+f"(c) : "f"(a), "f"(b));
  return c;
})"},
    {{Architecture::arm, Op::system_call}, R"(int @(int n, int a, int b, int c, int d, int e, int f) {
  register int r0 __asm__("r0") = a, r1 __asm__("r1") = b, r2 __asm__("r2") = c, r3 __asm__("r3") = d;
  register int r4 __asm__("r4") = e, r5 __asm__("r5") = f, r6 __asm__("r6") = n;
  __asm__ volatile("push {r7}; mov r7, r6; svc 0; pop {r7}"
                   : "+r"(r0) : "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5), "r"(r6) : "memory");
  return r0;
})"},
    {{Architecture::mips, Op::system_call}, R"(int @(int n, int a, int b, int c, int d, int e, int f) {
  register int v0 __asm__("$2") = n, a0 __asm__("$4") = a, a1 __asm__("$5") = b, a2 __asm__("$6") = c;
  register int a3 __asm__("$7") = d;
  __asm__ volatile("syscall" : "+r"(v0), "+r"(a3) : "r"(a0), "r"(a1), "r"(a2)
                   : "$1", "$3", "$8", "$9", "$10", "$11", "$12", "$13", "$14", "$15", "$24", "$25", "hi", "lo", "memory");
  return a3 ? -v0 : v0;
})"},
    {{Architecture::riscv64, Op::system_call}, R"($S @($S n, $S a, $S b, $S c, $S d, $S e, $S f) {
  register $S a7 __asm__("a7") = n, a0 __asm__("a0") = a, a1 __asm__("a1") = b, a2 __asm__("a2") = c;
  register $S a3 __asm__("a3") = d, a4 __asm__("a4") = e, a5 __asm__("a5") = f;
  __asm__ volatile("ecall" : "+r"(a0) : "r"(a7), "r"(a1), "r"(a2), "r"(a3), "r"(a4), "r"(a5) : "memory");
  return a0;
})"},
};
// clang-format on

std::optional<std::string_view> pattern_of(Op operation, Architecture architecture, uint64_t size) {
  if (const auto found = portable.find(operation); found != portable.end()) return found->second;
  if (operation == Op::fsqrt && size == 10) architecture = Architecture::x86;
  if (operation == Op::fma && architecture == Architecture::x86) architecture = Architecture::x86_64;
  if (architecture == Architecture::riscv32) architecture = Architecture::riscv64;
  const auto found = particular.find({architecture, operation});
  return found == particular.end() ? std::nullopt : std::optional(found->second);
}

std::string scalar_name(Type type) { return type->is(TypeKind::boolean) ? "u8" : basic_name(type).value_or("void *"); }

std::string filled_in(std::string_view pattern, const std::map<char, std::string>& words) {
  std::string text;
  for (size_t at = 0; at < pattern.size(); ++at) {
    const auto word = pattern[at] == '$' ? words.find(pattern[at + 1]) : words.end();
    text += word == words.end() ? pattern.substr(at, 1) : word->second;
    if (word != words.end()) ++at;
  }
  return text;
}

}  // namespace

std::string Helpers::define(const std::string& wanted_name, const std::string& definition) {
  const auto [known, is_new] = names_.try_emplace(definition);
  if (is_new) {
    known->second = identifiers_.take(wanted_name);
    definitions_ += "static " + std::string(definition).replace(definition.find('@'), 1, known->second) + '\n';
  }
  return known->second;
}

std::optional<std::string> Helpers::builtin(const Expression& expression) {
  const Op operation = expression.operation;
  const uint64_t size = operation == Op::fill ? expression.operands.at(1).type->size : expression.type->size;
  const std::optional<std::string_view> pattern = pattern_of(operation, architecture_, size);
  if (!pattern) return std::nullopt;
  const uint64_t bits = 8 * size;
  const auto integer = [&](uint64_t bytes, bool is_signed) -> std::string {
    if (bytes > 8) return is_signed ? "__int128" : "unsigned __int128";
    return types_.declaration(integer_type(std::bit_ceil(bytes), is_signed));
  };
  const std::map<char, std::string> words{
      {'U', integer(size, false)},
      {'S', integer(size, true)},
      {'W', integer(2 * size, false)},
      {'V', integer(2 * size, true)},
      {'F', types_.declaration(float_type(size))},
      {'A', expression.operands.empty() ? "" : scalar_name(expression.operands.back().type)},
      {'N', std::to_string(bits)},
      {'O', std::to_string(expression.number)},
      {'f', size == 4   ? "f"
            : size == 8 ? ""
                        : "l"},
      {'x', size == 4 ? "ss" : "sd"},
      {'r', size == 4 ? "s" : "d"},
      {'t', size == 4 ? "t" : "w"},
      {'P', size == 4 ? "" : "P"}};
  const std::string definition = filled_in(*pattern, words);
  const bool is_sized = pattern->contains("$U") || pattern->contains("$S") || pattern->contains("$F");
  return define(fmt::format("{}_{}", ir::info(operation).name, is_sized ? std::to_string(bits) : ""), definition);
}

std::string Helpers::reinterpret(Type from, Type to) {
  return define("as_" + basic_name(to).value_or("pointer"),
                fmt::format("{1} @({0} a) {{ return (union {{ {0} from; {1} to; }}){{a}}.to; }}", scalar_name(from),
                            scalar_name(to)));
}

std::string Helpers::trap() { return define("unsupported", "void @(const char *what) { __builtin_trap(); }"); }

}  // namespace rea::native::c

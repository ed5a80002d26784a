// The printers on trees that are built by hand, for what compiled code seldom gives the decompiler.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <filesystem>
#include <fstream>

#include "native/decompile/c/algebra.h"
#include "native/decompile/c/file/file.h"
#include "native/decompile/c/readable.h"
#include "native/ir/evaluate.h"

namespace rea::native::c {
namespace {

using enum Operator;
using ir::Op;
using Statements = std::vector<Statement>;

const Type int_type = integer_type(4, true);
constexpr Address entry{0x1000};

Expression number(int64_t value, Type type = int_type) { return make_integer(type, value); }
Expression binary(Expression left, Operator op, Expression right) {
  const Type type = is_comparison(op) ? int_type : left.type;
  return make_binary(op, type, std::move(left), std::move(right));
}
Expression node(ExpressionKind kind, Type type, std::vector<Expression> operands, std::string text = "") {
  return {.kind = kind, .type = type, .operands = std::move(operands), .text = std::move(text)};
}
Statement set(Expression target, Expression value) {
  return {.value = make_assign(std::move(target), std::move(value))};
}
Statement leave(Expression value) { return {StatementKind::leave, std::move(value)}; }
Statement when(Expression test, Statements body, Statements otherwise = {}) {
  return {StatementKind::if_else, std::move(test), std::move(body), std::move(otherwise)};
}

// A program whose one function is `int main(void)`.
class Subject {
 public:
  explicit Subject(Architecture architecture = Architecture::x86_64)
      : image_{.format = Format::elf, .architecture = architecture},
        packed_(CodeIndex::pack({.functions = {{.entry = entry, .ranges = {{entry, entry + 1}}}},
                                 .symbols = {{.address = entry, .name = "main", .kind = SymbolKind::function}}})),
        index_(packed_, nullptr),
        types(architecture == Architecture::x86 ? 4 : 8) {
    image_.data_model.pointer_size = types.pointer_size();
    function.type = types.add({.kind = TypeKind::function, .target = int_type});
  }

  Expression variable(std::string name, Type type, Storage storage = Storage::local, int64_t offset = 0) {
    function.variables.push_back({std::move(name), type, storage, offset});
    return {.kind = ExpressionKind::variable, .type = type, .number = function.variables.size() - 1};
  }

  // The program prints `label` and fails unless the test holds.
  void expect(Expression test, const std::string& label) {
    if (image_.imports.empty()) image_.imports.push_back({"puts"});
    const Type text = types.pointer_to(integer_type(1, true));
    const Type puts = types.add({.kind = TypeKind::function, .target = int_type, .members = {{"", text}}});
    const Expression report =
        node(ExpressionKind::call, int_type,
             {node(ExpressionKind::import, puts, {}), node(ExpressionKind::string, text, {}, label)});
    function.body.push_back(when(negated(std::move(test)), {{.value = report}, leave(number(1))}));
  }

  std::string pseudocode() const {
    std::string text;
    for (const SourceLine& line : readable(image_, index_, function).lines) text += line.text + '\n';
    return text;
  }

  std::string file() const {
    return compilable_file(image_, index_, [&](const auto&) { return function; }, index_.function_at(entry), 1);
  }

 private:
  Image image_;
  std::vector<uint8_t> packed_;
  CodeIndex index_;

 public:
  TypeTable types;
  Function function{entry};
};

TEST(Readable, ParenthesesAndLiterals) {
  Subject subject;
  const Expression a = subject.variable("a", int_type, Storage::parameter);
  const Expression b = subject.variable("b", integer_type(8, false), Storage::parameter);
  Expression letter = number('\n');
  letter.is_character = true;
  const std::vector<std::pair<Expression, std::string>> rows{
      {binary(a, subtract, binary(a, subtract, number(-2))), "a - (a - -2)"},
      {binary(binary(a, multiply, a), add, number(1000)), "a * a + 1000"},
      {binary(binary(a, bit_and, number(255)), bit_or, binary(a, shift_left, number(8))), "(a & 0xff) | (a << 8)"},
      {binary(binary(a, bit_and, number(-16)), equal, number(0)), "!(a & ~0xf)"},
      {binary(number(1, b.type), shift_left, a), "1ULL << a"},
      {binary(a, less, number(10, integer_type(4, false))), "a < 10u"},
      {binary(b, equal, number(-1, b.type)), "b == -1"},
      {binary(b, greater, number(-2, b.type)), "b > 0xfffffffffffffffe"},
      {binary(a, not_equal, letter), R"(a != '\n')"},
      {make_unary(negate, int_type, make_unary(negate, int_type, a)), "-(-a)"},
      {{.kind = ExpressionKind::floating, .type = float_type(4), .number = std::bit_cast<uint32_t>(0.1F)}, "0.1f"},
      {node(ExpressionKind::string, void_type(), {},
            "\"\n\x1b"
            "1é\xe2\x80\xae"),
       R"("\"\n\0331é\342\200\256")"}};
  for (const auto& [expression, text] : rows) {
    subject.function.body = {leave(expression)};
    EXPECT_EQ(subject.pseudocode(), "int main(int a, u64 b) {\n  return " + text + ";\n}\n");
  }
}

TEST(Readable, BracesAndDeclarations) {
  Subject subject;
  const Expression a = subject.variable("a", int_type, Storage::parameter);
  const Expression once = subject.variable("once", int_type);
  const Expression skipped = subject.variable("skipped", int_type);
  const Expression either = subject.variable("either", int_type);
  subject.variable("unused", int_type);
  Statement step = set(once, number(1));
  step.value->op = add;
  subject.function.body = {set(once, a),
                           when(binary(a, not_equal, number(0)), {when(once, {set(either, a)})}, {set(either, once)}),
                           when(either, {{.kind = StatementKind::go_to, .label = {0x1010}}}),
                           set(skipped, a),
                           step,
                           {.kind = StatementKind::label, .label = {0x1010}},
                           leave(skipped),
                           {StatementKind::unreachable}};
  EXPECT_EQ(subject.pseudocode(), R"(int main(int a) {
  int skipped, either;
  int once = a;
  if (a) {
    if (once)
      either = a;
  } else
    either = once;
  if (either)
    goto loc_1010;
  skipped = a;
  once++;
loc_1010:
  return skipped;
}
)");
}

struct Toolchain {
  std::string name;
  Architecture architecture;
  std::string compiler;
  std::string runner;
};

class Compilable : public testing::TestWithParam<Toolchain> {
 protected:
  // It must compile with no warning, link with no libm, and pass.
  void run() {
    subject.function.body.push_back(leave(number(0)));
    std::string folder = testing::TempDir() + "rea-XXXXXX";
    ASSERT_NE(mkdtemp(folder.data()), nullptr);
    std::ofstream(folder + "/file.c") << subject.file();
    const std::string command =
        fmt::format("cd '{}' && {} -Werror file.c && {} ./a.out", folder, GetParam().compiler, GetParam().runner);
    EXPECT_EQ(std::system(command.c_str()), 0) << command;
    if (!HasFailure()) std::filesystem::remove_all(folder);
  }

  // Compares with the IR's own evaluation.
  void expect_builtin(Op op, Type type, const std::vector<Expression>& operands) {
    std::vector<ir::Word> words;
    std::string label(ir::info(op).name);
    for (const Expression& operand : operands) {
      words.push_back({operand.number, static_cast<ir::Width>(8 * operand.type->size)});
      label += fmt::format(" {:#x}:{}", operand.number, operand.type->size);
    }
    const ir::Word wanted = ir::evaluate(op, static_cast<ir::Width>(8 * type->size), 0, words);
    if (!wanted.is_specified) return;
    const Type bits = integer_type(type->size, false);
    Expression result = node(ExpressionKind::builtin, type, operands);
    result.operation = op;
    const auto value = static_cast<uint64_t>(wanted.bits);
    if (type->is(TypeKind::floating)) {
      if (type->size == 4 ? std::isnan(std::bit_cast<float>(static_cast<uint32_t>(value)))
                          : std::isnan(std::bit_cast<double>(value)))
        return;
      result = node(ExpressionKind::reinterpret, bits, {result});
    }
    subject.expect(binary(result, equal, make_integer(bits, value)), label);
  }

  Subject subject{GetParam().architecture};
};

TEST_P(Compilable, IntegerBuiltinsMeanWhatTheIrDoes) {
  for (const uint64_t size : {1, 2, 4, 8}) {
    const Type type = integer_type(size, false);
    for (const int64_t first : {int64_t{0}, int64_t{-1}, int64_t{0x1234'5678'9abc'de96}}) {
      const Expression a = number(first, type);
      for (const Op op : {Op::popcount, Op::leading_zeros, Op::trailing_zeros, Op::byte_swap, Op::bit_reverse})
        expect_builtin(op, type, {a});
      for (const int64_t second : {0, 8, 64, -3}) {
        const Expression b = number(second, type);
        for (const Op op : {Op::rotl, Op::rotr, Op::shl, Op::lshr, Op::ashr}) expect_builtin(op, type, {a, b});
        if (size > subject.types.pointer_size()) continue;
        for (const Op op : {Op::umul_high, Op::smul_high}) expect_builtin(op, type, {a, b});
        for (const Op op : {Op::udiv_wide, Op::sdiv_wide, Op::urem_wide, Op::srem_wide})
          expect_builtin(op, type, {number(first < 0 ? -1 : 1, type), a, b});
      }
    }
  }
  run();
}

TEST_P(Compilable, FloatBuiltinsMeanWhatTheIrDoes) {
  for (const uint64_t size : {4, 8}) {
    const Type type = float_type(size);
    const auto literal = [&](double value) -> Expression {
      const uint64_t bits =
          size == 4 ? std::bit_cast<uint32_t>(static_cast<float>(value)) : std::bit_cast<uint64_t>(value);
      return {.kind = ExpressionKind::floating, .type = type, .number = bits};
    };
    for (const double first : {0.0, -0.0, 0.5, -0.5, 2.5, -3.5, 0.1, -1e30, 5e-324, HUGE_VAL, std::nan("")}) {
      for (const Op op : {Op::fsqrt, Op::fabs}) expect_builtin(op, type, {literal(first)});
      for (int mode = 0; mode < 5; ++mode)
        expect_builtin(Op::fround, type, {literal(first), number(mode, integer_type(1, false))});
      for (const double second : {0.0, -0.0, std::nan("")}) {
        for (const Op op : {Op::fmin, Op::fmax}) expect_builtin(op, type, {literal(first), literal(second)});
      }
      if (GetParam().architecture == Architecture::aarch64)
        expect_builtin(Op::fma, type, {literal(first), literal(10), literal(-1)});
    }
  }
  run();
}

TEST_P(Compilable, ArithmeticWrapsAndPointersAlias) {
  const Expression top = subject.variable("top", int_type);
  const Expression real = subject.variable("real", float_type(4), Storage::frame, -4);
  const Expression below = subject.variable("below", int_type, Storage::frame, -12);
  const Type pointer = subject.types.pointer_to(int_type);
  const Expression past = node(ExpressionKind::index, int_type, {make_unary(address_of, pointer, below), number(2)});
  subject.function.body = {set(top, number(INT32_MAX)), set(real, number(1)), set(past, number(0))};
  subject.expect(binary(binary(top, add, number(1)), less, top), "a sum wraps");
  subject.expect(binary(binary(binary(top, multiply, number(2)), divide, number(2)), equal, number(-1)),
                 "a product wraps");
  subject.expect(binary(binary(top, add, number(1)), equal, number(INT32_MIN)), "the lowest number");
  subject.expect(binary(real, equal, number(0)), "the frame keeps its distances");

  const Expression tenth = subject.variable("tenth", float_type(8));
  subject.function.body.push_back(
      set(tenth, {.kind = ExpressionKind::floating, .type = tenth.type, .number = std::bit_cast<uint64_t>(0.1)}));
  subject.expect(binary(binary(binary(tenth, multiply, number(10)), subtract, number(1)), equal, number(0)),
                 "a product is rounded");
  run();
}

TEST_P(Compilable, RecordsKeepTheirOffsetsWhateverTheirNames) {
  const Type byte = integer_type(1, false);
  const Type overlaid = subject.types.add(
      {.kind = TypeKind::record, .size = 9, .name = "int", .members = {{"if", int_type, 1}, {"a b", byte, 2}}});
  const Type namesake = subject.types.add(
      {.kind = TypeKind::record, .size = 8, .name = "int", .members = {{"if", byte, 0}, {"linux", int_type, 4}}});
  const Expression first = subject.variable("puts", overlaid);
  const Expression second = subject.variable("puts", namesake);
  const Expression view = subject.variable("__attribute__", subject.types.pointer_to(overlaid));
  const auto field = [](const Expression& whole, const char* name, Type type) {
    return node(ExpressionKind::member, type, {whole}, name);
  };
  subject.function.body = {
      set(field(first, "if", int_type), number(0x1234)),
      set(second, node(ExpressionKind::aggregate, namesake, {number(1), number(7)})),
      set(view, make_cast(view.type, make_unary(address_of, subject.types.pointer_to(namesake), second)))};
  subject.expect(binary(field(first, "a b", byte), equal, number(0x12)), "fields overlap */ ?\?/");
  subject.expect(binary(binary(field(view, "if", int_type), shift_right, number(24)), equal, number(7)), "offsets");
  const Type word = integer_type(subject.types.pointer_size(), true);
  subject.expect(
      binary(binary(make_cast(word, binary(view, add, number(1))), subtract, make_cast(word, view)), equal, number(9)),
      "size");
  subject.function.limitations = {"one\n#error two \\"};
  run();
}

INSTANTIATE_TEST_SUITE_P(Each, Compilable,
                         testing::Values(Toolchain{"gcc", Architecture::x86_64, "gcc -O3"},
                                         Toolchain{"clang", Architecture::x86_64, "clang-19 -O3 -std=c23"},
                                         Toolchain{"gcc_x86", Architecture::x86, "i686-linux-gnu-gcc -O2 -static",
                                                   "qemu-i386"},
                                         Toolchain{"gcc_aarch64", Architecture::aarch64,
                                                   "aarch64-linux-gnu-gcc -O2 -static", "qemu-aarch64"},
                                         Toolchain{"clang_aarch64", Architecture::aarch64,
                                                   "clang-19 --target=aarch64-linux-gnu -O2 -static", "qemu-aarch64"}),
                         [](const auto& row) { return row.param.name; });

}  // namespace
}  // namespace rea::native::c

#include "native/decompile/known/parse/declarations.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "base/error.h"
#include "compiled.h"

namespace rea::native {
namespace {

void expect_as_clang(const std::string& source, const std::vector<std::string>& names, const Target& target) {
  Declarations declarations(target.platform);
  declarations.declare(source);
  const Compiled program(source, target);
  for (const std::string& name : names)
    EXPECT_EQ(text_of(declarations.symbol(name)), text_of(program.global(name))) << target.triple << " " << name;
}

std::string error_of(const std::string& text) {
  try {
    Declarations(Platform{}).declare(text);
  } catch (const Error& error) {
    return error.message();
  }
  return "no error";
}

std::string repeated(std::string_view text, size_t count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

TEST(Declarations, ReadDeclaratorsAsClangDoes) {
  const std::string source = R"(
    enum colour { red = -1, green = 1 << 3 | 1, blue, };  // a comment
    typedef struct node { struct node *next; enum colour tint; union { short low; double wide; }; char tail[]; } node;
    typedef long unsigned int word, row[blue - 010 + sizeof(word)], (*visitor)(node *, ...);
    node a; row b[2]; const volatile visitor c;
    int (*(*d)(void (*)(int), char *[], signed char (int)))[0x3u];
    void *(__attribute__((stdcall)) *e)(unsigned, long long, _Bool);
    int (*f)(), (*g)(short) __attribute__((fastcall));
    struct { /* nested */ struct { float x, y; } corners[(7 + 2) / 2 % 3 * ~-3]; } h;
    int (*i)(word), (*j)(int (word));)";
  for (const Target& target : targets())
    expect_as_clang(source, {"a", "b", "c", "d", "e", "f", "g", "h", "i", "j"}, target);
}

TEST(Declarations, LayOutRandomRecordsAsClangDoes) {
  constexpr int record_count = 300;
  for (const Target& target : targets()) {
    std::mt19937 random(1);
    std::vector<std::string> types{"char", "unsigned short", "int", "long long", "long", "float", "double", "void *"};
    if (target.platform.system != System::windows) types.emplace_back("long double");
    std::string source;
    std::vector<std::string> names;
    for (int record = 0; record < record_count; ++record) {
      const std::string type = fmt::format("{} r{}", random() % 5 == 0 ? "union" : "struct", record);
      source += type + " { char first;";
      for (size_t field = random() % 6; field > 0; --field) {
        const size_t integer = random() % 4;
        const size_t width = random() % ((8U << integer) + 1);
        if (random() % 3 == 0) {
          const bool is_named = width != 0 && random() % 4 != 0;
          source += fmt::format("{} {} : {};", types[integer], is_named ? fmt::format("f{}", field) : "", width);
        } else {
          source += fmt::format("{} f{}{};", types[random() % types.size()], field, random() % 4 == 0 ? "[3]" : "");
        }
      }
      source += fmt::format("}} {};\n", names.emplace_back(fmt::format("v{}", record)));
      if (record < 8) types.push_back(type);
    }
    expect_as_clang(source, names, target);
  }
}

TEST(Declarations, NameTypesAndParameters) {
  Declarations declarations(targets().back().platform);
  declarations.declare("typedef struct { int x; } point; typedef unsigned id; point *__stdcall find(id key, int[]);");
  const c::Type find = declarations.symbol("find");
  EXPECT_EQ(text_of(find), "stdcall(u4 key, *i4) *point");
  EXPECT_EQ(find->members.front().type->name, "id");
  EXPECT_EQ(text_of(declarations.type("point *[2]")), "[2]*point");
  EXPECT_EQ(declarations.symbol("point"), nullptr);
}

TEST(Declarations, SayWhatIsWrongAndWhere) {
  EXPECT_EQ(error_of("int a;\n  thing b;"), "C declaration at line 2, column 3: \"thing\" is not a known type");
  std::string chain = "typedef int t0;";
  std::string doubling = chain;
  for (int link = 1; link < 100; ++link) {
    chain += fmt::format("typedef t{} *t{};", link - 1, link);
    doubling += fmt::format("typedef void (*t{1})(t{0}, t{0});", link - 1, link);
  }
  const std::vector<std::pair<std::string, std::string>> cases{
      {"int f(int", "expected \")\", but found the end"},
      {"int a b;", "expected \";\", but found \"b\""},
      {"#include <stdio.h>", "preprocessor"},
      {"int a; /* ", "comment does not end"},
      {"long char a;", "make no type"},
      {"struct a { struct a inner; };", "size of \"a\" is not known"},
      {"struct a { struct a { int x; } inner; };", "defined twice"},
      {"struct a; union a *p;", "another kind of type"},
      {"struct a { int x; char x; };", "two fields are named \"x\""},
      {"struct a { char x : 9; };", "does not fit"},
      {"struct __attribute__((aligned(8))) a { int x; };", "\"aligned\" is not supported"},
      {"struct a { int x; } __attribute__((aligned(16)));", "\"aligned\" is not supported"},
      {"int a; char a;", "already declared"},
      {"int f(void)[2];", "cannot return"},
      {"int f(int, void);", "cannot be void"},
      {"int a[-1];", "negative"},
      {"int a[1 / 0];", "divided by zero"},
      {"int a[1 << 40][1 << 40];", "larger than"},
      {"enum e { a = sizeof(enum e) };", "not known"},
      {"int " + repeated("(", 100'000), "nested more than"},
      {"int " + repeated("*", 100'000), "nested more than"},
      {"int a[" + repeated("-", 100'000), "nested more than"},
      {repeated("struct {", 100'000), "nested more than"},
      {"int f" + repeated("(int g", 100'000), "nested more than"},
      {chain, "nested more than"},
      {doubling, "more than 100000 parts"}};
  for (const auto& [text, wanted] : cases)
    EXPECT_TRUE(error_of(text).contains(wanted)) << wanted << ": " << error_of(text);
}

}  // namespace
}  // namespace rea::native

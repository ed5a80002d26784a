#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>
#include <set>
#include <thread>

#include "compiled.h"
#include "native/decompile/known/type_importer.h"

namespace rea::native {
namespace {

constexpr std::string_view c_source = R"(
  typedef struct node { struct node *next; unsigned bits : 3; union { int whole; float part; }; } node;
  typedef struct { double x, y; } point;
  enum level { low = -2, high = 200 };
  node head; point corners[2][3]; enum level level; int (*hook)(const char *, ...);
  void use(void *);
  double mix(char c, unsigned short s, point p, node *n, float f, ...) { return c + s + p.x + n->whole + f; }
  int nothing(void) { static short calls[3]; use(calls); return 1; }
  long long buffers(int count) { char text[40]; point at; use(text); use(&at); return count; }
)";

constexpr std::string_view cxx_source = R"(
  struct Empty {};
  struct Base : Empty { int id; };
  struct Plain : Base { static int count; float id; Plain(int); int get(const Base& other, bool) const; };
  struct Owner { int* data; ~Owner(); };
  struct Copier { int data; Copier(const Copier&); };
  struct Holder { Owner owners[1]; };
  struct Shape { virtual int sides(); };
  typedef float Lanes __attribute__((vector_size(16)));
  struct Mixed { float part; int bits : 3; };
  Plain::Plain(int start) : id(start) {}
  Owner::~Owner() { *data = 0; }
  int Plain::get(const Base& other, bool) const { return other.id; }
  int Shape::sides() { return 3; }
  float takes_plain(Plain plain) { return plain.id; }
  int takes_owner(Owner owner) { return *owner.data; }
  int takes_copier(Copier copier) { return copier.data + 1; }
  Holder gives_holder(int* data) { return {{{data}}}; }
  int takes_shape(Shape shape) { return shape.sides() + 2; }
  int takes_empty(Empty, int x) { return x * 3; }
  float takes_lanes(Lanes lanes) { return lanes[1]; }
  int takes_mixed(Mixed mixed) { return mixed.bits; }
)";

std::string shared_library(std::string_view compiler) {
  return fmt::format("{} -w -fPIC -shared -nostdlib in -o out", compiler);
}

std::string with_pdb(std::string_view flags) {
  return fmt::format(
      "clang-19 {} -w -g -gcodeview -c in -o in.obj && "
      "lld-link-19 in.obj /dll /noentry /nodefaultlib /force:unresolved /debug /opt:noref /out:out /pdb:out.pdb",
      flags);
}

void expect_c_declarations(const Compiled& program) {
  EXPECT_EQ(text_of(program.function("mix")), "(i1 c, u2 s, {f8 x@0, f8 y@8}16 p, *node n, f4 f, ...) f8");
  EXPECT_EQ(text_of(program.function("nothing")), "() i4");
  EXPECT_EQ(text_of(program.global("corners")), "[2][3]{f8 x@0, f8 y@8}16");
  EXPECT_EQ(text_of(program.global("hook")), "*(*i1, ...) i4");
  const c::Type node = program.global("head");
  EXPECT_EQ(text_of(node), node->members.at(0).type->size == 8 ? "{*node next@0, i4 whole@12, f4 part@12}16"
                                                               : "{*node next@0, i4 whole@8, f4 part@8}12");
  EXPECT_EQ(node->members.at(0).type->target, node);
  const c::Type level = program.global("level");
  EXPECT_EQ(level->enumerators.at(0).value, -2);
  EXPECT_EQ(level->enumerators.at(1).value, 200);
  const Address corners = program.address_of("corners");
  EXPECT_EQ(program.types().global_containing(corners + 95)->address, corners);
  const auto after = program.types().global_containing(corners + 96);
  EXPECT_TRUE(!after || after->address == corners + 96);
  EXPECT_EQ(program.types().function_at(program.address_of("mix") + 1), nullptr);
}

TEST(DebugTypes, OfCAreReadFromDwarf) {
  for (const char* compiler : {"gcc -g", "gcc -O2 -gdwarf-4", "gcc -O2 -g -flto", "gcc -gdwarf-2", "clang-19 -g",
                               "clang-19 -O2 -g", "aarch64-linux-gnu-gcc -O2 -g", "i686-linux-gnu-gcc -O2 -g"}) {
    SCOPED_TRACE(compiler);
    const Compiled program(c_source, shared_library(fmt::format("{} -x c", compiler)));
    expect_c_declarations(program);
  }
}

TEST(DebugTypes, OfCAreReadFromPdb) {
  for (const char* flags : {"--target=x86_64-pc-windows-msvc -O2", "--target=i686-pc-windows-msvc"}) {
    SCOPED_TRACE(flags);
    expect_c_declarations(Compiled(c_source, with_pdb(fmt::format("{} -x c", flags))));
  }
}

TEST(DebugTypes, OfCxxAreKnownOnlyWhereCCanPassThem) {
  for (const char* compiler : {"g++ -g", "g++ -O2 -g -fdebug-types-section", "clang++-19 -g -fstandalone-debug"}) {
    SCOPED_TRACE(compiler);
    const Compiled program(cxx_source, shared_library(fmt::format("{} -x c++", compiler)));
    EXPECT_EQ(text_of(program.function("Plain::get")), "(*Plain this, *Base other, bool) i4");
    EXPECT_EQ(text_of(program.function("Plain::Plain")), "(*Plain this, i4 start) void");
    EXPECT_EQ(text_of(program.function("Owner::~Owner")), "(*Owner this) void");
    EXPECT_EQ(text_of(program.function("takes_plain")), "({i4 id_0@0, f4 id@4}8 plain) f4");
    for (const char* name :
         {"takes_owner", "takes_copier", "gives_holder", "takes_shape", "takes_empty", "takes_lanes", "takes_mixed"})
      EXPECT_EQ(text_of(program.function(name)), "unknown") << name;
  }
  const Compiled program(cxx_source, with_pdb("--target=i686-pc-windows-msvc -fstandalone-debug -x c++"));
  EXPECT_TRUE(text_of(program.function("Plain::get")).starts_with("thiscall(*Plain this, *Base"));
  for (const char* name : {"takes_owner", "takes_copier", "gives_holder", "takes_shape"})
    EXPECT_EQ(text_of(program.function(name)), "unknown") << name;
}

TEST(DebugTypes, AreUnknownWhereTheCompilerChangedTheCall) {
  constexpr std::string_view source = R"(
    #define apart __attribute__((noinline))
    apart static int promoted(const int *x, int y) { return *x * y; }
    apart static int trimmed(int unused, int x, int y) { return x / y; }
    apart static int kept(int x, int y) { return x % y; }
    int old_style(x) float x; { return x; }
    int all(int x, int y) { return promoted(&x, y) + promoted(&y, x) + trimmed(0, x, y) + trimmed(0, y, x) + kept(x, y) + kept(y, x); })";
  for (const char* compiler :
       {"gcc -O3", "clang-19 -O3", "i686-linux-gnu-gcc -O3", "clang-19 --target=i686-linux-gnu -O3"}) {
    SCOPED_TRACE(compiler);
    const Compiled program(source, shared_library(fmt::format("{} -g -x c", compiler)));
    for (const char* name : {"promoted", "trimmed", "old_style"})
      EXPECT_EQ(text_of(program.function(name)), "unknown") << name;
    const bool uses_registers = std::string_view(compiler).contains("i686");
    EXPECT_EQ(text_of(program.function("kept")), uses_registers ? "unknown" : "(i4 x, i4 y) i4");
    EXPECT_EQ(text_of(program.function("all")), "(i4 x, i4 y) i4");
  }
  for (const char* compiler : {"gcc -g1 -x c", "g++ -g1 -x c++", "clang-19 -gline-tables-only -x c", "gcc -x c"})
    EXPECT_EQ(Compiled(c_source, shared_library(compiler)).function("mix"), nullptr) << compiler;
  for (const char* flags : {"--target=i686-pc-windows-msvc", "--target=x86_64-pc-windows-msvc"}) {
    const Compiled program(source, with_pdb(fmt::format("{} -O3 -x c", flags)));
    for (const char* name : {"promoted", "trimmed"})
      EXPECT_EQ(text_of(program.function(name)), "unknown") << flags << name;
  }
}

TEST(DebugTypes, HaveTheConventionsOfMingw) {
  const Compiled program("int __stdcall pops(int x) { return x; } int __fastcall fast(int x) { return -x; }",
                         "i686-w64-mingw32-gcc -g -shared -nostdlib -x c in -o out.dll && mv out.dll out");
  EXPECT_EQ(text_of(program.function("pops")), "stdcall(i4 x) i4");
  EXPECT_EQ(text_of(program.function("fast")), "fastcall(i4 x) i4");
}

TEST(DebugTypes, PlaceLocalsWhereTheRunningProgramHasThem) {
  // The program prints its own offsets into the source of a second one, as the lengths of arrays.
  constexpr std::string_view source = R"(
    #include <stdio.h>
    int main(void) {
      char text[40]; double pair[2];
      char *top = (char *)__builtin_frame_address(0) + 2 * sizeof top;
      printf("char text_depth[%td], pair_depth[%td];", top - text, top - (char *)pair);
    })";
  for (const char* compiler : {"gcc", "gcc -O2", "clang-19", "clang-19 -O2"}) {
    const Compiled program(
        source,
        fmt::format("{0} -g -x c in -o first && ./first >depths.c && {0} -g -x c in depths.c -o out", compiler));
    std::map<std::string, std::string> locals;
    for (const DeclaredLocal& local : program.types().locals_of(program.address_of("main")))
      locals[local.name] = fmt::format("{} at {}", text_of(local.type), local.offset);
    EXPECT_EQ(locals["text"], fmt::format("[40]i1 at -{}", program.global("text_depth")->size)) << compiler;
    EXPECT_EQ(locals["pair"], fmt::format("[2]f8 at -{}", program.global("pair_depth")->size)) << compiler;
  }
}

TEST(DebugTypes, OfAnotherLanguageGiveNoPrototype) {
  // The number stands for no language at all.
  const Compiled program(c_source,
                         "clang-19 -w -g -S -fPIC -x c in -o - | sed -E 's/short.*DW_AT_language/short 30000/' >in.s "
                         "&& clang-19 -shared -nostdlib in.s -o out");
  EXPECT_EQ(program.function("mix"), nullptr);
  EXPECT_NE(program.global("head"), nullptr);
}

TEST(DebugTypes, AreSharedByThreads) {
  const Compiled program(c_source, shared_library("gcc -g -x c"));
  std::vector<c::Type> found(8);
  {
    std::vector<std::jthread> threads;
    threads.reserve(found.size());
    for (c::Type& type : found) threads.emplace_back([&] { type = program.function("mix"); });
  }
  EXPECT_NE(found.front(), nullptr);
  EXPECT_EQ(std::set(found.begin(), found.end()).size(), 1);
}

// Types of every kind that refer to each other at random.
class RandomTypes final : public DebugSource {
 public:
  static constexpr uint64_t count = 200;

  explicit RandomTypes(unsigned seed) : random_(seed) {}

  DebugType type(DebugTypeId id) override {
    if (random_() % 100 == 0) throw damaged("unreadable");
    DebugType type{.kind = static_cast<DebugType::Kind>(random_() % 12), .target = random_() % count};
    if (random_() % 2 == 0) type.kind = random_() % 2 == 0 ? DebugType::Kind::record : DebugType::Kind::pointer;
    if (random_() % 2 == 0) type.name = fmt::format("t{}", id % 20);
    type.size = std::array<uint64_t, 8>{0, 3, 4, 8, 8, 8, 64, UINT64_MAX}[random_() % 8];
    type.lengths.assign(random_() % 3, uint64_t{1} << random_() % 64);
    for (size_t left = random_() % 4; left > 0; --left)
      type.members.push_back(
          {std::string(random_() % 3, 'm'), random_() % count, static_cast<int64_t>(random_() % 3) * 8 - 8});
    return type;
  }

  void add_code_ranges(CodeTables&) override {}
  void add_symbols(Names&) override {}
  void add_types(std::vector<TypeFacts>&) override {}
  void add_globals(std::vector<DebugVariable>&) override {}
  std::optional<DebugFunction> function_at(Address) override { return std::nullopt; }

 private:
  std::mt19937 random_;
};

void expect_sound(c::Type type, size_t depth, std::set<c::Type>& pointed_to) {
  ASSERT_LE(depth, deepest_nesting + 1);
  ASSERT_LE(type->size, largest_size);
  const bool points_to_name =
      type->is(c::TypeKind::pointer) && type->target->is(c::TypeKind::record) && !type->target->name.empty();
  if (points_to_name && pointed_to.insert(type->target).second) expect_sound(type->target, 1, pointed_to);
  if (!points_to_name && type->target != nullptr) expect_sound(type->target, depth + 1, pointed_to);
  std::set<std::string> names;
  for (const c::Member& member : type->members) {
    expect_sound(member.type, depth + 1, pointed_to);
    if (!type->is(c::TypeKind::record)) continue;
    EXPECT_TRUE(member.offset <= type->size && member.type->size <= type->size - member.offset);
    EXPECT_TRUE(names.insert(member.name).second);
  }
}

TEST(DebugTypes, AreSoundWhateverTheFileClaims) {
  const Platform platform;
  Library library(platform);
  size_t records_with_fields = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    RandomTypes source(seed);
    TypeImporter importer(source, platform, library);
    std::set<c::Type> pointed_to;
    for (DebugTypeId id = 0; id < RandomTypes::count; ++id) {
      const c::Type type = importer.variable_type(id);
      if (type == nullptr) continue;
      expect_sound(type, 1, pointed_to);
      records_with_fields += type->members.empty() ? 0 : 1;
    }
  }
  EXPECT_GT(records_with_fields, 500);
}

}  // namespace
}  // namespace rea::native

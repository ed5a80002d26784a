#include "native/decompile/known/library.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <set>

#include "base/text.h"
#include "compiled.h"

namespace rea::native {
namespace {

using c::TypeKind;

constexpr std::string_view standard_headers =
    "assert ctype errno fcntl fenv inttypes locale math setjmp signal stdio stdlib string sys/stat time wchar wctype";
constexpr std::string_view linux_headers =
    "arpa/inet dirent dlfcn err error execinfo fnmatch getopt glob grp iconv ifaddrs langinfo libgen libintl link "
    "malloc net/if netdb poll pthread pwd regex sched semaphore spawn stdio_ext strings sys/auxv sys/epoll "
    "sys/eventfd sys/file sys/inotify sys/ioctl sys/mman sys/mount sys/prctl sys/ptrace sys/random sys/resource "
    "sys/sendfile sys/socket sys/statfs sys/statvfs sys/sysinfo sys/time sys/times sys/uio sys/utsname sys/wait "
    "sys/xattr syslog termios unistd unwind utime";
constexpr std::string_view windows_headers =
    "winsock2 ws2tcpip windows conio direct float io malloc process shlobj shlwapi tlhelp32 urlmon wininet";

std::string includes(const Platform& platform) {
  // Fortifying declares the checked functions, but only to a compiler that seems to optimise.
  std::string text = platform.system == System::gnu
                         ? "#define _GNU_SOURCE\n#define __OPTIMIZE__ 1\n#define _FORTIFY_SOURCE 2\n"
                         : "#define _WIN32_WINNT 0x0a00\n";
  for (const auto list : {platform.system == System::gnu ? linux_headers : windows_headers, standard_headers}) {
    for (const std::string_view header : split(list, ' ')) text += fmt::format("#include <{}.h>\n", header);
  }
  return text;
}

// A pointer to the type of each name, which the compiler then describes in DWARF.
std::string probes(const Platform& platform, const std::set<std::string>& names) {
  std::string text = includes(platform);
  for (const std::string& name : names) text += fmt::format("#undef {0}\n__typeof__({0}) *probe_{0};\n", name);
  return text;
}

void keep_those_in_headers(const Target& target, std::set<std::string>& names) {
  const process::PrivateFolder folder;
  write_file(folder, "in.c", probes(target.platform, names));
  const auto errors = failure_in(folder,
                                 "clang-19 -w -fsyntax-only -ferror-limit=0 -fno-spell-checking -fno-builtin "
                                 "-fno-caret-diagnostics in.c --target=" +
                                     target.triple);
  std::erase_if(names,
                [&](const std::string& name) { return errors && errors->contains("identifier '" + name + "'"); });
}

bool agrees(c::Type ours, c::Type theirs, int pointers_to_follow = 2);

bool records_agree(c::Type ours, c::Type theirs, int pointers_to_follow) {
  return std::ranges::all_of(ours->members, [&](const c::Member& field) {
    // The lone field of in_addr is a union on Windows.
    const auto other = ours->members.size() == 1 ? theirs->members.begin()
                                                 : std::ranges::find(theirs->members, field.name, &c::Member::name);
    return other != theirs->members.end() && other->offset == field.offset &&
           agrees(field.type, other->type, pointers_to_follow);
  });
}

// We say `void *` for much, and a scalar for a union that is passed as its last member is.
bool agrees(c::Type ours, c::Type theirs, int pointers_to_follow) {
  if (ours->size != theirs->size && !(ours->is(TypeKind::record) && ours->size == 0)) return false;
  if (ours->is_scalar() && theirs->is(TypeKind::record)) {
    return std::ranges::any_of(theirs->members, [&](const c::Member& field) { return agrees(ours, field.type, 0); });
  }
  if (ours->kind != theirs->kind) return false;
  switch (ours->kind) {
    case TypeKind::integer:
      return ours->is_signed == theirs->is_signed || !theirs->enumerators.empty();
    case TypeKind::pointer:
      return pointers_to_follow == 0 || ours->target->is(TypeKind::none) || theirs->target->is(TypeKind::none) ||
             agrees(ours->target, theirs->target, pointers_to_follow - 1);
    case TypeKind::array:
      return agrees(ours->target, theirs->target, pointers_to_follow);
    case TypeKind::record:
      return records_agree(ours, theirs, pointers_to_follow);
    case TypeKind::function:
      return theirs->has_prototype && ours->is_variadic == theirs->is_variadic &&
             ours->convention == theirs->convention && agrees(ours->target, theirs->target) &&
             std::ranges::equal(ours->members, theirs->members, [](const c::Member& one, const c::Member& other) {
               // AArch64's va_list is a record that is passed by its address.
               return one.type->name == "va_list" ? other.type->is(TypeKind::pointer) || other.type->size == 32
                                                  : agrees(one.type, other.type);
             });
    default:
      return true;
  }
}

c::Type symbol_in(Library& library, const std::string& name) {
  const Prototype* function = library.function(name);
  return function != nullptr ? function->type : library.object(name);
}

TEST(Library, AgreesWithEachPlatformsHeaders) {
  for (const Target& target : targets()) {
    Library library(target.platform);
    std::set<std::string> names;
    for (const std::string& name : library.names()) {
      if (symbol_in(library, name) != nullptr) names.insert(name);
    }
    const size_t declared = names.size();
    keep_those_in_headers(target, names);
    // The rest, such as the C++ runtime's, are in no C header.
    EXPECT_GT(names.size(), declared * 3 / 4) << target.triple;
    // A struct under a tag that the library knows would be read as the library's own, and so agree with itself.
    const Compiled program(probes(target.platform, names), target, "sed -E 's/\\bstruct +([a-z])/struct other_\\1/g'");
    for (const std::string& name : names) {
      const c::Type ours = symbol_in(library, name);
      const c::Type theirs = program.global("probe_" + name)->target;
      EXPECT_TRUE(agrees(ours, theirs)) << target.triple << " " << name << ": " << text_of(ours) << " is "
                                        << text_of(theirs);
    }
  }
}

TEST(Library, ParsesForMacOs) {
  for (const Architecture architecture : {Architecture::x86_64, Architecture::aarch64}) {
    Library library({architecture, System::apple});
    for (const std::string& name : library.names()) EXPECT_NO_THROW(symbol_in(library, name)) << name;
    EXPECT_EQ(text_of(library.function("umask")->type), "(u2 mask) u2");
    EXPECT_EQ(text_of(library.object("__stdoutp")), "*FILE");
    EXPECT_EQ(library.function("fopen64"), nullptr);
  }
}

TEST(Library, KnowsWhichParameterIsAFormat) {
  Library library(targets().front().platform);
  EXPECT_EQ(library.function("__snprintf_chk")->format, 4);
  EXPECT_EQ(library.function("__snprintf_chk")->format_style, FormatStyle::print);
  EXPECT_EQ(library.function("__isoc23_sscanf")->format, 1);
  EXPECT_EQ(library.function("__isoc23_sscanf")->format_style, FormatStyle::scan);
  for (const char* name : {"vprintf", "wprintf", "strftime", "open"})
    EXPECT_FALSE(library.function(name)->format) << name;
}

TEST(Library, KeepsFunctionsObjectsAndTypesApart) {
  Library library(targets().front().platform);
  EXPECT_EQ(library.function("stdout"), nullptr);
  EXPECT_EQ(library.function("size_t"), nullptr);
  EXPECT_EQ(library.object("puts"), nullptr);
  EXPECT_EQ(library.object("CreateFileA"), nullptr);
}

}  // namespace
}  // namespace rea::native

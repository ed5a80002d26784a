#include "native/decompile/c/file/file.h"

#include <array>

#include "domain/pseudocode.h"
#include "native/decompile/c/file/function_text.h"
#include "native/decompile/c/file/startup.h"

namespace rea::native::c {
namespace {

constexpr std::string_view pragmas = R"(// Signed arithmetic wraps, and any pointer may alias any object.
#ifdef __clang__
#pragma clang optimize off
#pragma clang diagnostic ignored "-Weverything"
#pragma clang diagnostic ignored "-Wint-conversion"
#pragma clang diagnostic ignored "-Wincompatible-function-pointer-types"
#else
#pragma GCC optimize("O0", "wrapv", "no-strict-aliasing", "fp-contract=off")
#ifdef __i386__
#pragma GCC target("sse2", "fpmath=sse")
#endif
#pragma GCC diagnostic ignored "-Wint-conversion"
#pragma GCC diagnostic ignored "-Wincompatible-pointer-types"
#pragma GCC diagnostic ignored "-Wbuiltin-declaration-mismatch"
#pragma GCC diagnostic ignored "-Waddress-of-packed-member"
#pragma GCC diagnostic ignored "-Wint-to-pointer-cast"
#pragma GCC diagnostic ignored "-Wpointer-to-int-cast"
#pragma GCC diagnostic ignored "-Woverflow"
#pragma GCC diagnostic ignored "-Wpsabi"
#endif
)";

constexpr std::string_view label_macros = R"(#define TEXT(word) #word
#define LINKED(prefix, name) TEXT(prefix) name
#define LABEL(name) __asm__(LINKED(__USER_LABEL_PREFIX__, name))
)";

// A name for a part of a blob, which keeps its place among its neighbours unless another file defines it.
constexpr std::string_view export_macro = R"(#ifdef __ELF__
#define EXPORT(name, place, size) \
  __asm__(".weak " name "\n.set " name ", " place "\n.type " name ", %object\n.size " name ", " #size)
#else
#define EXPORT(name, place, size) \
  __asm__(".globl " LINKED(__USER_LABEL_PREFIX__, name) "\n.set " LINKED(__USER_LABEL_PREFIX__, name) ", " \
          LINKED(__USER_LABEL_PREFIX__, place))
#endif
)";

// Each is put in if the text has its word.
constexpr auto optional_lines = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"i8", "typedef signed char i8;\n"},
    {"u8", "typedef unsigned char u8;\n"},
    {"u16", "typedef unsigned short u16;\n"},
    {"u32", "typedef unsigned u32;\n"},
    {"u64", "typedef unsigned long long u64;\n"},
    {"i64", "typedef long long i64;\n"},
    {"PACKED", "#define PACKED __attribute__((packed))\n"},
    {"UNALIGNED(", "#define UNALIGNED(x) ((struct __attribute__((packed)) { __typeof__(x) value; }*)&(x))->value\n"},
    {"EXPORT(", export_macro},
});

bool has_own_c_library(const Image& image, const CodeIndex& index) {
  return image.format == Format::elf && image.imports.empty() && image.entry && main_of(index);
}

std::string file_of(const Image& image, const CodeIndex& index, const Contents& contents) {
  Identifiers identifiers;
  Globals globals(image, index, contents, identifiers);
  // Types, helpers and addresses are named as they are met, and no local may hide them.
  std::vector<LocalNames> locals;
  locals.reserve(contents.functions.size());
  for (const auto& [entry, function] : contents.functions) locals.push_back(name_locals(function, identifiers));
  for (const LocalNames& names : locals) {
    for (const std::string& name : names.variables) identifiers.reserve(name);
    for (const std::string& name : {names.frame, names.arguments, names.counter}) identifiers.reserve(name);
  }
  Records records(image, identifiers);
  Helpers helpers(image.architecture, identifiers, records.spelling());
  FileScope scope{contents, globals, records, helpers};
  std::string code;
  auto names = locals.begin();
  for (const auto& [entry, function] : contents.functions) {
    if (!contents.is_in_place || entry == contents.root->entry) code += '\n' + function_text(function, *names, scope);
    ++names;
  }

  std::string body = globals.declarations(records.spelling());
  for (const std::string& part : {globals.data(), helpers.definitions()}) body += part.empty() ? "" : '\n' + part;
  body = records.definitions() + '\n' + body + code;

  std::string head;
  for (const std::string& limitation : globals.limitations()) head += comment_line("limitation", limitation);
  if (contents.root == nullptr && has_own_c_library(image, index))
    head += comment_line("limitation", "the program holds its own C library, whose start-up and exit code is not run");
  if (!image.relocatable && !contents.data.slots().empty())
    head += comment_line("assumption", "a word of data that holds an address of this file is a pointer");
  head += pragmas;
  if (body.contains("LABEL(") || body.contains("EXPORT(")) head += label_macros;
  for (const auto& [word, line] : optional_lines) head += body.contains(word) ? line : "";
  return head + body;
}

}  // namespace

std::string compilable_file(const Image& image, const CodeIndex& index, const Decompile& decompile,
                            const CodeIndex::Function* root, unsigned jobs) {
  return file_of(image, index, gather_contents(image, index, decompile, root, jobs, false));
}

std::string file_in_place(const Image& image, const CodeIndex& index, const Decompile& decompile,
                          const CodeIndex::Function& root) {
  return file_of(image, index, gather_contents(image, index, decompile, &root, 1, true));
}

}  // namespace rea::native::c

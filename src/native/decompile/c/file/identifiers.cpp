#include "native/decompile/c/file/identifiers.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "base/text.h"
#include "native/decompile/c/syntax.h"

namespace rea::native::c {
namespace {

constexpr size_t longest_identifier = 100;

// C23's keywords, the macros of compilers that do not start with two underscores, and the file's own words.
bool is_reserved(std::string_view name) {
  static const auto words = [] {
    const auto all = split(
        "alignas alignof asm auto bool break case char const constexpr continue default defined do double else enum "
        "extern false float for goto if inline int long nullptr register restrict return short signed sizeof static "
        "static_assert struct switch thread_local true typedef typeof typeof_unqual union unsigned void volatile "
        "while linux unix i386 WIN32 WIN64 WINNT _cdecl _stdcall _fastcall _thiscall _pascal _inline _asm "
        "va_start va_end va_copy main u8 u16 u32 u64 i8 i64 TEXT LINKED LABEL EXPORT PACKED",
        ' ');
    return std::unordered_set(all.begin(), all.end());
  }();
  return words.contains(name);
}

bool belongs_to_compiler(std::string_view name) {
  return name.size() > 1 && name[0] == '_' && (name[1] == '_' || (name[1] >= 'A' && name[1] <= 'Z'));
}

}  // namespace

std::string Identifiers::take(std::string_view wanted) {
  std::string base = identifier_from(wanted.substr(0, longest_identifier));
  if (belongs_to_compiler(base)) base = identifier_from(base.erase(0, base.find_first_not_of('_')));
  if (is_reserved(base)) base += '_';
  const auto is_free = [&](const std::string& name) {
    return !taken_.contains(name) && (outer_ == nullptr || !outer_->taken_.contains(name));
  };
  std::string name = base;
  while (!is_free(name)) name = fmt::format("{}_{}", base, ++taken_.try_emplace(base, 1).first->second);
  reserve(name);
  return name;
}

bool is_identifier(std::string_view name) {
  return identifier_from(name) == name && !belongs_to_compiler(name) && !is_reserved(name);
}

bool is_linkable(std::string_view name) {
  std::string plain(name);
  std::ranges::replace_if(
      plain, [](char letter) { return letter == '.' || letter == '$' || (letter & 0x80) != 0; }, 'x');
  return identifier_from(plain) == plain && name[0] != '.' && name[0] != '$';
}

std::string linker_name(const CodeIndex& index, const CodeIndex::Symbol& symbol) {
  // What 32-bit Windows adds to a C name, its compilers add again.
  const std::string_view name = index.text(symbol.name);
  return std::string(symbol.mangled.count == 0 ||
                             (is_linkable(name) && index.text(symbol.mangled).substr(1).starts_with(name))
                         ? name
                         : index.text(symbol.mangled));
}

std::string LinkedName::label_text() const {
  return label.empty() ? "" : " LABEL(" + string_literal(label, false) + ')';
}

}  // namespace rea::native::c

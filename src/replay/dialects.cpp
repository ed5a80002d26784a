#include "replay/dialects.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <set>

#include "base/error.h"
#include "base/text.h"
#include "domain/names.h"
#include "native/arch/decoder.h"

namespace rea::replay {
namespace {

// $ stands for the word.
constexpr auto meanings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"u8 byte uchar undefined undefined1 _BYTE _BOOL1 uint8_t", "typedef __UINT8_TYPE__ $;"},
    {"u16 word ushort undefined2 _WORD uint16_t", "typedef __UINT16_TYPE__ $;"},
    {"u32 dword uint uint3 undefined3 undefined4 _DWORD _BOOL4 uint32_t __uid_t __gid_t __mode_t",
     "typedef __UINT32_TYPE__ $;"},
    {"u64 qword ulonglong undefined5 undefined6 undefined7 undefined8 uint5 uint6 uint7 _QWORD _BOOL8 uint64_t",
     "typedef __UINT64_TYPE__ $;"},
    {"i8 sbyte int8_t", "typedef __INT8_TYPE__ $;"},
    {"i16 int16_t", "typedef __INT16_TYPE__ $;"},
    {"i32 int3 int32_t __int32_t __pid_t", "typedef __INT32_TYPE__ $;"},
    {"i64 int5 int6 int7 longlong int64_t __off64_t", "typedef __INT64_TYPE__ $;"},
    {"ulong", "typedef unsigned long $;"},
    {"size_t", "typedef __SIZE_TYPE__ $;"},
    {"ssize_t __ssize_t off_t __off_t time_t __time_t", "typedef __PTRDIFF_TYPE__ $;"},
    {"float10", "typedef long double $;"},
    {"code", "typedef __UINTPTR_TYPE__ $();"},
    {"FILE", "typedef struct _IO_FILE $;"},
    {"DIR", "typedef struct __dirstream $;"},
    {"bool", "typedef _Bool $;"},
    {"true", "#define $ 1"},
    {"false NULL", "#define $ 0"},
    {"__int8", "#undef $\n#define $ char"},
    {"__int16", "#undef $\n#define $ short"},
    {"__int32", "#undef $\n#define $ int"},
    {"__int64", "#undef $\n#define $ long long"},
    {"__fastcall __cdecl __stdcall __thiscall __noreturn processEntry",
     "#if !defined($) || !defined(__i386__)\n#undef $\n#define $\n#endif"},
    {"LOBYTE", "#define $(x) (((unsigned char *)&(x))[0])"},
    {"BYTE1", "#define $(x) (((unsigned char *)&(x))[1])"},
    {"BYTE2", "#define $(x) (((unsigned char *)&(x))[2])"},
    {"HIBYTE", "#define $(x) (((unsigned char *)&(x))[sizeof(x) - 1])"},
    {"LOWORD", "#define $(x) (((unsigned short *)&(x))[0])"},
    {"HIWORD", "#define $(x) (((unsigned short *)&(x))[sizeof(x) / 2 - 1])"},
    {"LODWORD", "#define $(x) (((unsigned *)&(x))[0])"},
    {"HIDWORD", "#define $(x) (((unsigned *)&(x))[sizeof(x) / 4 - 1])"},
    {"__ROL4__", "#define $(x, n) ((unsigned)(x) << ((n) & 31) | (unsigned)(x) >> (-(n) & 31))"},
    {"__ROR4__", "#define $(x, n) ((unsigned)(x) >> ((n) & 31) | (unsigned)(x) << (-(n) & 31))"},
    {"__readfsqword __readgsdword", "#define $(offset) 0"},
    {"NAN", "#define $(x) __builtin_isnan(x)"},
    {"ABS", "#define $(x) __builtin_fabs(x)"},
    {"SQRT", "#define $(x) __builtin_sqrt(x)"},
    {"sign_extend_32 sign_extend_64", "#define $(x) ((long long)(int)(x))"},
});

std::string integer_name(uint64_t size, bool is_signed) {
  return fmt::format("__{}INT{}_TYPE__", is_signed ? "" : "U", 8 * std::min<uint64_t>(std::bit_ceil(size), 8));
}

// Ghidra's operations carry the sizes of their operands in their names.
std::optional<std::string> sized_macro(const std::string& word) {
  static const RE2 sized("(CONCAT|SUB|ZEXT|SEXT)([1-8])([1-8])"), flag("(CARRY|SCARRY|SBORROW)([1248])");
  std::string name;
  uint64_t first = 0, second = 0;
  const auto cut = [](std::string_view value, uint64_t size) {
    return fmt::format("((unsigned long long)({}) & {:#x}ull)", value, native::truncated(UINT64_MAX, size));
  };
  if (RE2::FullMatch(word, flag, &name, &first)) {
    return fmt::format("#define {0}(a, b) __builtin_{1}_overflow(({2})(a), ({2})(b), &({2}){{0}})", word,
                       name == "SBORROW" ? "sub" : "add", integer_name(first, name != "CARRY"));
  }
  if (!RE2::FullMatch(word, sized, &name, &first, &second)) return std::nullopt;
  if (name == "CONCAT")
    return fmt::format("#define {}(a, b) (({})({} << {} | {}))", word, integer_name(first + second, false),
                       cut("a", first), 8 * second % 64, cut("b", second));
  if (name == "SUB")
    return fmt::format("#define {}(a, n) (({}){})", word, integer_name(second, false),
                       cut("(unsigned long long)(a) >> 8 * (n)", second));
  return fmt::format("#define {}(a) (({})({})(a))", word, integer_name(second, name == "SEXT"),
                     integer_name(first, name == "SEXT"));
}

class Adapter {
 public:
  Adapter(std::string text, const Subject& subject, const CodeIndex::Function& original)
      : subject_(subject), original_(original), text_(std::move(text)) {
    static const RE2 piece(R"((\w+)\._(\d+)_([1248])_)"), guard(R"(\*\(\w+ \*\)\(in_[FG]S_OFFSET \+ 0x(28|14)\))"),
        suffix(R"(\b(\d\w*?)(u?)i64\b)");
    RE2::GlobalReplace(&text_, piece, R"((*(undefined\3 *)((char *)&\1 + \2)))");
    RE2::GlobalReplace(&text_, guard, "0");
    RE2::GlobalReplace(&text_, suffix, R"(\1\2LL)");
    read_words(text_);
    if (!text_.contains("struct ")) take_analysts_types();
  }

  Adapted adapt() && {
    for (const std::string& word : words_) {
      const auto* const known = std::ranges::find_if(
          meanings, [&](const auto& row) { return std::ranges::count(split(row.first, ' '), word) != 0; });
      if (known != meanings.end() && !declared_.contains(word)) add(std::string(known->second), word);
      if (const auto macro = sized_macro(word); macro && !declared_.contains(word)) add(*macro, word);
    }
    prelude_ += analysts_types_;
    for (const std::string& word : words_) {
      if (!declared_.contains(word) && !at_file_scope_.contains(word)) declare(word);
    }
    return {std::move(prelude_), std::move(text_), std::move(guessed_)};
  }

 private:
  // All or none, since they refer to each other. Engines leave out the word before a tag.
  void take_analysts_types() {
    std::map<uint64_t, std::string> in_order;
    bool is_needed = false;
    for (const auto& [key, note] : subject_.model.annotations().types) {
      in_order[note.order] += note.text + ";\n";
      for (const std::string& name : note.names) {
        const std::string word = name.substr(name.find(' ') + 1);
        is_needed |= words_.contains(word) && !declared_.contains(word);
        if (word != name) in_order[note.order] += fmt::format("typedef {} {};\n", name, word);
      }
    }
    if (!is_needed) return;
    for (const auto& [order, text] : in_order) analysts_types_ += text;
    read_words(analysts_types_);
  }

  void read_words(const std::string& text) {
    static const RE2 token(R"((?s)(//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|#\s*define|\w+|\S))");
    re2::StringPiece rest(text);
    int depth = 0;
    for (std::string word, last; RE2::FindAndConsume(&rest, token, &word); last = word) {
      depth += word == "{" ? 1 : word == "}" ? -1 : 0;
      // The word that ends a declarator, or that a macro has.
      if (depth == 0 && (word == ";" || word == "=" || word == "[")) declared_.insert(last);
      if (last.starts_with('#') && last.size() > 1) declared_.insert(word);
      if (std::isalpha(static_cast<unsigned char>(word[0])) == 0 && word[0] != '_') continue;
      words_.insert(word);
      if (depth == 0) at_file_scope_.insert(word);
    }
  }

  void add(std::string line, const std::string& word) {
    RE2::GlobalReplace(&line, "\\$", word);
    prelude_ += line + '\n';
    declared_.insert(word);
  }

  // The size at which the original reads or writes it, or zero if it only takes its address.
  std::optional<uint64_t> access_size(Address address) const {
    std::optional<uint64_t> size;
    for (const CodeIndex::Edge& edge : subject_.index.edges(original_)) {
      if (edge.to != address) continue;
      native::Instruction instruction;
      native::decoder_for(subject_.image)->decode(subject_.image.bytes_at(edge.from), edge.from, instruction);
      size = std::max<uint64_t>(size.value_or(0), edge.kind == ReferenceKind::read || edge.kind == ReferenceKind::write
                                                      ? instruction.input_size
                                                      : 0);
    }
    return size;
  }

  std::string result_of(Address address) const {
    const native::Prototype* library = is_import(subject_.index, address)
                                           ? subject_.declared->library_function(place_at(subject_.index, address).name)
                                           : nullptr;
    const CodeIndex::Function* function = subject_.index.function_at(address);
    c::Type type = library != nullptr ? library->type->target : c::void_type();
    if (library == nullptr && function != nullptr && !subject_.decompiler.signature(*function).results.empty())
      type = passing_of(subject_.decompiler.signature(*function).results[0], subject_.abi).type;
    return is_floating(type) ? (type->size == 4 ? "float" : "double")
                             : integer_name(type->is_scalar() ? type->size : subject_.abi.word_size(), true);
  }

  void declare(const std::string& word) {
    // Hopper leaves its registers and its frame undeclared, and IDA gives a global's size in its name.
    static const RE2 hoppers("r[a-d]x|r[sd]i|r[sb]p|r[89]|r1[0-5]|var_[0-9A-Fa-f]+"),
        idas("(byte|word|dword|qword)_[0-9A-F]+");
    if (RE2::FullMatch(word, hoppers) && !RE2::PartialMatch(text_, "(?:int|long|_t|\\*) ?" + word + "\\b"))
      return add("static long long $;", word);
    std::optional<Address> address = word.contains('_') ? parse_address(word) : std::nullopt;
    for (const CodeIndex::Edge& edge : subject_.index.edges(original_)) {
      if (name_at(subject_.index, edge.to) == word) address = edge.to;
    }
    const Region* region = address ? subject_.model.region_at(*address) : nullptr;
    if (region == nullptr) return;
    if (subject_.index.function_at(*address) != nullptr ||
        (is_import(subject_.index, *address) && text_.contains(word + '(')))
      return add(result_of(*address) + " $();", word);
    if (word.starts_with("PTR_")) return add("extern unsigned char *$;", word);
    std::string prefix;
    const uint64_t size = RE2::FullMatch(word, idas, &prefix)
                              ? (prefix == "byte"    ? 1
                                 : prefix == "word"  ? 2
                                 : prefix == "dword" ? 4
                                                     : 8)
                              : std::max<uint64_t>(access_size(*address).value_or(0), 1);
    const bool is_array = text_.contains(word + '[');
    const bool is_indexed = is_array || text_.contains(word + ")[") || text_.contains('&' + word + " + ");
    if (is_indexed && prefix.empty() && access_size(*address).value_or(0) == 0) guessed_.push_back(word);
    add(fmt::format("extern {} ${};", integer_name(size, size >= 4), is_array ? "[]" : ""), word);
  }

  const Subject& subject_;
  const CodeIndex::Function& original_;
  std::string text_, prelude_, analysts_types_;
  std::vector<std::string> guessed_;
  std::set<std::string> words_, declared_, at_file_scope_;
};

}  // namespace

Adapted adapted_pseudocode(std::string text, const Subject& subject, const CodeIndex::Function& original) {
  return Adapter(std::move(text), subject, original).adapt();
}

}  // namespace rea::replay

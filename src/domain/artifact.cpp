#include "domain/artifact.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "domain/bytecode_files.h"
#include "domain/made_up_names.h"

namespace rea {
namespace {

constexpr uint64_t most_named = 3;

// By demangling, or as the name of a function that has none.
bool is_made_up(std::string_view word) {
  constexpr std::string_view spelled_out =
      " allocator anonymous basic_string bool char const double float int lambda long namespace operator short signed"
      " std thunk typeinfo unsigned void volatile vtable ";
  return spelled_out.contains(' ' + lowercase(word) + ' ') || is_made_up_name(lowercase(word));
}

// The longest part that a file must spell as the text does. Demangling adds brackets, colons and the spaces among them.
std::string longest_literal(std::string_view text) {
  std::vector<std::string> words = words_of(text);
  if (std::erase_if(words, is_made_up) != 0 || text.find_first_of("(<") != std::string_view::npos ||
      text.contains("::"))
    return words.empty() ? "" : std::ranges::max(words, {}, &std::string::size);
  constexpr std::string_view signs = "_ -./%=!?'\"";
  std::string longest, part;
  for (const char letter : text) {
    part += letter;
    if (std::isalnum(static_cast<uint8_t>(letter)) == 0 && !signs.contains(letter)) part.clear();
    if (part.size() > longest.size()) longest = part;
  }
  return longest;
}

void add_limitation(Grounds& grounds, const std::string& limitation) {
  if (std::ranges::count(grounds.limitations, limitation) == 0) grounds.limitations.push_back(limitation);
}

}  // namespace

TextSieve::TextSieve(std::string_view text) : literal_(text.contains('\\') ? "" : longest_literal(text)) {
  std::string expression;
  // In any case, and in text of any width.
  for (const char letter : literal_)
    expression += fmt::format("{}\\x{:02x}", expression.empty() ? "(?i)" : "\\x00{0,3}", letter);
  if (!literal_.empty()) pattern_.emplace(expression, true);
}

bool TextSieve::may_hold(Bytes file) const {
  bool is_found = !pattern_;
  if (pattern_)
    pattern_->scan(file, [&](uint64_t /*offset*/, uint64_t /*length*/) {
      is_found = true;
      return false;
    });
  return is_found;
}

bool TextSieve::may_hold(const Artifact& artifact, const MemberFacts& program) const {
  if (!pattern_ || !is_stored_as_loaded(program) || artifact.has_outside_names(program)) return true;
  const Artifact::HeldBytes file = artifact.read(program);
  if (!program.is_assembly) return may_hold(file.bytes);
  // An assembly stores each part of a name by itself, and the name of no primitive type.
  constexpr std::string_view unstored =
      "void bool char sbyte ushort uint ulong float double string object nuint nint ref";
  return std::ranges::all_of(words_of(literal_), [&](const std::string& word) {
    return unstored.contains(lowercase(word)) || TextSieve(word).may_hold(file.bytes);
  });
}

void MemberGrounds::add(const MemberFacts& member, const Grounds& part) {
  whole_.rest_on(part.confidence);
  whole_.states_relationships |= part.states_relationships;
  for (const std::string& limitation : part.limitations) add_limitation(whole_, limitation);
  if (member.guess) {
    whole_.rest_on(Confidence::inferred);
    add_limitation(whole_, member.member + ": " + *member.guess);
  }
  if (is_joint(member)) {
    for (const std::string& gap : part.coverage.gaps) whole_.coverage.add_gap(gap);
  } else if (!part.coverage.gaps.empty() && ++with_gaps_ <= most_named) {
    whole_.coverage.add_gap(member.member + ": " + joined(part.coverage.gaps, "; "));
  }
}

void MemberGrounds::finish() {
  if (with_gaps_ <= most_named) return;
  whole_.coverage.add_gap(fmt::format("the answer has gaps in {}; ask of one alone for its own",
                                      counted(with_gaps_ - most_named, "more member")));
}

bool is_stored_as_loaded(const MemberFacts& program) {
  return program.kind == "elf" || program.kind == "pe" || program.kind == "mach-o" || program.load;
}

std::string_view linked_name(std::string_view name, std::string_view mangled) {
  if (mangled.empty() || mangled.substr(1) == name) return name;
  return mangled.substr(mangled.starts_with("__Z") || mangled.starts_with("__R") ? 1 : 0);
}

bool is_members_fault(const Error& error) {
  return error.code() == ErrorCode::unsupported_target || error.code() == ErrorCode::capability_unavailable;
}

void declare_doubts(const MemberFacts& member, Grounds& grounds) {
  if (member.problem) grounds.coverage.add_gap(*member.problem);
  if (!member.guess) return;
  grounds.rest_on(Confidence::inferred);
  add_limitation(grounds, *member.guess);
}

}  // namespace rea

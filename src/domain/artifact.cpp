#include "domain/artifact.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace rea {
namespace {

constexpr uint64_t most_named = 3;

std::string longest_word(std::string_view text) {
  std::string longest, word;
  for (const char letter : text) {
    word = std::isalnum(static_cast<uint8_t>(letter)) != 0 ? word + letter : "";
    if (word.size() > longest.size()) longest = word;
  }
  return longest;
}

void add_limitation(Grounds& grounds, const std::string& limitation) {
  if (std::ranges::count(grounds.limitations, limitation) == 0) grounds.limitations.push_back(limitation);
}

}  // namespace

WordSieve::WordSieve(std::string_view text) : word_(text.contains('\\') ? "" : longest_word(text)) {
  std::string expression;
  // In any case, and in text of any width.
  for (const char letter : word_) expression += fmt::format("{}{}", expression.empty() ? "(?i)" : "\\x00{0,3}", letter);
  if (!word_.empty()) pattern_.emplace(expression, true);
}

bool WordSieve::may_hold(const Artifact& artifact, const MemberFacts& program) const {
  if (!pattern_ || !is_stored_as_loaded(program) || artifact.has_outside_names(program)) return true;
  bool is_found = false;
  pattern_->scan(artifact.read(program).bytes, [&](uint64_t /*offset*/, uint64_t /*length*/) {
    is_found = true;
    return false;
  });
  return is_found;
}

void MemberGrounds::add(const MemberFacts& member, const Grounds& part) {
  whole_.rest_on(part.confidence);
  whole_.states_relationships |= part.states_relationships;
  for (const std::string& limitation : part.limitations) add_limitation(whole_, limitation);
  if (member.guess) {
    whole_.rest_on(Confidence::inferred);
    add_limitation(whole_, member.member + ": " + *member.guess);
  }
  if (!part.coverage.gaps.empty() && ++with_gaps_ <= most_named)
    whole_.coverage.add_gap(member.member + ": " + joined(part.coverage.gaps, "; "));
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

#include "domain/pseudocode.h"

#include <fmt/core.h>

#include "base/parallel.h"
#include "base/tally.h"
#include "base/text.h"
#include "domain/names.h"

namespace rea {
namespace {

std::string function_text(const Pseudocode& code, const Place& function, bool with_addresses, bool is_first) {
  std::string text;
  if (code.failure) text += comment_line("limitation", function.name + " was not decompiled: " + *code.failure);
  for (const std::string& limitation : code.limitations) text += comment_line("limitation", limitation);
  for (const std::string& assumption : code.assumptions) {
    if (assumption.starts_with("an analyst") || (is_first && assumption.starts_with("this pseudocode")))
      text += comment_line("note", assumption);
  }
  for (const SourceLine& line : code.lines) {
    text += line.text;
    if (with_addresses && !line.addresses.empty()) {
      text += "  //";
      for (const Address address : line.addresses) text += ' ' + hex(address);
    }
    text += '\n';
  }
  return text;
}

}  // namespace

std::string comment_line(std::string_view label, std::string_view sentence) {
  const std::string text = escaped(sentence);
  // A backslash at the end, or the trigraph for one, would take in the next line.
  const bool would_join = trimmed(text).ends_with('\\') || trimmed(text).ends_with("?/");
  return fmt::format("// {}: {}{}\n", label, text, would_join ? "." : "");
}

std::string pseudocode_text(const PseudocodeSource& source, const CodeIndex& index, const CodeIndex::Function* function,
                            bool with_addresses, unsigned jobs, const Progress& progress) {
  const auto functions = function == nullptr ? index.functions() : std::span(function, 1);
  std::vector<std::string> texts(functions.size());
  Tally tally(progress, "decompiling", functions.size());
  parallel_for(functions.size(), jobs, [&](size_t number) {
    tally.add();
    const CodeIndex::Function& next = functions[number];
    if (function == nullptr && next.origin == FunctionOrigin::stub) return;
    texts[number] = function_text(source.pseudocode(next, function == nullptr ? 1 : jobs), place_at(index, next.entry),
                                  with_addresses, number == 0);
  });
  std::erase(texts, "");
  return joined(texts, "\n");
}

}  // namespace rea

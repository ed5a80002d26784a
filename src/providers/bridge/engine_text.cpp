#include "providers/bridge/engine_text.h"

#include <algorithm>

#include "base/ascii.h"
#include "base/lists.h"
#include "base/text.h"
#include "domain/names.h"

namespace rea::bridge {
namespace {

// Leaves quoted text and the names of fields alone.
std::string with_words(std::string_view text, const std::function<std::string(std::string_view)>& replace) {
  std::string result;
  for (size_t at = 0, end = 0; at < text.size(); at = end) {
    end = at + 1;
    if (text[at] == '"' || text[at] == '\'') {
      while (end < text.size() && text[end] != text[at]) end += text[end] == '\\' ? 2 : 1;
      ++end;
    }
    while (is_word_letter(text[at]) && end < text.size() && is_word_letter(text[end])) ++end;
    const std::string_view word = text.substr(at, end - at);
    result += is_word_letter(word[0]) && !result.ends_with("->") && !result.ends_with('.') ? replace(word)
                                                                                           : std::string(word);
  }
  return result;
}

std::optional<uint64_t> number_in(std::string_view word) {
  if (const auto address = parse_address(word)) return address->value;
  return parse_unsigned(word, 10);
}

}  // namespace

FunctionBody body_from(Listing listing, Address entry) {
  FunctionBody body;
  // Engines print 0x00401000, where rea prints 0x401000.
  const auto tidy = [](std::string_view word) {
    return word.starts_with("0x") && parse_address(word) ? hex(*parse_address(word)) : std::string(word);
  };
  for (const auto& [address, text] : listing.instructions)
    body.instructions.push_back({address, with_words(single_spaced(valid_utf8(text)), tidy)});
  std::ranges::sort(body.instructions, {}, [&](const ListedInstruction& next) { return next.address - entry; });
  for (auto& [start, end, successors] : listing.blocks) {
    std::ranges::sort(successors);
    body.blocks.push_back({{start, end}, std::move(successors)});
  }
  std::ranges::sort(body.blocks, {}, [&](const BasicBlock& next) { return next.range.start - entry; });
  return body;
}

std::vector<PortableInstruction> portable_from(const FunctionBody& body, const FunctionFacts& function) {
  std::set<Address> starts;
  for (const BasicBlock& block : body.blocks) starts.insert(block.range.start);
  std::vector<PortableInstruction> listed;
  for (const auto& [address, text] : body.instructions) {
    const auto references = std::ranges::equal_range(function.references, address, {}, &Reference::from);
    std::optional<Address> target;
    // The reference may have been followed through a stub or a slot, so its own address is not always the one shown.
    std::string portable = with_words(text, [&](std::string_view word) {
      const std::optional<Address> number = parse_address(word);
      if (number && starts.contains(*number) && references.empty()) target = number;
      const bool is_address = number && (number == target || (!references.empty() && number->value >= 0x100) ||
                                         std::ranges::count(references, *number, &Reference::to) != 0);
      return std::string(is_address ? "?" : word);
    });
    listed.push_back({{address, std::move(portable)}, target});
  }
  return listed;
}

bool mentions_number(std::string_view instruction, uint64_t value) {
  bool is_found = false;
  with_words(instruction, [&](std::string_view word) {
    const bool is_negative = word.data() != instruction.data() && word.data()[-1] == '-';
    if (const auto number = is_digit(word[0]) ? number_in(word) : std::nullopt)
      is_found |= is_negative ? value == -*number || value == static_cast<uint32_t>(-*number) : value == *number;
    return "";
  });
  return is_found;
}

Pseudocode pseudocode_from(EnginePseudocode code, Address entry, const CodeIndex& index,
                           const Annotations& annotations) {
  Pseudocode made{.limitations = std::move(code.limitations), .failure = std::move(code.failure)};
  std::map<std::string, std::string, std::less<>> names;
  const CodeIndex::Function* function = index.function_at(entry);
  const auto edges = function != nullptr ? index.edges(*function) : std::span<const CodeIndex::Edge>();
  for (const auto& [address, note] : annotations.notes) {
    if (!note.name) continue;
    const bool is_used_here = address == entry || std::ranges::count(edges, address, &CodeIndex::Edge::to) != 0;
    for (const CodeIndex::Symbol& symbol : index.symbols_at(address)) {
      if (is_used_here || !symbol.name_is_shared) names[std::string(index.text(symbol.name))] = *note.name;
    }
  }
  for (auto& [key, name, type] : code.variables)
    made.variables.push_back({std::move(key), std::move(name), std::move(type)});
  const Note* own = annotations.at(entry);
  for (const VariableNote& note :
       own != nullptr && own->variables ? std::span(*own->variables) : std::span<const VariableNote>()) {
    const auto variable = std::ranges::find(made.variables, note.variable, &SourceVariable::key);
    if (variable == made.variables.end()) {
      made.unapplied[note.variable] = "this engine's pseudocode has no such variable";
    } else if (note.name) {
      names[std::exchange(variable->name, *note.name)] = *note.name;
    }
  }
  const auto renamed = [&](std::string_view word) {
    if (const auto known = names.find(word); known != names.end()) return known->second;
    const std::optional<Address> address = word.contains('_') ? parse_address(word) : std::nullopt;
    const Note* note = address ? annotations.at(*address) : nullptr;
    if (note != nullptr && note->name) return *note->name;
    // So that a function has one name throughout a result.
    const bool is_ghidras = word.starts_with("FUN_") && address && index.function_at(*address) != nullptr;
    return is_ghidras ? place_at(index, *address).name : std::string(word);
  };
  for (auto& [text, addresses] : code.lines) {
    sort_unique(addresses);
    if (!trimmed(text).empty())
      made.lines.push_back({escaped(with_words(valid_utf8(text), renamed)), std::move(addresses)});
  }
  if (made.lines.empty() && !made.failure) made.failure = "the engine gave no pseudocode";
  return made;
}

}  // namespace rea::bridge

#include "domain/bytecode_files.h"

#include <algorithm>

#include "base/ascii.h"
#include "domain/script_files.h"

namespace rea {

std::string_view folder_of(std::string_view member) {
  return member.substr(0, member.size() - base_name(member).size());
}

std::string_view package_root(std::string_view member) {
  const std::string_view folder = folder_of(member);
  const std::string_view own = base_name(member).ends_with(".dex") ? "/dex/" : "/manifest/";
  return folder.ends_with(own) ? folder.substr(0, folder.size() + 1 - own.size()) : folder;
}

std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words(1);
  for (const char letter : text) {
    if (is_word_letter(letter)) {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

std::vector<std::string> declared_words_of(std::string_view name) {
  if (name.contains('\\')) return {};
  std::string bare;
  int depth = 0;
  for (const char letter : name.substr(0, name.find('('))) {
    if (letter == '<') ++depth;
    if (letter == ' ' && depth == 0) bare.clear();  // what came before may be a return type
    bare += depth == 0 ? letter : '.';
    if (letter == '>' && depth > 0) --depth;
  }
  std::vector<std::string> words = words_of(bare.substr(0, bare.find_first_of("+~@")));
  if (words.size() > 2) words.erase(words.begin(), words.end() - 2);
  return words;
}

std::optional<std::pair<std::string, std::string>> split_member(const Listing& listing, std::string_view text) {
  const size_t mark = text.find('#');
  if (mark == std::string_view::npos) return std::nullopt;
  const std::string_view before = text.substr(0, mark);
  if (std::ranges::any_of(listing.members, [&](const Member& row) { return is_end_of_path(row.member, before); }))
    return std::pair(std::string(before), std::string(text.substr(mark + 1)));
  const auto is_ending = [&](std::string_view ending) { return before.contains(ending); };
  const bool is_like_a_file = has_script_name(split_position(before).first) ||
                              std::ranges::any_of(std::array{".dll", ".exe", ".dex", ".wasm", ".so", "!"}, is_ending);
  return is_like_a_file || std::ranges::none_of(listing.members, holds_bytecode) ? split_member(text) : std::nullopt;
}

}  // namespace rea

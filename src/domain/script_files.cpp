#include "domain/script_files.h"

#include <algorithm>

#include "base/text.h"

namespace rea {
namespace {

bool ends_with_any(std::string_view name, std::initializer_list<std::string_view> endings) {
  const std::string ending = lowercase(name.substr(std::min(name.rfind('.'), name.size())));
  return std::ranges::count(endings, ending) != 0;
}

}  // namespace

bool has_page_name(std::string_view name) { return ends_with_any(name, {".html", ".htm", ".xhtml"}); }

bool has_script_name(std::string_view name) {
  return ends_with_any(name, {".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".mts", ".cts"}) || has_page_name(name);
}

std::string as_archived(std::string_view member) {
  constexpr std::string_view folder = ".asar.unpacked/";
  std::string name(member);
  const size_t at = name.rfind(folder);
  return at == std::string::npos ? name : name.replace(at, folder.size(), ".asar!");
}

bool is_end_of_path(std::string_view member, std::string_view end) {
  if (end.starts_with("./")) end.remove_prefix(2);
  if (end.empty() || end.size() > member.size()) return false;
  const auto plain = [](char letter) { return letter == '!' ? '/' : letter; };
  const size_t start = member.size() - end.size();
  return (start == 0 || plain(member[start - 1]) == '/') &&
         std::ranges::equal(member.substr(start), end, {}, plain, plain);
}

std::pair<std::string_view, std::string_view> split_position(std::string_view text) {
  std::string_view file = text, position;
  for (int numbers = 0; numbers < 2 && !file.empty(); ++numbers) {
    const size_t start = file.rfind(':') + 1;
    if (!parse_unsigned(file.substr(start), 10)) break;
    position = text.substr(start);
    file = file.substr(0, start == 0 ? 0 : start - 1);
  }
  return {file, position};
}

bool names_a_script(const Listing& listing, std::string_view file) {
  if (!listing.scripts) return false;
  const std::string name = as_archived(split_position(file).first);
  bool is_script = false, is_other = false;
  for (const MemberFacts& row : listing.members) {
    if (!is_end_of_path(row.member, name)) continue;
    if (row.role == MemberRole::program) return false;
    (row.is_script ? is_script : is_other) = true;
  }
  return is_script || (!is_other && has_script_name(name));
}

}  // namespace rea

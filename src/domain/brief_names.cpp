#include "domain/brief_names.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/ascii.h"

namespace rea {
namespace {

using namespace std::string_view_literals;

constexpr std::array long_prefixes{"std::__1::"sv,  "std::__2::"sv,  "std::__ndk1::"sv,
                                   "std::__Cr::"sv, "class std::"sv, "struct std::"sv};
constexpr std::array containers{"vector"sv, "deque"sv,    "list"sv, "forward_list"sv, "unique_ptr"sv,
                                "set"sv,    "multiset"sv, "map"sv,  "multimap"sv};

bool is_in_name(char letter) { return is_word_letter(letter) || letter == ':'; }

// Of the library's template whose name ends here, without its scope. Empty for any other.
std::string_view template_before(std::string_view text) {
  const auto start = std::ranges::find_if_not(text.rbegin(), text.rend(), is_in_name).base();
  const std::string_view name(start, text.end());
  for (const std::string_view scope : {"std::__cxx11::"sv, "std::"sv}) {
    if (name.starts_with(scope)) return name.substr(scope.size());
  }
  return {};
}

bool is_default(std::string_view argument, std::string_view first) {
  if (argument.starts_with("std::allocator<") && argument.ends_with('>')) return true;
  constexpr std::array helpers{"std::char_traits<"sv, "std::default_delete<"sv, "std::less<"sv, "std::hash<"sv,
                               "std::equal_to<"sv};
  return std::ranges::any_of(helpers, [&](std::string_view helper) {
    return argument.starts_with(helper) && argument.size() == helper.size() + first.size() + 1 &&
           argument.substr(helper.size()).starts_with(first);
  });
}

// `text` ends with a template's arguments. `marks` are where its '<' and its commas are.
void close_template(std::string& text, std::vector<size_t> marks) {
  const std::string name(template_before(std::string_view(text).substr(0, marks[0])));
  const bool is_basic = name.starts_with("basic_");
  if (is_basic || name.starts_with("unordered_") || std::ranges::count(containers, name) != 0) {
    const std::string_view all = text;
    const std::string_view first = all.substr(marks[0] + 1, (marks.size() > 1 ? marks[1] : all.size()) - marks[0] - 1);
    for (; marks.size() > 1 && is_default(std::string_view(text).substr(marks.back() + 2), first); marks.pop_back())
      text.resize(marks.back());
  }
  const std::string_view arguments = std::string_view(text).substr(marks[0] + 1);
  if (!is_basic || (arguments != "char" && arguments != "wchar_t")) return text.push_back('>');
  const std::string alias = (arguments == "char" ? "" : "w") + name.substr("basic_"sv.size());
  text.resize(marks[0] - name.size());
  text += alias;
}

}  // namespace

std::string brief_name(std::string_view name) {
  if (!name.contains("std::")) return std::string(name);
  std::string text;
  std::vector<std::vector<size_t>> open;
  while (!name.empty()) {
    const auto prefix = std::ranges::find_if(long_prefixes, [&](auto known) { return name.starts_with(known); });
    if (prefix != long_prefixes.end() && (text.empty() || !is_in_name(text.back()))) {
      text += "std::";
      name.remove_prefix(prefix->size());
      continue;
    }
    if (name[0] == '<') open.push_back({text.size()});
    if (name.starts_with(", ") && !open.empty()) open.back().push_back(text.size());
    if (name[0] == '>' && !open.empty()) {
      close_template(text, std::move(open.back()));
      open.pop_back();
    } else {
      text += name[0];
    }
    name.remove_prefix(1);
  }
  return text;
}

}  // namespace rea

#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace rea {

// Of elements with the same key, any one may be the one that stays.
template <class T, class Key = std::identity>
void sort_unique(std::vector<T>& items, Key key = {}) {
  std::ranges::sort(items, {}, key);
  items.erase(std::ranges::unique(items, {}, key).begin(), items.end());
}

inline bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

// "a, b and 3 more".
template <class Spell = std::identity>
std::string listed_briefly(const auto& items, size_t most, Spell spell = {}) {
  std::vector<std::string> first;
  for (const auto& item : items | std::views::take(most)) first.push_back(spell(item));
  return joined(first, ", ") + (items.size() > most ? fmt::format(" and {} more", items.size() - most) : "");
}

}  // namespace rea

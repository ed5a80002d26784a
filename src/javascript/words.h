#pragma once

#include <string_view>

namespace rea::javascript {

// `words` are parted by spaces.
constexpr bool is_one_of(std::string_view word, std::string_view words) {
  for (size_t at = word.empty() ? std::string_view::npos : words.find(word); at != std::string_view::npos;
       at = words.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' ')) return !word.contains(' ');
  }
  return false;
}

}  // namespace rea::javascript

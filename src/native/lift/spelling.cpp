#include "native/lift/spelling.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

namespace rea::native {
namespace {

Places without_repeats(const Places& places) {
  Places kept;
  for (const size_t place : places) {
    if (std::ranges::count(kept, place) == 0) kept.push_back(place);
  }
  return kept;
}

}  // namespace

std::optional<size_t> place_named(ir::RegisterFile file, std::string_view name) {
  const auto found = std::ranges::find(file, name, &ir::RegisterInfo::name);
  return found == file.end() ? std::nullopt : std::optional<size_t>(found - file.begin());
}

Spelling::Spelling(std::string_view text, const std::function<std::optional<Places>(std::string_view)>& places_of) {
  while (!text.empty()) {
    const std::string word(text.substr(0, text.find_first_of(" ,:#$!^()[]{}")));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    if (word.empty()) continue;
    char* end = nullptr;
    const uint64_t number = std::strtoull(word.c_str(), &end, 0);
    if (*end == '\0' || word == "zero") {
      numbers.push_back(number);
    } else if (const auto places = name.empty() ? std::nullopt : places_of(word.substr(word.starts_with('-')))) {
      registers.insert(registers.end(), places->begin(), places->end());
    } else {
      name += name.empty() ? word : '_' + word;
    }
  }
  for (char& letter : name) letter = std::isalnum(letter) != 0 ? static_cast<char>(std::tolower(letter)) : '_';
}

Spelling::Spelling(std::string_view text, ir::RegisterFile file)
    : Spelling(text, [&](std::string_view word) {
        return place_named(file, word).transform([](size_t place) { return Places{place}; });
      }) {}

void Spelling::emit(ir::Builder& builder, const Places& read, const Places& written) const {
  std::vector<ir::Term> inputs;
  for (const size_t place : without_repeats(read)) inputs.push_back(builder.get(place));
  for (const uint64_t number : numbers) inputs.push_back(builder.constant(number, 32));
  builder.intrinsic(name, inputs, without_repeats(written));
}

}  // namespace rea::native

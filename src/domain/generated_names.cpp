#include "domain/generated_names.h"

#include <cctype>

namespace rea {

std::string without_ordinals(std::string_view text) {
  // The other kinds are the fields of one state machine, and their numbers tell them apart.
  constexpr std::string_view kinds = "bcdfgmop9";
  std::string plain;
  bool is_generated = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto letter = static_cast<uint8_t>(text[at]);
    const bool starts =
        at >= 2 && text[at - 2] == '>' && kinds.contains(text[at - 1]) && text.substr(at).starts_with("__");
    is_generated =
        starts || (is_generated && (std::isalnum(letter) != 0 || std::string_view("_|$").contains(text[at])));
    if (!is_generated || std::isdigit(letter) == 0) plain += text[at];
  }
  return plain;
}

}  // namespace rea

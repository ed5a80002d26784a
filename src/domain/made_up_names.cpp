#include "domain/made_up_names.h"

#include <fmt/core.h>

#include "base/text.h"

namespace rea {
namespace {

constexpr std::string_view prefix = "sub_";
constexpr size_t most_digits = 16;

}  // namespace

std::string made_up_name(Address entry) { return fmt::format("{}{:x}", prefix, entry.value); }

bool is_made_up_name(std::string_view name) { return name.starts_with(prefix); }

bool may_be_part_of_made_up_name(std::string_view text) {
  const std::string part = lowercase(text);
  const std::string before_digits = part.substr(0, part.find_last_not_of("0123456789abcdef") + 1);
  return prefix.contains(part) ||
         (prefix.ends_with(before_digits) && part.size() - before_digits.size() <= most_digits);
}

}  // namespace rea

#pragma once

#include <set>
#include <unordered_set>

#include "domain/redaction.h"

namespace rea {

// Takes a token that was met under its name out of the places where nothing marks it, such as the path of a URL.
class Echoes {
 public:
  // It knows what the redactor has taken out so far, and gives each the same number.
  explicit Echoes(Redactor& redactor) : redactor_(redactor) { learn(redactor); }

  // From one that was shown what the record leaves out.
  void learn(const Redactor& witness);
  void remove(std::string& text);

 private:
  std::string_view token_at(std::string_view text) const;

  Redactor& redactor_;
  std::set<std::string, std::less<>> tokens_;
  std::unordered_set<std::string_view> starts_;  // of `tokens_`
};

}  // namespace rea

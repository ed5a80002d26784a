#pragma once

// The three things that a search pattern can be: text, bytes and a number.

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/bytes.h"

namespace re2 {
class RE2;
}

namespace rea {

class TextPattern {
 public:
  // Plain text is found anywhere, in any case, and also as it reads with its escapes undone. A line feed matches
  // CRLF too, and empty text everything.
  TextPattern(const std::string& pattern, bool is_regex);

  // Where the first match starts.
  std::optional<size_t> find(std::string_view text) const;

 private:
  class QuickCheck;

  std::shared_ptr<const re2::RE2> expression_;
  std::shared_ptr<const QuickCheck> quick_check_;  // for plain ASCII
};

class BytePattern {
 public:
  // Hex digits such as "1f 8b ?? 00", where ? is any digit; or a regular expression over bytes.
  BytePattern(const std::string& pattern, bool is_regex);
  static BytePattern literal(std::string_view bytes);

  // Calls `found(offset, length)` for each match until it returns false. Matches of hex digits may overlap.
  void scan(Bytes bytes, const std::function<bool(uint64_t, uint64_t)>& found) const;

 private:
  std::shared_ptr<const re2::RE2> expression_;
  bool overlapping_;
};

// Decimal or 0x hex; a negative number is its two's complement.
uint64_t parse_constant(std::string_view text);

}  // namespace rea

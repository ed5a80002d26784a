#pragma once

#include <string>
#include <string_view>

namespace rea::native {

// Splits C into words, numbers, strings and punctuation, and passes over comments. Errors are `invalid_request`.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : text_(text), current_(text.substr(0, 0)) { next(); }

  // Empty at the end.
  std::string_view peek() const { return current_; }
  bool at_end() const { return current_.empty(); }
  bool at_word() const;

  std::string_view next();
  bool take(std::string_view token);
  void expect(std::string_view token);

  // Both say at which line and column.
  [[noreturn]] void fail(std::string_view problem) const;
  [[noreturn]] void fail_expecting(std::string_view wanted) const;

 private:
  std::string_view text_;
  std::string_view current_;
};

}  // namespace rea::native

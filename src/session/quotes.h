#pragma once

#include "domain/evidence.h"

namespace rea {

// As text, as plain values, and as JSON, each with its spacing made even.
using QuotableForms = std::array<std::string, 3>;

// One that it cannot be in is empty.
QuotableForms forms_of_quote(std::string_view quote);
// Each ends in what parts it from the next row.
QuotableForms forms_of_row(const Json& row);

// The result of a record in each way that a caller may have seen it: as text, as JSON, and as plain values.
// Its question is no part of this, so a search does not prove whatever was searched for.
class Quotable {
 public:
  explicit Quotable(const Evidence& evidence);

  // Spacing and the ends of lines do not count.
  bool holds(std::string_view quote) const;
  // The line that has most of the quote's words, if any has some.
  std::optional<std::string> nearest(std::string_view quote) const;

 private:
  std::string text_;
  QuotableForms forms_;
};

}  // namespace rea

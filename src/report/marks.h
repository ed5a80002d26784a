#pragma once

#include <set>

#include "base/address.h"
#include "base/json_list.h"
#include "session/quotes.h"

namespace rea::report {

// Rows of a result as text and as JSON showed them. A quote may run over several.
class QuotableRows {
 public:
  explicit QuotableRows(std::span<const Json> rows);

  // The numbers of those that it touches.
  std::set<size_t> touched_by(std::string_view quote) const;

 private:
  QuotableForms texts_;
  std::array<std::vector<size_t>, std::tuple_size_v<QuotableForms>> starts_;
};

// What findings point at in one record.
struct Marks {
  std::set<std::string> quotes;
  std::set<Address> addresses;  // of instructions

  std::vector<bool> quoted(std::span<const Json> rows) const;
};

}  // namespace rea::report

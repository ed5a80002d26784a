#include "report/marks.h"

#include <algorithm>
#include <cstring>

namespace rea::report {

QuotableRows::QuotableRows(std::span<const Json> rows) {
  for (const Json& row : rows) {
    for (size_t form = 0; const std::string& text : forms_of_row(row)) {
      starts_[form].push_back(texts_[form].size());
      texts_[form++] += text;
    }
  }
}

std::set<size_t> QuotableRows::touched_by(std::string_view quote) const {
  std::set<size_t> touched;
  const QuotableForms wanted = forms_of_quote(quote);
  for (size_t form = 0; form < wanted.size(); ++form) {
    const std::string &text = texts_[form], &part = wanted[form];
    const std::vector<size_t>& starts = starts_[form];
    for (size_t from = 0; !part.empty();) {
      const void* found = memmem(text.data() + from, text.size() - from, part.data(), part.size());
      if (found == nullptr) break;
      const size_t start = static_cast<const char*>(found) - text.data();
      from = start + part.size();
      for (auto row = std::ranges::upper_bound(starts, start) - 1; row != starts.end() && *row < from; ++row)
        touched.insert(row - starts.begin());
    }
  }
  return touched;
}

std::vector<bool> Marks::quoted(std::span<const Json> rows) const {
  std::vector<bool> marked(rows.size());
  if (quotes.empty()) return marked;
  const QuotableRows quotable(rows);
  for (const std::string& quote : quotes) {
    for (const size_t row : quotable.touched_by(quote)) marked[row] = true;
  }
  return marked;
}

}  // namespace rea::report

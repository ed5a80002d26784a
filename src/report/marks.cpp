#include "report/marks.h"

#include <algorithm>
#include <cstring>

#include "session/quotes.h"

namespace rea::report {
namespace {

// A quote may run over several rows, so it is sought in all of them as one text.
struct Rows {
  std::string text;
  std::vector<size_t> starts;

  void mark(std::string_view quote, std::vector<bool>& marked) const {
    for (size_t from = 0; !quote.empty();) {
      const void* found = memmem(text.data() + from, text.size() - from, quote.data(), quote.size());
      if (found == nullptr) return;
      const size_t start = static_cast<const char*>(found) - text.data();
      from = start + quote.size();
      for (auto row = std::ranges::upper_bound(starts, start) - 1; row != starts.end() && *row < from; ++row)
        marked[row - starts.begin()] = true;
    }
  }
};

}  // namespace

std::vector<bool> Marks::quoted(std::span<const Json> rows) const {
  std::vector<bool> marked(rows.size());
  if (quotes.empty()) return marked;
  std::array<Rows, std::tuple_size_v<QuotableForms>> forms;
  for (const Json& row : rows) {
    for (auto form = forms.begin(); const std::string& text : forms_of_row(row)) {
      form->starts.push_back(form->text.size());
      form++->text += text;
    }
  }
  for (const std::string& quote : quotes) {
    for (auto form = forms.begin(); const std::string& wanted : forms_of_quote(quote)) form++->mark(wanted, marked);
  }
  return marked;
}

}  // namespace rea::report

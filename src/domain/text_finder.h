#pragma once

#include "base/text_forms.h"
#include "domain/search.h"

namespace rea {

inline constexpr std::string_view hidden_text_caveat = "text that is built, compressed or encrypted is not seen";

// Finds text anywhere in a file, whether or not a program takes it for a string.
class TextFinder {
 public:
  // Is given each hit with its offset, until it returns false.
  using Found = std::function<bool(uint64_t, SearchHit)>;

  explicit TextFinder(const SearchQuery& query);

  // In a file of text, which is UTF-8.
  void find_lines(std::string_view text, const Found& found) const;
  void find_in_bytes(Bytes file, const Found& found) const;

  // Where `find_in_bytes` did not look, for a search with no hits.
  void declare_gaps(Coverage& coverage) const;

 private:
  struct Spelling {
    TextForm form;
    BytePattern bytes;
  };

  void find_runs(Bytes file, const Found& found) const;

  TextPattern pattern_;
  bool is_regex_;
  std::vector<std::string> letters_;  // of plain text
  char32_t highest_ = 0;
  std::vector<Spelling> spellings_;  // that no run of text can hold
};

}  // namespace rea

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

  // In a file of text, in UTF-8 or Latin-1. A regular expression meets one line at a time.
  void find_lines(std::string_view bytes, const Found& found) const;
  void find_in_bytes(Bytes file, const Found& found) const;

  // Where `find_in_bytes` did not look.
  void declare_gaps(Coverage& coverage) const;

 private:
  struct Spelling {
    std::optional<TextForm> form;  // none for UTF-8
    BytePattern bytes;
  };

  void add_spellings(const std::u32string& letters);
  void find_runs(Bytes file, const Found& found) const;

  TextPattern pattern_;
  bool is_regex_;
  size_t letter_count_ = 0;  // of plain text
  bool is_ascii_ = true, has_short_spelling_ = false;
  std::vector<Spelling> spellings_;  // that no run of text can hold
};

}  // namespace rea

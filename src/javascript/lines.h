#pragma once

// Lines as JavaScript ends them, and columns in UTF-16 units, as stack traces and source maps count both.

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace rea::javascript {

// Of the line ending that `text` starts with; zero if it starts with none.
inline size_t ending_size(std::string_view text) {
  if (text.starts_with('\n')) return 1;
  if (text.starts_with('\r')) return text.starts_with("\r\n") ? 2 : 1;
  return text.starts_with("\u2028") || text.starts_with("\u2029") ? 3 : 0;
}

// Each lookup costs the same however long the line is.
class Lines {
 public:
  struct Place {
    uint32_t line = 0, column = 0;  // from zero

    auto operator<=>(const Place&) const = default;
  };

  explicit Lines(std::string_view text);

  size_t count() const { return starts_.size(); }
  uint32_t start_of(uint32_t line) const { return starts_[line]; }
  Place place_of(uint32_t offset) const;
  // Nothing if the text has no such line, or the line is shorter.
  std::optional<uint32_t> offset_of(Place place) const;

 private:
  // After a character that has more bytes than units, `offset` is `unit` units into the text.
  struct Shift {
    uint32_t offset, unit;
  };

  uint32_t units_before(uint32_t offset) const;

  std::string_view text_;
  std::vector<uint32_t> starts_{0};
  std::vector<Shift> shifts_{{0, 0}};
};

}  // namespace rea::javascript

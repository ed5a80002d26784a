#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace rea::browser {

// Between V8's offsets in a script and its lines and columns, all in UTF-16 units and from zero. It takes a sixteenth
// of the size of the text, however short the lines are. Each question is given that same text.
class TextPlaces {
 public:
  struct Place {
    uint32_t byte = 0, offset = 0, line = 0, column = 0;
  };

  explicit TextPlaces(std::string_view text);

  // The end, if the text is shorter.
  Place at_offset(std::string_view text, uint64_t offset) const;
  std::optional<Place> start_of_line(std::string_view text, uint64_t line) const;

 private:
  Place first_with(std::string_view text, uint32_t Place::* measure, uint64_t least) const;

  std::vector<Place> marks_;
};

}  // namespace rea::browser

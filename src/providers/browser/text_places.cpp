#include "providers/browser/text_places.h"

#include <algorithm>

#include "base/text.h"
#include "javascript/lines.h"

namespace rea::browser {
namespace {

constexpr uint32_t bytes_between_marks = 256;

void advance(TextPlaces::Place& place, std::string_view text) {
  text.remove_prefix(place.byte);
  const size_t ending = javascript::ending_size(text);
  const size_t size = ending != 0 ? ending : std::max<size_t>(first_code_point(text).length, 1);
  const uint32_t units = size == 4 || ending == 2 ? 2 : 1;
  place.byte += size;
  place.offset += units;
  place.line += ending != 0 ? 1 : 0;
  place.column = ending != 0 ? 0 : place.column + units;
}

}  // namespace

TextPlaces::TextPlaces(std::string_view text) : marks_(1) {
  for (Place place; place.byte < text.size(); advance(place, text)) {
    if (place.byte - marks_.back().byte >= bytes_between_marks) marks_.push_back(place);
  }
}

TextPlaces::Place TextPlaces::first_with(std::string_view text, uint32_t Place::* measure, uint64_t least) const {
  Place place = *std::prev(std::ranges::lower_bound(marks_.begin() + 1, marks_.end(), least, std::less(), measure));
  while (place.*measure < least && place.byte < text.size()) advance(place, text);
  return place;
}

TextPlaces::Place TextPlaces::at_offset(std::string_view text, uint64_t offset) const {
  return first_with(text, &Place::offset, offset);
}

std::optional<TextPlaces::Place> TextPlaces::start_of_line(std::string_view text, uint64_t line) const {
  const Place place = first_with(text, &Place::line, line);
  return place.line == line ? std::optional(place) : std::nullopt;
}

}  // namespace rea::browser

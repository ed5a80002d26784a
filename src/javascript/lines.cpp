#include "javascript/lines.h"

#include "base/text.h"

namespace rea::javascript {
namespace {

// Whether eight bytes are all ASCII, and none is a control up to the carriage return.
bool are_plain(const char* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return ((word | (word - 0x0e0e0e0e0e0e0e0e)) & 0x8080808080808080) == 0;
}

}  // namespace

Lines::Lines(std::string_view text) : text_(text) {
  for (uint32_t at = 0; at < text.size();) {
    while (at + 8 < text.size() && are_plain(&text[at])) at += 8;
    while (at + 1 < text.size() && static_cast<int8_t>(text[at]) > '\r') ++at;
    const std::string_view rest = text.substr(at);
    const size_t ending = ending_size(rest), length = (rest[0] & 0x80) != 0 ? first_code_point(rest).length : 1;
    const uint32_t unit = shifts_.back().unit + (at - shifts_.back().offset);
    at += std::max<size_t>({ending, length, 1});
    if (length > 1) shifts_.push_back({at, unit + (length == 4 ? 2 : 1)});
    if (ending != 0) starts_.push_back(at);
  }
}

uint32_t Lines::units_before(uint32_t offset) const {
  const Shift& shift = *std::prev(std::ranges::upper_bound(shifts_, offset, {}, &Shift::offset));
  return shift.unit + (offset - shift.offset);
}

Lines::Place Lines::place_of(uint32_t offset) const {
  const auto start = std::prev(std::ranges::upper_bound(starts_, offset));
  return {static_cast<uint32_t>(start - starts_.begin()), units_before(offset) - units_before(*start)};
}

std::optional<uint32_t> Lines::offset_of(Place place) const {
  if (place.line >= starts_.size()) return std::nullopt;
  const uint64_t unit = uint64_t{units_before(starts_[place.line])} + place.column;
  const Shift& shift = *std::prev(std::ranges::upper_bound(shifts_, unit, {}, &Shift::unit));
  const uint64_t offset = shift.offset + (unit - shift.unit);
  const uint64_t next = place.line + 1 < starts_.size() ? starts_[place.line + 1] : text_.size() + 1;
  return offset < next ? std::optional<uint32_t>(offset) : std::nullopt;
}

}  // namespace rea::javascript

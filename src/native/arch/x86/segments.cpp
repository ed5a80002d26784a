#include "native/arch/x86/segments.h"

#include <algorithm>

#include "native/load/damage.h"

namespace rea::native {
namespace {

bool is_text(uint8_t byte) { return (byte >= ' ' && byte < 0x7f) || (byte >= '\t' && byte <= '\r') || byte == 0x1b; }

// C ends a string with a zero, and DOS with a dollar sign.
bool starts_text(const Image& image, Address address) {
  constexpr size_t shortest = 2, longest = 4096;
  const Bytes before = image.bytes_at(address - 1);
  if (!before.empty() && is_text(before[0]) && before[0] != '$') return false;
  const Bytes bytes = clipped(image.bytes_at(address), 0, longest);
  const auto end = std::ranges::find_if_not(bytes, is_text);
  const std::string_view text = as_text({bytes.begin(), end});
  return text.size() >= shortest && ((end != bytes.end() && *end == 0) || text.substr(shortest).contains('$'));
}

// `push bp` and either encoding of `mov bp, sp`.
bool starts_function(const Image& image, Address address) {
  const std::string_view code = as_text(image.bytes_at(address));
  return image.is_executable(address) && (code.starts_with("\x55\x8b\xec") || code.starts_with("\x55\x89\xe5"));
}

}  // namespace

Address Segments::holding(Address code) const {
  const auto after = std::ranges::upper_bound(starts, code);
  return after == starts.begin() ? starts.front() : after[-1];
}

Address Segments::near_target(Address from, int64_t distance) const {
  const Address segment = holding(from - 1), direct = from + distance;
  // The last bytes of the segment before may lie in this one's first paragraph.
  const bool is_in_earlier = from - segment <= paragraph && direct < segment && direct >= holding(segment - 1);
  return is_in_earlier ? direct : segment + (direct - segment) % segment_size;
}

std::optional<Address> Segments::fixup_in(AddressRange range) const {
  const auto found = std::ranges::lower_bound(fixups, range.start);
  return found != fixups.end() && *found < range.end ? std::optional(*found) : std::nullopt;
}

bool starts_text_or_function(const Image& image, Address address) {
  return starts_function(image, address) || starts_text(image, address);
}

std::optional<Address> near_pointer_target(const Image& image, Address code_segment, uint16_t offset) {
  if (offset == 0) return std::nullopt;
  // Where both fit, a string is the likelier.
  if (image.got && starts_text(image, *image.got + offset)) return *image.got + offset;
  return starts_function(image, code_segment + offset) ? std::optional(code_segment + offset) : std::nullopt;
}

}  // namespace rea::native

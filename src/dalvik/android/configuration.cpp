#include "dalvik/android/configuration.h"

#include <fmt/core.h>

#include "base/text.h"
#include "native/load/damage.h"

namespace rea::dalvik::android {
namespace {

struct Axis {
  uint8_t field;  // in the protocol buffer
  uint8_t offset;
  uint16_t mask;
  std::string_view words;    // for 1, 2 and so on, or one with {} for the number
  bool is_reversed = false;  // the protocol buffer swaps 1 and 2
};

constexpr uint8_t locale_field = 3, density_field = 18, width_field = 5, height_field = 6, network_field = 2;

constexpr auto axes = std::to_array<Axis>({
    {1, 4, 0xffff, "mcc{}"},
    {network_field, 6, 0xffff, "mnc{}"},
    {locale_field, 0, 0, ""},
    {26, 19, 0x03, "neuter feminine masculine"},
    {4, 28, 0xc0, "ldltr ldrtl"},
    {9, 30, 0xffff, "sw{}dp"},
    {7, 32, 0xffff, "w{}dp"},
    {8, 34, 0xffff, "h{}dp"},
    {10, 28, 0x0f, "small normal large xlarge"},
    {11, 28, 0x30, "notlong long", true},
    {12, 48, 0x03, "notround round", true},
    {13, 49, 0x03, "nowidecg widecg", true},
    {14, 49, 0x0c, "lowdr highdr", true},
    {15, 12, 0xff, "port land square"},
    {16, 29, 0x0f, "normal desk car television appliance watch vrheadset"},
    {17, 29, 0x30, "notnight night", true},
    {density_field, 14, 0xffff, "{}dpi"},
    {19, 13, 0xff, "notouch stylus finger"},
    {20, 18, 0x03, "keysexposed keyshidden keyssoft"},
    {21, 16, 0xff, "nokeys qwerty 12key"},
    {22, 18, 0x0c, "navexposed navhidden"},
    {23, 17, 0xff, "nonav dpad trackball wheel"},
    {width_field, 20, 0xffff, "{}"},
    {height_field, 22, 0xffff, "x{}"},
    {24, 24, 0xffff, "v{}"},
});

std::string word_for(const Axis& axis, uint32_t value) {
  static const std::map<uint32_t, std::string> densities{{120, "ldpi"},    {160, "mdpi"},      {213, "tvdpi"},
                                                         {240, "hdpi"},    {320, "xhdpi"},     {480, "xxhdpi"},
                                                         {640, "xxxhdpi"}, {0xfffe, "anydpi"}, {0xffff, "nodpi"}};
  if (axis.field == density_field && densities.contains(value)) return densities.at(value);
  if (axis.field == network_field && value == 0xffff) return "mnc00";
  if (axis.words.contains('{')) return fmt::format(fmt::runtime(axis.words), value);
  const std::vector<std::string_view> words = split(axis.words, ' ');
  return value <= words.size() ? std::string(words[value - 1]) : fmt::format("unknown{}", value);
}

// From the parts of a BCP 47 tag.
std::string locale_text(const std::vector<std::string>& parts) {
  if (parts.size() < 2) return joined(parts, "");
  return parts.size() == 2 && parts[1].size() < 4 ? joined(parts, "-r") : "b+" + joined(parts, "+");
}

std::string text_from(const std::string& locale, const auto& value_of) {
  std::string text;
  for (const Axis& axis : axes) {
    const uint32_t value = axis.field == locale_field ? 0 : value_of(axis);
    const std::string word = axis.field == locale_field ? locale : value != 0 ? word_for(axis, value) : "";
    if (!word.empty()) text += text.empty() || axis.field == height_field ? word : '-' + word;
  }
  return text;
}

// Two characters, or three of five bits each.
std::string unpacked(Bytes pair, char first) {
  if ((pair[0] & 0x80) == 0) return std::string(native::padded_text(pair));
  const unsigned bits = pair[0] << 8 | pair[1];
  std::string text;
  for (const unsigned shift : {0, 5, 10}) text += static_cast<char>(first + (bits >> shift & 0x1f));
  return text;
}

}  // namespace

std::string configuration_text(Bytes structure) {
  std::array<uint8_t, 64> whole{};
  std::ranges::copy(native::clipped(structure, 0, whole.size()), whole.begin());
  const Bytes bytes = whole;
  const bool is_script_computed = bytes[52] != 0;
  const auto padded = [&](size_t offset, size_t size) {
    return std::string(native::padded_text(bytes.subspan(offset, size)));
  };
  std::vector<std::string> locale{unpacked(bytes.subspan(8, 2), 'a'), is_script_computed ? "" : padded(36, 4),
                                  unpacked(bytes.subspan(10, 2), '0'), padded(40, 8)};
  if (bytes[53] != 0) locale.insert(locale.end(), {"u", "nu", padded(53, 8)});
  std::erase(locale, "");
  return text_from(locale_text(locale), [&](const Axis& axis) {
    return static_cast<uint32_t>((bytes[axis.offset] | bytes[axis.offset + 1] << 8) & axis.mask) >>
           std::countr_zero(axis.mask);
  });
}

std::string configuration_text(const Message& message) {
  constexpr size_t longest_tag = 64;
  std::vector<std::string> locale;
  for (const std::string_view part : split(as_text(message.bytes(locale_field)).substr(0, longest_tag), '-'))
    locale.emplace_back(part);
  return text_from(locale_text(locale), [&](const Axis& axis) {
    const uint32_t value = message.scalar(axis.field);
    return axis.is_reversed && (value == 1 || value == 2) ? 3 - value : value;
  });
}

}  // namespace rea::dalvik::android

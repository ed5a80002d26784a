#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "native/load/damage.h"
#include "native/load/traces.h"

namespace rea::native {
namespace {

// Machine code stays under 7 bits a byte, and compressed or encrypted bytes are near 8.
constexpr double random_bits_per_byte = 7.4;
constexpr size_t sample_size = 4096;
constexpr size_t most_samples = 32;

struct Packer {
  std::string_view section_prefix;
  std::string_view name;
};

constexpr auto packers = std::to_array<Packer>({
    {"UPX0", "UPX"},
    {"UPX1", "UPX"},
    {".aspack", "ASPack"},
    {".MPRESS", "MPRESS"},
    {".themida", "Themida"},
    {".winlice", "WinLicense"},
    {".vmp0", "VMProtect"},
    {".vmp1", "VMProtect"},
    {".petite", "Petite"},
    {".nsp0", "NsPack"},
    {"PEC2", "PECompact"},
    {".enigma", "Enigma"},
});

double entropy(Bytes bytes) {
  std::array<uint32_t, 256> counts{};
  for (const uint8_t byte : bytes) ++counts[byte];
  double bits = 0;
  for (const uint32_t count : counts) {
    const double share = count / static_cast<double>(bytes.size());
    if (count != 0) bits -= share * std::log2(share);
  }
  return bits;
}

// An estimate, from evenly spaced samples.
uint64_t random_bytes_in(Bytes bytes) {
  const size_t samples = std::min(most_samples, bytes.size() / sample_size);
  uint64_t random = 0;
  for (size_t index = 0; index < samples; ++index) {
    const size_t stride = bytes.size() / samples;
    if (entropy(bytes.subspan(index * stride, sample_size)) > random_bits_per_byte) random += stride;
  }
  return random;
}

// UPX puts its header right after the file's own, where a program that merely mentions it has no strings.
bool has_upx_header(const Image& image) {
  constexpr size_t headers_size = 1024;
  return image.format < Format::raw && as_text(clipped(image.file, 0, headers_size)).contains("UPX!");
}

}  // namespace

std::optional<std::string> signs_of_packing(const Image& image) {
  std::vector<std::string> signs;
  const Section* named = nullptr;
  const Section* empty = nullptr;
  const Section* writable = nullptr;
  uint64_t code_size = 0;
  uint64_t random_size = 0;
  if (has_upx_header(image)) signs.emplace_back("a UPX header");
  for (const Section& section : image.sections) {
    const auto packer = std::ranges::find_if(
        packers, [&](const Packer& known) { return section.name.starts_with(known.section_prefix); });
    if (packer != packers.end() && named == nullptr) {
      named = &section;
      signs.push_back(fmt::format("{}'s section {}", packer->name, section.name));
    }
    if (!section.executable) continue;
    code_size += section.bytes.size();
    random_size += random_bytes_in(section.bytes);
    if (section.writable && image.entry && section.range.contains(*image.entry)) writable = &section;
    if (section.writable && section.zero_filled && section.bytes.empty() && section.range.size() >= sample_size &&
        section.role != SectionRole::stubs) {
      empty = &section;
    }
  }
  if (2 * random_size > code_size)
    signs.push_back(fmt::format("{}% of the executable bytes have high entropy", 100 * random_size / code_size));
  // Firmware and hand-linked programs have writable code too, so either of these alone is no sign.
  if (signs.empty() && (empty == nullptr || writable == nullptr)) return std::nullopt;
  if (empty != nullptr) signs.push_back(fmt::format("{} is executable and empty in the file", empty->name));
  if (writable != nullptr) signs.push_back(fmt::format("the entry point is in writable {}", writable->name));
  return joined(signs, "; ");
}

}  // namespace rea::native

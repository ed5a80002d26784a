#include "native/load/processors.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace rea::native {
namespace {

constexpr DataModel little_32{4, 4}, big_32{4, 4, std::endian::big};

constexpr auto processors = std::to_array<Processor>({
    {"x86_64", Architecture::x86_64, {}, 64},
    {"x86", Architecture::x86, little_32},
    {"x86_16", Architecture::x86_16, {2, 4}, 20},
    {"aarch64", Architecture::aarch64, {}, 64},
    {"arm", Architecture::arm, little_32},
    {"thumb", Architecture::arm, little_32},
    {"mips", Architecture::mips, big_32, 32, 8},
    {"mipsel", Architecture::mips, little_32, 32, 8},
    {"riscv32", Architecture::riscv32, little_32},
    {"riscv64", Architecture::riscv64, {}, 64, 8},
    {"ppc", Architecture::ppc, big_32},
    {"6502", Architecture::other, {2, 4}, 16},
    {"data", Architecture::other, {}, 64},
});

constexpr auto other_names = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"arm64", "aarch64"},
    {"arm64e", "aarch64"},
    {"x86-64", "x86_64"},
    {"amd64", "x86_64"},
    {"x64", "x86_64"},
    {"i386", "x86"},
    {"i686", "x86"},
    {"x86-32", "x86"},
    {"x86-16", "x86_16"},
    {"8086", "x86_16"},
    {"arm32", "arm"},
    {"cortex-m", "thumb"},
    {"mipsle", "mipsel"},
    {"powerpc", "ppc"},
});

// `lui gp` and `addiu gp, gp`, unless the function's own address is then added.
std::optional<uint64_t> mips_gp_set_by(const std::array<uint32_t, 3>& words) {
  const bool adds_entry = (words[2] & 0xffe0ffff) == 0x0380e021;
  if (words[0] >> 16 != 0x3c1c || words[1] >> 16 != 0x279c || adds_entry) return std::nullopt;
  return (words[0] << 16) + static_cast<int16_t>(words[1]);
}

// `auipc gp` or `lui gp`, and `addi gp, gp`.
std::optional<uint64_t> risc_v_gp_set_by(const std::array<uint32_t, 3>& words, Address at) {
  const bool is_relative = (words[0] & 0xfff) == 0x197;
  if ((!is_relative && (words[0] & 0xfff) != 0x1b7) || (words[1] & 0xfffff) != 0x18193) return std::nullopt;
  return (is_relative ? at.value : 0) + static_cast<int32_t>(words[0] & 0xfffff000) +
         (static_cast<int32_t>(words[1]) >> 20);
}

// Nothing if two places disagree, as they do in an image of several programs.
std::optional<Address> gp_set_by_code(const Image& image) {
  const bool is_mips = image.architecture == Architecture::mips;
  const uint64_t mask = image.data_model.pointer_size == 4 ? UINT32_MAX : UINT64_MAX;
  std::optional<Address> found;
  for (const Section& section : image.sections) {
    ByteReader code(section.executable ? section.bytes : Bytes(), "code", image.data_model.byte_order);
    for (size_t offset = 0; section.executable && offset + 12 <= section.bytes.size(); offset += is_mips ? 4 : 2) {
      ByteReader ahead = code;
      const std::array words{ahead.u32(), ahead.u32(), ahead.u32()};
      code.take(is_mips ? 4 : 2);
      const auto gp = is_mips ? mips_gp_set_by(words) : risc_v_gp_set_by(words, section.range.start + offset);
      if (!gp) continue;
      if (found && found->value != (*gp & mask)) return std::nullopt;
      found = Address{*gp & mask};
    }
  }
  return found;
}

}  // namespace

const Processor* processor_named(std::string_view name) {
  const auto* const other = std::ranges::find(other_names, name, [](const auto& row) { return row.first; });
  const auto* const found =
      std::ranges::find(processors, other != other_names.end() ? other->second : name, &Processor::name);
  return found != processors.end() ? found : nullptr;
}

std::string processor_names() {
  std::vector<std::string> names(processors.size());
  std::ranges::transform(processors, names.begin(), [](const Processor& row) { return std::string(row.name); });
  return joined(names, ", ");
}

void assume_processor(Image& image, const Processor& processor) {
  image.architecture = processor.architecture;
  image.raw_architecture = processor.name;
  image.data_model = processor.data_model;
  image.float_argument_size = processor.float_argument_size;
  image.is_all_thumb = processor.name == "thumb";
}

void complete_for_processor(Image& image) {
  const Architecture architecture = image.architecture;
  const bool has_gp = architecture == Architecture::mips || architecture == Architecture::riscv32 ||
                      architecture == Architecture::riscv64;
  if (has_gp && !image.got) image.got = gp_set_by_code(image);
  if (architecture != Architecture::arm) return;
  const auto untag = [&](Address& entry) {
    if (entry.value % 2 != 0) image.thumb_entries.push_back(entry = entry - 1);
  };
  if (image.entry) untag(*image.entry);
  for (Place& place : image.other_entries) untag(place.address);
}

}  // namespace rea::native

// UF2: blocks of 512 bytes, in any order. One file may hold an image for each of several families of chips.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/text.h"
#include "native/load/firmware/records.h"

namespace rea::native::firmware {
namespace {

constexpr std::string_view start_magic = "UF2\n\x57\x51\x5d\x9e";
constexpr std::string_view end_magic = "\x30\x6f\xb1\x0a";
constexpr size_t block_size = 512;
constexpr uint32_t not_for_flash = 1, holds_file = 0x1000, has_family = 0x2000;

struct Family {
  uint32_t id;
  std::string_view name;
  std::string_view architecture;
};

constexpr auto families = std::to_array<Family>({
    {0xe48bff56, "RP2040", "thumb"},      {0xe48bff59, "RP2350", "thumb"},     {0xe48bff5a, "RP2350", "riscv32"},
    {0xe48bff5b, "RP2350", "thumb"},      {0x68ed2b88, "SAMD21", "thumb"},     {0x55114460, "SAMD51", "thumb"},
    {0x1851780a, "SAML21", "thumb"},      {0x1b57745f, "nRF52", "thumb"},      {0x621e937a, "nRF52833", "thumb"},
    {0xada52840, "nRF52840", "thumb"},    {0x4fb2d5bd, "i.MX RT10", "thumb"},  {0x2abc77ec, "LPC55", "thumb"},
    {0x647824b6, "STM32F0", "thumb"},     {0x5ee21072, "STM32F1", "thumb"},    {0x57755a57, "STM32F4", "thumb"},
    {0x53b80f00, "STM32F7", "thumb"},     {0x6db66082, "STM32H7", "thumb"},    {0x00ff6919, "STM32L4", "thumb"},
    {0x9af03e33, "GD32VF103", "riscv32"}, {0xd42ba06c, "ESP32-C3", "riscv32"}, {0x540ddf62, "ESP32-C6", "riscv32"},
    {0x1c5f21b0, "ESP32", "xtensa"},      {0xbfdd4eee, "ESP32-S2", "xtensa"},  {0xc47e5767, "ESP32-S3", "xtensa"},
    {0x16573617, "ATmega32", "avr"},
});

struct Block {
  uint32_t flags = 0;
  Address address;
  uint32_t number = 0;
  uint32_t total = 0;
  Bytes data;
};

// By family, which is zero where a block names none.
std::map<uint32_t, std::vector<Block>> read_blocks(Bytes file, Gaps& gaps) {
  std::map<uint32_t, std::vector<Block>> blocks;
  for (uint64_t offset = 0; offset < file.size(); offset += block_size) {
    const Bytes bytes = clipped(file, offset, block_size);
    // A bootloader passes over what is no block, and the count shows whether one is lost.
    if (!as_text(bytes).starts_with(start_magic)) continue;
    const auto refuse = [&](std::string_view problem) {
      add_gap(gaps, fmt::format("the block at offset {:#x} is not read: {}", offset, problem));
    };
    if (bytes.size() < block_size || !as_text(bytes).ends_with(end_magic)) {
      refuse(bytes.size() < block_size ? "the file is truncated in it" : "its last magic number is wrong");
      continue;
    }
    ByteReader fields(bytes.first(block_size - end_magic.size()), "UF2 block");
    Block block{fields.seek(start_magic.size()).u32(), {fields.u32()}};
    const uint32_t size = fields.u32();
    block.number = fields.u32();
    block.total = fields.u32();
    const uint32_t family = fields.u32();
    if (size > fields.remaining()) {
      refuse(fmt::format("it claims {} bytes, and has room for {}", size, fields.remaining()));
      continue;
    }
    block.data = fields.take(size);
    blocks[(block.flags & has_family) != 0 ? family : 0].push_back(block);
  }
  return blocks;
}

void declare_family(uint32_t id, Records& records) {
  const auto* family = std::ranges::find(families, id, &Family::id);
  if (family != families.end()) {
    records.architecture = family->architecture;
    records.label = fmt::format("for {}", family->name);
  } else if (id != 0) {
    records.label = fmt::format("for UF2 family {:#010x}", id);
  }
}

}  // namespace

std::optional<Records> read_uf2(Bytes file) {
  if (!as_text(file).starts_with(start_magic)) return std::nullopt;
  Records records{Format::uf2};
  const auto images = read_blocks(file, records.gaps);
  if (images.empty()) return records;
  const auto& [family, blocks] =
      *std::ranges::max_element(images, {}, [](const auto& image) { return image.second.size(); });
  declare_family(family, records);
  std::set<uint32_t> numbers;
  for (const Block& block : blocks) {
    numbers.insert(block.number);
    if ((block.flags & holds_file) != 0) add_gap(records.gaps, "blocks that hold files are not read");
    if ((block.flags & (holds_file | not_for_flash)) == 0) records.add(block.address, block.data);
  }
  if (numbers.size() < blocks.front().total) {
    add_gap(records.gaps, fmt::format("the file has {} of its {} blocks", numbers.size(), blocks.front().total));
  }
  for (const auto& [other, unread] : images) {
    if (other != family)
      add_gap(records.gaps,
              fmt::format("family {:#010x} is not read: it has only {}", other, counted(unread.size(), "block")));
  }
  return records;
}

}  // namespace rea::native::firmware

#include "native/load/powerpc.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "native/arch/powerpc/decoder.h"
#include "native/arch/powerpc/encoding.h"
#include "native/load/layout.h"

namespace rea::native {
namespace {

using powerpc::word_at;

// GNU ld puts the stubs in one run. If they bind lazily, a branch or a no-op for each follows, then the code that
// binds.
size_t end_of_binder(Bytes code, size_t offset) {
  constexpr size_t binder_size = 64;
  constexpr Register scratch = 11, second_scratch = 12;
  const auto word = [&] { return word_at(code, offset); };
  const size_t start = offset;
  while (word().word() == powerpc::no_op || (word().opcode() == powerpc::b && !word().links())) offset += 4;
  const bool binds = word().opcode() == powerpc::addis && (word().rt() == scratch || word().rt() == second_scratch);
  return binds ? std::min(code.size(), offset + binder_size) : start;
}

void add_stub_runs(const Section& section, std::vector<Part>& parts) {
  const Bytes code = section.bytes;
  for (size_t offset = -section.range.start.value % 4; offset < code.size(); offset += 4) {
    const size_t start = offset;
    size_t count = 0;
    for (; powerpc::stub_length(clipped(code, offset)) != 0; ++count) {
      offset += powerpc::stub_length(clipped(code, offset));
      while (word_at(code, offset).word() == powerpc::no_op) offset += 4;
    }
    // A compiler may end a function with the same instructions, but not twice in a row.
    const size_t end = count == 0 ? offset : end_of_binder(code, offset);
    if (count > 1 || end > offset)
      parts.push_back({"", {section.range.start + start, section.range.start + end}, SectionRole::stubs});
    offset = end;
  }
}

// With no section headers, .got2 is the run of words that the loader fills from 32 KiB below each r30.
void add_unmarked_slots(const Image& image, const powerpc::Bases& bases, std::vector<Part>& parts) {
  const auto is_filled = [&](Address slot) {
    return std::ranges::binary_search(image.relocations, slot, {}, &Relocation::slot) ||
           std::ranges::binary_search(image.unknown_slots, slot);
  };
  Address end;
  for (const uint32_t base : bases.r30) {
    const Address start = std::max(end, Address{base - uint32_t{0x8000}});
    const Section* section = image.section_at(start);
    if (section == nullptr || !section->name.starts_with("LOAD") || !section->writable || image.got == Address{base})
      continue;
    for (end = start; end < section->range.end && is_filled(end);) end = end + 4;
    parts.push_back({".got2", {start, end}, SectionRole::slots});
  }
}

struct RegisterRoutine {
  std::string_view name;
  uint32_t opcode;
  uint32_t size;

  // They are kept just below r11.
  uint32_t word_for(uint32_t reg) const { return opcode << 26 | reg << 21 | 11 << 16 | (0x10000 - (32 - reg) * size); }
};

constexpr auto register_routines =
    std::to_array<RegisterRoutine>({{"savegpr", 36, 4}, {"restgpr", 32, 4}, {"savefpr", 54, 8}, {"restfpr", 50, 8}});

void add_entries(const RegisterRoutine& routine, const Section& section, size_t offset,
                 std::vector<SymbolFacts>& entries) {
  constexpr uint32_t first = 14, last = 31, load_return_address = 0x800b0004;
  const auto word_of = [&](uint32_t reg) { return word_at(section.bytes, offset + 4 * size_t{reg - first}).word(); };
  for (uint32_t reg = first; reg < last; ++reg) {
    if (word_of(reg) != routine.word_for(reg)) return;
  }
  // A function's own prologue or epilogue may hold the same run.
  const powerpc::Word before = word_at(section.bytes, offset == 0 ? section.bytes.size() : offset - 4);
  const bool follows_end = before.word() == 0 || before.word() == powerpc::no_op || before.opcode() == powerpc::b ||
                           before.opcode() == powerpc::branch_group;
  if (!follows_end) return;
  for (uint32_t reg = first; reg <= last; ++reg) {
    entries.push_back(
        {.address = section.range.start + offset + 4 * uint64_t{reg - first},
         .name = fmt::format("_{}_{}{}", routine.name, reg, word_of(last) == load_return_address ? "_x" : ""),
         .kind = SymbolKind::function,
         .source = NameSource::heuristic});
  }
}

}  // namespace

std::vector<SymbolFacts> find_register_routines(const Image& image) {
  std::vector<SymbolFacts> entries;
  for (const Section& section : image.sections) {
    const size_t size = section.executable ? section.bytes.size() : 0;
    for (size_t offset = -section.range.start.value % 4; offset < size; offset += 4) {
      for (const RegisterRoutine& routine : register_routines) add_entries(routine, section, offset, entries);
    }
  }
  return entries;
}

std::shared_ptr<const Decoder> complete_powerpc(Image& image) {
  powerpc::Bases bases = powerpc::find_bases(image);
  std::vector<Part> parts;
  add_unmarked_slots(image, bases, parts);
  for (const Section& section : image.sections) {
    if (section.executable && image.format == Format::elf) add_stub_runs(section, parts);
  }
  image.sections = divide(image.sections, std::move(parts));
  return powerpc::decoder(std::move(bases));
}

}  // namespace rea::native

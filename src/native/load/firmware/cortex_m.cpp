#include "native/load/firmware/cortex_m.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "native/load/damage.h"

namespace rea::native::firmware {
namespace {

// As CMSIS names them. The architecture reserves the others.
constexpr auto exception_names =
    std::to_array<std::string_view>({"", "Reset", "NMI", "HardFault", "MemManage", "BusFault", "UsageFault", "", "", "",
                                     "", "SVC", "DebugMon", "", "PendSV", "SysTick"});
constexpr size_t reset = 1, hard_fault = 3, most_vectors = 512;
constexpr uint64_t least_size = 4 * exception_names.size();
constexpr uint64_t alignment = 0x100;

uint32_t word_at(Bytes bytes, size_t index) { return ByteReader(bytes, "vector table").seek(4 * index).u32(); }

// Vendors keep a checksum or a pointer to data in these.
bool is_vendors(size_t index) {
  return index >= 7 && index < exception_names.size() && exception_names.at(index).empty();
}

// Start-up code may copy handlers there.
bool is_near_stack(Bytes table, uint32_t address) {
  constexpr uint32_t usual_ram_size = 1 << 20;
  return word_at(table, 0) - address < usual_ram_size;
}

// The handlers of the architecture's own exceptions, if the bytes have the shape of a table.
std::optional<std::set<uint32_t>> core_handlers(Bytes bytes) {
  constexpr uint32_t lowest_stack = 0x00100000, first_peripheral = 0x40000000;
  if (bytes.size() < least_size) return std::nullopt;
  const uint32_t stack_top = word_at(bytes, 0);
  if (stack_top % 4 != 0 || stack_top < lowest_stack || stack_top >= first_peripheral) return std::nullopt;
  std::set<uint32_t> handlers;
  for (size_t index = reset; index < exception_names.size(); ++index) {
    const uint32_t vector = word_at(bytes, index);
    if (is_vendors(index) || (vector == 0 && index != reset && index != hard_fault)) continue;
    if (vector % 2 == 0) return std::nullopt;
    handlers.insert(vector - 1);
  }
  return handlers.size() >= 2 ? std::optional(handlers) : std::nullopt;
}

uint16_t halfword_at(Bytes bytes, uint64_t offset) {
  return offset < bytes.size() && bytes.size() - offset >= 2 ? bytes[offset] | bytes[offset + 1] << 8 : 0;
}

// How much the place looks like the start of a Thumb function: from 0 to 3.
unsigned likeness_to_function(Bytes bytes, uint64_t offset) {
  constexpr uint16_t push_wide = 0xe92d, loop = 0xe7fe, bx_lr = 0x4770, nop = 0xbf00, old_nop = 0x46c0;
  if (offset >= bytes.size()) return 0;
  const uint16_t first = halfword_at(bytes, offset), before = halfword_at(bytes, offset - 2);
  const bool pushes = first >> 9 == 0xb4 >> 1 || first == push_wide;
  const bool loads_literal = first >> 11 == 0b01001;
  const bool follows_end =
      before == bx_lr || before >> 8 == 0xbd || before >> 11 == 0b11100 || before == nop || before == old_nop;
  return (pushes || first == loop || first == bx_lr ? 2 : loads_literal ? 1 : 0) + (follows_end ? 1 : 0);
}

bool starts_text(Bytes bytes, uint64_t offset) {
  constexpr size_t shortest = 6;
  const Bytes text = clipped(bytes, offset, shortest);
  return offset != 0 && text.size() == shortest && bytes[offset - 1] == 0 &&
         std::ranges::all_of(text, [](uint8_t byte) { return byte >= ' ' && byte < 0x7f; });
}

// Each base that puts all the handlers in the file is tried. At the right one, they and the other words that may be
// pointers land on functions and strings.
std::optional<Address> best_base(Bytes file, uint64_t table_offset, const std::set<uint32_t>& handlers) {
  constexpr size_t most_pointers = 256;
  const uint64_t first = *handlers.begin(), last = *handlers.rbegin();
  if (first < table_offset + least_size) return std::nullopt;
  const uint64_t highest = first - table_offset - least_size;
  const uint64_t lowest = last < file.size() ? 0 : last + 1 - file.size();
  std::set<uint32_t> pointers;
  for (size_t index = 0; index < file.size() / 4 && pointers.size() < most_pointers; ++index) {
    const uint32_t word = word_at(file, index);
    if (word >= lowest + least_size && word < highest + file.size()) pointers.insert(word);
  }

  std::optional<Address> best;
  std::pair<uint64_t, int> best_rank;
  for (uint64_t base = (lowest + alignment - 1) & -alignment; base <= highest; base += alignment) {
    uint64_t score = 0;
    for (const uint32_t handler : handlers) score += likeness_to_function(file, handler - base);
    if (score < handlers.size()) continue;
    for (const uint32_t word : pointers)
      score += starts_text(file, word - base) ? 3 : word % 2 != 0 ? likeness_to_function(file, word - 1 - base) : 0;
    // Of equals, the roundest.
    if (const std::pair rank(score, std::countr_zero(base)); rank > best_rank)
      std::tie(best, best_rank) = std::pair(Address{base}, rank);
  }
  return best;
}

std::string handler_name(size_t index) {
  return index < exception_names.size() ? fmt::format("{}_Handler", exception_names.at(index))
                                        : fmt::format("IRQ{}_Handler", index - exception_names.size());
}

std::optional<VectorTable> table_at(const Image& image, Address start) {
  const Bytes bytes = image.bytes_at(start);
  const auto core = core_handlers(bytes);
  const auto is_code = [&](uint32_t address) {
    return Address{address} - start >= least_size && !image.bytes_at({address}).empty();
  };
  const auto is_likely = [&](uint32_t address) { return is_code(address) || is_near_stack(bytes, address); };
  // A few handlers may be in another image.
  if (!core || !is_code(word_at(bytes, reset) - 1) ||
      2 * static_cast<size_t>(std::ranges::count_if(*core, is_likely)) <= core->size())
    return std::nullopt;

  VectorTable table{{start, start + least_size}, {word_at(bytes, 0)}};
  std::map<Address, size_t> listed;
  uint64_t room = std::min<uint64_t>(bytes.size(), 4 * most_vectors);
  for (size_t index = reset; 4 * index + 4 <= room; ++index) {
    const uint32_t vector = word_at(bytes, index);
    if (vector == 0 || is_vendors(index)) continue;
    if (vector % 2 == 0 || !is_code(vector - 1)) {
      if (index < exception_names.size() || (vector % 2 != 0 && is_near_stack(bytes, vector))) continue;
      break;
    }
    const Address handler{vector - 1};
    room = std::min(room, handler - start);
    table.range.end = std::max(table.range.end, start + 4 * index + 4);
    const auto [place, is_new] = listed.try_emplace(handler, table.handlers.size());
    if (is_new) table.handlers.push_back({handler, handler_name(index)});
    if (!is_new && place->second != 0) table.handlers[place->second].name = "Default_Handler";
  }
  return table;
}

}  // namespace

std::vector<VectorTable> find_vector_tables(const Image& image) {
  constexpr size_t most_tables = 8;
  std::vector<VectorTable> tables;
  for (const Section& section : image.sections) {
    for (uint64_t offset = -section.range.start.value % alignment; offset < section.bytes.size(); offset += alignment) {
      if (tables.size() == most_tables) return tables;
      if (auto table = table_at(image, section.range.start + offset)) tables.push_back(std::move(*table));
    }
  }
  return tables;
}

std::optional<Address> base_from_vector_table(Bytes file) {
  constexpr uint64_t largest_flash = 64 << 20, after_rp2040_boot_stage = 0x100;
  if (file.size() > largest_flash) return std::nullopt;
  for (const uint64_t offset : {uint64_t{0}, after_rp2040_boot_stage}) {
    const Bytes table = clipped(file, offset);
    auto handlers = core_handlers(table);
    if (!handlers) continue;
    const uint32_t start = word_at(table, reset) - 1;
    std::erase_if(*handlers,
                  [&](uint32_t handler) { return is_near_stack(table, handler) && !is_near_stack(table, start); });
    return best_base(file, offset, *handlers);
  }
  return std::nullopt;
}

}  // namespace rea::native::firmware

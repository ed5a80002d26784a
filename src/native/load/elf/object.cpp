// An object file has no addresses, and its code has holes where addresses belong. It is linked here as a shared
// library would be, so that nothing above need know: each undefined symbol gets a slot, and a stub if it is called.

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>

#include "native/load/elf/mapping.h"
#include "native/load/elf/object_stubs.h"
#include "native/load/elf/relocation_tables.h"
#include "native/load/elf/static_relocation.h"
#include "native/load/elf/symbols.h"
#include "native/load/layout.h"

namespace rea::native::elf {
namespace {

constexpr Address first_address{0x100000};
constexpr uint64_t page_size = 0x1000;
// Zero-filled sections may claim any size, and 32-bit displacements must still reach.
constexpr uint64_t largest_zero_fill = 1 << 28;

Address aligned(Address address, uint64_t alignment) {
  alignment = std::bit_floor(std::clamp<uint64_t>(alignment, 1, page_size));
  return {(address.value + alignment - 1) & ~(alignment - 1)};
}

bool holds_relocations(const SectionHeader& section) { return section.type == SHT_RELA || section.type == SHT_REL; }

// MIPS alone is known in both byte orders, and only with 32 bits.
bool can_link(const File& file) {
  return StaticRelocation::is_known(file.machine) &&
         (file.machine == EM_MIPS ? file.word_size == 4 : (file.order == std::endian::big) == (file.machine == EM_PPC));
}

// The bytes that a relocation changes, and its addend.
std::pair<std::span<uint8_t>, uint64_t> field_of(const File& file, const RelocationEntry& entry,
                                                 const StaticRelocation& kind, std::span<uint8_t> contents) {
  const Bytes stored = ByteReader(contents, "relocated section").seek(entry.slot.value).take(kind.size());
  return {contents.subspan(entry.slot.value, kind.size()),
          entry.addend.value_or(kind.stored_addend(stored, file.order))};
}

// An instruction that waits for another to give the rest of its number.
struct Half {
  std::span<uint8_t> bytes;
  Field field;
  uint64_t value = 0;
};

class ObjectLinker {
 public:
  ObjectLinker(File& file, Image& image) : file_(file), image_(image), symbols_(SymbolTable::full(file)) {}

  std::vector<uint8_t> link() && {
    image_.base = first_address;
    place_sections();
    if (can_link(file_)) {
      image_.relocatable = attempt(image_.gaps, [&] { apply_relocations(); }) && !has_addresses_in_halves_;
    } else {
      add_gap(image_.gaps, "the relocations of this machine's object files are not applied");
    }
    attempt(image_.gaps, [&] { list_imports(); });
    add_made_section("rea.plt", stubs_start_, stubs_offset_, stubs_.size() * stub_size, SectionRole::stubs);
    add_made_section("rea.got", got_, got_offset_, slots_.empty() ? 0 : got_size(), SectionRole::slots);
    return std::move(memory_);
  }

 private:
  // Sections keep their offsets in a copy of the file. After it is room for a stub and a slot for each symbol.
  void place_sections() {
    std::vector<Mapping> mappings;
    Address next = first_address;
    for (SectionHeader& section : file_.sections) {
      section.address = {};
      if ((section.flags & SHF_ALLOC) == 0) continue;
      const uint64_t size = std::min(section.size, section.type == SHT_NOBITS ? largest_zero_fill : file_.bytes.size());
      section.address = aligned(next, section.alignment);
      next = section.address + size;
      mappings.push_back({std::string(section.name), section.address, size, section.offset,
                          section.type == SHT_NOBITS ? 0 : size, (section.flags & SHF_EXECINSTR) != 0,
                          (section.flags & SHF_WRITE) != 0, role_of(section)});
    }
    stubs_start_ = aligned(next, page_size);
    got_ = aligned(stubs_start_ + symbols_.size() * stub_size, page_size);
    if (can_link(file_)) image_.got = got_;
    stubs_offset_ = file_.bytes.size();
    got_offset_ = stubs_offset_ + symbols_.size() * stub_size;
    memory_.assign(file_.bytes.begin(), file_.bytes.end());
    memory_.resize(got_offset_ + (1 + symbols_.size()) * file_.word_size);
    image_.sections = map_sections(Bytes(memory_).first(file_.bytes.size()), std::move(mappings), image_.gaps);
  }

  void add_made_section(std::string name, Address start, size_t offset, size_t size, SectionRole role) {
    if (size == 0) return;
    image_.sections.push_back({{std::move(name),
                                range_of(start, size),
                                {offset},
                                Bytes(memory_).subspan(offset, size),
                                role == SectionRole::stubs},
                               role});
  }

  void apply_relocations() {
    Allowance allowance(file_.bytes, "relocations");
    for (const SectionHeader& table : file_.sections) {
      if (!holds_relocations(table) || table.info >= file_.sections.size()) continue;
      const SectionHeader& section = file_.sections[table.info];
      const size_t size = file_.contents(section).size();
      if ((section.flags & SHF_ALLOC) == 0 || size == 0) continue;
      allowance.spend(file_.contents(table).size());
      const auto contents = std::span(memory_).subspan(section.offset, size);
      read_plain_relocations(file_, file_.contents(table), table.type == SHT_RELA,
                             [&](const RelocationEntry& entry) { apply(entry, section.address, contents); });
      complete_halves();
    }
    if (unapplied_ != 0) {
      add_gap(image_.gaps, fmt::format("thread-local and other rare relocations are not applied: {}, the first at {}",
                                       unapplied_, hex(first_unapplied_)));
    }
  }

  void apply(const RelocationEntry& entry, Address section, std::span<uint8_t> contents) {
    const Address at = section + entry.slot.value;
    const auto kind = StaticRelocation::of(file_.machine, entry.type);
    if (!kind || changes_instruction_set(*kind, entry.symbol)) {
      if (!StaticRelocation::is_harmless(file_.machine, entry.type) && unapplied_++ == 0) first_unapplied_ = at;
      return;
    }
    const auto [field, addend] = field_of(file_, entry, *kind, contents);
    // The addend of PowerPC's call through a stub tells where r30 points, which these stubs do not need.
    const bool has_addend = file_.machine != EM_PPC || entry.type != R_PPC_PLTREL24;
    Address target = subject_of(*kind, entry.symbol) + (has_addend ? addend : 0);
    if (file_.word_size == 4) target.value &= UINT32_MAX;
    if (kind->origin == StaticRelocation::upper_half)
      return lower_halves_.push_back({field, kind->field, target.value});
    if (kind->field == Field::mips_high)
      return upper_halves_[entry.symbol].push_back({field, kind->field, target.value});
    if (entry.type == R_MIPS_LO16 && kind->field == Field::mips_low) {
      for (const Half& upper : std::exchange(upper_halves_[entry.symbol], {}))
        write_field(upper.field, upper.bytes, file_.order, upper.value + addend);
    }
    if (kind->field == Field::risc_v_u) distances_[at.value] = target - at;
    has_addresses_in_halves_ |= kind->origin == StaticRelocation::zero && kind->field >= Field::mips_high;
    kind->apply(field, file_.order, at, target, got_);
    const bool is_pointer = kind->origin == StaticRelocation::zero && kind->field <= StaticRelocation::word64 &&
                            kind->size() == file_.word_size;
    if (is_pointer) image_.relocations.push_back({at, target});
  }

  void complete_halves() {
    for (const Half& lower : std::exchange(lower_halves_, {}))
      write_field(lower.field, lower.bytes, file_.order, distances_[lower.value]);
    for (const auto& [symbol, halves] : std::exchange(upper_halves_, {})) {
      for (const Half& upper : halves) write_field(upper.field, upper.bytes, file_.order, upper.value);
    }
  }

  // A linker would rewrite the instruction, or add a veneer.
  bool changes_instruction_set(const StaticRelocation& kind, uint32_t index) const {
    if (file_.machine != EM_ARM || kind.subject != StaticRelocation::callee || is_import(index)) return false;
    const Symbol symbol = symbols_[index];
    return symbol.type == STT_FUNC && (symbol.address.value % 2 != 0) == (kind.field == Field::branch24);
  }

  // A common symbol has no place until the final link, just as an undefined one.
  bool is_import(uint32_t index) const {
    const Symbol symbol = symbols_[index];
    return index != 0 && (!symbol.is_defined() || symbol.section == SHN_COMMON) && !is_got(symbol);
  }

  bool is_got(const Symbol& symbol) const {
    constexpr std::string_view name = "_GLOBAL_OFFSET_TABLE_";
    return padded_text(clipped(symbols_.names(), symbol.name_offset, name.size() + 1)) == name;
  }

  Address subject_of(const StaticRelocation& kind, uint32_t index) {
    if (kind.subject == StaticRelocation::got || is_got(symbols_[index])) return got_;
    if (kind.subject == StaticRelocation::slot) return slot_of(index);
    if (!is_import(index)) return symbols_[index].address;
    if (kind.subject != StaticRelocation::callee) return slot_of(index);
    return stub_of(index) + (kind.field == Field::branch24 ? thumb_prefix_size : 0);
  }

  // The first slot stays empty, so that no symbol's slot is taken for the GOT itself.
  size_t got_size() const { return (1 + slots_.size()) * file_.word_size; }

  Address slot_of(uint32_t index) {
    const size_t offset = got_size();
    const Symbol symbol = symbols_[index];
    const auto [slot, is_new] = slots_.try_emplace(index, got_ + offset);
    if (is_new && !is_import(index)) {
      image_.relocations.push_back({slot->second, symbol.address});
      write_field(file_.word_size == 8 ? Field::word64 : Field::word32,
                  std::span(memory_).subspan(got_offset_ + offset, file_.word_size), file_.order, symbol.address.value);
    }
    return slot->second;
  }

  Address stub_of(uint32_t index) {
    const size_t offset = stubs_.size() * stub_size;
    const auto [stub, is_new] = stubs_.try_emplace(index, stubs_start_ + offset);
    if (is_new)
      write_stub(file_, std::span(memory_).subspan(stubs_offset_ + offset, stub_size), stub->second, slot_of(index));
    return stub->second;
  }

  void list_imports() {
    Allowance allowance(file_.bytes, "symbol table");
    for (uint32_t index = 1; index < symbols_.size(); ++index) {
      if (!is_import(index)) continue;
      const std::string_view name = allowance.string_at(symbols_.names(), symbols_[index].name_offset);
      if (!name.empty())
        image_.imports.push_back({std::string(name), {}, {slot_of(index)}, false, symbols_[index].binding == STB_WEAK});
    }
  }

  File& file_;
  Image& image_;
  SymbolTable symbols_;
  std::vector<uint8_t> memory_;
  Address stubs_start_;
  Address got_;
  size_t stubs_offset_ = 0;
  size_t got_offset_ = 0;
  std::map<uint32_t, Address> stubs_;  // by index of symbol
  std::map<uint32_t, Address> slots_;
  std::map<uint32_t, std::vector<Half>> upper_halves_;  // MIPS's, by index of symbol
  std::vector<Half> lower_halves_;                      // RISC-V's
  std::map<uint64_t, uint64_t> distances_;              // from each of RISC-V's upper halves
  bool has_addresses_in_halves_ = false;                // which are not among the image's relocations
  size_t unapplied_ = 0;
  Address first_unapplied_;
};

}  // namespace

std::vector<uint8_t> link_object(File& file, Image& image) { return ObjectLinker(file, image).link(); }

void relocate_debug_section(const File& file, const SectionHeader& section, std::string& contents) {
  const auto table = std::ranges::find_if(file.sections, [&](const SectionHeader& other) {
    return holds_relocations(other) && other.info == &section - file.sections.data();
  });
  if (table == file.sections.end()) return;
  const SymbolTable symbols = SymbolTable::full(file);
  const std::span bytes(reinterpret_cast<uint8_t*>(contents.data()), contents.size());
  if (!can_link(file)) {
    contents.clear();
    throw damaged("the debug information of this machine's object files is not read");
  }
  read_plain_relocations(file, file.contents(*table), table->type == SHT_RELA, [&](const RelocationEntry& entry) {
    const auto kind = StaticRelocation::of(file.machine, entry.type);
    if (!kind) return;
    const auto [field, addend] = field_of(file, entry, *kind, bytes);
    kind->apply(field, file.order, {}, symbols[entry.symbol].address + addend, {});
  });
}

}  // namespace rea::native::elf

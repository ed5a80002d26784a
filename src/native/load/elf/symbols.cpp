#include "native/load/elf/symbols.h"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace rea::native::elf {
namespace {

// The GNU hash table has no count. The last symbol ends the chain of the highest bucket.
std::optional<uint64_t> count_from_gnu_hash(const File& file) {
  ByteReader table = file.reader(file.table(DT_GNU_HASH), "GNU hash table");
  const uint32_t buckets = table.u32();
  const uint32_t first_hashed = table.u32();
  const uint64_t filter_words = table.u32();
  table.take(4 + filter_words * file.word_size);
  uint64_t last = 0;
  for (uint32_t bucket = 0; bucket < buckets; ++bucket) last = std::max<uint64_t>(last, table.u32());
  if (last == 0 || last < first_hashed) return std::nullopt;
  table.take(4 * (last - first_hashed));
  while ((table.u32() & 1) == 0) ++last;
  return last + 1;
}

uint64_t dynamic_symbols_size(const File& file, size_t entry_size) {
  std::optional<uint64_t> count;
  // A damaged hash table costs nothing, since the next table bounds the symbols too.
  Gaps harmless;
  attempt(harmless, [&] {
    if (file.tag(DT_GNU_HASH)) {
      count = count_from_gnu_hash(file);
    } else if (file.tag(DT_HASH)) {
      count = file.reader(file.table(DT_HASH), "hash table").seek(4).u32();
    }
  });
  if (count) return *count * entry_size;
  const uint64_t start = file.tag(DT_SYMTAB).value_or(0);
  uint64_t end = UINT64_MAX;
  for (const uint64_t tag : {DT_STRTAB, DT_VERSYM, DT_VERNEED, DT_VERDEF, DT_HASH, DT_GNU_HASH, DT_RELA, DT_REL}) {
    if (file.tag(tag) > start) end = std::min(end, *file.tag(tag));
  }
  return end - start;
}

bool is_mapping_symbol(std::string_view name) {
  return name.size() >= 2 && name[0] == '$' && std::string_view("adtx").contains(name[1]) &&
         (name.size() == 2 || name[2] == '.' || name.starts_with("$xrv"));
}

// A thread-local variable has an address only if the file holds its first value.
std::optional<Address> address_of(const File& file, const Symbol& symbol, const Segment* thread_data) {
  if (symbol.section < file.sections.size() && (file.sections[symbol.section].flags & SHF_ALLOC) == 0)
    return std::nullopt;
  if (symbol.type == STT_TLS && file.type != ET_REL) {
    if (thread_data == nullptr || symbol.address.value >= thread_data->file_size) return std::nullopt;
    return thread_data->address + symbol.address.value;
  }
  const bool marks_thumb = file.machine == EM_ARM && (symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC);
  return Address{marks_thumb ? symbol.address.value & ~uint64_t{1} : symbol.address.value};
}

SymbolKind kind_of(const Symbol& symbol) {
  if (symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC) return SymbolKind::function;
  return symbol.type == STT_NOTYPE ? SymbolKind::label : SymbolKind::data;
}

void add_table(const File& file, const SymbolTable& table, NameSource source, Names& names) {
  Allowance allowance(file.bytes, source == NameSource::export_table ? "dynamic symbols" : "symbol table");
  const Segment* thread_data = file.segment(PT_TLS);
  std::vector<std::string> without_address;
  for (size_t index = 1; index < table.size(); ++index) {
    const Symbol symbol = table[index];
    if (!symbol.is_defined() || symbol.section == SHN_ABS || symbol.section == SHN_COMMON) continue;
    if (symbol.type == STT_SECTION || symbol.type == STT_FILE) continue;
    if (symbol.name_offset >= table.names().size()) {
      add_gap(names.gaps, "some symbols have names outside their string table");
      continue;
    }
    std::string_view name = allowance.string_at(table.names(), symbol.name_offset);
    // Go has @ in its names too, but never without a dot or a slash before it.
    if (const size_t at = name.find_first_of("@./"); at != std::string_view::npos && name[at] == '@')
      name = name.substr(0, at);
    if (name.empty() || name.starts_with(".L") || is_mapping_symbol(name)) continue;
    const bool exported = (source == NameSource::export_table || file.type == ET_REL) && symbol.binding != STB_LOCAL &&
                          (symbol.visibility == STV_DEFAULT || symbol.visibility == STV_PROTECTED);
    if (const auto address = address_of(file, symbol, thread_data)) {
      names.symbols.push_back({*address, symbol.size, std::string(name), {}, {}, kind_of(symbol), source, exported});
    } else if (symbol.type == STT_TLS) {
      without_address.emplace_back(name);
    }
  }
  if (!without_address.empty()) {
    add_gap(names.gaps, "thread-local variables with no address are not listed: " + joined(without_address, ", "));
  }
}

}  // namespace

SymbolTable SymbolTable::dynamic(const File& file) {
  SymbolTable table(file, file.table(DT_SYMTAB), file.table(DT_STRTAB));
  table.entries_ = clipped(table.entries_, 0, dynamic_symbols_size(file, table.entry_size()));
  return table;
}

SymbolTable SymbolTable::full(const File& file) {
  const SectionHeader* header = file.section_of_type(SHT_SYMTAB);
  if (header == nullptr) return {file, {}, {}};
  SymbolTable table(file, file.contents(*header),
                    header->link < file.sections.size() ? file.contents(file.sections[header->link]) : Bytes());
  if (const SectionHeader* indices = file.section_of_type(SHT_SYMTAB_SHNDX)) {
    table.large_section_indices_ = file.contents(*indices);
  }
  return table;
}

Symbol SymbolTable::operator[](uint64_t index) const {
  if (index >= size()) throw damaged(fmt::format("symbol {} is asked for, and the table has {}", index, size()));
  ByteReader entry = file_->reader(entries_.subspan(index * entry_size()), "symbol");
  Symbol symbol{.name_offset = entry.u32()};
  const auto read_extent = [&] {
    symbol.address = {entry.word(file_->word_size)};
    symbol.size = entry.word(file_->word_size);
  };
  if (file_->word_size == 4) read_extent();
  const uint8_t info = entry.u8();
  symbol.type = ELF64_ST_TYPE(info);
  symbol.binding = ELF64_ST_BIND(info);
  symbol.visibility = ELF64_ST_VISIBILITY(entry.u8());
  symbol.section = entry.u16();
  if (file_->word_size == 8) read_extent();

  const bool is_in_section = symbol.section < SHN_LORESERVE || symbol.section == SHN_XINDEX;
  if (symbol.section == SHN_XINDEX) {
    symbol.section = file_->reader(large_section_indices_, "section indices").seek(4 * index).u32();
  }
  if (file_->type == ET_REL && is_in_section && symbol.section < file_->sections.size()) {
    symbol.address = file_->sections[symbol.section].address + symbol.address.value;
  }
  return symbol;
}

Versions::Versions(const File& file, Gaps& gaps) : file_(&file), indices_(file.table(DT_VERSYM)) {
  attempt(gaps, [&] {
    Allowance allowance(file.bytes, "needed versions");
    ByteReader table = file.reader(file.table(DT_VERNEED), "needed versions");
    const Bytes names = file.table(DT_STRTAB);
    uint64_t need = 0;
    for (uint64_t left = file.tag(DT_VERNEEDNUM).value_or(0); left > 0; --left) {
      const uint16_t versions = table.seek(need + 2).u16();
      const std::string_view library = allowance.string_at(names, table.u32());
      uint64_t version = need + table.u32();
      const uint32_t next = table.u32();
      allowance.spend(versions * sizeof(Elf64_Vernaux));
      for (uint16_t index = 0; index < versions; ++index) {
        libraries_.emplace(table.seek(version + 6).u16(), library);
        version += table.seek(version + 12).u32();
      }
      if (next == 0) break;
      need += next;
    }
  });
}

std::string_view Versions::library_of(uint64_t symbol_index) const {
  if (symbol_index >= indices_.size() / 2) return {};
  const auto found = libraries_.find(file_->reader(indices_, "versions").seek(2 * symbol_index).u16() & 0x7fff);
  return found == libraries_.end() ? std::string_view() : found->second;
}

void add_symbols(const File& file, Names& names) {
  const SymbolTable full = SymbolTable::full(file);
  if (const SectionHeader* header = file.section_of_type(SHT_SYMTAB); header && full.size_in_bytes() < header->size) {
    add_gap(names.gaps, fmt::format("the symbol table at offset {:#x} has {:#x} of its {:#x} bytes", header->offset,
                                    full.size_in_bytes(), header->size));
  }
  if (file.section(".gnu_debugdata") != nullptr) add_gap(names.gaps, "the names in .gnu_debugdata are not read");
  attempt(names.gaps, [&] { add_table(file, full, NameSource::symbol_table, names); });
  attempt(names.gaps, [&] { add_table(file, SymbolTable::dynamic(file), NameSource::export_table, names); });
}

std::map<Address, bool> instruction_sets(const File& file) {
  std::map<Address, bool> is_thumb;
  for (const SymbolTable& table : {SymbolTable::full(file), SymbolTable::dynamic(file)}) {
    for (size_t index = 1; index < table.size(); ++index) {
      if (const Symbol symbol = table[index]; symbol.is_defined() && kind_of(symbol) == SymbolKind::function)
        is_thumb[{symbol.address.value & ~uint64_t{1}}] = symbol.address.value % 2 != 0;
    }
  }
  return is_thumb;
}

std::vector<AddressRange> data_in_code(const File& file, const Image& image) {
  if (file.machine != EM_AARCH64 && file.machine != EM_ARM) return {};
  const SymbolTable table = SymbolTable::full(file);
  std::map<Address, bool> starts_data;
  for (size_t index = 1; index < table.size(); ++index) {
    const Symbol symbol = table[index];
    const std::string_view name = padded_text(clipped(table.names(), symbol.name_offset, 3));
    const bool is_in_code =
        symbol.section < file.sections.size() && (file.sections[symbol.section].flags & SHF_EXECINSTR) != 0;
    if (!is_mapping_symbol(name) || !is_in_code || !image.is_executable(symbol.address)) continue;
    starts_data.try_emplace(symbol.address, true).first->second &= name[1] == 'd';
  }
  std::vector<AddressRange> ranges;
  for (auto mark = starts_data.begin(); mark != starts_data.end(); ++mark) {
    if (!mark->second) continue;
    const Address section_end = image.section_at(mark->first)->range.end;
    const auto next = std::next(mark);
    ranges.push_back({mark->first, next == starts_data.end() ? section_end : std::min(next->first, section_end)});
  }
  return ranges;
}

}  // namespace rea::native::elf

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "native/load/elf/mapping.h"
#include "native/load/elf/relocation_tables.h"
#include "native/load/elf/symbols.h"

namespace rea::native::elf {
namespace {

// The types that store an address. Zero, which is R_*_NONE everywhere, stands for one that a machine lacks.
struct RelocationTypes {
  uint16_t machine = 0;
  uint32_t relative = 0;
  uint32_t absolute = 0;
  uint32_t got = 0;
  uint32_t plt = 0;
  uint32_t copy = 0;
  uint32_t ifunc = 0;
};

RelocationTypes relocation_types(const File& file) {
  const bool is_wide = file.word_size == 8;
  const auto known = std::to_array<RelocationTypes>({
      {EM_X86_64, R_X86_64_RELATIVE, is_wide ? uint32_t{R_X86_64_64} : R_X86_64_32, R_X86_64_GLOB_DAT,
       R_X86_64_JUMP_SLOT, R_X86_64_COPY, R_X86_64_IRELATIVE},
      {EM_386, R_386_RELATIVE, R_386_32, R_386_GLOB_DAT, R_386_JMP_SLOT, R_386_COPY, R_386_IRELATIVE},
      {EM_AARCH64, R_AARCH64_RELATIVE, R_AARCH64_ABS64, R_AARCH64_GLOB_DAT, R_AARCH64_JUMP_SLOT, R_AARCH64_COPY,
       R_AARCH64_IRELATIVE},
      {EM_ARM, R_ARM_RELATIVE, R_ARM_ABS32, R_ARM_GLOB_DAT, R_ARM_JUMP_SLOT, R_ARM_COPY, R_ARM_IRELATIVE},
      {EM_RISCV, R_RISCV_RELATIVE, is_wide ? uint32_t{R_RISCV_64} : R_RISCV_32, 0, R_RISCV_JUMP_SLOT, R_RISCV_COPY,
       R_RISCV_IRELATIVE},
      {EM_PPC, R_PPC_RELATIVE, R_PPC_ADDR32, R_PPC_GLOB_DAT, R_PPC_JMP_SLOT, R_PPC_COPY, R_PPC_IRELATIVE},
      {EM_PPC64, R_PPC64_RELATIVE, R_PPC64_ADDR64, R_PPC64_GLOB_DAT, R_PPC64_JMP_SLOT, R_PPC64_COPY, R_PPC64_IRELATIVE},
      {EM_S390, R_390_RELATIVE, is_wide ? uint32_t{R_390_64} : R_390_32, R_390_GLOB_DAT, R_390_JMP_SLOT, R_390_COPY,
       R_390_IRELATIVE},
      {EM_MIPS, 0, R_MIPS_REL32, 0, R_MIPS_JUMP_SLOT, R_MIPS_COPY, 0},
  });
  const auto found = std::ranges::find(known, file.machine, &RelocationTypes::machine);
  return found == known.end() ? RelocationTypes() : *found;
}

std::optional<ThreadSlot::Kind> thread_slot_kind(const File& file, uint32_t type) {
  using Types = std::array<uint32_t, 3>;  // in the order of the kinds
  const Types types = [&]() -> Types {
    switch (file.machine) {
      case EM_X86_64:
        return {R_X86_64_DTPOFF64, R_X86_64_TPOFF64, R_X86_64_TLSDESC};
      case EM_386:
        return {R_386_TLS_DTPOFF32, R_386_TLS_TPOFF, R_386_TLS_DESC};
      case EM_AARCH64:
        return {R_AARCH64_TLS_DTPREL, R_AARCH64_TLS_TPREL, R_AARCH64_TLSDESC};
      case EM_ARM:
        return {R_ARM_TLS_DTPOFF32, R_ARM_TLS_TPOFF32, R_ARM_TLS_DESC};
      case EM_MIPS:
        return {R_MIPS_TLS_DTPREL32, R_MIPS_TLS_TPREL32};
      case EM_RISCV:
        return file.word_size == 8 ? Types{R_RISCV_TLS_DTPREL64, R_RISCV_TLS_TPREL64}
                                   : Types{R_RISCV_TLS_DTPREL32, R_RISCV_TLS_TPREL32};
      default:
        return {};
    }
  }();
  const auto* const found = std::ranges::find(types, type);
  return found != types.end() ? std::optional(static_cast<ThreadSlot::Kind>(found - types.begin())) : std::nullopt;
}

class DynamicLinker {
 public:
  DynamicLinker(const File& file, Image& image)
      : file_(file),
        image_(image),
        types_(relocation_types(file)),
        symbols_(SymbolTable::dynamic(file)),
        versions_(file, image.gaps),
        allowance_(file.bytes, "dynamic symbols") {}

  void link() {
    bool is_complete = attempt(image_.gaps, [&] { list_imports(); });
    const RelocationVisitor visit = [&](const RelocationEntry& entry) { apply(entry); };
    const auto read = [&](uint64_t address_tag, uint64_t size_tag, const auto& decode, auto detail) {
      const Bytes table = file_.table(address_tag, size_tag);
      if (const uint64_t size = file_.tag(size_tag).value_or(0); table.size() < size) {
        add_gap(image_.gaps, fmt::format("the relocations at {:#x} have {:#x} of their {:#x} bytes",
                                         file_.tag(address_tag).value_or(0), table.size(), size));
        is_complete = false;
      }
      if (!table.empty()) is_complete &= attempt(image_.gaps, [&] { decode(file_, table, detail, visit); });
    };
    image_.relocations.reserve(file_.table(DT_RELA, DT_RELASZ).size() / (3 * file_.word_size));
    read(DT_RELR, DT_RELRSZ, read_bitmap_relocations, types_.relative);
    read(dt_android_relr, dt_android_relrsz, read_bitmap_relocations, types_.relative);
    read(DT_RELA, DT_RELASZ, read_plain_relocations, true);
    read(DT_REL, DT_RELSZ, read_plain_relocations, false);
    read(dt_android_rela, dt_android_relasz, read_packed_relocations, true);
    read(dt_android_rel, dt_android_relsz, read_packed_relocations, false);
    read(DT_JMPREL, DT_PLTRELSZ, read_plain_relocations, file_.tag(DT_PLTREL) == DT_RELA);
    if (file_.dynamic.empty()) read_static_ifuncs(visit);
    if (file_.machine == EM_MIPS) is_complete &= attempt(image_.gaps, [&] { bind_mips_got(); });
    image_.relocatable = file_.type == ET_DYN && types_.absolute != 0 && is_complete && file_.tag(DT_SYMTAB);
    for (auto& [index, binding] : bindings_) image_.imports.push_back(finished(std::move(binding)));
  }

 private:
  struct Binding {
    Import import;
    std::vector<Address> data_slots;
  };

  static Import finished(Binding binding) {
    std::vector<Address>& slots = binding.import.slots;
    slots.insert(slots.end(), binding.data_slots.begin(), binding.data_slots.end());
    // Some linkers let the table of PLT relocations overlap the other.
    slots.erase(std::ranges::unique(slots).begin(), slots.end());
    return std::move(binding.import);
  }

  Binding& binding_of(uint64_t index) {
    if (const auto found = bindings_.find(index); found != bindings_.end()) return found->second;
    const std::string_view library = versions_.library_of(index);
    allowance_.spend(library.size());
    Import import{std::string(allowance_.string_at(symbols_.names(), symbols_[index].name_offset)),
                  std::string(library)};
    import.is_weak = !symbols_[index].is_defined() && symbols_[index].binding == STB_WEAK;
    return bindings_[index] = {std::move(import)};
  }

  void list_imports() {
    if (file_.tag(DT_SYMTAB) && file_.table(DT_SYMTAB).empty()) {
      throw damaged(fmt::format("the dynamic symbols at {:#x} are not in the file", *file_.tag(DT_SYMTAB)));
    }
    for (size_t index = 1; index < symbols_.size(); ++index) {
      if (const Symbol symbol = symbols_[index]; !symbol.is_defined() && symbol.name_offset != 0) binding_of(index);
    }
  }

  Address wrapped(uint64_t value) const { return {file_.word_size == 4 ? static_cast<uint32_t>(value) : value}; }

  uint64_t addend_of(const RelocationEntry& entry) const {
    if (entry.addend) return *entry.addend;
    const Bytes slot = image_.bytes_at(entry.slot);
    return slot.size() < file_.word_size ? 0 : file_.reader(slot, "slot").word(file_.word_size);
  }

  void apply(const RelocationEntry& entry) {
    if (entry.type == 0) return;
    if (entry.type == types_.relative || (entry.type == types_.absolute && entry.symbol == 0)) {
      image_.relocations.push_back({entry.slot, wrapped(addend_of(entry))});
    } else if (entry.type == types_.ifunc) {
      image_.ifunc_slots.push_back({entry.slot, wrapped(addend_of(entry))});
    } else if (const auto kind = thread_slot_kind(file_, entry.type);
               kind && (entry.symbol == 0 || symbols_[entry.symbol].is_defined())) {
      image_.thread_slots.push_back(
          {entry.slot, *kind, addend_of(entry) + (entry.symbol == 0 ? 0 : symbols_[entry.symbol].address.value)});
    } else if (entry.symbol != 0) {
      apply_symbolic(entry);
    }
  }

  void apply_symbolic(const RelocationEntry& entry) {
    const Symbol symbol = symbols_[entry.symbol];
    const bool is_table_slot = entry.type == types_.got || entry.type == types_.plt;
    if (entry.type == types_.copy) {
      Import& import = binding_of(entry.symbol).import;
      import.is_copied = true;
      import.slots = {entry.slot};
    } else if (!symbol.is_defined()) {
      Binding& binding = binding_of(entry.symbol);
      (is_table_slot ? binding.import.slots : binding.data_slots).push_back(entry.slot);
      if (const uint64_t addend = entry.type == types_.absolute ? addend_of(entry) : 0)
        binding.import.addends[entry.slot] = static_cast<int64_t>(addend);
    } else if (is_table_slot || entry.type == types_.absolute) {
      const uint64_t addend = is_table_slot ? entry.addend.value_or(0) : addend_of(entry);
      (symbol.type == STT_GNU_IFUNC ? image_.ifunc_slots : image_.relocations)
          .push_back({entry.slot, wrapped(symbol.address.value + addend)});
    }
  }

  // A static program applies these itself, so only a section header leads to them.
  void read_static_ifuncs(const RelocationVisitor& visit) {
    for (const std::string_view name : {".rela.plt", ".rel.plt", ".rela.iplt", ".rel.iplt", ".rela.dyn", ".rel.dyn"}) {
      const SectionHeader* section = file_.section(name);
      if (section == nullptr) continue;
      attempt(image_.gaps,
              [&] { read_plain_relocations(file_, file_.contents(*section), section->type == SHT_RELA, visit); });
    }
  }

  // MIPS has no relocations for its GOT. Two slots are the loader's, the next hold addresses in this file, and the
  // last stand for the last symbols, in order.
  void bind_mips_got() {
    const auto first_symbol = file_.tag(DT_MIPS_GOTSYM);
    if (!first_symbol) return;
    const Address got{file_.tag(DT_PLTGOT).value_or(0)};
    const uint64_t local_count = file_.tag(DT_MIPS_LOCAL_GOTNO).value_or(0);
    ByteReader slots = file_.reader(file_.table(DT_PLTGOT), "GOT");
    for (uint64_t index = 0; index < local_count; ++index) {
      const Relocation local{got + slots.offset(), {slots.word(file_.word_size)}};
      if (index >= 2) image_.relocations.push_back(local);
    }
    const uint64_t end = std::min<uint64_t>(file_.tag(DT_MIPS_SYMTABNO).value_or(0), symbols_.size());
    for (uint64_t index = *first_symbol; index < end; ++index) {
      const Address slot = got + (local_count + index - *first_symbol) * file_.word_size;
      if (const auto binding = bindings_.find(index); binding != bindings_.end()) {
        binding->second.import.slots.push_back(slot);
      } else {
        image_.relocations.push_back({slot, symbols_[index].address});
      }
    }
  }

  const File& file_;
  Image& image_;
  RelocationTypes types_;
  SymbolTable symbols_;
  Versions versions_;
  Allowance allowance_;
  std::map<uint64_t, Binding> bindings_;  // by index of symbol
};

}  // namespace

void link_dynamically(const File& file, Image& image) { DynamicLinker(file, image).link(); }

}  // namespace rea::native::elf

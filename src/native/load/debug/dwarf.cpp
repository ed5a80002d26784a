#include <llvm/Support/MemoryBuffer.h>

#include <set>

#include "native/load/debug/debug_info.h"
#include "native/load/debug/dwarf_entries.h"

namespace rea::native {
namespace {

std::string_view type_kind(dw::Tag tag) {
  switch (tag) {
    case dw::DW_TAG_structure_type:
      return "struct";
    case dw::DW_TAG_class_type:
      return "class";
    case dw::DW_TAG_union_type:
      return "union";
    case dw::DW_TAG_enumeration_type:
      return "enum";
    case dw::DW_TAG_typedef:
      return "typedef";
    default:
      return {};
  }
}

// The address of a variable that has a fixed one.
std::optional<Address> static_address(DWARFDie variable, std::endian order) {
  const auto location = variable.find(dw::DW_AT_location);
  const auto block = location ? location->getAsBlock() : std::nullopt;
  if (!block || block->size() < 2) return std::nullopt;
  ByteReader code({block->data(), block->size()}, "DWARF location", order);
  llvm::DWARFUnit& unit = *variable.getDwarfUnit();
  const uint8_t opcode = code.u8();
  if (opcode == dw::DW_OP_addr && code.remaining() == unit.getAddressByteSize())
    return Address{code.word(code.remaining())};
  if (opcode != dw::DW_OP_addrx) return std::nullopt;
  const auto address = unit.getAddrOffsetSectionItem(static_cast<uint32_t>(code.uleb128()));
  return address && code.at_end() ? std::optional(Address{address->Address}) : std::nullopt;
}

class Dwarf final : public DebugSource {
 public:
  Dwarf(const Image& image, DwarfSections sections)
      : image_(image), sections_(std::move(sections)), allowance_(as_bytes(largest_section()), "DWARF") {
    for (const auto& [name, contents] : sections_)
      buffers_[name] = llvm::MemoryBuffer::getMemBuffer(contents, name, false);
    const auto note = [this](llvm::Error error) { note_damage(std::move(error)); };
    context_ = llvm::DWARFContext::create(buffers_, image.data_model.pointer_size,
                                          image.data_model.byte_order == std::endian::little, note, note);
  }

  void add_code_ranges(CodeTables& tables) override {
    for_each_entry([&](DWARFDie entry) {
      if (entry.getTag() != dw::DW_TAG_subprogram) return;
      const std::vector<AddressRange> ranges = ranges_of(entry);
      for (const AddressRange& range : ranges) {
        const bool is_fragment = &range != ranges.data();
        tables.ranges.push_back({range, is_fragment, is_fragment ? std::optional(ranges.front().start) : std::nullopt});
      }
    });
  }

  void add_symbols(Names& names) override {
    const auto add = [&](DWARFDie entry, Address address, uint64_t size, SymbolKind kind) {
      const char* linkage_name = text_of(entry, dw::DW_AT_linkage_name);
      if (linkage_name == nullptr) linkage_name = text_of(entry, dw::DW_AT_MIPS_linkage_name);
      std::string name = linkage_name != nullptr ? paid_for(linkage_name) : qualified_name(entry);
      if (!name.empty()) names.symbols.push_back({address, size, std::move(name), {}, {}, kind, NameSource::dwarf});
    };
    for_each_entry([&](DWARFDie entry) {
      if (entry.getTag() == dw::DW_TAG_subprogram) {
        if (const auto ranges = ranges_of(entry); !ranges.empty())
          add(entry, ranges.front().start, ranges.front().size(), SymbolKind::function);
      } else if (entry.getTag() == dw::DW_TAG_variable) {
        if (const auto address = mapped_address(entry))
          add(entry, *address, size_of(type_of(entry)).value_or(0), SymbolKind::data);
      }
    });
    for (const std::string& gap : gaps_) add_gap(names.gaps, gap);
  }

  void add_types(std::vector<TypeFacts>& types) override {
    for_each_entry([&](DWARFDie entry) {
      const std::string_view kind = type_kind(entry.getTag());
      if (kind.empty() || entry.find(dw::DW_AT_declaration)) return;
      if (std::string name = qualified_name(entry); !name.empty())
        types.push_back({std::move(name), std::string(kind), size_of(entry), types_.id_of(entry)});
    });
    if (!gaps_.empty()) throw damaged(gaps_.front());
  }

  std::optional<DebugFunction> function_at(Address entry) override {
    list_functions_near(entry);
    const auto found = functions_.find(entry);
    if (found == functions_.end() || !found->second) return std::nullopt;
    return types_.function(found->second);
  }

  void add_globals(std::vector<DebugVariable>& globals) override {
    for_each_entry([&](DWARFDie entry) {
      if (entry.getTag() != dw::DW_TAG_variable) return;
      if (const auto address = mapped_address(entry))
        globals.push_back(types_.variable(entry, static_cast<int64_t>(address->value)));
    });
  }

  DebugType type(DebugTypeId id) override { return types_.type(id); }

 private:
  // Reads the one unit whose code starts nearest below the address.
  void list_functions_near(Address address) {
    if (!std::exchange(has_unit_starts_, true)) {
      for (const auto& unit : context_->normal_units()) {
        if (llvm::Error error = unit->tryExtractDIEsIfNeeded(true)) note_damage(std::move(error));
        if (!unit->getUnitDIE()) continue;
        for (const AddressRange& range : ranges_of(unit->getUnitDIE())) unit_starts_.emplace(range.start, unit.get());
      }
    }
    const auto after = unit_starts_.upper_bound(address);
    if (after == unit_starts_.begin() || !listed_units_.insert(std::prev(after)->second).second) return;
    for_each_entry_of(*std::prev(after)->second, [&](DWARFDie entry) {
      if (entry.getTag() != dw::DW_TAG_subprogram) return;
      const std::vector<AddressRange> ranges = ranges_of(entry);
      if (ranges.empty()) return;
      // A linker may fold functions of different types into one.
      const auto [listed, is_new] = functions_.emplace(ranges.front().start, entry);
      if (!is_new && listed->second && qualified_name(listed->second) != qualified_name(entry)) listed->second = {};
    });
  }

  std::optional<Address> mapped_address(DWARFDie variable) const {
    const auto address = static_address(variable, image_.data_model.byte_order);
    return address && address->value != 0 && image_.section_at(*address) != nullptr ? address : std::nullopt;
  }

  std::string_view largest_section() const {
    return std::ranges::max_element(sections_, {}, [](const auto& section) { return section.second.size(); })->second;
  }

  // LLVM's messages come in runs, of which the first says the most.
  void note_damage(llvm::Error error) {
    const std::string message = llvm::toString(std::move(error));
    if (!std::exchange(is_damaged_, true)) add_gap(gaps_, "DWARF is damaged: " + message);
  }

  void for_each_entry(const std::function<void(DWARFDie)>& visit) {
    for (const auto& unit : context_->normal_units()) for_each_entry_of(*unit, visit);
  }

  void for_each_entry_of(llvm::DWARFUnit& unit, const std::function<void(DWARFDie)>& visit) {
    if (llvm::Error error = unit.tryExtractDIEsIfNeeded(false)) note_damage(std::move(error));
    if (unit.getDWOId()) add_gap(gaps_, "split DWARF (.dwo and .dwp files) is not read");
    for (const llvm::DWARFDebugInfoEntry& entry : unit.dies()) visit({&unit, &entry});
  }

  // The part with the entry point comes first. What a linker discarded is left out.
  std::vector<AddressRange> ranges_of(DWARFDie function) {
    auto listed = function.getAddressRanges();
    if (!listed) {
      note_damage(listed.takeError());
      return {};
    }
    allowance_.spend(4 * listed->size());
    std::vector<AddressRange> ranges;
    for (const llvm::DWARFAddressRange& range : *listed) {
      if (range.LowPC > 1 && range.LowPC < range.HighPC && image_.is_executable({range.LowPC}))
        ranges.push_back({{range.LowPC}, {range.HighPC}});
    }
    return ranges;
  }

  std::string paid_for(std::string_view name) {
    allowance_.spend(name.size());
    return std::string(name);
  }

  std::string qualified_name(DWARFDie entry) {
    const char* own = text_of(entry, dw::DW_AT_name);
    if (own == nullptr) {
      if (entry.find(dw::DW_AT_name))
        add_gap(gaps_, "some DWARF names are damaged, or in a supplementary file that is not read");
      return {};
    }
    std::string name = paid_for(own);
    for (DWARFDie scope = declaration_of(entry).getParent(); scope; scope = scope.getParent()) {
      if (scope.getTag() != dw::DW_TAG_namespace && type_kind(scope.getTag()).empty()) break;
      const char* scope_name = text_of(scope, dw::DW_AT_name);
      name.insert(0, paid_for(scope_name == nullptr ? "(anonymous)" : scope_name) + "::");
      allowance_.spend(name.size() / 16);
    }
    return name;
  }

  // LLVM follows qualifiers by recursion, so it is given only a chain that is known to be short.
  std::optional<uint64_t> size_of(DWARFDie type) const {
    constexpr int longest_chain = 64;
    DWARFDie link = type;
    for (int length = 0; link && !dw::toUnsigned(link.find(dw::DW_AT_byte_size)); ++length) {
      if (link.getTag() == dw::DW_TAG_pointer_type) break;
      if (length == longest_chain || link.getTag() == dw::DW_TAG_subroutine_type) return std::nullopt;
      link = link.getAttributeValueAsReferencedDie(dw::DW_AT_type);
    }
    return type ? type.getTypeSize(image_.data_model.pointer_size) : std::nullopt;
  }

  const Image& image_;
  DwarfSections sections_;
  Allowance allowance_;
  Gaps gaps_;
  bool is_damaged_ = false;
  llvm::StringMap<std::unique_ptr<llvm::MemoryBuffer>> buffers_;
  std::unique_ptr<llvm::DWARFContext> context_;

  DwarfTypes types_{image_, allowance_};
  bool has_unit_starts_ = false;
  std::map<Address, llvm::DWARFUnit*> unit_starts_;
  std::set<const llvm::DWARFUnit*> listed_units_;
  std::map<Address, DWARFDie> functions_;
};

}  // namespace

std::unique_ptr<DebugSource> open_dwarf(const Image& image, DwarfSections sections) {
  const auto entries = sections.find("debug_info");
  if (entries == sections.end() || entries->second.empty()) return nullptr;
  return std::make_unique<Dwarf>(image, std::move(sections));
}

}  // namespace rea::native

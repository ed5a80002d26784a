#include "wasm/symbols.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "native/load/demangle.h"

namespace rea::wasm {
namespace {

constexpr auto space_names = std::to_array<std::string_view>({"func", "table", "memory", "global", "tag"});

std::string numbered(Space space, uint64_t index) {
  return fmt::format("{}{}", space_names[std::to_underlying(space)], index);
}

// A name may be any text. One that would be trimmed, or read as an address, when it is sent back is put in quotes.
std::string sendable(std::string_view name) {
  return name.starts_with("0x") || trimmed(name) != name ? in_quotes(name) : valid_utf8(name);
}

std::string import_name(const Link& import) { return sendable(fmt::format("{}.{}", import.library, import.name)); }

// Optimisers hand out a, b, ... Z, aa in the order of the exports, so they say nothing about another build.
bool are_minified(std::span<const Link> exports) {
  constexpr size_t fewest = 3, longest = 2;
  const auto is_short = [](const Link& link) { return link.name.size() <= longest; };
  const size_t count = std::ranges::count_if(exports, is_short);
  return count >= fewest && count + 2 >= exports.size();
}

class SymbolMaker {
 public:
  explicit SymbolMaker(const Image& image) : image_(image), module_(image.module()) {}

  std::vector<SymbolFacts> make() && {
    for (const Link& import : module_.imports) add_import(import);
    add_own_names(module_.functions, Space::function);
    add_own_names(module_.globals, Space::global);
    const NameSource source = are_minified(module_.exports) ? NameSource::minified : NameSource::export_table;
    for (const Link& link : module_.exports) add_export(link, source);
    return std::move(symbols_);
  }

 private:
  static SymbolFacts named(Address address, std::string_view spelled, Space space, NameSource source) {
    SymbolFacts symbol{.address = address,
                       .name = sendable(native::demangled(spelled)),
                       .kind = space == Space::function ? SymbolKind::function : SymbolKind::data,
                       .source = source};
    if (symbol.name != spelled) symbol.mangled = valid_utf8(spelled);
    return symbol;
  }

  // Tables, memories and tags have no address but that of their entry among the imports or exports.
  std::optional<Address> address_of(const Link& link) const {
    if (link.space == Space::function) return image_.function_address(link.index);
    return link.space == Space::global ? image_.global_address(link.index) : image_.at(link.offset);
  }

  void add_import(const Link& import) {
    SymbolFacts symbol =
        named(address_of(import).value_or(Address()), import.name, import.space, NameSource::import_table);
    if (symbol.mangled.empty()) symbol.name = import_name(import);
    symbol.mangled = valid_utf8(import.name);
    symbol.library = valid_utf8(import.library);
    symbol.kind = SymbolKind::import;
    symbols_.push_back(std::move(symbol));
  }

  template <class Item>
  void add_own_names(const std::vector<Item>& items, Space space) {
    for (uint32_t index = 0; index < items.size(); ++index) {
      const Entity& item = items[index];
      const std::optional<Address> address = address_of({.space = space, .index = index});
      if (!address || item.import || (item.name.empty() && item.is_exported)) continue;
      if (item.name.empty()) {
        symbols_.push_back(named(*address, numbered(space, index), space, NameSource::minified));
        continue;
      }
      own_names_.emplace(*address, symbols_.size());
      symbols_.push_back(named(*address, item.name, space, NameSource::symbol_table));
    }
  }

  void add_export(const Link& link, NameSource source) {
    const std::optional<Address> address = address_of(link);
    if (!address) return;
    const std::string name = link.name.empty() ? numbered(link.space, link.index) : std::string(link.name);
    SymbolFacts symbol = named(*address, name, link.space, source);
    symbol.exported = true;
    const auto own = own_names_.find(*address);
    if (own != own_names_.end() && symbols_[own->second].name == symbol.name && !symbols_[own->second].exported) {
      symbols_[own->second] = std::move(symbol);
    } else {
      symbols_.push_back(std::move(symbol));
    }
  }

  const Image& image_;
  const Module& module_;
  std::vector<SymbolFacts> symbols_;
  std::unordered_map<Address, size_t> own_names_;
};

}  // namespace

std::vector<SymbolFacts> symbols_of(const Image& image) { return SymbolMaker(image).make(); }

std::string plain_name(const Module& module, const Entity& entity, Space space, uint64_t index) {
  constexpr size_t longest = 200;
  if (entity.import) return shortened(import_name(module.imports[*entity.import]), longest);
  return entity.name.empty() ? numbered(space, index) : valid_utf8(shortened(entity.name, longest));
}

}  // namespace rea::wasm

#include "native/load/details/rtti.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "native/load/details/details.h"
#include "native/load/details/parts.h"

namespace rea::native {
namespace rtti {
namespace {

Classes read_classes(const Image& image, Gaps& gaps) {
  Classes classes;
  if (image.data_model.pointer_size < 4) return classes;
  if (image.format == Format::pe) attempt(gaps, [&] { read_microsoft(image, classes); });
  attempt(gaps, [&] { read_itanium(image, classes); });
  // A class's own table is longer than one made for it as the base of another, or is no different.
  for (auto& [type, found] : classes)
    std::ranges::stable_sort(found.vtables, {},
                             [](const Vtable& vtable) { return std::pair(vtable.offset, -vtable.functions.size()); });
  return classes;
}

// What a library brought along comes after the program's own.
bool is_standard(const CppClass& row) {
  return row.name.starts_with("std::") || row.name.starts_with("__") || row.name == "type_info";
}

// The class and its bases, as far as any real hierarchy goes.
std::set<Address> lineage(const Classes& classes, Address type) {
  constexpr size_t most_steps = 64;
  std::vector<Address> found{type};
  for (size_t next = 0; next < found.size(); ++next) {
    const auto known = classes.find(found[next]);
    if (known == classes.end()) continue;
    for (const Base& base : known->second.bases) {
      if (found.size() == most_steps) break;
      found.push_back(base.type);
    }
  }
  return {found.begin(), found.end()};
}

struct Holder {
  Address type;
  const Vtable* vtable;
  size_t slot;
};

// A function is named for the class from which all the others that hold it derive. One that unrelated classes share,
// as they do when a linker has folded equal code, gets no name.
const Holder* definer(const std::vector<Holder>& holders, const std::map<Address, std::set<Address>>& lineages) {
  const Holder& eldest =
      *std::ranges::min_element(holders, {}, [&](const Holder& holder) { return lineages.at(holder.type).size(); });
  const auto inherits = [&](const Holder& holder) {
    return lineages.at(holder.type).contains(eldest.type) &&
           (holder.vtable != eldest.vtable || holder.slot == eldest.slot);
  };
  return std::ranges::all_of(holders, inherits) ? &eldest : nullptr;
}

std::string offset_suffix(const Vtable& vtable, std::string_view joint) {
  return vtable.offset == 0 ? "" : fmt::format("{0}at{0}{1}", joint, vtable.offset);
}

void add_class_names(const Classes& classes, CodeFacts& facts) {
  if (classes.empty()) return;
  std::map<Address, Address> named;  // the end of each name's extent, by its start
  for (const SymbolFacts& symbol : facts.symbols)
    named[symbol.address] = std::max(named[symbol.address], symbol.address + symbol.size);
  const auto add = [&](Address address, uint64_t size, std::string name, SymbolKind kind) {
    facts.symbols.push_back(
        {.address = address, .size = size, .name = std::move(name), .kind = kind, .source = NameSource::heuristic});
  };
  std::map<Address, std::set<Address>> lineages;
  std::map<Address, std::vector<Holder>> holders;
  for (const auto& [type, found] : classes) {
    lineages[type] = lineage(classes, type);
    for (const Vtable& vtable : found.vtables) {
      const auto after = named.upper_bound(vtable.range.start);
      const bool has_name = after != named.begin() && (std::prev(after)->first == vtable.range.start ||
                                                       std::prev(after)->second > vtable.range.start);
      if (!has_name)
        add(vtable.range.start, vtable.range.size(), "vtable for " + found.name + offset_suffix(vtable, " "),
            SymbolKind::data);
      for (size_t slot = 0; slot < vtable.functions.size(); ++slot)
        holders[vtable.functions[slot]].push_back({type, &vtable, slot});
    }
  }
  for (const FunctionFacts& function : facts.functions) {
    const auto found = holders.find(function.entry);
    const Holder* holder =
        found == holders.end() || named.contains(function.entry) ? nullptr : definer(found->second, lineages);
    if (holder == nullptr) continue;
    add(function.entry, 0,
        fmt::format("{}::virtual_{}{}", classes.at(holder->type).name, holder->slot,
                    offset_suffix(*holder->vtable, "_")),
        SymbolKind::function);
  }
}

}  // namespace

std::optional<Address> function_at(Objects& objects, Address slot) {
  const Image& image = objects.image;
  if (image.bytes_at(slot).size() < objects.word) return std::nullopt;
  Address target = objects.pointer(slot);
  if (const std::string_view import = objects.import_at(slot); !import.empty()) {
    const bool is_data = import.starts_with("_ZTV") || import.starts_with("_ZTI") || import.starts_with("_ZTS");
    return is_data || import.contains("_personality_") ? std::nullopt : std::optional(Address());
  }
  if (image.relocatable && !std::ranges::binary_search(image.relocations, slot, {}, &Relocation::slot))
    return std::nullopt;
  const Section* section = image.section_at(target);
  if (target.value == 0 || section == nullptr || !section->executable) return std::nullopt;
  if (image.architecture == Architecture::arm) target.value &= ~uint64_t{1};
  return target;
}

}  // namespace rtti

void add_cpp_classes(const Image& image, ProgramDetails& details) {
  std::vector<CppClass> rows;
  for (const auto& [type, found] : rtti::read_classes(image, details.gaps)) {
    constexpr size_t most_bases = 16;
    CppClass& row = rows.emplace_back(CppClass{found.name});
    if (!found.bases.empty()) row.bases.emplace();
    for (const rtti::Base& base : std::span(found.bases).first(std::min(found.bases.size(), most_bases)))
      row.bases->push_back(base.name);
    if (found.bases.size() > most_bases)
      row.bases->push_back(fmt::format("and {} more", found.bases.size() - most_bases));
    if (found.vtables.empty()) continue;
    row.vtable = found.vtables.front().first_slot;
    row.virtual_functions = found.vtables.front().functions.size();
    if (found.vtables.size() > 1) row.more_vtables = found.vtables.size() - 1;
  }
  if (rows.empty()) return;
  std::ranges::stable_sort(rows, {}, [](const CppClass& row) {
    return std::tuple(rtti::is_standard(row), row.name.find_first_of("<($`") != std::string::npos, !row.vtable,
                      std::string_view(row.name));
  });
  details.cpp_classes = std::move(rows);
  details.rest_on(Confidence::inferred);
  details.limitations.emplace_back("cpp_classes are those with RTTI, and the end of each vtable is inferred");
}

ClassNamer read_class_names(const Image& image) {
  Gaps gaps;
  rtti::Classes classes = rtti::read_classes(image, gaps);
  return [classes = std::move(classes), gaps](CodeFacts& facts) {
    for (const std::string& gap : gaps) add_gap(facts.symbol_gaps, gap);
    rtti::add_class_names(classes, facts);
  };
}

}  // namespace rea::native

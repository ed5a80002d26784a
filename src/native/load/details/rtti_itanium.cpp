// A class's type information is an object of one of three classes of the C++ runtime, so it starts with a pointer into
// one of their three vtables. A vtable has a pointer to its class's information just before its first function.

#include <algorithm>
#include <array>
#include <unordered_map>

#include "native/load/demangle.h"
#include "native/load/details/parts.h"
#include "native/load/details/rtti.h"

namespace rea::native::rtti {
namespace {

enum class Kind : uint8_t { no_base, one_base, many_bases };
// In the order of the kinds.
constexpr auto runtime_classes =
    std::to_array<std::string_view>({"N10__cxxabiv117__class_type_infoE", "N10__cxxabiv120__si_class_type_infoE",
                                     "N10__cxxabiv121__vmi_class_type_infoE"});
constexpr std::string_view runtime_namespace = "N10__cxxabiv1";
constexpr std::string_view pure_virtual = "__cxa_pure_virtual";

using Kinds = std::unordered_map<Address, Kind>;

std::optional<Kind> kind_named(std::string_view name) {
  const auto* found = std::ranges::find(runtime_classes, name);
  return found == runtime_classes.end() ? std::nullopt
                                        : std::optional(static_cast<Kind>(found - runtime_classes.begin()));
}

// A star marks a class of an anonymous namespace.
std::string class_name(std::string_view mangled) {
  constexpr std::string_view prefix = "typeinfo name for ";
  if (mangled.starts_with('*')) mangled.remove_prefix(1);
  const std::string plain = demangled("_ZTS" + std::string(mangled));
  return row_text(plain.starts_with(prefix) ? std::string_view(plain).substr(prefix.size()) : mangled);
}

class Reader {
 public:
  Reader(const Image& image, Classes& classes)
      : image_(image), objects_(image, "C++ type information"), classes_(classes) {}

  void read() {
    Kinds names, vtables, types;
    for (const Address name : find_text(image_, runtime_namespace)) {
      if (const auto kind = kind_named(padded_text(clipped(image_.bytes_at(name), 0, 64)))) names.emplace(name, *kind);
    }
    add_imported_kinds(vtables, types);
    if (names.empty() && vtables.empty() && types.empty()) return;
    pointers_ = data_pointers(image_);
    // Where the runtime is linked in, its classes are found by name, and their vtables from them.
    vtables.merge(holders(holders(names, -word_), word_));
    types.merge(holders(vtables, 0));
    std::erase_if(types, [&](const auto& type) { return !has_name(type.first); });

    for (const auto& [type, kind] : std::map(types.begin(), types.end())) add_class(type, kind);
    for (const auto& [slot, target] : pointers_) {
      const auto found = classes_.find(target);
      if (found != classes_.end() && !is_in_type(slot)) add_vtable(found->second, slot);
    }
  }

 private:
  void add_imported_kinds(Kinds& vtables, Kinds& types) const {
    for (const Import& import : image_.imports) {
      const size_t prefix = import.name.find("_ZTV");
      const auto kind = prefix <= 1 ? kind_named(std::string_view(import.name).substr(prefix + 4)) : std::nullopt;
      if (!kind || import.slots.empty()) continue;
      if (const auto vtable = stand_in(image_, import)) vtables.emplace(*vtable + 2 * word_, *kind);
      for (const Address slot : std::span(import.slots).subspan(import.is_copied ? 1 : 0)) {
        const Section* section = image_.section_at(slot);
        if (section != nullptr && holds_data(*section)) types.emplace(slot, *kind);
      }
    }
  }

  // The slots that point to one of `targets`, each moved by `shift`.
  Kinds holders(const Kinds& targets, uint64_t shift) const {
    Kinds found;
    if (targets.empty()) return found;
    for (const auto& [slot, target] : pointers_) {
      if (const auto known = targets.find(target); known != targets.end()) found.emplace(slot + shift, known->second);
    }
    return found;
  }

  // Pointers to the runtime's vtables are found in other places too.
  bool has_name(Address type) {
    if (image_.bytes_at(type).size() < 2 * word_) return false;
    const Bytes name = image_.bytes_at(objects_.pointer(type + word_));
    return !name.empty() && std::string_view("*123456789NSZ").contains(static_cast<char>(name.front()));
  }

  std::string name_of_type(Address type) {
    std::string name = class_name(objects_.text(objects_.pointer(type + word_)));
    objects_.spend(name.size());
    return name;
  }

  Base base_at(Address slot) {
    const std::string_view import = objects_.import_at(slot);
    if (const size_t prefix = import.find("_ZTI"); prefix <= 1) {
      objects_.spend(import.size());
      return {class_name(import.substr(prefix + 4))};
    }
    const Address type = objects_.pointer(slot);
    return {has_name(type) ? name_of_type(type) : "?", type};
  }

  void add_class(Address type, Kind kind) {
    Class& added = classes_[type] = {name_of_type(type)};
    Address end = type + 2 * word_;
    if (kind == Kind::one_base) {
      added.bases.push_back(base_at(end));
      end = end + word_;
    } else if (kind == Kind::many_bases) {
      const uint64_t count = objects_.number(end + 4, 4);
      for (end = end + 8; added.bases.size() < count; end = end + 2 * word_) added.bases.push_back(base_at(end));
    }
    type_ranges_.push_back({type, end});
  }

  bool is_in_type(Address slot) const {
    const auto after = std::ranges::upper_bound(type_ranges_, slot, {}, &AddressRange::start);
    return after != type_ranges_.begin() && after[-1].contains(slot);
  }

  bool is_null(Address slot) const { return image_.pointer_at(slot) == Address(); }

  // GCC leaves the two slots of an abstract class's destructor empty. The header of a vtable that has no RTTI looks
  // the same, so the pair is passed only once, and only in a class that may be abstract.
  std::vector<Address> functions_from(Address slot) {
    std::vector<Address> functions;
    std::optional<size_t> empty_pair;
    bool may_be_abstract = !imports_pure_virtual_;
    for (;; slot = slot + word_) {
      if (!empty_pair && is_null(slot) && is_null(slot + word_) && function_at(objects_, slot + 2 * word_)) {
        empty_pair = functions.size();
        functions.resize(functions.size() + 2);
        slot = slot + 2 * word_;
      }
      const auto function = function_at(objects_, slot);
      if (!function) break;
      may_be_abstract |= objects_.import_at(slot) == pure_virtual;
      functions.push_back(*function);
    }
    if (empty_pair && !may_be_abstract) functions.resize(*empty_pair);
    return functions;
  }

  void add_vtable(Class& owner, Address type_slot) {
    constexpr int64_t largest_object = 1 << 24;
    const Address start = type_slot - word_;
    if (image_.bytes_at(start).size() < 2 * word_ || !image_.pointer_at(start) ||
        std::ranges::binary_search(image_.relocations, start, {}, &Relocation::slot))
      return;
    const int64_t to_top = objects_.signed_number(start, word_);
    if (to_top > 0 || to_top < -largest_object) return;
    Vtable vtable{{start, {}}, type_slot + word_, static_cast<uint64_t>(-to_top)};
    vtable.functions = functions_from(vtable.first_slot);
    vtable.range.end = vtable.first_slot + word_ * vtable.functions.size();
    if (!vtable.functions.empty()) owner.vtables.push_back(std::move(vtable));
  }

  const Image& image_;
  Objects objects_;
  const uint64_t word_ = objects_.word;
  // A program at a fixed address points to a stub instead, and MinGW's to a thunk.
  const bool imports_pure_virtual_ = std::ranges::any_of(
      image_.imports, [](const Import& import) { return import.name == pure_virtual && import.slots.size() > 1; });
  Classes& classes_;
  std::vector<Relocation> pointers_;
  std::vector<AddressRange> type_ranges_;  // in order
};

}  // namespace

void read_itanium(const Image& image, Classes& classes) { Reader(image, classes).read(); }

}  // namespace rea::native::rtti

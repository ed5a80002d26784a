// Before each vftable is a pointer to a locator, which names the class's descriptor and the list of all its bases.
// A descriptor holds the class's mangled name. In 64-bit code these refer to each other by RVA.

#include <unordered_map>

#include "native/load/demangle.h"
#include "native/load/details/parts.h"
#include "native/load/details/rtti.h"

namespace rea::native::rtti {
namespace {

constexpr std::string_view name_prefix = ".?A";
constexpr uint64_t offset_field = 4, descriptor_field = 12, hierarchy_field = 16, self_field = 20;

// ".?AVCircle@shapes@@" is demangled as the name of its vftable would be.
std::string class_name(std::string_view mangled) {
  std::string plain =
      demangled("??_7" + std::string(mangled.substr(std::min(mangled.size(), name_prefix.size() + 1))) + "6B@");
  const size_t end = plain.rfind("::`vftable'");
  if (end == std::string::npos) return row_text(mangled);
  plain.resize(end);
  return row_text(plain.starts_with("const ") ? plain.substr(6) : plain);
}

class Reader {
 public:
  Reader(const Image& image, Classes& classes)
      : image_(image), objects_(image, "C++ type information"), classes_(classes) {}

  void read() {
    for (const Address name : find_text(image_, name_prefix)) add_descriptor(name);
    if (classes_.empty()) return;
    for (const Section& section : image_.sections) {
      if (holds_data(section)) find_locators(section);
    }
    for (const auto& [slot, target] : data_pointers(image_)) {
      if (const auto locator = locators_.find(target); locator != locators_.end())
        add_vtable(*locator->second, slot, target);
    }
  }

 private:
  bool is_wide() const { return objects_.word == 8; }
  Address referred(uint64_t field) const { return is_wide() ? image_.base + field : Address{field}; }
  Address reference_at(Address field) { return referred(objects_.number(field, 4)); }

  void add_descriptor(Address name) {
    const Address descriptor = name - 2 * objects_.word;
    if (descriptor.value % 4 != 0 || image_.pointer_at(descriptor + objects_.word) != Address()) return;
    const std::string_view mangled = objects_.text(name);
    if ((mangled.starts_with(".?AV") || mangled.starts_with(".?AU")) && mangled.ends_with('@'))
      classes_[descriptor] = {class_name(mangled)};
  }

  void find_locators(const Section& section) {
    const AddressRange descriptors{classes_.begin()->first, classes_.rbegin()->first + 1};
    ByteReader fields(section.bytes, "data");
    for (uint64_t offset = 0; offset + self_field + (is_wide() ? 4 : 0) <= section.bytes.size(); offset += 4) {
      const Address locator = section.range.start + offset,
                    descriptor = referred(fields.seek(offset + descriptor_field).u32());
      if (!descriptors.contains(descriptor) || fields.seek(offset).u32() != (is_wide() ? 1 : 0)) continue;
      const auto owner = classes_.find(descriptor);
      if (owner != classes_.end() &&
          (is_wide() ? referred(fields.seek(offset + self_field).u32()) == locator : lists_itself(locator)))
        locators_.emplace(locator, &owner->second);
    }
  }

  // The first of a class's bases is the class.
  bool lists_itself(Address locator) const {
    const auto follow = [&](Address field) { return image_.pointer_at(field).value_or(Address()); };
    return follow(follow(follow(follow(locator + hierarchy_field) + 12))) == follow(locator + descriptor_field);
  }

  // The list is a tree in preorder, each entry with the count of those below it.
  void add_bases(Address hierarchy) {
    struct Parent {
      Class* owner;  // null if its bases are known
      uint64_t last;
    };
    const uint64_t count = objects_.number(hierarchy + 8, 4);
    const Address list = reference_at(hierarchy + 12);
    std::vector<Parent> parents;
    for (uint64_t index = 0; index < count; ++index) {
      const Address entry = reference_at(list + 4 * index);
      const auto type = classes_.find(reference_at(entry));
      if (type == classes_.end()) return;
      while (!parents.empty() && parents.back().last < index) parents.pop_back();
      if (!parents.empty() && parents.back().owner != nullptr) {
        objects_.spend(type->second.name.size());
        parents.back().owner->bases.push_back({type->second.name, type->first});
      }
      parents.push_back({type->second.bases.empty() ? &type->second : nullptr, index + objects_.number(entry + 4, 4)});
    }
  }

  void add_vtable(Class& owner, Address locator_slot, Address locator) {
    const Address first = locator_slot + objects_.word;
    Vtable vtable{{first, first}, first, objects_.number(locator + offset_field, 4)};
    while (const auto function = function_at(objects_, vtable.range.end)) {
      vtable.functions.push_back(*function);
      vtable.range.end = vtable.range.end + objects_.word;
    }
    if (vtable.functions.empty()) return;
    if (owner.vtables.empty()) add_bases(reference_at(locator + hierarchy_field));
    owner.vtables.push_back(std::move(vtable));
  }

  const Image& image_;
  Objects objects_;
  Classes& classes_;
  std::unordered_map<Address, Class*> locators_;
};

}  // namespace

void read_microsoft(const Image& image, Classes& classes) { Reader(image, classes).read(); }

}  // namespace rea::native::rtti

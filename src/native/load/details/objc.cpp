// The tables from which Objective-C's 64-bit runtime builds its classes. Stripping leaves them.

#include <fmt/core.h>

#include <set>

#include "native/load/details/objects.h"
#include "native/load/details/parts.h"

namespace rea::native {
namespace {

// Offsets in a class, in its read-only part, and in a category.
constexpr uint64_t superclass_field = 8, read_only_field = 32;
constexpr uint64_t name_field = 24, methods_field = 32, protocols_field = 40;
constexpr uint64_t category_class = 8, category_methods = 16, category_class_methods = 24, category_protocols = 32;

struct Method {
  Address code;
  std::string name;
};

class ClassReader {
 public:
  ClassReader(const Image& image, Gaps& gaps) : objects_(image, "Objective-C's tables"), gaps_(gaps) {
    for_each_in("__objc_classlist", [&](Address entry) { add_class(entry); });
    for_each_in("__objc_catlist", [&](Address entry) { add_category(entry); });
  }

  std::vector<ObjcClass> classes;
  std::vector<Method> methods;

  std::set<std::string> selectors() {
    std::set<std::string> names;
    for_each_in("__objc_selrefs", [&](Address name) { names.insert(row_text(objects_.text(name))); });
    return names;
  }

 private:
  void for_each_in(std::string_view list, const auto& read) {
    constexpr size_t most_damaged = 100;
    const Section* section = objects_.image.section_named(list);
    size_t damaged = 0;
    for (uint64_t offset = 0; section != nullptr && offset + 8 <= section->bytes.size(); offset += 8) {
      damaged += attempt(gaps_, [&] { read(objects_.pointer(section->range.start + offset)); }) ? 0 : 1;
      if (damaged == most_damaged) return add_gap(gaps_, fmt::format("the rest of {} is not read", list));
    }
  }

  // Swift sets the low bits.
  Address read_only_part(Address object) { return {objects_.pointer(object + read_only_field).value & ~uint64_t{7}}; }

  std::string class_name(Address object) {
    return row_text(objects_.text(objects_.pointer(read_only_part(object) + name_field)));
  }

  std::optional<std::string> class_at(Address slot) {
    constexpr std::string_view prefix = "OBJC_CLASS_$_";
    if (const std::string_view import = objects_.import_at(slot); !import.empty())
      return row_text(import.substr(import.starts_with(prefix) ? prefix.size() : 0));
    const Address object = objects_.pointer(slot);
    return object.value == 0 ? std::nullopt : std::optional(class_name(object));
  }

  void add_class(Address object) {
    ObjcClass& row = classes.emplace_back(ObjcClass{class_name(object), object});
    row.superclass = class_at(object + superclass_field);
    add_protocols(row, read_only_part(object) + protocols_field);
    add_methods(row, '-', read_only_part(object) + methods_field);
    add_methods(row, '+', read_only_part(objects_.pointer(object)) + methods_field);
  }

  void add_category(Address category) {
    const std::string name = fmt::format("{}({})", class_at(category + category_class).value_or("?"),
                                         row_text(objects_.text(objects_.pointer(category))));
    ObjcClass& row = classes.emplace_back(ObjcClass{name, category});
    add_protocols(row, category + category_protocols);
    add_methods(row, '-', category + category_methods);
    add_methods(row, '+', category + category_class_methods);
  }

  void add_protocols(ObjcClass& row, Address slot) {
    constexpr uint64_t most_protocols = 32;
    const Address list = objects_.pointer(slot);
    const uint64_t count = list.value == 0 ? 0 : objects_.number(list, 8);
    if (count != 0) row.protocols.emplace();
    for (uint64_t index = 1; index <= std::min(count, most_protocols); ++index)
      row.protocols->push_back(row_text(objects_.text(objects_.pointer(objects_.pointer(list + 8 * index) + 8))));
    if (count > most_protocols) row.protocols->push_back(fmt::format("and {} more", count - most_protocols));
  }

  // A method is a name, a signature and its code: three pointers, or three offsets from where each stands.
  void add_methods(ObjcClass& row, char sign, Address slot) {
    constexpr uint32_t has_offsets = 0x80000000, size_mask = 0xfffc;
    const Address list = objects_.pointer(slot);
    if (list.value == 0) return;
    const uint64_t header = objects_.number(list, 4), count = objects_.number(list + 4, 4);
    const bool is_relative = (header & has_offsets) != 0;
    if ((header & size_mask) < (is_relative ? 12 : 24))
      throw damaged(fmt::format("the Objective-C methods at {} have {} bytes each", hex(list), header & size_mask));
    const auto relative = [&](Address field) { return field + objects_.signed_number(field, 4); };
    for (uint64_t index = 0; index < count; ++index, ++row.methods) {
      const Address method = list + 8 + index * (header & size_mask);
      const std::string_view selector = objects_.text(objects_.pointer(is_relative ? relative(method) : method));
      objects_.spend(row.name.size());
      methods.push_back({is_relative ? relative(method + 8) : objects_.pointer(method + 16),
                         fmt::format("{}[{} {}]", sign, row.name, selector)});
    }
  }

  Objects objects_;
  Gaps& gaps_;
};

bool has_objc(const Image& image) {
  return image.format == Format::mach_o && image.section_named("__objc_imageinfo") != nullptr;
}

}  // namespace

void add_objc_classes(const Image& image, ProgramDetails& details) {
  if (!has_objc(image)) return;
  ClassReader reader(image, details.gaps);
  const std::set<std::string> selectors = reader.selectors();
  details.objc_classes = std::move(reader.classes);
  details.objc_selectors.emplace(selectors.begin(), selectors.end());
}

void add_objc_methods(const Image& image, Names& names) {
  if (!has_objc(image)) return;
  ClassReader reader(image, names.gaps);
  for (auto& [code, name] : reader.methods) {
    if (image.is_executable(code))
      names.symbols.push_back(
          {.address = code, .name = std::move(name), .kind = SymbolKind::function, .source = NameSource::heuristic});
  }
}

}  // namespace rea::native

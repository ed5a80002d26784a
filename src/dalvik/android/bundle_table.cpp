// resources.pb: packages, their types, their entries and their values. The first three each have an id, then a name,
// then their parts.

#include "dalvik/android/configuration.h"
#include "dalvik/android/table_forms.h"

namespace rea::dalvik::android {
namespace {

enum TableField { package_field = 2, last_table_field = 5 };
enum PartField { id_field = 1, name_field, parts_field, values_field = 6 };

uint32_t id_of(const Message& part) { return part.message(id_field).scalar(1); }
uint32_t target_of(const Message& reference) { return reference.scalar(2); }

void read_attribute(const Message& attribute, std::vector<BagItem>& bag) {
  enum Field { formats = 1, least, most, symbols };
  bag.push_back({first_attribute_key, {ValueType::decimal, attribute.scalar(formats)}});
  if (attribute.scalar(least) != 0x80000000)
    bag.push_back({first_attribute_key + 1, {ValueType::decimal, attribute.scalar(least)}});
  if (attribute.scalar(most) != 0x7fffffff)
    bag.push_back({first_attribute_key + 2, {ValueType::decimal, attribute.scalar(most)}});
  for (const Bytes bytes : attribute.repeated(symbols)) {
    const Message symbol(bytes);
    bag.push_back({target_of(symbol.message(3)), {ValueType::decimal, symbol.scalar(4)}});
  }
}

void read_bag(const Message& compound, Resource& resource) {
  enum Kind { attribute = 1, style, array = 4, plural };
  std::vector<BagItem>& bag = resource.bag.emplace();
  if (compound.has(attribute)) read_attribute(compound.message(attribute), bag);
  if (const uint32_t parent = target_of(compound.message(style).message(1)); parent != 0)
    resource.value = {ValueType::reference, parent};
  for (const Bytes bytes : compound.message(style).repeated(3)) {
    const Message entry(bytes);
    bag.push_back({target_of(entry.message(3)), value_of_item(entry.message(4))});
  }
  for (uint32_t key = first_array_key; const Bytes bytes : compound.message(array).repeated(1))
    bag.push_back({key++, value_of_item(Message(bytes).message(3))});
  for (const Bytes bytes : compound.message(plural).repeated(1)) {
    // Here `other` comes after zero, one, two, few and many. Among the keys it comes before them.
    const Message entry(bytes);
    bag.push_back({first_plural_key + (entry.scalar(3) + 1) % 6, value_of_item(entry.message(4))});
  }
}

class TableReader {
 public:
  TableReader(Bytes file, const ResourceVisitor& visitor, Gaps& gaps)
      : allowance_(file, "the resource table"), visitor_(visitor), gaps_(gaps) {}

  void read(const Message& table) {
    for_each(table, package_field, [&](const Message& package) {
      const uint32_t package_id = id_of(package);
      for_each(package, parts_field, [&](const Message& type) { read_type(package_id, type); });
    });
  }

 private:
  void for_each(const Message& whole, uint64_t field, const auto& read) {
    for (const Bytes bytes : whole.repeated(field)) native::attempt(gaps_, [&] { read(Message(bytes)); });
  }

  void read_type(uint32_t package_id, const Message& type) {
    const std::string_view type_name = as_text(type.bytes(name_field));
    if (type_name == "styleable" || type_name == "macro") return;  // they exist only while an app is built
    const uint32_t first_id = package_id << 24 | (id_of(type) & 0xff) << 16;
    for_each(type, parts_field, [&](const Message& entry) {
      const uint32_t id = first_id | (id_of(entry) & 0xffff);
      const std::string_view name = as_text(entry.bytes(name_field));
      for_each(entry, values_field, [&](const Message& variant) { read_variant(id, type_name, name, variant); });
    });
  }

  void read_variant(uint32_t id, std::string_view type, std::string_view name, const Message& variant) {
    enum ValueField { item = 4, compound };
    std::string configuration = configuration_text(variant.message(1));
    if (!visitor_.wants(id, configuration)) return;
    allowance_.spend(type.size() + name.size());
    Resource resource{id, std::string(type), std::string(name), std::move(configuration)};
    const Message value = variant.message(2);
    if (value.has(compound)) {
      read_bag(value.message(compound), resource);
    } else {
      resource.value = value_of_item(value.message(item));
    }
    visitor_.take(std::move(resource));
  }

  native::Allowance allowance_;
  const ResourceVisitor& visitor_;
  Gaps& gaps_;
};

}  // namespace

bool is_bundle_table(Bytes file) {
  bool is_table = false;
  if (!as_text(file).starts_with('\x0a') && !as_text(file).starts_with('\x12')) return false;
  Gaps ignored;
  native::attempt(ignored, [&] {
    const Message table(file);
    if (!table.has_only_parts_to(last_table_field)) return;
    const Message package = table.message(package_field), type = package.message(parts_field);
    is_table = package.has_only_parts_to(parts_field) && package.has(id_field) && package.has(name_field) &&
               type.has_only_parts_to(parts_field) && id_of(type) != 0 && type.message(parts_field).has(name_field);
  });
  return is_table;
}

void read_bundle_table(Bytes file, const ResourceVisitor& visitor, Gaps& gaps) {
  TableReader(file, visitor, gaps).read(Message(file));
}

}  // namespace rea::dalvik::android

#include "dalvik/android/lines.h"

#include <fmt/core.h>

#include "base/text.h"
#include "dalvik/android/manifest.h"

namespace rea::dalvik::android {
namespace {

std::string shown(const Value& value, const ResourceNamer& name) {
  return value.type == ValueType::string ? in_quotes(value.text) : value_text(value, name);
}

// The name that Android goes by. One that only looks like Android's is marked.
std::string name_of(const XmlAttribute& attribute) {
  if (const std::string_view known = attribute_name(attribute.id); !known.empty())
    return fmt::format("android:{}", known);
  const std::string name = attribute.name.empty() && attribute.id != 0 ? id_text(attribute.id) : attribute.name;
  if (attribute.prefix == "android" && attribute.id == 0) return fmt::format("android:{}(no id)", name);
  return attribute.prefix.empty() ? name : attribute.prefix + ':' + name;
}

std::string bag_text(const Resource& resource, const ResourceNamer& name) {
  constexpr std::array own_keys{"formats", "min", "max", "l10n", "other", "zero", "one", "two", "few", "many"};
  constexpr size_t longest = 1 << 20;
  const bool is_array =
      resource.type == "array" || (!resource.bag->empty() && resource.bag->front().key == first_array_key);
  std::string items;
  for (const auto& [key, value] : *resource.bag) {
    if (!items.empty()) items += ", ";
    if (items.size() > longest) return fmt::format("{}{}...", is_array ? '[' : '{', items);
    const uint32_t own = key - first_attribute_key;
    if (!is_array) items += (own < own_keys.size() ? own_keys[own] : name(key)) + ": ";
    items += shown(value, name);
  }
  const std::string parent = resource.value.is_reference() ? shown(resource.value, name) + " + " : "";
  return parent + (is_array ? '[' + items + ']' : '{' + items + '}');
}

void fail_at(const Gaps& gaps) {
  if (!gaps.empty()) throw native::damaged(joined(gaps, "; "));
}

}  // namespace

void xml_lines(Bytes file, const AddLine& add) {
  constexpr size_t deepest_indent = 40;
  Gaps gaps;
  for (const XmlNode& node : read_xml(file, gaps)) {
    std::string line(2 * std::min(node.depth, deepest_indent), ' ');
    line += node.is_text ? in_quotes(trimmed(node.name)) : '<' + escaped(node.name);
    for (const XmlAttribute& attribute : node.attributes) {
      const bool is_source_text = attribute.id == 0 && attribute.raw && attribute.value.type == ValueType::string;
      line += fmt::format(" {}={}", escaped(name_of(attribute)),
                          is_source_text ? in_quotes(*attribute.raw) : shown(attribute.value, id_text));
    }
    add(node.is_text ? line : line + '>');
  }
  fail_at(gaps);
}

void table_lines(Bytes file, const AddLine& add) {
  Gaps gaps;
  ResourceTable table;
  table.add(file, gaps);
  const ResourceNamer name = [&](uint32_t id) { return escaped(table.name_of(id)); };
  const auto add_resource = [&](const Resource& resource) {
    const std::string where = resource.configuration.empty() ? "" : " [" + escaped(resource.configuration) + ']';
    add(fmt::format("{} {}/{}{} = {}", id_text(resource.id), escaped(resource.type), escaped(resource.name), where,
                    resource.bag ? bag_text(resource, name) : shown(resource.value, name)));
  };
  for (const auto& [id, resource] : table.entries()) add_resource(resource);
  // Once there is no room for lines, the rest is not decoded.
  bool is_full = false;
  const auto is_other = [&](uint32_t id, const std::string& configuration) {
    const Resource* listed = is_full ? nullptr : table.find(id);
    return listed != nullptr && listed->configuration != configuration;
  };
  read_resources(
      file,
      {is_other, [&](const Resource& resource) { is_full = !native::attempt(gaps, [&] { add_resource(resource); }); }},
      gaps);
  fail_at(gaps);
}

}  // namespace rea::dalvik::android

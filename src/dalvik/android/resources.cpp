#include "dalvik/android/resources.h"

#include "dalvik/android/table_forms.h"

namespace rea::dalvik::android {

bool is_resource_table(Bytes file) { return is_chunked_table(file) || is_bundle_table(file); }

void read_resources(Bytes file, const ResourceVisitor& visitor, Gaps& gaps) {
  if (is_chunked_table(file)) return read_chunked_table(file, visitor, gaps);
  native::attempt(gaps, [&] { read_bundle_table(file, visitor, gaps); });
}

void ResourceTable::add(Bytes file, Gaps& gaps) {
  const auto wants = [&](uint32_t id, const std::string& configuration) {
    const auto known = entries_.find(id);
    if (known == entries_.end()) return true;
    if (known->second.configuration == configuration) return false;
    known->second.varies = true;
    return configuration.empty();
  };
  const auto take = [&](Resource resource) {
    Entry& entry = entries_[resource.id];
    static_cast<Resource&>(entry) = std::move(resource);
  };
  read_resources(file, {wants, take}, gaps);
}

const ResourceTable::Entry* ResourceTable::find(uint32_t id) const {
  const auto found = entries_.find(id);
  return found != entries_.end() ? &found->second : nullptr;
}

std::string ResourceTable::name_of(uint32_t id) const {
  const Entry* entry = find(id);
  return entry != nullptr && !entry->name.empty() ? entry->type + '/' + entry->name : id_text(id);
}

ResourceTable::Resolved ResourceTable::resolve(const Value& value) const {
  constexpr int most_steps = 20;  // as in Android
  Resolved resolved{&value};
  for (int step = 0; step < most_steps && resolved.value->is_reference(); ++step) {
    const Entry* entry = find(resolved.value->data);
    if (entry == nullptr || entry->bag) break;
    resolved = {&entry->value, resolved.varies || entry->varies};
  }
  return resolved;
}

}  // namespace rea::dalvik::android

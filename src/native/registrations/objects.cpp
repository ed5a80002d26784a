#include "native/registrations/objects.h"

#include <algorithm>
#include <ranges>

namespace rea::native::registrations {

ObjectId Objects::add(Object object) {
  objects_.push_back(std::move(object));
  owned_.emplace_back();
  return objects_.size() - 1;
}

ObjectId Objects::add_function(Object function) {
  function.is_function = true;
  const ObjectId id = add(std::move(function));
  set(id, "prototype", add());
  return id;
}

void Objects::set(std::optional<ObjectId> owner, std::optional<std::string> name, std::optional<ObjectId> value,
                  Property::Kind kind) {
  if (!owner) return;
  owned_[*owner].push_back(properties_.size());
  properties_.push_back({*owner, std::move(name), value ? *value : add(), kind});
}

std::optional<ObjectId> Objects::get(std::optional<ObjectId> owner, const std::optional<std::string>& name) const {
  if (!owner || !name) return std::nullopt;
  const std::vector<size_t>& owned = owned_[*owner];
  const auto last = std::find_if(owned.rbegin(), owned.rend(), [&](size_t number) {
    return properties_[number].kind == Property::Kind::value && properties_[number].name == name;
  });
  return last == owned.rend() ? std::nullopt : std::optional(properties_[*last].value);
}

std::vector<Property> Objects::properties_of(ObjectId owner) const {
  std::vector<Property> found;
  for (const size_t number : owned_[owner]) found.push_back(properties_[number]);
  return found;
}

std::optional<std::string> Objects::text_of(std::optional<ObjectId> id) const {
  return id && !objects_[*id].is_function ? objects_[*id].text : std::nullopt;
}

void Objects::rewind(Host::Mark mark) {
  for (; properties_.size() > mark.second; properties_.pop_back()) owned_[properties_.back().owner].pop_back();
  objects_.resize(mark.first);
  owned_.resize(mark.first);
}

// Breadth first, so that what an object holds is named by the shortest path to it.
void Objects::name_all(ObjectId root, const std::string& name, bool is_exported, std::vector<Named>& named) const {
  constexpr size_t longest_path = 8192;
  std::set<ObjectId> opened;
  std::vector<std::pair<std::string, ObjectId>> queue{{name, root}};
  for (size_t next = 0; next < queue.size(); ++next) {
    const auto [path, id] = queue[next];
    if (objects_[id].is_function) named.push_back({path, id, is_exported});
    if (!opened.insert(id).second || path.size() > longest_path) continue;
    std::map<std::pair<std::string, Property::Kind>, ObjectId> latest;
    for (const Property& property : properties_of(id)) {
      if (property.name) latest[{*property.name, property.kind}] = property.value;
    }
    for (const auto& [key, value] : latest)
      queue.emplace_back(path.empty() ? key.first : path + "." + key.first, value);
  }
}

std::vector<Objects::Named> Objects::functions_under(ObjectId exports) const {
  std::vector<Named> named;
  name_all(exports, "", true, named);
  // A class may be kept aside, for the instances that other functions return.
  for (const ObjectId id : functions_besides(named)) {
    std::optional<std::string> name = objects_[id].is_class ? objects_[id].text : std::nullopt;
    for (const Property& property : properties_of(id)) {
      if (property.kind == Property::Kind::class_name) name = text_of(property.value);
    }
    if (name && !owned_[prototype_of(id)].empty()) name_all(id, *name, false, named);
  }
  return named;
}

std::vector<ObjectId> Objects::functions_besides(const std::vector<Named>& named) const {
  std::vector<bool> is_named(objects_.size());
  for (const Named& row : named) is_named[row.function] = true;
  std::vector<ObjectId> rest;
  for (ObjectId id = 0; id < objects_.size(); ++id) {
    if (objects_[id].is_function && !is_named[id]) rest.push_back(id);
  }
  return rest;
}

}  // namespace rea::native::registrations

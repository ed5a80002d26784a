#include "native/registrations/objects.h"

#include <fmt/core.h>

#include <utility>

namespace rea::native::registrations {

ObjectId Objects::add(Object object) {
  work_ += 16;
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
  work_ += 16 + (name ? name->size() : 0);
  std::optional<size_t> replaces;
  if (name) {
    const auto [entry, is_new] = latest_.try_emplace({*owner, *name, kind}, properties_.size());
    if (!is_new) replaces = std::exchange(entry->second, properties_.size());
  }
  properties_.push_back({*owner, std::move(name), value ? *value : add(), kind, replaces});
}

std::optional<ObjectId> Objects::get(std::optional<ObjectId> owner, const std::optional<std::string>& name) const {
  if (!owner || !name) return std::nullopt;
  const auto found = latest_.find({*owner, *name, Property::Kind::value});
  return found == latest_.end() ? std::nullopt : std::optional(properties_[found->second].value);
}

std::vector<Property> Objects::properties_of(ObjectId owner) const {
  std::vector<Property> found;
  for (const size_t number : owned_[owner]) found.push_back(properties_[number]);
  work_ += found.size();
  return found;
}

std::optional<std::string> Objects::text_of(std::optional<ObjectId> id) const {
  return id && !objects_[*id].is_function ? objects_[*id].text : std::nullopt;
}

void Objects::rewind(Host::Mark mark) {
  for (; properties_.size() > mark.second; properties_.pop_back()) {
    const Property& last = properties_.back();
    owned_[last.owner].pop_back();
    if (last.name && last.replaces) latest_[{last.owner, *last.name, last.kind}] = *last.replaces;
    if (last.name && !last.replaces) latest_.erase({last.owner, *last.name, last.kind});
  }
  objects_.resize(mark.first);
  owned_.resize(mark.first);
}

// Breadth first, so that what an object holds is named by the shortest path to it.
void Objects::name_all(Named root, std::set<ObjectId>& opened, std::vector<Named>& named) const {
  constexpr size_t longest_prefix = 512;
  std::vector<Named> queue{std::move(root)};
  for (size_t next = 0; next < queue.size(); ++next) {
    const auto [path, id, is_exported] = queue[next];
    work_ += 8 + path.size();
    if (objects_[id].is_function) named.push_back(queue[next]);
    if (path.size() > longest_prefix || !opened.insert(id).second) continue;
    for (auto entry = latest_.lower_bound({id, "", {}}); entry != latest_.end(); ++entry) {
      const auto& [owner, name, kind] = entry->first;
      if (owner != id) break;
      queue.push_back(
          {path.empty() ? name : fmt::format("{}.{}", path, name), properties_[entry->second].value, is_exported});
    }
  }
}

std::vector<Objects::Named> Objects::functions_under(ObjectId exports) const {
  std::vector<Named> named;
  std::set<ObjectId> opened;
  name_all({"", exports, true}, opened, named);
  // A class may be kept aside, for the instances that other functions return.
  for (const ObjectId id : functions_besides(named)) {
    std::optional<std::string> name = objects_[id].is_class ? objects_[id].text : std::nullopt;
    for (const Property& property : properties_of(id)) {
      if (property.kind == Property::Kind::class_name) name = text_of(property.value);
    }
    if (name && !owned_[prototype_of(id)].empty()) name_all({*name, id, false}, opened, named);
  }
  return named;
}

std::vector<ObjectId> Objects::functions_besides(const std::vector<Named>& named) const {
  std::vector<bool> is_named(objects_.size());
  for (const Named& row : named) is_named[row.function] = true;
  for (const Property& property : properties_) {
    if (property.replaces) is_named[properties_[*property.replaces].value] = true;
  }
  work_ += objects_.size() + properties_.size();
  std::vector<ObjectId> rest;
  for (ObjectId id = 0; id < objects_.size(); ++id) {
    if (objects_[id].is_function && !is_named[id]) rest.push_back(id);
  }
  return rest;
}

}  // namespace rea::native::registrations

#include "dalvik/android/app.h"

#include <mutex>

#include "base/text.h"
#include "dalvik/android/declarations.h"

namespace rea::dalvik::android {
namespace {

// As in the class R, where a dot in a name becomes an underscore. Shrinkers give every resource the same name, or none.
std::string java_name(const Resource& resource) {
  const bool is_stripped =
      resource.name.empty() || resource.name == "0_resource_name_obfuscated" || resource.name == "(name removed)";
  std::string name = is_stripped ? id_text(resource.id) : resource.name;
  std::ranges::replace(name, '.', '_');
  return "R." + resource.type + '.' + name;
}

std::optional<std::string> text_in(const Value& value) {
  return value.type == ValueType::string ? std::optional(value.text) : std::nullopt;
}

std::optional<std::string> text_in(const Resource& resource) {
  if (!resource.bag) return text_in(resource.value);
  std::vector<std::string> items;
  for (const BagItem& item : *resource.bag) {
    if (item.value.type == ValueType::string) items.push_back(item.value.text);
  }
  return items.empty() ? std::nullopt : std::optional(joined(items, "\n"));
}

}  // namespace

struct App::State {
  std::vector<AppFile> files;
  std::once_flag once;
  Declarations declared;
};

App::App(std::span<const AppFile> files) : state_(std::make_unique<State>()) {
  state_->files.assign(files.begin(), files.end());
}

App::~App() = default;

const App::State& App::read() const {
  std::call_once(state_->once, [&] { state_->declared = Declarations(state_->files); });
  return *state_;
}

std::optional<std::string> App::resource_name(uint32_t id) const {
  const Resource* resource = read().declared.resources.find(id);
  return resource != nullptr ? std::optional(java_name(*resource)) : std::nullopt;
}

std::optional<std::string> App::resource_text(uint32_t id) const {
  const ResourceTable& table = read().declared.resources;
  const Resource* resource = table.find(id);
  return resource != nullptr && !resource->bag ? text_in(*table.resolve(resource->value).value) : std::nullopt;
}

std::vector<NamedResource> App::resources() const {
  std::vector<NamedResource> all;
  for (const auto& [id, resource] : read().declared.resources.entries())
    all.push_back({id, java_name(resource), text_in(resource)});
  return all;
}

std::vector<DeclaredClass> App::components() const {
  std::vector<DeclaredClass> classes;
  const std::optional<Manifest>& manifest = read().declared.manifest;
  if (!manifest) return classes;
  if (manifest->app.application) classes.push_back({*manifest->app.application, "application"});
  for (const Component& component : manifest->components) {
    if (!component.alias) classes.push_back({component.name, component.kind});
  }
  return classes;
}

std::vector<std::string> App::gaps() const { return read().declared.gaps; }

std::optional<PackageName> package_of(Bytes manifest) {
  Gaps ignored;
  const std::optional<Manifest> read = read_manifest(manifest, {}, ignored);
  return read ? std::optional(PackageName{read->app.package, read->app.split.value_or("")}) : std::nullopt;
}

}  // namespace rea::dalvik::android

#include "dalvik/android/manifest.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace rea::dalvik::android {
namespace {

using Text = std::optional<std::string>;

class ManifestReader {
 public:
  ManifestReader(std::span<const XmlNode> nodes, const ResourceTable& resources, const Manifest* base)
      : nodes_(nodes), resources_(resources), base_(base) {}

  Manifest read() && {
    const XmlNode& root = nodes_.front();
    AppFacts& app = manifest_.app;
    app.package = plain_attribute(root, "package").value_or("");
    app.split = plain_attribute(root, "split");
    app.version_name = text(root, "versionName");
    app.version_code = number(root, "versionCode", 0);
    app.shared_user_id = text(root, "sharedUserId");
    app.min_sdk = base_ != nullptr ? base_->app.min_sdk : 1;
    app.target_sdk = base_ != nullptr ? base_->app.target_sdk : 1;
    const XmlNode* application = nullptr;
    for (const XmlNode* child : children(root)) {
      if (child->name == "application" && application == nullptr) application = child;
      if (child->name == "uses-sdk" && base_ == nullptr) {
        app.min_sdk = number(*child, "minSdkVersion", 1);
        app.target_sdk = number(*child, "targetSdkVersion", app.min_sdk);
      }
      read_permission(*child);
    }
    read_application(application != nullptr ? *application : XmlNode());
    if (application != nullptr) {
      for (const XmlNode* child : children(*application)) read_component(*child);
    }
    return std::move(manifest_);
  }

 private:
  std::vector<const XmlNode*> children(const XmlNode& parent) const {
    std::vector<const XmlNode*> found;
    for (const XmlNode& node : nodes_.subspan(&parent - nodes_.data() + 1)) {
      if (node.depth <= parent.depth) break;
      if (node.depth == parent.depth + 1 && !node.is_text) found.push_back(&node);
    }
    return found;
  }

  // These few are found by name, and their source text outweighs their value.
  static Text plain_attribute(const XmlNode& element, std::string_view name) {
    for (const XmlAttribute& attribute : element.attributes) {
      if (attribute.name != name || !attribute.prefix.empty()) continue;
      const std::string text = attribute.raw.value_or(attribute.value.text);
      return text.empty() ? Text() : shortened(text, longest_text);
    }
    return std::nullopt;
  }

  static const Value* find(const XmlNode& element, std::string_view name) {
    for (const XmlAttribute& attribute : element.attributes) {
      if (attribute_name(attribute.id) != name) continue;
      const Value& value = attribute.value;
      return value.type == ValueType::null || (value.is_reference() && value.data == 0) ? nullptr : &value;
    }
    return nullptr;
  }

  std::string shown(const Value& value) const {
    if (value.type == ValueType::string) return shortened(value.text, longest_text);
    return shortened(value_text(value, [&](uint32_t id) { return resources_.name_of(id); }), longest_text);
  }

  Text text(const XmlNode& element, std::string_view name) const {
    const Value* value = find(element, name);
    return value != nullptr ? Text(shown(*resources_.resolve(*value).value)) : std::nullopt;
  }

  Observed<uint64_t> number(const XmlNode& element, std::string_view name, Observed<uint64_t> otherwise) const {
    const Value* given = find(element, name);
    if (given == nullptr) return otherwise;
    const auto [value, varies] = resources_.resolve(*given);
    return value->is_integer() && !varies ? Observed<uint64_t>(value->data) : std::nullopt;
  }

  Observed<bool> flag(const XmlNode& element, std::string_view name, Observed<bool> otherwise) const {
    const Value* given = find(element, name);
    if (given == nullptr) return otherwise;
    const auto [value, varies] = resources_.resolve(*given);
    if (varies || (!value->is_integer() && value->type != ValueType::string)) return std::nullopt;
    return value->is_integer() ? value->data != 0
                               : value->text == "true" || value->text == "TRUE" || value->text == "1";
  }

  Observed<bool> targets_below(uint64_t sdk) const {
    return manifest_.app.target_sdk ? Observed<bool>(*manifest_.app.target_sdk < sdk) : std::nullopt;
  }

  Text class_name(const XmlNode& element, std::string_view attribute) const {
    Text name = text(element, attribute);
    if (!name || name->starts_with('@') || (name->contains('.') && !name->starts_with('.'))) return name;
    return manifest_.app.package + (name->starts_with('.') ? "" : ".") + *name;
  }

  // An empty one lifts the default.
  Text permission(const XmlNode& element, std::string_view attribute, const Text& otherwise) const {
    const Text given = text(element, attribute);
    return !given ? otherwise : given->empty() ? std::nullopt : given;
  }

  void read_permission(const XmlNode& element) {
    constexpr std::array levels{"normal", "dangerous", "signature", "signatureOrSystem", "internal"};
    const Text name = text(element, "name");
    if (!name) return;
    if (element.name == "uses-permission" || element.name == "uses-permission-sdk-23" ||
        element.name == "uses-permission-sdk-m") {
      const Text last = text(element, "maxSdkVersion");
      manifest_.permissions.push_back(last ? fmt::format("{} (up to SDK {})", *name, *last) : *name);
    } else if (element.name == "permission") {
      const Observed<uint64_t> level = number(element, "protectionLevel", 0);
      DeclaredPermission& declared = manifest_.declared_permissions.emplace_back(DeclaredPermission{*name});
      if (level && (*level & 0xf) < levels.size()) declared.protection = levels[*level & 0xf];
    }
  }

  void read_application(const XmlNode& element) {
    constexpr uint64_t first_sdk_without_cleartext = 28;
    AppFacts& app = manifest_.app;
    app.label = text(element, "label");
    app.application = class_name(element, "name");
    app.debuggable = flag(element, "debuggable", false);
    app.allow_backup = flag(element, "allowBackup", true);
    app.network_security_config = text(element, "networkSecurityConfig");
    if (!app.network_security_config)
      app.cleartext_traffic = flag(element, "usesCleartextTraffic", targets_below(first_sdk_without_cleartext));
    manifest_.default_permission = base_ != nullptr ? base_->default_permission : permission(element, "permission", {});
  }

  void read_component(const XmlNode& element) {
    constexpr uint64_t first_sdk_with_private_providers = 17;
    const bool is_alias = element.name == "activity-alias", is_provider = element.name == "provider";
    if (!is_alias && !is_provider && element.name != "activity" && element.name != "service" &&
        element.name != "receiver")
      return;
    Component component{is_alias ? "activity" : element.name,
                        class_name(element, is_alias ? "targetActivity" : "name").value_or("")};
    if (is_alias) component.alias = class_name(element, "name");
    component.process = text(element, "process");
    component.split = manifest_.app.split;
    if (flag(element, "enabled", true) != true) component.enabled = shown(*find(element, "enabled"));
    read_filters(element, component);
    component.exported = flag(element, "exported",
                              is_provider ? targets_below(first_sdk_with_private_providers)
                                          : Observed<bool>(component.intent_filters.has_value()));
    component.permission = permission(element, "permission", is_alias ? Text() : manifest_.default_permission);
    if (is_provider) {
      component.authorities = text(element, "authorities");
      const Text to_read = permission(element, "readPermission", component.permission);
      const Text to_write = permission(element, "writePermission", component.permission);
      component.permission = to_read == to_write ? to_read : std::nullopt;
      if (to_read != to_write) {
        component.read_permission = to_read;
        component.write_permission = to_write;
      }
    }
    manifest_.components.push_back(std::move(component));
  }

  void read_filters(const XmlNode& element, Component& component) const {
    for (const XmlNode* filter : children(element)) {
      if (filter->name != "intent-filter") continue;
      std::vector<std::string> words;
      bool has_action = false;
      for (const XmlNode* part : children(*filter)) {
        has_action = has_action || part->name == "action";
        if (part->name == "action" || part->name == "category")
          words.push_back(part->name + '=' + text(*part, "name").value_or(""));
        if (part->name == "data") add_attributes(*part, words);
      }
      add_attributes(*filter, words);
      // Android drops such a filter, so it does not export the component either.
      if (!has_action && (component.kind == "activity" || component.kind == "receiver")) continue;
      if (!component.intent_filters) component.intent_filters.emplace();
      component.intent_filters->push_back(joined(words, " "));
    }
  }

  void add_attributes(const XmlNode& element, std::vector<std::string>& words) const {
    for (const XmlAttribute& attribute : element.attributes) {
      const std::string_view known = attribute_name(attribute.id);
      if (attribute.id == 0 || known == "label" || known == "icon") continue;
      words.push_back(fmt::format("{}={}", known.empty() ? attribute.name : known,
                                  shown(*resources_.resolve(attribute.value).value)));
    }
  }

  // Any number of attributes may refer to one long resource.
  static constexpr size_t longest_text = 1024;

  std::span<const XmlNode> nodes_;
  const ResourceTable& resources_;
  const Manifest* base_;
  Manifest manifest_;
};

}  // namespace

std::optional<Manifest> read_manifest(Bytes file, const ResourceTable& resources, Gaps& gaps, const Manifest* base) {
  const std::vector<XmlNode> nodes = read_xml(file, gaps);
  if (!nodes.empty() && nodes.front().name == "manifest") return ManifestReader(nodes, resources, base).read();
  native::add_gap(gaps, "it has no <manifest> at its root");
  return std::nullopt;
}

std::string_view attribute_name(uint32_t id) {
  static const std::map<uint32_t, std::string_view> names{{0x01010000, "theme"},
                                                          {0x01010001, "label"},
                                                          {0x01010002, "icon"},
                                                          {0x01010003, "name"},
                                                          {0x01010006, "permission"},
                                                          {0x01010007, "readPermission"},
                                                          {0x01010008, "writePermission"},
                                                          {0x01010009, "protectionLevel"},
                                                          {0x0101000b, "sharedUserId"},
                                                          {0x0101000c, "hasCode"},
                                                          {0x0101000e, "enabled"},
                                                          {0x0101000f, "debuggable"},
                                                          {0x01010010, "exported"},
                                                          {0x01010011, "process"},
                                                          {0x01010018, "authorities"},
                                                          {0x0101001b, "grantUriPermissions"},
                                                          {0x0101001c, "priority"},
                                                          {0x01010024, "value"},
                                                          {0x01010025, "resource"},
                                                          {0x01010026, "mimeType"},
                                                          {0x01010027, "scheme"},
                                                          {0x01010028, "host"},
                                                          {0x01010029, "port"},
                                                          {0x0101002a, "path"},
                                                          {0x0101002b, "pathPrefix"},
                                                          {0x0101002c, "pathPattern"},
                                                          {0x01010202, "targetActivity"},
                                                          {0x0101020c, "minSdkVersion"},
                                                          {0x0101021b, "versionCode"},
                                                          {0x0101021c, "versionName"},
                                                          {0x01010270, "targetSdkVersion"},
                                                          {0x01010271, "maxSdkVersion"},
                                                          {0x01010280, "allowBackup"},
                                                          {0x010103e3, "ssp"},
                                                          {0x010103e4, "sspPrefix"},
                                                          {0x010103e5, "sspPattern"},
                                                          {0x010104ec, "usesCleartextTraffic"},
                                                          {0x010104ee, "autoVerify"},
                                                          {0x01010527, "networkSecurityConfig"},
                                                          {0x01010572, "compileSdkVersion"},
                                                          {0x0101057a, "appComponentFactory"}};
  const auto found = names.find(id);
  return found != names.end() ? found->second : "";
}

}  // namespace rea::dalvik::android

#pragma once

// What a manifest declares, with the defaults that Android applies.

#include <boost/describe/class.hpp>

#include "base/observed.h"
#include "dalvik/android/resources.h"
#include "dalvik/android/xml.h"

namespace rea::dalvik::android {

// A flag is null where it comes from a resource that is missing, or that differs between devices.
struct AppFacts {
  std::string package;
  std::optional<std::string> split;
  std::optional<std::string> label;
  std::optional<std::string> version_name;
  Observed<uint64_t> version_code, min_sdk, target_sdk;
  std::optional<std::string> application;  // its class
  std::optional<std::string> shared_user_id;
  Observed<bool> debuggable, allow_backup, cleartext_traffic;
  std::optional<std::string> network_security_config;  // the file, which then decides on cleartext
};
BOOST_DESCRIBE_STRUCT(AppFacts, (),
                      (package, split, label, version_name, version_code, min_sdk, target_sdk, application,
                       shared_user_id, debuggable, allow_backup, cleartext_traffic, network_security_config))

struct Component {
  std::string kind;  // activity, service, receiver or provider
  std::string name;  // of its class
  Observed<bool> exported;
  std::optional<std::string> alias;       // by which it is started, for an activity-alias
  std::optional<std::string> permission;  // a provider has the next two instead, if they differ
  std::optional<std::string> read_permission, write_permission;
  std::optional<std::string> authorities;
  std::optional<std::string> enabled;  // "false", or the resource that decides
  std::optional<std::string> process;
  std::optional<std::string> split;
  std::optional<std::vector<std::string>> intent_filters;  // "action=VIEW category=DEFAULT scheme=https", in full
};
BOOST_DESCRIBE_STRUCT(Component, (),
                      (kind, name, exported, alias, permission, read_permission, write_permission, authorities, enabled,
                       process, split, intent_filters))

struct DeclaredPermission {
  std::string name;
  Observed<std::string> protection;  // normal, dangerous, signature, signatureOrSystem or internal
};
BOOST_DESCRIBE_STRUCT(DeclaredPermission, (), (name, protection))

struct Manifest {
  AppFacts app;
  std::vector<std::string> permissions;  // that it asks for
  std::vector<DeclaredPermission> declared_permissions;
  std::vector<Component> components;
  std::optional<std::string> default_permission;  // of its components
};

// Nothing, and a gap, if the file is no manifest. A split has the defaults of its `base`.
std::optional<Manifest> read_manifest(Bytes file, const ResourceTable& resources, Gaps& gaps,
                                      const Manifest* base = nullptr);

// Android's name for one of the attributes that matter in a manifest. Empty for any other id.
std::string_view attribute_name(uint32_t id);

}  // namespace rea::dalvik::android

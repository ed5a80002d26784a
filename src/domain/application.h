#pragma once

// What the scripts of an application do at its edges, and how they are divided.

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/observed.h"
#include "domain/code_facts.h"

namespace rea {

BOOST_DEFINE_ENUM_CLASS(Topic, window, bridge, ipc, message, worker, http, route, storage, process, addon)
BOOST_DEFINE_ENUM_CLASS(ChannelEnd, sends, listens)

// Stands in a name for a part that is not known.
inline constexpr std::string_view hole = "${?}";

// One use of a platform's interface, with one value of its name.
struct PlatformUse {
  Topic topic = Topic::ipc;
  std::string api;  // "ipcRenderer.invoke"
  // The channel, URL, key, command or exposed path. It may have holes, and null is wholly unknown.
  Observed<std::string> name;
  Address at;  // the call that supplies the name, which may be a wrapper's caller
  std::optional<ChannelEnd> end;
  std::vector<Address> functions;     // that handle it, or are exposed by it
  std::vector<Address> partners;      // the `at` of each use at a channel's other end, or each call of what is exposed
  std::optional<std::string> member;  // the script, page or add-on that it loads
  JsonObject options;                 // a window's webPreferences, a request's method; null where a value is unknown
  Confidence confidence = Confidence::derived;
};
BOOST_DESCRIBE_STRUCT(PlatformUse, (), (topic, api, name, at, end, functions, partners, member, options, confidence))

// An import, a require, a script element, or a bundle's use of one of its modules.
struct Dependency {
  Address at;
  Observed<std::string> specifier;
  std::optional<Address> to;  // the start of the file or module, if it is here
  bool is_lazy = false;
};
BOOST_DESCRIBE_STRUCT(Dependency, (), (at, specifier, to, is_lazy))

// `generated` is a bundler's own code.
BOOST_DEFINE_ENUM_CLASS(ModuleOrigin, own, third_party, generated, unknown)

// A file, or a stretch of a bundle that was one.
struct ModuleFacts {
  std::string name;
  Address start, end;
  std::optional<std::string> bundler;
  std::optional<std::string> package;  // if it is third-party code
  Confidence confidence = Confidence::observed;
  ModuleOrigin origin = ModuleOrigin::own;
  std::vector<std::string> exports;
};
BOOST_DESCRIBE_STRUCT(ModuleFacts, (), (name, start, end, bundler, package, confidence, origin, exports))

// What a package.json or an extension's manifest says is run.
struct DeclaredEntry {
  std::string role;  // main, background, content_script, popup, ...
  std::string declared_in;
  std::string path;                   // as it is written there
  std::optional<std::string> member;  // if it is here
};
BOOST_DESCRIBE_STRUCT(DeclaredEntry, (), (role, declared_in, path, member))

struct ApplicationFacts {
  std::vector<DeclaredEntry> entries;
  std::vector<ModuleFacts> modules;
  std::vector<Dependency> dependencies;
  std::vector<PlatformUse> uses;
  JsonObject manifest;  // name, version, permissions and the like
};
BOOST_DESCRIBE_STRUCT(ApplicationFacts, (), (entries, modules, dependencies, uses, manifest))

}  // namespace rea

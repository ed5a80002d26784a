#pragma once

// The map of a JavaScript application, and the view of one of its modules.

#include "domain/application_layout.h"
#include "domain/artifact.h"

namespace rea {

struct WindowRow {
  Site site;
  Observed<std::string> page;  // a member, or else the URL
  JsonObject options;
  std::optional<Confidence> confidence;
};
BOOST_DESCRIBE_STRUCT(WindowRow, (), (site, page, options, confidence))

struct BridgeRow {
  Observed<std::string> exposed;
  std::optional<std::vector<Site>> functions;  // unless it is one function, named as it is exposed
  std::vector<Site> callers;
  std::optional<uint64_t> callers_total;  // if there are more
  std::optional<Confidence> confidence;
};
BOOST_DESCRIBE_STRUCT(BridgeRow, (), (exposed, callers, functions, callers_total, confidence))

struct ChannelRow {
  Observed<std::string> channel;
  std::string api;  // of the listeners
  std::vector<Site> senders;
  std::vector<Site> listeners;
  std::optional<uint64_t> senders_total, listeners_total;
  std::optional<Confidence> confidence;
};
BOOST_DESCRIBE_STRUCT(ChannelRow, (), (channel, api, senders, listeners, senders_total, listeners_total, confidence))

// The uses of one interface with one name. A site's function is the handler, where there is one.
struct UseRow {
  Observed<std::string> name;
  std::string api;
  std::vector<Site> sites;
  std::optional<uint64_t> sites_total;
  std::optional<std::string> member;
  std::optional<JsonObject> options;
  std::optional<std::string> package;
  std::optional<Confidence> confidence;
};
BOOST_DESCRIBE_STRUCT(UseRow, (), (name, api, sites, sites_total, member, options, package, confidence))

struct AddonRow {
  Observed<std::string> member;
  Observed<std::string> exported;
  Observed<std::string> function;  // MEMBER#NAME
  std::vector<Site> callers;
  std::optional<uint64_t> callers_total;
  std::optional<Confidence> confidence;
};
BOOST_DESCRIBE_STRUCT(AddonRow, (), (member, exported, function, callers, callers_total, confidence))

struct ModuleRow {
  std::string module;
  Observed<std::string> origin;  // own, third_party or generated
  Observed<std::vector<std::string>> runs_in;
  uint64_t bytes = 0;
  uint64_t functions = 0;
};
BOOST_DESCRIBE_STRUCT(ModuleRow, (), (module, origin, runs_in, bytes, functions))

struct PackageRow {
  std::string package;
  uint64_t modules = 0, bytes = 0, uses = 0;
  std::optional<Confidence> confidence;
};
BOOST_DESCRIBE_STRUCT(PackageRow, (), (package, modules, bytes, uses, confidence))

struct ApplicationMap {
  std::optional<JsonObject> manifest;
  std::optional<std::string> bundlers;
  std::vector<ProcessRow> processes;
  std::vector<WindowRow> windows;
  std::vector<BridgeRow> bridges;
  std::vector<ChannelRow> channels;
  std::vector<UseRow> unpaired, unresolved;
  std::vector<UseRow> workers;
  std::vector<ChannelRow> messages;
  std::vector<UseRow> endpoints, routes, storage, child_processes;
  std::vector<AddonRow> addons;
  std::vector<ModuleRow> modules;
  std::vector<PackageRow> packages;
  std::vector<UseRow> third_party_uses;
  std::vector<ToolCall> next_calls;
};
BOOST_DESCRIBE_STRUCT(ApplicationMap, (),
                      (manifest, bundlers, processes, windows, bridges, channels, unpaired, unresolved, workers,
                       messages, endpoints, routes, storage, child_processes, addons, modules, packages,
                       third_party_uses, next_calls))

struct OriginalLine {
  std::string text;
};
BOOST_DESCRIBE_STRUCT(OriginalLine, (), (text))

struct ImportRow {
  Observed<std::string> module;  // null if it is not here
  std::optional<std::string> specifier;
  std::string position;
  std::optional<bool> lazy;
};
BOOST_DESCRIBE_STRUCT(ImportRow, (), (module, specifier, position, lazy))

struct ModuleView : ModuleRow {
  std::optional<std::string> member, bundler, package;
  std::optional<std::vector<OriginalLine>> source;
  std::vector<Site> items;  // its functions
  Observed<std::vector<std::string>> exports;
  std::vector<ImportRow> imports, importers;
  std::vector<UseRow> uses;
};
BOOST_DESCRIBE_STRUCT(ModuleView, (ModuleRow),
                      (member, bundler, package, source, items, exports, imports, importers, uses))

// Add-ons are looked for in `artifact`, which may be null.
Answer<ApplicationMap> map_application(const ApplicationLayout& layout, const Artifact* artifact);
// `name` is a module's, a file's, or anything that analyze_function takes. Throws `not_found` or `ambiguous`.
Answer<ModuleView> view_module(const ApplicationLayout& layout, std::string_view name);

// What the two share.
std::vector<UseRow> use_rows(const ApplicationLayout& layout, std::span<const PlatformUse* const> uses);
ModuleRow module_row(const ApplicationLayout& layout, const ApplicationLayout::Module& module);

}  // namespace rea

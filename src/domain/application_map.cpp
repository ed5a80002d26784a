#include "domain/application_map.h"

#include <fmt/core.h>

#include "base/text.h"
#include "domain/names.h"
#include "domain/registered_functions.h"

namespace rea {
namespace {

using Uses = std::vector<const PlatformUse*>;
using Module = ApplicationLayout::Module;
constexpr size_t longest_name = 200;

Observed<std::string> shown(const Observed<std::string>& name) {
  return name ? Observed<std::string>(shortened(*name, longest_name)) : std::nullopt;
}

std::optional<Confidence> doubt_in(std::span<const PlatformUse* const> uses) {
  return if_inferred(uses.empty() ? Confidence::derived
                                  : std::ranges::max(uses, {}, &PlatformUse::confidence)->confidence);
}

// Those with the same key, in the order of the first of each.
std::vector<Uses> grouped(std::span<const PlatformUse* const> uses, const auto& key_of) {
  std::vector<Uses> groups;
  std::map<decltype(key_of(*uses[0])), size_t> numbers;
  for (const PlatformUse* use : uses) {
    const auto [known, is_new] = numbers.try_emplace(key_of(*use), groups.size());
    (is_new ? groups.emplace_back() : groups[known->second]).push_back(use);
  }
  return groups;
}

// Each place once, with its handler if it has one. xrefs gives those that are past the first few.
class SiteList {
 public:
  explicit SiteList(const ApplicationLayout& layout) : layout_(layout) {}

  void add(Address at, std::optional<Address> handler = {}) { places_.emplace(layout_.is_set_apart(at), at, handler); }

  void add(const PlatformUse& use) {
    if (use.functions.empty()) add(use.at);
    for (const Address function : use.functions) add(use.at, function);
  }

  std::vector<Site> first() const {
    std::vector<Site> sites;
    for (const auto& [is_set_apart, at, handler] : places_ | std::views::take(most))
      sites.push_back(layout_.site(at, handler));
    return sites;
  }

  std::optional<uint64_t> total() const { return places_.size() > most ? std::optional(places_.size()) : std::nullopt; }

 private:
  static constexpr size_t most = 6;

  const ApplicationLayout& layout_;
  std::set<std::tuple<bool, Address, std::optional<Address>>> places_;
};

class Mapper {
 public:
  Mapper(const ApplicationLayout& layout, const Artifact* artifact)
      : layout_(layout), facts_(layout.facts()), artifact_(artifact) {}

  Answer<ApplicationMap> map() && {
    answer_.coverage = layout_.model().code_coverage();
    answer_.rest_on(Confidence::derived);
    if (!facts_.manifest.empty()) map_.manifest = facts_.manifest;
    map_.processes = layout_.processes();
    sort_uses();
    map_.channels = channels(uses_[Topic::ipc]);
    map_.messages = channels(uses_[Topic::message]);
    map_.unpaired = use_rows(layout_, unpaired_);
    map_.unresolved = use_rows(layout_, unresolved_);
    add_windows();
    add_bridges();
    map_.workers = use_rows(layout_, uses_[Topic::worker]);
    map_.endpoints = use_rows(layout_, uses_[Topic::http]);
    map_.routes = use_rows(layout_, uses_[Topic::route]);
    map_.storage = use_rows(layout_, uses_[Topic::storage]);
    map_.child_processes = use_rows(layout_, uses_[Topic::process]);
    add_addons();
    add_modules();
    add_packages();
    declare_gaps();
    add_next_calls();
    return std::move(answer_);
  }

 private:
  // What crosses between processes is the application's, wherever it is written.
  void sort_uses() {
    Uses foreign;
    for (const PlatformUse& use : facts_.uses) {
      const auto is_set_apart = [&](Address address) { return layout_.is_set_apart(address); };
      const bool is_always_shown = use.topic == Topic::ipc || use.topic == Topic::bridge ||
                                   use.topic == Topic::window || use.topic == Topic::addon;
      const bool is_foreign =
          !is_always_shown && is_set_apart(use.at) && std::ranges::all_of(use.partners, is_set_apart);
      (is_foreign ? foreign : uses_[use.topic]).push_back(&use);
      if (!is_foreign) answer_.rest_on(use.confidence);
    }
    map_.third_party_uses = use_rows(layout_, foreign);
  }

  std::vector<ChannelRow> channels(const Uses& uses) {
    Uses listeners;
    for (const PlatformUse* use : uses) {
      const bool is_named = use->name && !use->name->contains(hole);
      if (use->partners.empty()) {
        (is_named ? unpaired_ : unresolved_).push_back(use);
      } else if (use->end == ChannelEnd::listens) {
        listeners.push_back(use);
      }
    }
    // The two ends of a worker both send and listen, under one name.
    const auto key_of = [](const PlatformUse& use) { return std::tuple(use.name.value_or(""), use.api, use.partners); };
    std::vector<ChannelRow> rows;
    for (const Uses& group : grouped(listeners, key_of)) {
      SiteList senders(layout_), handlers(layout_);
      for (const PlatformUse* use : group) {
        handlers.add(*use);
        for (const Address partner : use->partners) senders.add(partner);
      }
      rows.push_back({shown(group[0]->name), group[0]->api, senders.first(), handlers.first(), senders.total(),
                      handlers.total(), doubt_in(group)});
    }
    std::ranges::stable_sort(rows, {}, [](const ChannelRow& row) { return row.channel.value_or(""); });
    return rows;
  }

  void add_windows() {
    for (const PlatformUse* use : uses_[Topic::window]) {
      map_.windows.push_back({layout_.site(use->at),
                              use->member ? Observed<std::string>(*use->member) : shown(use->name), use->options,
                              if_inferred(use->confidence)});
    }
  }

  void add_bridges() {
    for (const PlatformUse* use : uses_[Topic::bridge]) {
      SiteList functions(layout_), callers(layout_);
      for (const Address function : use->functions) functions.add(function, function);
      if (use->functions.empty()) functions.add(use->at);
      for (const Address partner : use->partners) callers.add(partner);
      map_.bridges.push_back(
          {shown(use->name), functions.first(), callers.first(), callers.total(), if_inferred(use->confidence)});
      auto& listed = map_.bridges.back().functions;
      if (listed->size() == 1 && use->name && listed->front().name == *use->name) listed.reset();
    }
  }

  // By name. Nothing if the add-on cannot be read.
  std::multimap<std::string, std::pair<std::string, Confidence>> exports_of(const MemberFacts& addon) {
    std::multimap<std::string, std::pair<std::string, Confidence>> exports;
    try {
      const auto model = artifact_->open(addon, artifact_->jobs());
      const RegisteredFunctions registered = registered_functions(*model);
      for (const auto& [name, function, confidence] : registered.functions)
        exports.emplace(name, std::pair(addon.member + '#' + place_at(model->index(), function).name, confidence));
      for (const std::string& gap : registered.gaps) answer_.coverage.add_gap(addon.member + ": " + gap);
      if (exports.empty() && registered.gaps.empty()) answer_.coverage.add_gap(addon.member + ": no export was found");
    } catch (const Error& error) {
      if (!is_members_fault(error)) throw;
      answer_.coverage.add_gap(addon.member + ": " + error.message());
    }
    return exports;
  }

  void add_addon(const Observed<std::string>& member, const MemberFacts* file, const Uses& uses) {
    auto exports = file != nullptr ? exports_of(*file) : decltype(exports_of(*file))();
    std::map<std::string, Uses> calls;
    for (const PlatformUse* use : uses) calls[use->name.value_or("")].push_back(use);
    for (const std::string& name : exports | std::views::keys) calls[name];
    if (calls.empty()) calls[""];
    for (const auto& [name, group] : calls) {
      SiteList callers(layout_);
      for (const PlatformUse* use : group) callers.add(use->at);
      AddonRow row{member, name, std::nullopt, callers.first(), callers.total(), doubt_in(group)};
      const auto [first, last] = exports.equal_range(name);
      if (name.empty() && first == last) row.exported.reset();
      if (first == last) map_.addons.push_back(row);
      for (const auto& [function, confidence] : std::ranges::subrange(first, last) | std::views::values) {
        map_.addons.emplace_back(row).function = function;
        if (confidence == Confidence::inferred) map_.addons.back().confidence = confidence;
        answer_.rest_on(confidence);
      }
    }
  }

  void add_addons() {
    // Each that is read is a whole program to analyse, and a package may ship one for every platform.
    constexpr size_t most_unused = 4;
    std::map<std::string, Uses> uses;
    for (const PlatformUse* use : uses_[Topic::addon]) uses[use->member.value_or("")].push_back(use);
    std::vector<const MemberFacts*> unused;
    for (const MemberFacts& file :
         artifact_ != nullptr ? artifact_->listing().members : std::span<const MemberFacts>()) {
      if (file.role != MemberRole::program || !file.member.ends_with(".node")) continue;
      if (const auto used = uses.extract(file.member)) {
        add_addon(file.member, &file, used.mapped());
      } else {
        unused.push_back(&file);
      }
    }
    for (const auto& [member, group] : uses) {
      add_addon(member.empty() ? std::nullopt : Observed<std::string>(member), nullptr, group);
      answer_.coverage.add_gap(member.empty() ? "an add-on that is loaded is not here"
                                              : member + " could not be read as a program");
    }
    for (const MemberFacts* file : unused) add_addon(file->member, unused.size() <= most_unused ? file : nullptr, {});
    if (unused.size() > most_unused)
      answer_.coverage.add_gap(fmt::format("{} add-ons that no script is seen to call were not read", unused.size()));
  }

  void add_modules() {
    std::vector<const Module*> shown;
    std::set<std::string> bundlers;
    for (const Module& module : layout_.modules()) {
      if (!layout_.is_set_apart(module.facts->start)) shown.push_back(&module);
      if (module.facts->bundler) bundlers.insert(*module.facts->bundler);
    }
    std::ranges::stable_sort(shown, std::greater(), [](const Module* module) {
      return std::tuple(module->uses, module->facts->origin == ModuleOrigin::own, module->bytes);
    });
    for (const Module* module : shown) map_.modules.push_back(module_row(layout_, *module));
    if (!bundlers.empty()) map_.bundlers = joined(std::vector(bundlers.begin(), bundlers.end()), ", ");
  }

  void add_packages() {
    std::map<std::string, PackageRow> packages;
    for (const Module& module : layout_.modules()) {
      if (!module.facts->package) continue;
      PackageRow& row = packages.try_emplace(*module.facts->package, *module.facts->package).first->second;
      ++row.modules;
      row.bytes += module.bytes;
      row.uses += module.uses;
      if (module.facts->confidence == Confidence::inferred) row.confidence = Confidence::inferred;
      answer_.rest_on(module.facts->confidence);
    }
    std::ranges::copy(packages | std::views::values, std::back_inserter(map_.packages));
    std::ranges::stable_sort(map_.packages, std::greater(), &PackageRow::bytes);
  }

  void declare_gaps() {
    constexpr size_t most_named = 3;
    Coverage& coverage = answer_.coverage;
    std::vector<std::string> missing;
    for (const DeclaredEntry& entry : facts_.entries) {
      if (!entry.member)
        missing.push_back(fmt::format("{} {}", entry.role, in_quotes(shortened(entry.path, longest_name))));
    }
    if (!missing.empty()) {
      coverage.add_gap(fmt::format("{} declared but not here: {}{}",
                                   missing.size() == 1 ? "an entry is" : fmt::format("{} entries are", missing.size()),
                                   joined(std::span(missing).first(std::min(missing.size(), most_named)), ", "),
                                   missing.size() > most_named ? ", ..." : ""));
    }
    if (!unresolved_.empty()) {
      coverage.add_gap(fmt::format("the channel is not known at {}, which may be the other end of any",
                                   counted(unresolved_.size(), "place")));
    }
    if (const uint64_t calls = layout_.model().index().totals().unresolved_calls; calls != 0)
      coverage.add_gap(fmt::format("the callee is not known at {}, where a use may be hidden", counted(calls, "call")));
  }

  void add_next_calls() {
    const auto called = std::ranges::find_if(map_.bridges, [](const BridgeRow& row) { return !row.callers.empty(); });
    if (called != map_.bridges.end()) {
      map_.next_calls.push_back({"trace_call_path", {{"start", to_json(called->callers[0].name)}}});
    } else if (!map_.channels.empty()) {
      map_.next_calls.push_back({"analyze_function", {{"function", to_json(map_.channels[0].listeners[0].name)}}});
    }
    if (!map_.modules.empty())
      if (!map_.modules[0].module.empty())
        map_.next_calls.push_back({"analyze_javascript_application", {{"module", to_json(map_.modules[0].module)}}});
  }

  const ApplicationLayout& layout_;
  const ApplicationFacts& facts_;
  const Artifact* artifact_;
  Answer<ApplicationMap> answer_;
  ApplicationMap& map_ = answer_.data;
  std::map<Topic, Uses> uses_;
  Uses unpaired_, unresolved_;
};

}  // namespace

std::vector<UseRow> use_rows(const ApplicationLayout& layout, std::span<const PlatformUse* const> uses) {
  const auto package_of = [&](const PlatformUse& use) -> std::optional<std::string> {
    if (!layout.is_set_apart(use.at)) return std::nullopt;
    return layout.module_at(use.at)->facts->package.value_or(layout.module_at(use.at)->facts->name);
  };
  const auto key_of = [&](const PlatformUse& use) {
    return std::tuple(use.name.has_value(), use.name.value_or(""), use.api, use.member, json_text(use.options),
                      package_of(use));
  };
  std::vector<UseRow> rows;
  for (const Uses& group : grouped(uses, key_of)) {
    SiteList sites(layout);
    for (const PlatformUse* use : group) sites.add(*use);
    const PlatformUse& use = *group[0];
    rows.push_back({shown(use.name), use.api, sites.first(), sites.total(), use.member,
                    use.options.empty() ? std::nullopt : std::optional(use.options), package_of(use), doubt_in(group)});
  }
  std::ranges::stable_sort(rows, {}, [](const UseRow& row) { return std::pair(!row.name, row.name.value_or("")); });
  return rows;
}

ModuleRow module_row(const ApplicationLayout& layout, const Module& module) {
  ModuleRow row{layout.name_of(module), std::nullopt, layout.roles_of(module), module.bytes, module.functions};
  if (module.facts->origin != ModuleOrigin::unknown) row.origin = std::string(name_of(module.facts->origin));
  return row;
}

Answer<ApplicationMap> map_application(const ApplicationLayout& layout, const Artifact* artifact) {
  return Mapper(layout, artifact).map();
}

}  // namespace rea

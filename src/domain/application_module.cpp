#include <fmt/core.h>

#include "base/saved_text.h"
#include "base/text.h"
#include "domain/application_map.h"
#include "domain/names.h"
#include "domain/positions.h"

namespace rea {
namespace {

using Module = ApplicationLayout::Module;

// By its whole name, else by its file or its package, else by the end of its path.
std::vector<const Module*> modules_named(const ApplicationLayout& layout, std::string_view name) {
  const std::string path(name.substr(name.starts_with("./") ? 2 : 0));
  const auto ends_with_path = [&](std::string_view whole) {
    return whole.ends_with('/' + path) || whole.ends_with('!' + path);
  };
  const auto tests = std::to_array<std::function<bool(const Module&)>>({
      [&](const Module& module) { return layout.name_of(module) == name; },
      [&](const Module& module) {
        return module.facts->name == path || module.file->name + '#' + module.facts->name == name;
      },
      [&](const Module& module) { return module.file->name == path || module.facts->package == name; },
      [&](const Module& module) { return ends_with_path(module.facts->name) && !module.facts->package; },
      [&](const Module& module) { return ends_with_path(module.facts->name) || ends_with_path(module.file->name); },
  });
  std::vector<const Module*> found;
  for (const auto& test : tests) {
    for (const Module& module : layout.modules()) {
      if (test(module)) found.push_back(&module);
    }
    if (!found.empty()) break;
  }
  return found;
}

const Module& find_module(const ApplicationLayout& layout, std::string_view name) {
  constexpr size_t most_candidates = 30;
  std::vector<const Module*> found = modules_named(layout, name);
  if (found.size() == 1) return *found.front();
  if (!found.empty()) {
    std::ranges::stable_sort(found, std::greater(),
                             [](const Module* module) { return std::pair(!module->facts->package, module->bytes); });
    JsonArray candidates;
    for (const Module* module : found | std::views::take(most_candidates))
      candidates.push_back(to_json(layout.name_of(*module)));
    throw Error(ErrorCode::ambiguous, fmt::format("{} stands for {} modules", in_quotes(name), found.size()),
                "Give one of the candidates as `module`.")
        .with("candidates", candidates);
  }
  try {
    if (const Module* module = layout.module_at(resolve(layout.model(), name))) return *module;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_found) throw;
  }
  std::vector<std::string_view> names;
  for (const Module& module : layout.modules()) names.push_back(module.facts->name);
  throw Error(ErrorCode::not_found, fmt::format("there is no module {}", in_quotes(name)),
              "Leave out `module` to list them. A function or an address gives the module that holds it.")
      .with("near_names", to_json(near_names(name, names)));
}

// A bundler that joins modules leaves no import between them, but one still refers to what the other declares.
void add_links(const ApplicationLayout& layout, const Module& module, ModuleView& view) {
  std::set<std::pair<const Module*, const Module*>> linked;
  std::set<std::string> specifiers;
  const auto link = [&](Address at, const Module* to, const std::optional<std::string>& specifier, bool is_lazy) {
    const Module* from = layout.module_at(at);
    if (from == nullptr || from == to || (from != &module && to != &module)) return;
    const bool is_new_link = linked.emplace(from, to).second;
    const bool is_new_specifier = from == &module && specifier && specifiers.insert(*specifier).second;
    if (!is_new_link && !is_new_specifier) return;
    const Module* other = from == &module ? to : from;
    ImportRow row{std::nullopt, from == &module ? specifier : std::nullopt, layout.position(at)};
    if (other != nullptr) row.module = layout.name_of(*other);
    if (is_lazy) row.lazy = true;
    (from == &module ? view.imports : view.importers).push_back(std::move(row));
  };
  for (const Dependency& dependency : layout.facts().dependencies)
    link(dependency.at, dependency.to ? layout.module_at(*dependency.to) : nullptr, dependency.specifier,
         dependency.is_lazy);
  if (module.is_whole_file() && !module.facts->bundler) return;
  const CodeIndex& index = layout.model().index();
  for (const CodeIndex::Edge& edge : index.edges_into(module.file->range)) {
    const Module* to = layout.module_at(edge.to);
    const bool is_joined = edge.kind != ReferenceKind::message && edge.kind != ReferenceKind::callback &&
                           module.file->range.contains(edge.from) && index.string_containing(edge.to) == nullptr;
    if (is_joined && to != nullptr && to->facts->origin != ModuleOrigin::generated)
      link(edge.from, to, std::nullopt, false);
  }
}

std::vector<OriginalLine> lines_of(std::string_view text) {
  constexpr size_t longest_line = 1000;
  std::vector<OriginalLine> lines;
  while (!text.empty()) lines.push_back({shortened(take_line(text), longest_line)});
  return lines;
}

}  // namespace

Answer<ModuleView> view_module(const ApplicationLayout& layout, std::string_view name) {
  const Module& module = find_module(layout, name);
  const CodeIndex& index = layout.model().index();
  Answer<ModuleView> answer;
  answer.coverage = layout.model().code_coverage();
  answer.rest_on(std::max(Confidence::derived, module.facts->confidence));
  ModuleView& view =
      answer.data = {module_row(layout, module), std::nullopt, module.facts->bundler, module.facts->package};
  if (!module.file->name.empty() && module.file->name != view.module) view.member = module.file->name;
  if (const auto source = layout.source().embedded_source(module.facts->name)) view.source = lines_of(*source);
  for (const CodeIndex::Function& function : index.functions()) {
    if (layout.module_at(function.entry) == &module && !is_top_level(layout.model(), function.entry))
      view.items.push_back(layout.site(function.entry));
  }
  if (!module.facts->exports.empty() || !module.facts->bundler) {
    view.exports = module.facts->exports;
  } else {
    answer.coverage.add_gap("its exports are not known, since a bundler may have joined it to its importers");
  }
  add_links(layout, module, view);
  std::vector<const PlatformUse*> uses;
  for (const PlatformUse& use : layout.facts().uses) {
    if (layout.module_at(use.at) != &module) continue;
    uses.push_back(&use);
    answer.rest_on(use.confidence);
  }
  view.uses = use_rows(layout, uses);
  return answer;
}

}  // namespace rea

#include "domain/linked_programs.h"

#include <algorithm>

#include "base/text.h"
#include "domain/imports.h"
#include "domain/names.h"
#include "domain/program_finder.h"

namespace rea {

Position LinkedPrograms::position_of(Node node) {
  if (artifact() != nullptr && !is_joint(row(node.program))) return {row(node.program).member};
  return rea::position_of(*model(node.program), node.address);
}

std::pair<size_t, std::string> LinkedPrograms::find(std::string_view text, std::optional<size_t> near) {
  if (artifact() == nullptr) return {0, std::string(text)};
  auto found = find_program(programs_, native_, text, near);
  if (is_native(found.first)) programs_.named.push_back(found.first);
  return found;
}

std::optional<std::string> LinkedPrograms::import_name(Node node) {
  const auto own = model(node.program);
  const CodeIndex::Symbol* symbol = import_at(own->index(), node.address);
  return symbol != nullptr ? std::optional(std::string(spelling(own->index(), *symbol))) : std::nullopt;
}

std::vector<Definition> LinkedPrograms::definitions_of(Node node) {
  const std::optional<std::string> name = artifact() != nullptr ? import_name(node) : std::nullopt;
  if (!name) return {{node}};
  if (is_native(node.program) && !native_definitions_.contains(node))
    native_definitions_[node] = native_.definitions_of(node.program, *name);
  const std::vector<Definition>& found =
      is_native(node.program) ? native_definitions_[node] : crossings_.definitions_of(node);
  return found.empty() ? std::vector<Definition>{{node}} : found;
}

std::vector<Importer> LinkedPrograms::importers_of(Node node) {
  if (artifact() == nullptr || node.program == programs_.scripts()) return {};
  std::vector<Importer> importers = crossings_.importers_of(node);
  if (is_native(node.program)) std::ranges::move(native_.importers_of(node), std::back_inserter(importers));
  return importers;
}

bool LinkedPrograms::are_same(Node one, Node other) {
  if (one.program == other.program) return one == other;
  const bool are_alike = (is_native(one.program) && is_native(other.program)) ||
                         (row(one.program).is_assembly && row(other.program).is_assembly);
  const std::optional<std::string> name = are_alike ? import_name(other) : std::nullopt;
  return name && name == import_name(one);
}

void LinkedPrograms::declare_binding(Grounds& grounds) const {
  constexpr size_t most_named = 10;
  if (const std::set<std::string>& failures = crossings_.failures(); !failures.empty())
    grounds.coverage.add_gap(*failures.begin() + (failures.size() > 1 ? "; nor for others" : ""));
  if (!native_.was_used() && programs_.named.empty() && programs_.missing.empty()) return;
  grounds.limitations.emplace_back(
      "imports are bound as each file declares; what is loaded at run time is not followed");
  if (const size_t count = programs_.count_of_unread_linkage())
    grounds.coverage.add_gap("the imports and exports of " + counted(count, "program") + " could not be read");
  std::vector<std::string> names(programs_.missing.begin(), programs_.missing.end());
  names.resize(std::min(names.size(), most_named));
  if (!names.empty())
    grounds.limitations.push_back("no member was found for " + joined(names, ", ") +
                                  (names.size() < programs_.missing.size() ? " and others" : ""));
}

}  // namespace rea

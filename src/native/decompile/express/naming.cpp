#include "native/decompile/express/naming.h"

#include <fmt/core.h>

#include "base/text.h"

namespace rea::native::decompile {

using namespace ssa;

namespace {

bool fits(c::Type type, Width width) {
  return type != nullptr && type->is_scalar() &&
         (width == 1 ? type->is(c::TypeKind::boolean) : 8 * type->size == width);
}

std::string why_not_typed(const c::Variable& variable, c::Type type) {
  if (type == nullptr || type->size == 0) return "its type has no size";
  if (variable.storage == c::Storage::frame) return "its type does not fit in the frame at that place";
  if (!type->is_scalar()) return "it is not in memory, so its type must be a number or a pointer";
  if (variable.storage == c::Storage::parameter) return "it is not passed as that type would be; set the prototype";
  return variable.type->is(c::TypeKind::boolean)
             ? "it holds only a truth value"
             : fmt::format("it holds {}, and its type has {}", counted(variable.type->size, "byte"), type->size);
}

}  // namespace

Naming::Naming(const Subject& subject, const Draft& draft, const Schedule& schedule, const Coalescing& coalescing,
               const std::vector<Value>& parameters)
    : entry_(draft.function->entry), given_(subject.declared.variables_of(entry_)) {
  for (const CodeIndex::Edge& edge :
       given_.empty() ? std::span<const CodeIndex::Edge>() : subject.index.edges(*draft.function)) {
    if (const CodeIndex::Symbol* near = subject.index.symbol_containing(edge.to))
      outer_names_[std::string(subject.index.text(subject.index.symbols_at(near->address)[0].name))] = 1;
  }
  for (Value parameter : parameters) by_group_[coalescing.groups.find(parameter->id)];
  for (const Block* block : draft.graph.blocks) {
    for (const auto* nodes : {&block->phis, &schedule.statements[block->id]}) {
      for (Value node : *nodes) {
        if (!schedule.names(node) || node->is(Op::intrinsic)) continue;
        const auto [group, is_new] = by_group_.try_emplace(coalescing.groups.find(node->id));
        if (is_new) group->second = for_temporary(node->origin);
        const auto given = given_.find(group->second);
        if (given != given_.end() && fits(given->second.type, node->width)) given_types_[node->id] = given->second.type;
      }
    }
  }
}

std::string Naming::for_temporary(Address origin) {
  const std::string name =
      origin < entry_ ? fmt::format("w{:x}", entry_ - origin) : fmt::format("v{:x}", origin - entry_);
  const unsigned count = ++uses_[name];
  return count == 1 ? name : fmt::format("{}_{}", name, count);
}

void Naming::finish(c::Function& function) const {
  std::unordered_map<std::string, unsigned> names = outer_names_;
  for (const auto& [key, given] : given_) {
    const auto variable = std::ranges::find(function.variables, key, &c::Variable::key);
    if (variable == function.variables.end()) {
      function.unapplied[key] = "the pseudocode has no such variable now";
      continue;
    }
    if (!given.name.empty()) variable->name = given.name;
    if (given.type != nullptr && given.type != variable->type)
      function.unapplied[key] = why_not_typed(*variable, given.type);
  }
  for (const c::Variable& variable : function.variables) {
    ++names[variable.name];
    if (variable.key != variable.name) ++names[variable.key];
  }
  for (const auto& [key, given] : given_) {
    if (names[given.name] > 1)
      function.unapplied.emplace(key, "another variable, or something that the function uses, is named " + given.name);
  }
  names = outer_names_;
  for (c::Variable& variable : function.variables) {
    if (const unsigned count = ++names[variable.name]; count != 1) variable.name += fmt::format("_{}", count);
  }
  if (given_.size() > function.unapplied.size())
    function.assumptions.emplace_back("an analyst named or typed some of the variables");
}

}  // namespace rea::native::decompile

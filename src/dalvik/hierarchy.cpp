#include "dalvik/hierarchy.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "base/error.h"
#include "dalvik/spelling.h"

namespace rea::dalvik {
namespace {

constexpr size_t longest_lineage = 256;
constexpr int64_t steps_for_each_byte = 4;

}  // namespace

Hierarchy::Hierarchy(const AppCode& app) : prototype_words_(app.dexes().size()) {
  size_t method_count = 0;
  for (const Dex& dex : app.dexes()) method_count += dex.definitions().methods.size();
  methods_.reserve(method_count);
  words_.reserve(method_count);
  for (const Dex& dex : app.dexes()) {
    steps_left_ += steps_for_each_byte * static_cast<int64_t>(dex.extent().size());
    for (const DefinedClass& definition : dex.definitions().classes) {
      ClassNode& node = named(definition.type);
      if (!node.is_foreign()) continue;
      node.definition = &definition;
      try {
        if (definition.superclass != no_index) node.superclass = &named(dex.type(definition.superclass));
        for (const uint32_t type : dex.type_list(definition.interfaces)) {
          if (spend(1)) node.interfaces.push_back(&named(dex.type(type)));
        }
      } catch (const Error& error) {
        gaps_.push_back(fmt::format("the supertypes of {} are not read: {}", type_name(node.type), error.message()));
      }
      if (node.superclass != nullptr) node.superclass->subtypes.push_back(&node);
      for (ClassNode* implemented : node.interfaces) implemented->subtypes.push_back(&node);
    }
    add_members(dex);
  }
  // In an order that does not depend on which file holds a class.
  for (ClassNode& node : classes_) std::ranges::sort(node.subtypes, {}, &ClassNode::type);
}

// A member whose row cannot be read is left out. Its symbol has the gap.
void Hierarchy::add_members(const Dex& dex) {
  const Definitions& definitions = dex.definitions();
  std::vector<ClassNode*> owners;
  for (const DefinedClass& definition : definitions.classes) {
    ClassNode& owner = named(definition.type);
    owners.push_back(owner.definition == &definition ? &owner : nullptr);
    for (const Member& field : definition.declared.fields) {
      fault_in([&] {
        fields_.try_emplace({&owner, signature(dex.field(field.id))}, dex.row_range(DexFile::fields, field.id).start,
                            &owner);
      });
    }
  }
  for (const DefinedMethod& method : definitions.methods) {
    ClassNode* owner = owners[method.owner];
    if (owner == nullptr) continue;
    fault_in([&] {
      const MethodId id = dex.method(method.id);
      const MethodNode node{method.entry, id.name, method.access, signature(dex, id), owner};
      owner->methods.push_back(&methods_.try_emplace({owner, node.signature}, node).first->second);
      if (id.name == "<clinit>") owner->initializer = owner->methods.back();
      if (node.is_virtual()) ++virtual_definitions_[node.signature];
    });
  }
}

ClassNode& Hierarchy::named(std::string_view type) {
  ClassNode*& node = by_type_[type];
  if (node == nullptr) node = &classes_.emplace_back(ClassNode{type});
  return *node;
}

uint32_t Hierarchy::word(std::string_view text) { return words_.try_emplace(text, words_.size()).first->second; }

uint64_t Hierarchy::signature(const Dex& dex, const MethodId& method) {
  auto& known = prototype_words_[dex.number()];
  if (!known.contains(method.prototype))
    known.emplace(method.prototype, word(descriptors_.emplace_back(dex.prototype(method.prototype).descriptor())));
  return uint64_t{word(method.name)} << 32 | known[method.prototype];
}

uint64_t Hierarchy::signature(const FieldId& field) {
  const uint64_t name = word(field.name);
  return name << 32 | word(field.type);
}

bool Hierarchy::spend(size_t steps) {
  steps_left_ -= static_cast<int64_t>(steps);
  return steps_left_ >= 0;
}

const std::vector<const ClassNode*>& Hierarchy::lineage(const ClassNode& node) {
  std::vector<const ClassNode*>& found = lineages_[&node];
  if (!found.empty()) return found;
  found.push_back(&node);
  const auto add = [&](const ClassNode* next) {
    const bool is_new = next != nullptr && spend(1) && std::ranges::find(found, next) == found.end();
    if (is_new && found.size() < longest_lineage) found.push_back(next);
    return is_new && found.size() < longest_lineage;
  };
  while (add(found.back()->superclass)) {
  }
  for (size_t at = 0; at < found.size() && steps_left_ >= 0; ++at) std::ranges::for_each(found[at]->interfaces, add);
  if (found.size() == longest_lineage)
    gaps_.push_back(fmt::format("only {} supertypes of {} are searched", longest_lineage, type_name(node.type)));
  return found;
}

const ClassNode* Hierarchy::root(const ClassNode& node) {
  const ClassNode* last = &node;
  for (const ClassNode* ancestor : lineage(node)) {
    if (ancestor == last->superclass) last = ancestor;
  }
  return last;
}

const MethodNode* Hierarchy::find_method(const ClassNode& node, uint64_t signature) {
  if (const auto own = methods_.find({&node, signature}); own != methods_.end()) return &own->second;
  const MethodNode* found = nullptr;
  for (const ClassNode* ancestor : lineage(node) | std::views::drop(1)) {
    if (ancestor->methods.empty()) continue;
    const auto method = methods_.find({ancestor, signature});
    if (method == methods_.end()) continue;
    if (!ancestor->definition->access.has(Access::is_interface)) return &method->second;
    // Among interfaces, a default method comes before a mere declaration.
    if (found == nullptr || (found->access.has(Access::is_abstract) && !method->second.access.has(Access::is_abstract)))
      found = &method->second;
  }
  return found;
}

const FieldNode* Hierarchy::find_field(const ClassNode& node, uint64_t signature) {
  for (const ClassNode* ancestor : lineage(node)) {
    if (const auto field = fields_.find({ancestor, signature}); field != fields_.end()) return &field->second;
  }
  return nullptr;
}

Overriders Hierarchy::overriders(const ClassNode& node, uint64_t signature) {
  Overriders found;
  if (node.subtypes.empty()) return found;
  const MethodNode* inherited = find_method(node, signature);
  const auto definitions = virtual_definitions_.find(signature);
  if (definitions == virtual_definitions_.end() || (inherited != nullptr && definitions->second == 1)) return found;

  std::vector<const ClassNode*> queue{&node};
  std::unordered_set<const ClassNode*> seen{&node};
  std::unordered_set<const MethodNode*> listed{inherited, nullptr};
  for (size_t at = 0; at < queue.size(); ++at) {
    if (!spend(queue[at]->subtypes.size())) return {std::move(found.methods), false};
    for (const ClassNode* subtype : queue[at]->subtypes) {
      if (!seen.insert(subtype).second) continue;
      queue.push_back(subtype);
      // Without interfaces of its own, a class inherits nothing that is not listed already.
      if (subtype->interfaces.empty() && !methods_.contains({subtype, signature})) continue;
      const MethodNode* method = find_method(*subtype, signature);
      if (listed.insert(method).second && method->is_virtual() && !method->access.has(Access::is_abstract))
        found.methods.push_back(method);
    }
  }
  return found;
}

std::vector<std::string> Hierarchy::gaps() const {
  std::vector<std::string> gaps = gaps_;
  if (steps_left_ < 0)
    gaps.emplace_back("the limit on work was reached, so some inherited members, values and annotations are not read");
  return gaps;
}

}  // namespace rea::dalvik

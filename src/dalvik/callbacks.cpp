#include "dalvik/callbacks.h"

#include <algorithm>

#include "base/lists.h"

namespace rea::dalvik {
namespace {

constexpr size_t most_listed = 16, most_in_small_class = 4;

bool is_object_method(std::string_view name) {
  return is_among(name, {"toString", "equals", "hashCode", "clone", "finalize"});
}

bool is_serialization_hook(std::string_view name) {
  return is_among(name, {"readObject", "writeObject", "readObjectNoData", "readResolve", "writeReplace"});
}

bool is_event(std::string_view name) {
  return name.size() > 2 && name.starts_with("on") && name[2] >= 'A' && name[2] <= 'Z';
}

bool is_task(std::string_view name) {
  return is_among(name, {"run", "call", "doInBackground", "handleMessage", "doWork", "invokeSuspend"});
}

bool has_unknown_methods(const ClassNode* node) {
  return node->is_foreign() && !node->is_object() &&
         !is_among(node->type, {"Ljava/io/Serializable;", "Ljava/lang/Cloneable;", "Ljava/util/RandomAccess;",
                                "Ljava/lang/Enum;", "Ljava/lang/Record;"});
}

bool is_visible(const MethodNode& method) { return method.access.has(Access::is_public | Access::is_protected); }

// Main$1, or what a compiler made of a lambda.
bool is_anonymous(const ClassNode& node) {
  const size_t last = node.type.find_last_not_of("0123456789;");
  return node.definition->access.has(Access::is_synthetic) ||
         (last != std::string_view::npos && node.type[last] == '$' && last + 2 < node.type.size());
}

// Of the virtual methods that an object of the class runs, less those of Object.
MethodList methods_where(Hierarchy& hierarchy, const ClassNode& node, const auto& is_wanted) {
  MethodList found;
  for (const ClassNode* ancestor : hierarchy.lineage(node)) {
    if (!hierarchy.spend(ancestor->methods.size())) break;
    for (const MethodNode* method : ancestor->methods) {
      if (found.size() < most_listed && method->is_virtual() && !method->access.has(Access::is_abstract) &&
          !is_object_method(method->name) && is_wanted(*method) &&
          hierarchy.find_method(node, method->signature) == method)
        found.push_back(method);
    }
  }
  return found;
}

}  // namespace

std::unordered_set<Address> framework_methods(Hierarchy& hierarchy) {
  // A method that a class inherits may be the one that implements its interface.
  std::unordered_set<const ClassNode*> exposed, instantiated;
  for (const ClassNode& node : hierarchy.classes()) {
    const std::vector<const ClassNode*>& lineage = hierarchy.lineage(node);
    if (std::ranges::any_of(lineage, has_unknown_methods)) exposed.insert(lineage.begin(), lineage.end());
    if (has_unknown_methods(hierarchy.root(node))) instantiated.insert(&node);
  }
  std::unordered_set<Address> entries;
  for (const ClassNode& node : hierarchy.classes()) {
    const bool is_enum = !node.is_foreign() && node.definition->access.has(Access::is_enum);
    for (const MethodNode* method : node.methods) {
      const bool may_be_called = method->is_virtual()       ? exposed.contains(&node) || is_object_method(method->name)
                                 : method->name == "<init>" ? instantiated.contains(&node)
                                                            : method->name == (is_enum ? "values" : "main");
      if ((may_be_called && is_visible(*method)) || is_serialization_hook(method->name)) entries.insert(method->entry);
    }
  }
  return entries;
}

MethodList bodies_of(Hierarchy& hierarchy, const ClassNode& node) {
  if (node.is_foreign()) return {};
  if (is_anonymous(node))
    return methods_where(hierarchy, node, [&](const MethodNode& method) { return method.owner == &node; });
  if (std::ranges::none_of(hierarchy.lineage(node), has_unknown_methods)) return {};
  // An obfuscator leaves no sign that a class was anonymous, but for its size.
  const bool is_small = node.methods.size() <= most_in_small_class;
  return methods_where(hierarchy, node, [&](const MethodNode& method) {
    return is_visible(method) &&
           (is_task(method.name) || (method.owner == &node && (is_small || is_event(method.name))));
  });
}

MethodList listener_methods(Hierarchy& hierarchy, const ClassNode& node, std::string_view interface) {
  const ClassNode& taken = hierarchy.named(interface);
  if (!has_unknown_methods(&taken) || &taken == hierarchy.root(node) ||
      std::ranges::count(hierarchy.lineage(node), &taken) == 0)
    return {};
  // View$OnClickListener has onClick.
  constexpr std::string_view ending = "Listener;";
  std::string_view stem = interface.substr(interface.find_last_of("/$") + 1);
  if (stem.starts_with("On") && stem.ends_with(ending)) {
    stem = stem.substr(2, stem.size() - 2 - ending.size());
    MethodList named = methods_where(hierarchy, node, [&](const MethodNode& method) {
      return is_event(method.name) && method.name.substr(2).starts_with(stem);
    });
    if (!named.empty()) return named;
  }
  const bool takes_task = is_among(stem, {"Runnable;", "Callable;"});
  return methods_where(hierarchy, node, [&](const MethodNode& method) {
    return method.access.has(Access::is_public) && (is_task(method.name) || (!takes_task && is_event(method.name)));
  });
}

MethodList event_methods(Hierarchy& hierarchy, const ClassNode& node) {
  return methods_where(hierarchy, node, [](const MethodNode& method) {
    return is_among(method.name, {"onCreate", "onStart", "onResume", "onNewIntent", "onStartCommand", "onBind",
                                  "onHandleIntent", "onReceive"});
  });
}

}  // namespace rea::dalvik

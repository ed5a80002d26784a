#pragma once

// Where a reference to a class, a field or a method leads, across all the DEX files of a program.

#include <unordered_map>

#include "dalvik/app_code.h"

namespace rea::dalvik {

struct ClassNode;

struct MethodNode {
  Address entry;
  std::string_view name;
  Access access;
  uint64_t signature = 0;  // stands for its name and prototype
  const ClassNode* owner = nullptr;

  bool is_virtual() const { return !access.has(Access::is_static | Access::is_private) && name != "<init>"; }
};

struct FieldNode {
  Address address;
  const ClassNode* owner = nullptr;
};

// A class that the program defines, or only names.
struct ClassNode {
  std::string_view type;
  const DefinedClass* definition = nullptr;  // the first
  ClassNode* superclass = nullptr;
  std::vector<ClassNode*> interfaces;
  std::vector<const ClassNode*> subtypes;
  std::vector<const MethodNode*> methods;
  const MethodNode* initializer = nullptr;

  bool is_foreign() const { return definition == nullptr; }
  bool is_object() const { return type == "Ljava/lang/Object;"; }
};

struct Overriders {
  std::vector<const MethodNode*> methods;
  bool is_complete = true;
};

// For one thread. Its work is bounded: past the bound, searches find nothing, and `gaps` says so.
class Hierarchy {
 public:
  explicit Hierarchy(const AppCode& app);

  const std::deque<ClassNode>& classes() const { return classes_; }
  ClassNode& named(std::string_view type);
  uint64_t signature(const Dex& dex, const MethodId& method);
  uint64_t signature(const FieldId& field);

  // Itself first, then its superclasses, then all their interfaces.
  const std::vector<const ClassNode*>& lineage(const ClassNode& node);
  // The last of its superclasses, which lies in another file unless the program defines Object.
  const ClassNode* root(const ClassNode& node);
  // Its own or an inherited one. Null if the program does not define it.
  const MethodNode* find_method(const ClassNode& node, uint64_t signature);
  const FieldNode* find_field(const ClassNode& node, uint64_t signature);
  // What a virtual call on this class may run, other than what find_method gives.
  Overriders overriders(const ClassNode& node, uint64_t signature);

  // Counts work towards the bound. False once that is passed.
  bool spend(size_t steps);
  std::vector<std::string> gaps() const;

 private:
  using Key = std::pair<const ClassNode*, uint64_t>;
  struct KeyHash {
    size_t operator()(const Key& key) const {
      return std::hash<const ClassNode*>()(key.first) ^ key.second * 0x9e3779b97f4a7c15;
    }
  };

  void add_members(const Dex& dex);
  uint32_t word(std::string_view text);

  std::deque<ClassNode> classes_;
  std::unordered_map<std::string_view, ClassNode*> by_type_;
  std::unordered_map<std::string_view, uint32_t> words_;
  std::deque<std::string> descriptors_;
  std::vector<std::unordered_map<uint32_t, uint32_t>> prototype_words_;  // for each DEX file
  std::unordered_map<Key, MethodNode, KeyHash> methods_;
  std::unordered_map<Key, FieldNode, KeyHash> fields_;
  std::unordered_map<uint64_t, uint32_t> virtual_definitions_;  // how many have each signature
  std::unordered_map<const ClassNode*, std::vector<const ClassNode*>> lineages_;
  std::vector<std::string> gaps_;
  int64_t steps_left_ = 1 << 20;
};

}  // namespace rea::dalvik

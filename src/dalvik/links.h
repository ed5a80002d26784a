#pragma once

// What the operands of instructions refer to. Each is worked out once, and an import or a string is added to the
// facts when it is first met. Each lookup throws if the file's tables are damaged there.

#include <map>

#include "dalvik/callbacks.h"

namespace rea::dalvik {

struct MethodLink {
  Address address;
  const ClassNode* owner = nullptr;
  std::vector<Address> candidates;  // of a virtual call
  bool has_others = false;          // besides those
  bool is_reflective = false;
};

struct TypeLink {
  std::optional<Address> address;  // of the class, or of an array's elements
  const ClassNode* node = nullptr;
};

class Links {
 public:
  Links(const AppCode& app, Hierarchy& hierarchy, CodeFacts& facts);

  const MethodLink& method(const Dex& dex, uint32_t index);
  const FieldNode& field(const Dex& dex, uint32_t index);
  const TypeLink& type(const Dex& dex, uint32_t index);
  // Nothing for the empty string.
  std::optional<Address> string(const Dex& dex, uint32_t index);
  std::optional<Address> resource(int64_t number) const;

  // Adds the strings and resources.
  void finish();

 private:
  struct Known {
    std::deque<std::optional<MethodLink>> methods;
    std::deque<std::optional<FieldNode>> fields;
    std::deque<std::optional<TypeLink>> types;
    std::vector<bool> strings;
  };

  const ClassNode* foreign_owner(const ClassNode& node, std::string_view member);
  Address import(Address row, std::string name, std::string mangled);
  void add_candidates(MethodLink& link, const Overriders& overriders, Address row, bool is_abstract);

  const AppCode& app_;
  Hierarchy& hierarchy_;
  CodeFacts& facts_;
  std::vector<Known> known_;
  std::unordered_map<std::string, Address> imports_;
  std::vector<std::tuple<Address, const Dex*, uint32_t>> strings_;
  std::unordered_set<Address> unlisted_;
};

}  // namespace rea::dalvik

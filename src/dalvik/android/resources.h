#pragma once

// Resource tables: an APK's resources.arsc, or the resources.pb of a bundle's module.

#include <map>

#include "dalvik/android/value.h"

namespace rea::dalvik::android {

struct BagItem {
  // An attribute, or one of the ids that Android keeps for the parts of an array, a plural or an attribute.
  uint32_t key = 0;
  Value value;
};

inline constexpr uint32_t first_attribute_key = 0x01000000, first_plural_key = 0x01000004, first_array_key = 0x02000000;

// One resource in one configuration.
struct Resource {
  uint32_t id = 0;
  std::string type, name;
  std::string configuration;
  Value value;  // for a bag, a reference to its parent, if it has one
  std::optional<std::vector<BagItem>> bag;
};

struct ResourceVisitor {
  // Asked first, since most of a table is translations that few callers need.
  std::function<bool(uint32_t id, const std::string& configuration)> wants;
  std::function<void(Resource)> take;
};

bool is_resource_table(Bytes file);
// A damaged value, type or package is a gap, and the others are read.
void read_resources(Bytes file, const ResourceVisitor& visitor, Gaps& gaps);

// The resources of an app, each in the default configuration or else in the first that has it.
class ResourceTable {
 public:
  struct Entry : Resource {
    bool varies = false;  // with the configuration
  };

  void add(Bytes file, Gaps& gaps);

  const std::map<uint32_t, Entry>& entries() const { return entries_; }
  const Entry* find(uint32_t id) const;
  // "string/title", or the id in hexadecimal.
  std::string name_of(uint32_t id) const;

  struct Resolved {
    const Value* value;  // still a reference if that leads to a bag, out of the app or in a circle
    bool varies = false;
  };
  Resolved resolve(const Value& value) const;

 private:
  std::map<uint32_t, Entry> entries_;
};

}  // namespace rea::dalvik::android

#pragma once

// The JavaScript values that an add-on makes as it loads, and the names under which its functions end up.

#include <map>
#include <set>

#include "native/registrations/walk.h"

namespace rea::native::registrations {

using ObjectId = size_t;

struct Object {
  std::optional<std::string> text;  // of a string, or a function's own name
  bool is_function = false;
  bool is_class = false;
  Partial pointer;  // a function's callback, or what an External holds
  Partial data;     // that the callback is given
  std::optional<ObjectId> v8_data;
  Address site;  // of the call that made a function
};

struct Property {
  enum class Kind : uint8_t { value, setter, internal, class_name };

  ObjectId owner;
  std::optional<std::string> name;  // nothing if it is not known
  ObjectId value;
  Kind kind = Kind::value;
  std::optional<size_t> replaces;  // the number of the earlier one with this name
};

// Both lists only grow, so a mark is their lengths.
class Objects {
 public:
  // What is done here is added to `work`.
  explicit Objects(uint64_t& work) : work_(work) {}

  ObjectId add(Object object = {});
  // With its prototype.
  ObjectId add_function(Object function);
  ObjectId prototype_of(ObjectId function) const { return objects_[function].is_function ? function + 1 : function; }
  // A value that is not known still takes the place of an earlier one.
  void set(std::optional<ObjectId> owner, std::optional<std::string> name, std::optional<ObjectId> value,
           Property::Kind kind = Property::Kind::value);
  std::optional<ObjectId> get(std::optional<ObjectId> owner, const std::optional<std::string>& name) const;
  std::vector<Property> properties_of(ObjectId owner) const;
  std::optional<std::string> text_of(std::optional<ObjectId> id) const;

  const Object& operator[](ObjectId id) const { return objects_[id]; }
  size_t size() const { return objects_.size(); }
  Host::Mark mark() const { return {objects_.size(), properties_.size()}; }
  void rewind(Host::Mark mark);

  struct Named {
    std::string path;
    ObjectId function;
    bool is_exported;  // or else named after a class that was not seen to be
  };
  std::vector<Named> functions_under(ObjectId exports) const;
  // Those that were put nowhere that is known, or under a name that is not. One that was replaced is no loss.
  std::vector<ObjectId> functions_besides(const std::vector<Named>& named) const;

 private:
  using Key = std::tuple<ObjectId, std::string, Property::Kind>;

  void name_all(Named root, std::set<ObjectId>& opened, std::vector<Named>& named) const;

  uint64_t& work_;
  std::map<Key, size_t> latest_;
  std::vector<Object> objects_;
  std::vector<Property> properties_;
  std::vector<std::vector<size_t>> owned_;  // the numbers of each object's properties
};

}  // namespace rea::native::registrations

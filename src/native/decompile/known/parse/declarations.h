#pragma once

// Reads C declarations, as they are after preprocessing, into types.

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>

#include "native/decompile/known/platform.h"

namespace rea::native {

// One scope. A typedef of a record or a function is that very type, and names a record that has no tag.
class Declarations {
 public:
  // Called with a name, or "struct TAG", that is needed and not yet known. It may declare it. It is called again
  // for a tag that is still only announced when its size is needed.
  using Supplier = std::function<void(std::string_view name, bool needs_size)>;

  struct Declared {
    std::string name;
    c::Type type = nullptr;
  };

  explicit Declarations(const Platform& platform, Supplier supplier = {})
      : platform_(platform), supplier_(std::move(supplier)), table_(platform.data_model.pointer_size) {}

  // These three throw `invalid_request`, with the line and column. What came before the fault stays declared.
  void declare(std::string_view text);
  // As in a cast, such as "struct tm *[4]".
  c::Type type(std::string_view text);
  // The same, or with a name in it, which is not declared by this.
  Declared declared(std::string_view text);
  // Gives a name, or "struct TAG", to a type of some other scope that outlives this one.
  void adopt(std::string_view name, c::Type type);

  // The type of a function or an object. Null if there is none of that name.
  c::Type symbol(std::string_view name);
  // A typedef, or "struct TAG". Null if there is none.
  c::Type type_named(std::string_view name);

 private:
  friend class DeclarationParser;

  enum class Role : uint8_t { symbol, type, constant, struct_tag, union_tag, enum_tag };

  struct Meaning {
    Role role = Role::symbol;
    c::Type type = nullptr;
    int64_t value = 0;
    c::TypeNode* undefined = nullptr;  // a record whose definition has not begun
    bool is_adopted = false;           // and so perhaps a union
  };

  // What a type does not say of itself.
  struct Traits {
    uint64_t alignment = 0;  // of a record that is complete
    size_t depth = 0;        // of nested types, up to a pointer to a named record
    size_t parts = 0;        // likewise, counting each as often as it occurs
  };

  Meaning* find(std::string_view name);
  uint64_t adopted_alignment(c::Type type);

  Platform platform_;
  Supplier supplier_;
  c::TypeTable table_;
  std::map<std::string, Meaning, std::less<>> names_;  // tags of every kind begin with "struct "
  std::unordered_map<c::Type, Traits> traits_;
};

}  // namespace rea::native

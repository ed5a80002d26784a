#pragma once

#include <map>
#include <mutex>
#include <set>
#include <unordered_map>

#include "native/decompile/known/declared_types.h"
#include "native/decompile/known/libraries/headers.h"
#include "native/decompile/known/parse/declarations.h"

namespace rea::native {

// A variadic function whose parameter is named `format` is taken to be like printf, or by its name like scanf.
Prototype prototype_of(std::string_view name, c::Type type);

// The functions and objects of one platform's well-known libraries. Threads may share it.
class Library {
 public:
  explicit Library(const Platform& platform);

  // Null where there is none.
  const Prototype* function(std::string_view name);
  c::Type object(std::string_view name);
  // A typedef, or "struct TAG".
  c::Type type_named(std::string_view name);

  // Of types and tags too.
  std::vector<std::string> names() const;

 private:
  struct Entry {
    std::string_view declaration;
    const Header* header = nullptr;
    const HeaderVariant* variant = nullptr;
  };

  void list_names(const Header& header);
  void supply(std::string_view name);

  Headers headers_;
  std::unordered_map<std::string, Entry> entries_;
  std::set<std::pair<const char*, const HeaderVariant*>> parsed_;
  std::mutex mutex_;
  Declarations declarations_;
  std::map<std::string, Prototype, std::less<>> prototypes_;
};

}  // namespace rea::native

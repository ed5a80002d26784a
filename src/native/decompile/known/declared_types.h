#pragma once

// Types that need no inference: an analyst's, those of well-known libraries, and those in debug information.

#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "domain/code_index.h"
#include "native/decompile/c/type.h"
#include "native/load/load.h"

namespace rea {
struct Annotations;
class TypeScope;
}  // namespace rea

namespace rea::native {

enum class FormatStyle : uint8_t { print, scan };

struct Prototype {
  c::Type type = nullptr;  // a function, with the names of its parameters where they are known
  // The parameter, from zero, whose text says what the unnamed arguments are.
  std::optional<size_t> format;
  FormatStyle format_style = FormatStyle::print;
  bool is_analysts = false;  // it stands even where the code seems to say otherwise
};

struct DeclaredGlobal {
  Address address;
  c::Type type = nullptr;
  bool is_analysts = false;
};

// What an analyst said of a variable. Either may be missing.
struct DeclaredVariable {
  std::string name;
  c::Type type = nullptr;
};

// A variable that stays at one place in the frame. The offset is from the canonical frame address.
struct DeclaredLocal {
  std::string name;
  c::Type type = nullptr;
  int64_t offset = 0;
};

// Reads lazily, so that one function does not pay for a whole program. Threads may share it.
class DeclaredTypes {
 public:
  virtual ~DeclaredTypes() = default;

  // By the name that the linker knows, for this image's platform. Null where there is none.
  virtual const Prototype* library_function(std::string_view name) const = 0;
  virtual c::Type library_object(std::string_view name) const = 0;

  // From an analyst or from debug information. Null for a copy whose parameters the compiler changed.
  virtual const Prototype* function_at(Address entry) const = 0;
  virtual std::vector<DeclaredLocal> locals_of(Address entry) const = 0;
  virtual std::optional<DeclaredGlobal> global_containing(Address address) const = 0;

  // By their automatic names.
  virtual std::map<std::string, DeclaredVariable, std::less<>> variables_of(Address entry) const = 0;
  virtual const TypeScope& scope() const = 0;
  // As in a cast, or one declaration, in that scope. Null if it cannot be read.
  virtual c::Type type_from(std::string_view text) const = 0;

  // The types of the unnamed arguments, as promoted. Nothing if the format is not understood.
  virtual std::optional<std::vector<c::Type>> format_arguments(std::string_view format, FormatStyle style) const = 0;
};

// The annotations must outlive it. The index tells which import an analyst's prototype is for.
std::unique_ptr<DeclaredTypes> read_declared_types(const Image& image, DebugFiles debug_files,
                                                   const Annotations* annotations = nullptr,
                                                   const CodeIndex* index = nullptr);

}  // namespace rea::native

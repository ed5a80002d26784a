#pragma once

// C types by name, laid out as the target's platform does: an analyst's, a library's, and debug information's.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "domain/data_type.h"

namespace rea {

// A scalar, or a run of characters, somewhere in an object.
struct LaidField {
  std::string path;  // "items[2].name"; empty if it is the whole
  uint64_t offset = 0;
  DataType type;
};

struct TypeSummary {
  std::string declared_name;  // where the text is a declaration, as "int f(void)" is
  uint64_t size = 0;
  bool is_function = false;
  std::optional<std::string> unusable;  // why the decompiler could not take it as a prototype
};

struct TypeDeclaration {
  std::vector<std::string> names;  // the tags and typedefs first
  std::string text;
};

// Threads may share it. Text that cannot be read throws `invalid_request`, with the place.
class TypeScope {
 public:
  virtual ~TypeScope() = default;

  // Why an analyst's declaration could not be read, by each of its names.
  virtual const std::map<std::string, std::string>& faults() const = 0;
  // Cuts C text into its declarations of types, which are not yet checked.
  virtual std::vector<TypeDeclaration> split(std::string_view text) const = 0;
  // A type as in a cast, or one declaration.
  virtual TypeSummary summary(std::string_view text) const = 0;
  // Those that start within `most_bytes`, in order.
  virtual std::vector<LaidField> fields(std::string_view text, uint64_t most_bytes) const = 0;
};

}  // namespace rea

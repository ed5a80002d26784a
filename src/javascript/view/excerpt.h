#pragma once

// One function, parsed apart from its file, so that the cost is that of the function alone.

#include "domain/code_index.h"
#include "javascript/outline.h"
#include "javascript/scopes.h"
#include "javascript/sources.h"

namespace rea::javascript {

// A function as the outline has it. For a file's top-level code, `whole` is the file.
struct OutlinedFunction {
  OutlinedFunction(const Sources& sources, const CodeIndex& index, Address entry);

  const SourceFile* file;
  FunctionOutline outline;
  AddressRange whole;
  std::span<const FunctionOutline> inner;  // at any depth
};

class Excerpt {
 public:
  struct Outer {
    Address address;
    bool is_function;  // else it is the declaration of a variable
  };

  // An inner function whose body has more than `largest_body` bytes gets `{}` in its place.
  Excerpt(const OutlinedFunction& function, size_t largest_body);
  Excerpt(const Excerpt&) = delete;
  Excerpt& operator=(const Excerpt&) = delete;

  const SourceFile& file() const { return file_; }
  const Syntax& syntax() const { return syntax_; }
  const Scopes& scopes() const { return scopes_; }
  // The function; or the program, for top-level code and for a function too broken to parse as one.
  const Node& root() const { return *root_; }
  // The function's own text, without what was put around it.
  Span span() const { return span_; }

  Address address_of(uint32_t offset) const;
  // As the index has it.
  Address address_of(const Binding& binding) const;
  // The entry of the function whose body this stands for, if it does.
  std::optional<Address> folded_at(const Node& node) const;

  // Whether other code knows a variable by its name: through an export, a direct eval or a with statement.
  bool is_known_by_name(const Binding& binding) const;
  bool has_dynamic_scope() const { return has_dynamic_scope_; }
  // What an identifier with no binding here refers to, unless it is a global.
  std::optional<Outer> outer_referent(const Node& identifier, const CodeIndex& index) const;

 private:
  struct Stretch {
    uint32_t offset;
    Address address;
  };

  void copy(Address start, Address end);
  Span copy_folded(AddressRange range, std::span<const FunctionOutline> inner, size_t largest_body);
  void find_public_names();

  const SourceFile& file_;
  std::string text_;
  std::vector<Stretch> stretches_;
  std::map<uint32_t, Address> folds_;
  Span span_;
  Syntax syntax_;
  Scopes scopes_;
  const Node* root_ = nullptr;
  std::vector<Span> exports_;
  bool has_dynamic_scope_ = false;
};

// Whether an identifier is all of an import or export specifier, and so two names in one, as a shorthand is.
inline bool is_whole_specifier(const Node& node, Kind specifier) {
  return node.is_variable() && (&node - 1)->kind == specifier && (&node - 1)->count == 2;
}

// A stub stands for one of the functions that a factory makes, whose text its first reference leads to.
inline Address written_entry(const CodeIndex& index, const CodeIndex::Function& function) {
  return function.origin == FunctionOrigin::stub ? index.edges(function).front().to : function.entry;
}

}  // namespace rea::javascript

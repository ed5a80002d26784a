#pragma once

// A target's names are any bytes. These are what a compiler and an assembler can be told.

#include <string>
#include <string_view>
#include <unordered_map>

#include "domain/code_index.h"

namespace rea::native::c {

// No two of the names that it gives are alike, and none is a keyword or a compiler's macro.
class Identifiers {
 public:
  Identifiers() = default;
  // None of its names will be one of `outer`.
  explicit Identifiers(const Identifiers* outer) : outer_(outer) {}

  std::string take(std::string_view wanted);
  // False if it was taken.
  bool reserve(std::string name) { return taken_.try_emplace(std::move(name), 1).second; }

 private:
  const Identifiers* outer_ = nullptr;
  std::unordered_map<std::string, size_t> taken_;  // with the last number that was added to it
};

// Whether it can be declared as it is.
bool is_identifier(std::string_view name);
// Whether an assembler takes it for one symbol and nothing more.
bool is_linkable(std::string_view name);
std::string linker_name(const CodeIndex& index, const CodeIndex::Symbol& symbol);

// Something that the linker knows, perhaps by another name than the compiler does.
struct LinkedName {
  std::string identifier;
  std::string label;  // empty if it is the identifier

  // What follows its declarator.
  std::string label_text() const;
};

}  // namespace rea::native::c

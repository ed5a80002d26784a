#pragma once

// Programs built from source inside a test, and a text form of the types that are read from them.

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "native/decompile/known/declared_types.h"
#include "native/decompile/known/platform.h"
#include "process/private_folder.h"

namespace rea::native {

struct Target {
  std::string triple;
  Platform platform;
};

// Those whose headers are installed: Linux and MinGW.
const std::vector<Target>& targets();

// Runs a shell script in the folder. Returns what it printed if it failed, and else nothing.
std::optional<std::string> failure_in(const process::PrivateFolder& folder, const std::string& script);

void write_file(const process::PrivateFolder& folder, const std::string& name, std::string_view text);

class Compiled {
 public:
  // The script makes `out`, and perhaps `out.pdb`, from the file `in`.
  Compiled(std::string_view source, const std::string& script);
  // As C, by clang, with DWARF. The filter is a command that edits it after preprocessing.
  Compiled(std::string_view source, const Target& target, std::string_view filter = "cat");

  const DeclaredTypes& types() const { return *types_; }
  Address address_of(std::string_view symbol) const;
  // Null where it is not known.
  c::Type global(std::string_view name) const;
  c::Type function(std::string_view name) const;

  std::vector<SymbolFacts> symbols;

 private:
  process::PrivateFolder folder_;
  std::vector<MappedFile> files_;
  Image image_;
  std::unique_ptr<DeclaredTypes> types_;
};

// Such as "(u1 x, *node, ...) f8" or "{i4 a@0, [3]f4 b@4}16". A named record that is pointed to is only named.
std::string text_of(c::Type type);

}  // namespace rea::native

#pragma once

#include <deque>
#include <mutex>

#include "native/decompile/known/type_importer.h"

namespace rea::native {

// The functions and variables that a program's debug information declares. It is opened at the first question.
// What is damaged is unknown: listing the program's names reports the damage.
class DebugDeclarations {
 public:
  // The image, the bytes of the files, the platform and the library must outlive it.
  DebugDeclarations(const Image& image, DebugFiles files, const Platform& platform, Library& library)
      : image_(image), files_(files.begin(), files.end()), platform_(platform), library_(library) {}

  struct Function {
    Prototype prototype;                // with no type if it is not known
    std::vector<DeclaredLocal> locals;  // in order of offset, and disjoint
  };

  const Function& function_at(Address entry);
  std::optional<DeclaredGlobal> global_containing(Address address);
  // A tag or a typedef. Null if there is none.
  c::Type type_named(std::string_view name);

 private:
  struct Global {
    size_t source = 0;
    DebugTypeId type = debug_void;
  };

  void open();
  Function import(DebugFunction function, Address entry, TypeImporter& importer);
  const std::string* plain_symbol_at(Address address);

  const Image& image_;
  std::vector<Bytes> files_;
  const Platform& platform_;
  Library& library_;

  std::mutex mutex_;
  std::optional<DebugInfo> info_;
  std::deque<TypeImporter> importers_;  // one for each source
  std::map<Address, Function> functions_;
  std::optional<std::map<Address, Global>> globals_;
  std::optional<std::map<std::string, Global, std::less<>>> named_types_;
  std::optional<std::map<Address, std::string>> plain_symbols_;
};

}  // namespace rea::native

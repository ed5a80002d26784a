#pragma once

// The names and declarations of a compilable file's functions, imports and data.

#include <map>
#include <string>
#include <vector>

#include "native/decompile/c/file/contents.h"
#include "native/decompile/c/file/helpers.h"
#include "native/decompile/c/file/identifiers.h"

namespace rea::native::c {

class Globals {
 public:
  struct Declared : LinkedName {
    Type type = nullptr;  // null for data that is declared as characters
    bool is_static = false;
    std::vector<LinkedName> aliases;
  };

  // Names all that the linker is to know, and the other functions and blobs.
  Globals(const Image& image, const CodeIndex& index, const Contents& contents, Identifiers& identifiers);

  const Declared& function(Address entry) const { return functions_.at(entry); }
  const Declared& import(size_t number) const { return imports_.at(number); }
  // A pointer to characters. `user` is the function that asks.
  Text address(const Pointee& object, Address user);
  // Whether a blob has these bytes, so that other pointers to them may exist.
  bool holds(AddressRange range) const;
  // A call.
  std::string thread_pointer(Helpers& helpers) const;

  // Of imports and functions.
  std::string declarations(const TypeSpelling& types) const;
  // Call it after the last call of `address`.
  std::string data() const;
  // What is wrong with the file as a whole.
  const std::vector<std::string>& limitations() const { return limitations_; }

 private:
  struct NamedBlob : Blob {
    std::string name;
    Address origin;  // the start, less what aligns it
  };
  struct Export : LinkedName {
    AddressRange range;
  };

  std::optional<LinkedName> claim(const std::string& name, Type type);
  void name_exports(Address entry, Declared& function);
  void name_imports();
  void name_data();
  const NamedBlob* blob_at(Address address) const;
  const Export* export_at(Address address) const;
  Text constant(const Pointee& pointee) const;
  std::string attributes_of(Address entry) const;
  std::string blob_definition(const std::string& name, const std::string& storage, const Blob& blob,
                              AddressRange filled, std::string& declarations) const;
  uint64_t thread_pointer_offset() const;

  const Image& image_;
  const CodeIndex& index_;
  const Contents& contents_;
  Identifiers& identifiers_;
  std::map<Address, Declared> functions_;
  std::map<size_t, Declared> imports_;
  std::vector<NamedBlob> blobs_;
  std::multimap<Address, Export> exports_;
  std::map<Address, std::string> named_addresses_;
  std::map<Address, std::string> loader_attributes_;
  std::string thread_data_, binder_;
  std::vector<std::string> limitations_;
};

}  // namespace rea::native::c

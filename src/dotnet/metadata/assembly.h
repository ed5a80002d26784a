#pragma once

// A managed PE file: its CLI header, how the rows of its tables belong together, and the address of each.

#include <map>

#include "dotnet/metadata/signature.h"
#include "native/load/pe/file.h"

namespace rea::dotnet {

// Whether it is a PE file with a CLI header and metadata. It never throws.
bool is_assembly(Bytes file);

inline constexpr size_t most_nesting = 32;  // of types in types

namespace flag {
// Of a type.
inline constexpr uint32_t interface = 0x20, abstract_type = 0x80, sealed_type = 0x100, before_field_init = 0x100000;
// Of a method; the first three are also a field's.
inline constexpr uint32_t access = 7, is_public = 6, is_static = 0x10, is_final = 0x20, is_virtual = 0x40,
                          new_slot = 0x100, is_abstract = 0x400;
}  // namespace flag

// What a method is implemented by.
enum class Implementation : uint8_t { il, machine_code, runtime, platform_invoke, nothing };

struct Resource {
  std::string_view name;
  std::optional<Bytes> content;  // nothing if it lies in another file
};

// Threads may share it. The file's bytes must outlive it.
class Assembly {
 public:
  // Throws `unsupported_target` if there are no tables to read.
  explicit Assembly(Bytes bytes);

  Gaps gaps;
  const native::pe::File file;
  const Bytes header;  // the CLI header
  const Bytes root;    // of the metadata
  const Tables tables;
  // Each is keyed by what its rows are about.
  const RowIndex attributes, constants, generic_parameters, platform_imports, field_data, interfaces, layouts, nesting,
      accessors;

  // Its methods are also compiled ahead of time.
  bool is_ready_to_run() const;
  // It has machine code for which there is no IL, as C++/CLI makes.
  bool is_mixed() const;
  Token entry_point() const;
  AddressRange metadata_range() const;
  AddressRange resource_range() const;
  Resource resource(uint32_t row) const;

  // The type that declares a method or a field, or encloses a type. Null where there is none.
  Token owner_of(Token token) const;
  std::span<const RowIndex::Entry> methods_of(Token type) const { return methods_.members.of(type); }
  std::span<const RowIndex::Entry> fields_of(Token type) const { return fields_.members.of(type); }
  // Its own name, as stored, of a type, method, field or member reference.
  std::string_view name_of(Token token) const;
  std::string_view namespace_of(Token type) const;
  bool is_system_type(Token type, std::string_view name) const;
  // Zero for a type, method or field of another file.
  uint32_t flags_of(Token token) const;
  // The TypeDef or TypeRef, without any type arguments. Null where there is none.
  Token base_of(Token type) const;
  // Of the integer behind an enum that is defined here.
  std::optional<Element> underlying(Token type) const;
  std::map<int64_t, std::string_view> enumerators(Token type) const;
  // What the file holds as a static field's first value. Empty where it holds none.
  Bytes initial_data(uint32_t field) const;

  Implementation implementation(uint32_t method) const;
  // From its header to the end of the section.
  Bytes body_bytes(uint32_t method) const;

  // A method's address is that of its first instruction, and a field's that of its initial data. Without those, or
  // where an earlier method has the same body, it is that of the row, as for all else.
  Address address_of(Token token) const;
  Address address_of(Bytes part_of_root) const { return root_address_ + (part_of_root.data() - root.data()); }
  // Zero where there is none.
  uint32_t method_at(Address entry) const;
  // The functions of machine code that the metadata declares.
  std::vector<Address> machine_code_entries() const;

 private:
  struct Membership {
    std::vector<uint32_t> owners;  // by the member's row
    RowIndex members;
  };

  Membership read_membership(Column list, Table members);
  void place_methods();
  uint64_t size_of(const Type& type) const;
  uint32_t header_word(size_t offset) const;

  Address root_address_;
  Membership methods_, fields_;
  std::vector<Address> entries_;  // by row
  std::vector<std::pair<Address, uint32_t>> by_entry_;
};

// In bytes; zero for what is no number.
size_t size_of(Element element);
// Sign-extended if the element is signed. A float is its bits.
int64_t read_number(ByteReader& reader, Element element);

}  // namespace rea::dotnet

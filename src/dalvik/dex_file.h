#pragma once

// The tables of one DEX file, read in place and on demand. Text is in modified UTF-8, as the file has it. Each
// reader throws `unsupported_target` for an index or an offset that leads nowhere.

#include <optional>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/bytes.h"
#include "base/error.h"

namespace rea::dalvik {

inline constexpr uint32_t no_index = UINT32_MAX;

struct Access {
  static constexpr uint32_t is_public = 1, is_private = 2, is_protected = 4, is_static = 8, is_final = 0x10,
                            is_bridge = 0x40, is_native = 0x100, is_interface = 0x200, is_abstract = 0x400,
                            is_synthetic = 0x1000, is_enum = 0x4000, is_synchronized = 0x20020;
  uint32_t flags = 0;

  bool has(uint32_t any) const { return (flags & any) != 0; }
};

struct Prototype {
  std::string_view result;
  std::vector<std::string_view> parameters;

  std::string descriptor() const;      // (ILjava/lang/String;)V
  std::string parameter_list() const;  // (int, String)
};

struct MethodId {
  std::string_view owner, name;
  uint32_t prototype = 0;
};

struct FieldId {
  std::string_view owner, name, type;
};

struct ClassDefinition {
  std::string_view type;
  Access access;
  uint32_t superclass = no_index;                                            // only Object has none
  uint32_t interfaces = 0, annotations = 0, members = 0, static_values = 0;  // offsets; zero for none
};

struct Member {
  uint32_t id = 0;  // in the table of fields or of methods
  Access access;
  uint32_t code = 0;  // the offset of a method's code item
};

struct ClassMembers {
  std::vector<Member> fields;  // the static ones first
  std::vector<Member> methods;
  size_t static_fields = 0;
};

struct MethodHandle {
  bool is_field = false;
  uint32_t id = 0;
};

class DexFile {
 public:
  enum Table : uint8_t { strings, types, prototypes, fields, methods, classes, call_sites, method_handles };
  // A longer name is cut, so that no file can multiply one by every use of it.
  static constexpr size_t longest_name = 2048;

  // `container` is the whole member, in which version 041 may have several headers. Throws if the header is unusable.
  DexFile(Bytes container, uint32_t header, Address base);

  Address address(uint64_t offset) const { return base_ + offset; }
  uint64_t offset(Address address) const { return address - base_; }
  ByteReader reader(uint64_t offset, std::string_view structure) const;
  // From its header to the next one, or to the end of the member.
  AddressRange extent() const { return extent_; }
  unsigned version() const { return version_; }
  const std::vector<std::string>& gaps() const { return gaps_; }

  uint32_t count(Table table) const { return tables_.at(table).count; }
  AddressRange row_range(Table table, uint32_t index) const;
  std::optional<uint32_t> row_at(Table table, Address address) const;

  Address string_address(uint32_t index) const;
  std::string_view string(uint32_t index, size_t limit = longest_name) const;
  std::string_view type(uint32_t index) const;
  std::vector<uint32_t> type_list(uint32_t offset) const;
  Prototype prototype(uint32_t index) const;
  FieldId field(uint32_t index) const;
  MethodId method(uint32_t index) const;
  ClassDefinition class_definition(uint32_t index) const;
  // Keeps those that were read before a fault.
  void read_members(const ClassDefinition& definition, ClassMembers& members) const;
  uint32_t call_site_offset(uint32_t index) const;
  MethodHandle method_handle(uint32_t index) const;

  // com.example.Main.check(String), and Lcom/example/Main;->check(Ljava/lang/String;)Z
  std::string name_of(const MethodId& method) const;
  std::string descriptor_of(const MethodId& method) const;

 private:
  struct Rows {
    uint32_t offset = 0, count = 0;
  };

  void set_table(Table table, uint32_t count, uint32_t offset);
  void read_map(uint32_t offset);
  ByteReader row(Table table, uint32_t index) const;

  Bytes bytes_;
  Address base_;
  AddressRange extent_;
  unsigned version_ = 0;
  std::array<Rows, 8> tables_{};
  std::vector<std::string> gaps_;
};

std::string name_of(const FieldId& field);
std::string descriptor_of(const FieldId& field);

// Runs a step that reads the file. Gives the fault that stopped it, if one did.
std::optional<std::string> fault_in(const auto& step) {
  try {
    step();
    return std::nullopt;
  } catch (const Error& error) {
    return error.message();
  }
}

}  // namespace rea::dalvik

#pragma once

// What the sections of a module declare. Names and contents point into the file, and offsets are the file's.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "wasm/value_type.h"

namespace rea::wasm {

struct Section {
  enum Id : uint8_t { custom, type, import, function, table, memory, global, export_, start, element, code, data };

  uint8_t id = custom;
  std::string_view name;
  uint32_t offset = 0;
  Bytes content;
};

struct DefinedType {
  bool is_function = false;
  bool has_supertype = false;
  std::vector<ValueType> parameters;  // or the fields of a struct
  std::vector<ValueType> results;
  std::string text;          // (i32, i32) -> i32
  uint32_t first_equal = 0;  // the number of the first type with this structure
};

// The value of a constant expression, as far as the module alone says.
struct Constant {
  std::optional<uint64_t> number;
  std::optional<uint32_t> base;  // an imported global, to which the number is added
  std::optional<uint32_t> function;
};

// What each of the five index spaces holds.
struct Entity {
  std::string_view name;           // from the name section
  std::optional<uint32_t> import;  // its number among the imports
  bool is_exported = false;
};

struct Function : Entity {
  std::optional<uint32_t> type;
  uint32_t start = 0, end = 0;  // of its body, from the declarations of its locals on; zero if the file has none
  Bytes local_names;

  bool has_body() const { return start < end; }
};

struct Limits {
  uint64_t least = 0;
  std::optional<uint64_t> most;
  bool is_shared = false, is_64_bit = false;
};

struct Table : Entity {
  ValueType type;
  Limits limits;
  bool has_initializer = false;
};

struct Memory : Entity {
  Limits limits;
};

struct Global : Entity {
  ValueType type;
  bool is_mutable = false;
  Constant initial;
};

struct Tag : Entity {
  uint32_t type = 0;
};

enum class Space : uint8_t { function, table, memory, global, tag };

// An import or an export.
struct Link {
  uint32_t offset = 0;
  std::string_view library, name;
  Space space = Space::function;
  uint32_t index = 0;
};

struct Element {
  uint32_t offset = 0;
  uint32_t function = 0;
  uint32_t table = 0;
  std::optional<uint64_t> slot;  // none unless an active segment puts it at a known one
  bool is_active = false;
};

struct DataSegment {
  std::string_view name;
  uint32_t offset = 0;
  Bytes bytes;
  bool is_passive = false;
  std::optional<uint64_t> address;  // in the first memory, where that is known
};

struct Module {
  Bytes file;
  std::string_view name;
  std::vector<Section> sections;
  std::vector<DefinedType> types;
  std::vector<Link> imports, exports;
  std::vector<Function> functions;
  std::vector<Table> tables;
  std::vector<Memory> memories;
  std::vector<Global> globals;
  std::vector<Tag> tags;
  std::vector<Element> elements;
  std::vector<DataSegment> data;
  std::optional<uint32_t> start;
  // In a module that may be loaded anywhere, the imported globals from which its data and its slots are counted.
  std::optional<uint32_t> memory_base, table_base;

  std::vector<std::string> producers, features, needed_libraries;
  std::optional<std::string> build_id, source_map;
  std::vector<std::string> gaps;

  // Each is null where the number is out of range, or the type is not a function's.
  const DefinedType* function_type(uint64_t type) const;
  const DefinedType* type_of_function(uint64_t function) const;
  const DefinedType* type_of_tag(uint64_t tag) const;
  const Section* custom_section(std::string_view wanted) const;
  // Reads from `start` to `end`, and names offsets of the file in its errors.
  ByteReader reader(uint64_t start, uint64_t end, std::string_view structure) const;
};

inline bool is_wasm(Bytes file) { return as_text(file).starts_with(std::string_view("\0asm", 4)); }

// Throws if the header is not one that is known. Any other damage becomes a gap.
Module read_module(Bytes file);
// The part of that which reads names, producers and their like.
void read_custom_section(const Section& section, Module& module);
std::map<uint32_t, std::string_view> local_names(const Function& function);

}  // namespace rea::wasm

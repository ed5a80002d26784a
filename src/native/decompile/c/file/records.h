#pragma once

// The types of a compilable file. Typedefs and enumerations are spelled as what they stand for.

#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "native/decompile/c/file/identifiers.h"
#include "native/decompile/c/syntax.h"
#include "native/load/image.h"

namespace rea::native::c {

// Every type that it is shown must outlive it.
class Records {
 public:
  struct Field {
    std::string name;
    Type type = nullptr;
    uint64_t offset = 0;
  };

  Records(const Image& image, Identifiers& identifiers);
  Records(const Records&) = delete;

  const TypeSpelling& spelling() const { return spelling_; }
  // Makes sure that the type has a size, and so has what it points to.
  void require(Type type);
  // Records of one name and layout are one type, whose pointers may lead to other types than those of `record` do.
  const Field& field(Type record, std::string_view name);
  const std::vector<Field>& fields(Type record) { return record_of(record).fields; }
  // The lines between the braces of a packed struct.
  std::vector<std::string> packed_members(std::span<const Field> fields, uint64_t size, Identifiers& names);
  // Call it last.
  std::string definitions() const;

 private:
  struct Record {
    std::string tag;
    uint64_t size = 0;
    std::vector<Field> fields;
    std::unordered_map<std::string, size_t> by_name;  // as the tree spells it
    Identifiers names;
    uint64_t alignment = 1;
    bool is_natural = false;  // a compiler lays it out so by itself, and then passes it as the original was passed
    bool is_defined = false;
  };

  std::optional<std::string> name_of(Type type);
  std::string shape_of(Type type);
  Record& record_of(Type type);
  void lay_out(Record& record);
  void define(Type type);
  uint64_t size_of(Type type) const;
  uint64_t alignment_of(Type type);

  const Image& image_;
  Identifiers& identifiers_;
  TypeSpelling spelling_;
  std::deque<Record> records_;
  std::unordered_map<Type, Record*> by_type_;
  std::unordered_map<std::string, Record*> by_shape_;
  std::string definitions_;
};

}  // namespace rea::native::c

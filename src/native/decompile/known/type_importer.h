#pragma once

// Makes C types of those in debug information, whatever that claims. A type that comes out contains itself only
// through a pointer to a named record, is at most 64 deep, and has its fields inside it.

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "native/decompile/known/library.h"
#include "native/load/debug/debug_info.h"

namespace rea::native {

// What it has returned never changes afterwards. Null is for a type that cannot be had.
class TypeImporter {
 public:
  TypeImporter(DebugSource& source, const Platform& platform, Library& library)
      : source_(source), platform_(platform), library_(library), table_(platform.data_model.pointer_size) {}

  c::Type variable_type(DebugTypeId id);
  // Null too if C could not say how its arguments are passed.
  c::Type function_type(const DebugType& signature);

 private:
  struct Imported {
    c::Type type = nullptr;
    // These two count the parts that are reached without following a pointer to a named record.
    size_t depth = 1;
    size_t parts = 1;
    bool is_passable = true;  // by value, as its size and fields suggest
    bool has_float = false;
    bool is_empty = false;  // a class with no data, which takes no register

    void include(const Imported& part);
  };

  // One for all the units that define it alike.
  struct Record {
    c::TypeNode* node = nullptr;  // null for a library's
    const DebugType* unread = nullptr;
    Imported whole;  // with no type until it has been read
  };

  // A type with its typedefs and qualifiers taken off.
  struct Plain {
    DebugTypeId id = debug_void;
    const DebugType& type;
    std::string_view name;   // its own, or else that of the innermost typedef
    std::string_view alias;  // the outermost
  };

  const DebugType& described(DebugTypeId id);
  Plain plain(DebugTypeId id);
  Imported import(DebugTypeId id);
  Imported import_plain(const Plain& plain);
  Imported number(const DebugType& type);
  Imported pointer(const DebugType& type);
  Imported array(const DebugType& type);
  Imported function(const DebugType& type);
  Imported enumeration(const Plain& plain);
  Record& record(const Plain& plain);
  Record new_record(const Plain& plain);
  Imported whole(Record& record);
  void read_pointed_records();
  std::string unique_name(std::string_view name);

  DebugSource& source_;
  const Platform& platform_;
  Library& library_;
  c::TypeTable table_;
  std::unordered_map<DebugTypeId, DebugType> described_;
  std::map<std::pair<DebugTypeId, std::string_view>, Record*> records_by_id_;
  std::unordered_map<DebugTypeId, Imported> imported_;
  std::unordered_set<DebugTypeId> open_;  // being imported
                                          // Both by a summary of the definition.
  std::map<std::string, Record> records_;
  std::map<std::string, c::Type> enumerations_;
  std::map<std::string, size_t> name_uses_;
  std::vector<Record*> pointed_to_;
  // Many small types can each copy one large one. No more is imported while the copying outruns the reading.
  uint64_t work_ = 0;
  uint64_t credit_ = uint64_t{1} << 20;
};

}  // namespace rea::native

#pragma once

// What the debugger is to watch, worked out in the target's worker. bridges/lldb reads it as JSON.

#include "domain/code_model.h"

namespace rea::lldb {

// A `word` is of no known type, and is taken for a pointer if there is memory where it points.
BOOST_DEFINE_ENUM_CLASS(ValueKind, word, signed_integer, unsigned_integer, floating, pointer, text)

// Where one argument or result is.
struct Slot {
  std::string name;
  ValueKind kind = ValueKind::word;
  uint64_t size = 0;
  std::vector<std::string> registers;  // the lowest part first; none if it is on the stack
  uint64_t stack_offset = 0;           // from the first argument there
};
BOOST_DESCRIBE_STRUCT(Slot, (), (name, kind, size, registers, stack_offset))

struct WatchedFunction : Place {
  std::vector<Address> entries;  // where it has just been called: its entry, or an import's stub
  std::vector<Address> calls;    // the instructions that call an import with no stub
  std::vector<Slot> parameters;
  std::optional<Slot> result;
  bool is_declared = false;  // its parameters are not inferred
};
BOOST_DESCRIBE_STRUCT(WatchedFunction, (Place), (entries, calls, parameters, result, is_declared))

// By which a pointer into another file is known for one of the target's imports.
struct ImportedName : Place {
  std::vector<Address> slots;  // that only the loader writes
};
BOOST_DESCRIBE_STRUCT(ImportedName, (Place), (slots))

struct Plan {
  std::string architecture;
  bool is_library = false;
  uint64_t size = 0;
  Address image_base, image_end;
  std::vector<WatchedFunction> functions;
  std::vector<Address> sites;  // of indirect calls and jumps
  std::vector<ImportedName> imports;
};
BOOST_DESCRIBE_STRUCT(Plan, (), (architecture, is_library, size, image_base, image_end, functions, sites, imports))

// The sites are those of the named functions, or all. Throws if the target cannot run on this machine.
Plan make_plan(const CodeModel& model, const std::vector<std::string>& names, bool all_indirect);

}  // namespace rea::lldb

#pragma once

// What a provider finds in one whole program, in terms that no provider owns. CodeIndex makes it searchable.

#include <boost/describe/enum.hpp>

#include <cstdint>
#include <string>
#include <vector>

#include "base/address.h"
#include "domain/confidence.h"

namespace rea {

enum class ReferenceKind : uint8_t {
  call,
  jump,      // to another function: a tail call
  read,      // of memory
  write,     // of memory, whether or not it also reads
  address,   // an instruction takes the address
  pointer,   // data holds the address
  data,      // a read, a write or an address, from an engine that does not say which
  message,   // to the function that receives it, in another process or thread
  callback,  // hands the function to code that is not seen, which is taken to call it
};
BOOST_DESCRIBE_ENUM(ReferenceKind, call, jump, read, write, address, pointer, data, message, callback)

constexpr bool transfers_control(ReferenceKind kind) {
  return kind == ReferenceKind::call || kind == ReferenceKind::jump || kind == ReferenceKind::message ||
         kind == ReferenceKind::callback;
}

constexpr bool may_take_address(ReferenceKind kind) {
  return kind == ReferenceKind::address || kind == ReferenceKind::data;
}

// A reference through a stub or a GOT slot is recorded as one to where that leads (see Forward).
struct Reference {
  Address from;
  Address to;
  ReferenceKind kind = ReferenceKind::call;
  Confidence confidence = Confidence::derived;
};

// A transfer of control whose destination the instruction at `from` does not spell out.
enum class FlowKind : uint8_t {
  switch_case,      // `to` is one target of a jump table
  landing_pad,      // an exception in the call at `from` resumes at `to`
  no_return,        // the call at `from` does not come back
  unresolved_call,  // through a pointer that is not known
  unresolved_jump,
  undecodable,  // flow reaches bytes that are no instruction, or the limit on work for one function
};
BOOST_DESCRIBE_ENUM(FlowKind, switch_case, landing_pad, no_return, unresolved_call, unresolved_jump, undecodable)

struct Flow {
  Address from;
  Address to;
  FlowKind kind = FlowKind::switch_case;
};

// Why a function is believed to start where it does; the strongest reason is given. Another `engine` gives none.
enum class FunctionOrigin : uint8_t {
  symbol,
  entry_point,
  unwind_table,
  stub,
  analyst,
  call,
  tail_call,
  pointer,
  gap,
  engine,
  source
};
BOOST_DESCRIBE_ENUM(FunctionOrigin, symbol, entry_point, unwind_table, stub, analyst, call, tail_call, pointer, gap,
                    engine, source)

struct FunctionFacts {
  Address entry;
  FunctionOrigin origin = FunctionOrigin::symbol;
  Confidence confidence = Confidence::observed;
  bool no_return = false;
  bool is_thumb = false;              // in ARM's second instruction set
  std::vector<AddressRange> ranges;   // in address order, cold parts included
  std::vector<Reference> references;  // in order of `from`
  std::vector<Flow> flows;            // in order of `from`
};

enum class SymbolKind : uint8_t { function, data, import, label };
BOOST_DESCRIBE_ENUM(SymbolKind, function, data, import, label)

// `stub` names are made from an import's, such as puts@got. A `heuristic` name, such as a stripped main, is inferred.
// Source code has the name in a `declaration`, or a `minified` one that says nothing; or a function is named after
// its `usage`.
enum class NameSource : uint8_t {
  symbol_table,
  export_table,
  import_table,
  dwarf,
  pdb,
  go_table,
  stub,
  declaration,
  minified,
  source_map,
  usage,
  heuristic,
  analyst
};
BOOST_DESCRIBE_ENUM(NameSource, symbol_table, export_table, import_table, dwarf, pdb, go_table, stub, declaration,
                    minified, source_map, usage, heuristic, analyst)

// An import has one symbol of kind `import`: at its stub if it has one, else at its first slot.
struct SymbolFacts {
  Address address;
  uint64_t size = 0;    // zero where unknown
  std::string name;     // demangled
  std::string mangled;  // as the file spells it, where that differs from `name`
  std::string library;  // that an import comes from, where the file says
  SymbolKind kind = SymbolKind::label;
  NameSource source = NameSource::symbol_table;
  bool exported = false;
};

enum class Encoding : uint8_t { ascii, utf8, utf16, utf32 };
BOOST_DESCRIBE_ENUM(Encoding, ascii, utf8, utf16, utf32)

// In bytes.
constexpr size_t unit_of(Encoding encoding) {
  return encoding == Encoding::utf32 ? 4 : encoding == Encoding::utf16 ? 2 : 1;
}

struct StringFacts {
  AddressRange range;  // without the terminator; no two strings overlap
  Encoding encoding = Encoding::ascii;
  std::string text;  // as UTF-8
};

// A stub or a slot that only stands for something else: an import's own address, or a definition in this file.
struct Forward {
  Address from;
  Address to;
};

struct CodeFacts {
  std::vector<FunctionFacts> functions;
  std::vector<Reference> pointers;   // held in data
  std::vector<SymbolFacts> symbols;  // of those at one address, the first is the name shown
  std::vector<StringFacts> strings;
  std::vector<Forward> forwards;
  std::vector<AddressRange> unclaimed_code;  // executable bytes in no function, other than padding and known data
  // Sentences on what could not be read, which become the gaps of each answer that rests on that part.
  std::vector<std::string> code_gaps;
  std::vector<std::string> symbol_gaps;
  std::vector<std::string> string_gaps;
  std::vector<uint8_t> provider_data;  // whatever else the provider wants back from the index
};

}  // namespace rea

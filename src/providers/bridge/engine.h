#pragma once

// What rea asks of an engine that is another program. Addresses are the file's own.

#include "domain/annotations.h"
#include "domain/code_facts.h"
#include "domain/program.h"

namespace rea::bridge {

struct EngineReference {
  Address from, to;
  ReferenceKind kind = ReferenceKind::data;
};
BOOST_DESCRIBE_STRUCT(EngineReference, (), (from, to, kind))

struct EngineFlow {
  Address from, to;
  FlowKind kind = FlowKind::switch_case;
};
BOOST_DESCRIBE_STRUCT(EngineFlow, (), (from, to, kind))

struct EngineRange {
  Address start, end;
};
BOOST_DESCRIBE_STRUCT(EngineRange, (), (start, end))

struct EngineFunction {
  Address entry;
  std::vector<EngineRange> ranges;
  bool no_return = false;
  // None for a jump inside the function. Stubs and slots need not be followed.
  std::vector<EngineReference> references;
  std::vector<EngineFlow> flows;
  std::optional<Address> stub_for;  // if it only jumps through a slot, to this function of the same file
};
BOOST_DESCRIBE_STRUCT(EngineFunction, (), (entry, ranges, no_return, references, flows, stub_for))

struct EngineImport {
  std::string name;
  std::vector<Address> addresses;  // its stubs, and any address outside the file that the engine made up for it
};
BOOST_DESCRIBE_STRUCT(EngineImport, (), (name, addresses))

struct EngineString {
  Address address;
  std::string text;
  Encoding encoding = Encoding::ascii;
};
BOOST_DESCRIBE_STRUCT(EngineString, (), (address, text, encoding))

struct Inventory {
  std::vector<EngineFunction> functions;
  std::vector<Place> names;  // other than automatic ones
  std::vector<EngineImport> imports;
  std::vector<EngineString> strings;
  std::vector<EngineReference> pointers;  // held in data
  std::vector<std::string> code_gaps, string_gaps;
};
BOOST_DESCRIBE_STRUCT(Inventory, (), (functions, names, imports, strings, pointers, code_gaps, string_gaps))

struct EngineInstruction {
  Address address;
  std::string text;
};
BOOST_DESCRIBE_STRUCT(EngineInstruction, (), (address, text))

struct EngineBlock {
  Address start, end;
  std::vector<Address> successors;
};
BOOST_DESCRIBE_STRUCT(EngineBlock, (), (start, end, successors))

struct Listing {
  std::vector<EngineInstruction> instructions;
  std::vector<EngineBlock> blocks;
  bool is_missing = false;  // two runs of an engine need not find the same functions
};
BOOST_DESCRIBE_STRUCT(Listing, (), (instructions, blocks, is_missing))

struct EngineLine {
  std::string text;
  std::vector<Address> addresses;
};
BOOST_DESCRIBE_STRUCT(EngineLine, (), (text, addresses))

struct EngineVariable {
  std::string key;  // a1 for the first parameter, and a local's automatic name
  std::string name, type;
};
BOOST_DESCRIBE_STRUCT(EngineVariable, (), (key, name, type))

struct EnginePseudocode {
  std::vector<EngineLine> lines;
  std::vector<EngineVariable> variables;
  std::vector<std::string> limitations;
  std::optional<std::string> failure;
};
BOOST_DESCRIBE_STRUCT(EnginePseudocode, (), (lines, variables, limitations, failure))

// One that has analysed the target. It is asked one thing at a time, and is not asked again once it has thrown.
class Engine {
 public:
  virtual ~Engine() = default;

  virtual Inventory inventory() = 0;
  virtual Listing listing(Address entry) = 0;
  virtual EnginePseudocode pseudocode(Address entry) = 0;
  // In place of any that were applied before. Only an engine that takes annotations is asked. Gives a sentence for
  // each that it could not apply, which starts "an analyst's".
  virtual std::vector<std::string> apply(const Annotations& /*annotations*/) { return {}; }
};

}  // namespace rea::bridge

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/progress.h"
#include "domain/code_facts.h"
#include "domain/overview.h"

namespace rea {

struct Annotations;
class CodeIndex;
class PseudocodeSource;
class SourceCode;
class TypeScope;
struct ProgramDetails;

// A named stretch of the address space. Bytes past `bytes` are not in the file.
struct Region {
  std::string name;
  AddressRange range;
  FileOffset file_offset;
  Bytes bytes;
  bool executable = false;
  bool writable = false;
  bool zero_filled = false;  // what is not in the file is zero at load time, rather than lost
};

struct DataModel {
  size_t pointer_size = 8;
  size_t long_size = 8;
  std::endian byte_order = std::endian::little;
};

struct ListedInstruction {
  Address address;
  std::string text;  // with every destination and memory address absolute, in lowercase 0x form
};

// An instruction as it would be wherever it and what it refers to were placed: each address in its text is a `?`.
struct PortableInstruction : ListedInstruction {
  std::optional<Address> target;  // of a direct call or jump
  uint64_t access_size = 0;
};

struct BasicBlock {
  AddressRange range;
  std::vector<Address> successors;  // inside the function; a landing pad is one too
};

struct FunctionBody {
  std::vector<ListedInstruction> instructions;  // the entry's part first, each part in address order
  std::vector<BasicBlock> blocks;
};

struct ConstantUse {
  Address instruction;
  std::string text;
};

struct TypeFacts {
  std::string name;
  std::string kind;  // struct, class, union, enum or typedef
  std::optional<uint64_t> size;
  uint64_t id = 0;  // by which its source knows it; zero if it cannot be asked for
};

// One target as a provider opened it. Any method may be called from several threads at once.
class Program {
 public:
  virtual ~Program() = default;

  // The program as an engine has it once it is given these annotations. Null if they change nothing here.
  virtual std::shared_ptr<const Program> under(const Annotations& /*annotations*/) const { return nullptr; }

  // Null unless the program is text.
  virtual const SourceCode* source_code() const { return nullptr; }

  virtual Overview overview() const = 0;
  // What the languages and tools that made it left behind. It may read all the data, but no code.
  virtual void add_details(ProgramDetails& /*details*/) const {}
  // Sentences on what could not be read while loading. They weaken every answer.
  virtual std::vector<std::string> load_gaps() const = 0;
  // In address order and disjoint.
  virtual const std::vector<Region>& regions() const = 0;
  virtual Bytes file() const = 0;
  virtual DataModel data_model() const = 0;
  // What the pointer stored at `slot` holds once relocations are applied; nothing if another file supplies it.
  virtual std::optional<Address> pointer_at(Address slot) const = 0;

  // An entry point, a constructor, an ifunc resolver or the like.
  virtual bool loader_calls(Address function) const = 0;

  // Why this program's instructions cannot be read, if they cannot. Its symbols, strings and data still can.
  virtual std::optional<std::string> code_unavailable() const = 0;
  // The same facts for any number of jobs. Of the annotations, only the repairs count.
  virtual CodeFacts analyze(const Annotations& annotations, unsigned jobs, const Progress& progress) const = 0;
  virtual FunctionBody body(const FunctionFacts& function) const = 0;
  // In the order of `body`, less the padding.
  virtual std::vector<PortableInstruction> portable_body(const FunctionFacts& function) const = 0;
  virtual std::string instruction_text(Address function, Address instruction) const = 0;
  // Instructions that hold or build `value` as an operand.
  virtual std::vector<ConstantUse> uses_of_constant(const FunctionFacts& function, uint64_t value) const = 0;
  // Nothing where the program has no debug information.
  virtual Observed<std::vector<TypeFacts>> types() const = 0;
  // Each of these is null if the provider has none. This program and the arguments must outlive it.
  virtual std::shared_ptr<const TypeScope> open_types(const Annotations& annotations) const = 0;
  virtual std::unique_ptr<PseudocodeSource> open_decompiler(const CodeIndex& index, const Annotations& annotations,
                                                            std::span<const std::string> without_rules) const = 0;
};

// The analyst's say in how a target is loaded.
struct LoadOptions {
  std::optional<std::string> architecture;
  std::optional<Address> base;
  std::vector<Address> entry_points;
};
BOOST_DESCRIBE_STRUCT(LoadOptions, (), (architecture, base, entry_points))

}  // namespace rea

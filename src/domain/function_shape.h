#pragma once

// A function with all taken out that a linker or a move would change.
//
// An address is replaced by what lies there: a label by its instruction's number, an import by its name, a string or
// a constant by its bytes. Which function or variable is meant cannot be said of one build alone, so those are
// listed, for a comparison to pair.

#include <mutex>
#include <unordered_map>

#include "domain/code_model.h"

namespace rea {

struct ShapeLine {
  Address address;
  std::string code;     // with its labels and imports
  std::string strings;  // whole
  std::string data;     // a digest of the constants, tables or initial values that it refers to
};

struct FunctionShape {
  std::vector<ShapeLine> lines;
  std::vector<Address> functions;  // that it calls or refers to, if only through a table, in order
  std::vector<Address> globals;    // writable, or with no content to tell it by
  std::vector<Address> guesses;    // those of the globals that may be mere numbers
  std::vector<Address> switch_tables;
  bool is_whole = true;  // all of its flow was followed

  // Of all the lines.
  std::string digest() const;
};

// A Program whose code is no machine's is also one of these. What its lines hold is the same for any spacing,
// numbering or placement, and for any names that a minifier could have chosen.
class ShapeSource {
 public:
  virtual ~ShapeSource() = default;
  virtual FunctionShape shape(const CodeIndex& index, const CodeIndex::Function& function) const = 0;
};

// Null for native code.
const ShapeSource* own_shapes(const Program& program);

struct LooseData {
  Address start, end;
  std::string digest;
};
BOOST_DESCRIBE_STRUCT(LooseData, (), (start, end, digest))

// The name that the file itself gives an address, less the number that a compiler adds to tell copies apart.
std::optional<std::string> own_name(const CodeIndex& index, Address address);

// Threads may share it.
class Shaper {
 public:
  explicit Shaper(const CodeModel& model) : model_(model), index_(model.code()) {}

  FunctionShape shape(const CodeIndex::Function& function) const;
  // The data in this range that no shape so far has taken in.
  std::vector<LooseData> loose_data(AddressRange range) const;
  // Of the data at an address.
  std::string digest_at(Address address) const;

 private:
  struct Content {
    std::string text;  // if it is a string
    std::string digest;
    std::vector<Address> functions;
  };
  class Maker;

  Bytes object_bytes(Address address, uint64_t least) const;
  const Content& content(Address address, uint64_t least, unsigned depth) const;
  Content read_content(Address address, uint64_t least, unsigned depth) const;

  const CodeModel& model_;
  const CodeIndex& index_;
  mutable std::mutex mutex_;
  mutable std::map<std::tuple<Address, uint64_t, unsigned>, Content> contents_;
};

}  // namespace rea

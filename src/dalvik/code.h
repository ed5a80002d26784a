#pragma once

// One method's code item.

#include <map>

#include "dalvik/dex_file.h"
#include "dalvik/instructions.h"

namespace rea::dalvik {

struct SwitchCase {
  int32_t key = 0;
  uint32_t target = 0;
};

struct ArrayData {
  size_t width = 1;
  Bytes bytes;

  size_t size() const { return bytes.size() / width; }
  int64_t at(size_t index) const;
};

// One type of one try block. Those of a block are in the order in which they are tried.
struct Catch {
  uint32_t start = 0, end = 0, handler = 0;
  std::string_view type;  // empty for all
};

struct Code {
  Address start;
  uint32_t registers = 0;
  uint32_t argument_registers = 0;  // the last ones
  uint32_t debug_info = 0;
  std::vector<Instruction> instructions;  // without the payloads
  // These two go by the offset of the instruction that uses the payload.
  std::map<uint32_t, std::vector<SwitchCase>> switches;
  std::map<uint32_t, ArrayData> arrays;
  std::vector<Catch> catches;
  std::optional<std::string> fault;  // the first; all else that could be read is kept

  Address address(uint32_t offset) const { return start + 2 * uint64_t{offset}; }
  // Of the first instruction at or after the offset.
  size_t position(uint32_t offset) const;
  // Where an instruction may jump.
  std::vector<uint32_t> targets(const Instruction& instruction) const;
};

// Where the instructions of the item lie. Throws unless that is inside the file.
AddressRange code_range(const DexFile& dex, uint32_t item);
// Of an item that has a range.
Code read_code(const DexFile& dex, uint32_t item);

}  // namespace rea::dalvik

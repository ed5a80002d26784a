#pragma once

// What discovery believes so far. It changes only between waves of tracing, so every function of a wave is traced
// against the same beliefs, and the result does not depend on the number of threads.

#include <boost/unordered/unordered_flat_set.hpp>

#include <map>
#include <optional>
#include <vector>

#include "native/arch/decoder.h"
#include "native/discover/linkage.h"
#include "native/discover/starts.h"
#include "native/load/code_tables.h"

namespace rea::native {

// The addresses around one that hold no other start and no edge of a table's range.
struct Territory {
  AddressRange range;
  bool is_listed = false;  // a table says that all of it is one function's
  Bytes bytes;             // from its start to the end of the section
};

struct Knowledge {
  const Image& image;
  const Decoder& decoder;
  const Linkage& linkage;
  Starts starts;
  boost::unordered_flat_set<uint64_t> withdrawn;  // guesses that failed, and are not made again
  std::vector<LandingPad> landing_pads;           // in order of their calls
  std::vector<AddressRange> data_in_code;         // in order and disjoint
  std::vector<Address> referenced;                // data that code refers to, in order
  // The analyst's: what is no function, what returns or does not, and where an indirect call or jump leads.
  boost::unordered_flat_set<uint64_t> removed;
  std::map<Address, Returns> given_returns;
  std::map<Address, std::vector<Address>> given_targets;
  bool has_thumb = false;  // some function is known to be Thumb code

  const Start* start_at(Address address) const { return starts.find(address); }
  // Of a function, a stub or an import's slot.
  Returns returns(Address callee) const;
  // Empty outside the executable bytes of the file.
  Territory territory_of(Address address) const;
  std::optional<Address> landing_pad_of(const Instruction& call) const;
  // Nothing where there is no instruction, or no executable byte.
  std::optional<Instruction> instruction_at(Address address, bool is_thumb = false) const;
  // Of the start at that address, or else by the look of the bytes.
  bool is_thumb_at(Address address) const;
  bool looks_like_thumb(Address address) const;
};

}  // namespace rea::native

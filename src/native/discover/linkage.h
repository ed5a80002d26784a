#pragma once

// How code reaches what the linker did not place: slots that the loader fills, and stubs that jump through them.

#include <boost/unordered/unordered_flat_map.hpp>

#include <optional>
#include <span>
#include <vector>

#include "native/arch/decoder.h"
#include "native/discover/known_functions.h"
#include "native/load/image.h"

namespace rea::native {

// One that holds neither an import nor a definition holds what an ifunc resolver chooses.
struct Slot {
  const Import* import = nullptr;
  std::optional<Address> definition;
  Returns returns = Returns::maybe;
  bool is_page = false;  // MIPS code adds an offset to the definition, which is no address of anything

  bool is_known() const { return import != nullptr || definition; }
};

struct Stub {
  AddressRange range;
  Address jump;
  Address slot;
  bool is_thumb = false;
};

class Linkage {
 public:
  explicit Linkage(const Image& image);

  const Slot* slot_at(Address address) const;
  std::optional<Stub> stub_at(Address address, const Decoder& decoder) const;
  // Those of the sections that hold nothing else. Others are known once they are called.
  std::vector<Stub> listed_stubs(const Decoder& decoder) const;

  // Adds a symbol for each import, stub and slot that can be named, and the forwards, in order of `from`.
  void name_imports(std::span<const Stub> stubs, CodeFacts& facts) const;

 private:
  void add_unmarked_got(Address inside);
  void add_lazy_stubs();

  const Image& image_;
  boost::unordered_flat_map<uint64_t, Slot> slots_;
  boost::unordered_flat_map<uint64_t, Address> lazy_slots_;  // by the MIPS stub that each starts out pointing to
};

}  // namespace rea::native

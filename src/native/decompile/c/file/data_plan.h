#pragma once

// Which bytes of the target a compilable file needs.
//
// Objects have no known bounds in a stripped file, and code reaches one through the address of another: `table - 4`
// as a base, a pointer one past the end, a section anchor. So data is kept in blobs, long runs of the original bytes
// in which every distance stays as it was, and only the words that hold addresses are written anew.

#include <map>
#include <set>
#include <vector>

#include "domain/code_index.h"
#include "native/load/image.h"

namespace rea::native::c {

// What an address of the target stands for in the file.
struct Pointee {
  enum class Kind : uint8_t {
    data,
    function,
    import,
    chosen,  // whatever the ifunc resolver at `address` returns
    number,  // a place inside a function, which the decompiler's switches know by its number; or one that is not mapped
  };
  Kind kind = Kind::data;
  Address address;
  size_t import = 0;
  int64_t offset = 0;  // from the import
};

struct Blob {
  AddressRange range;
  uint64_t alignment = 1;  // of the original addresses, which the start need not have
};

class DataPlan {
 public:
  DataPlan(const Image& image, const CodeIndex& index);

  // For an object that is only loaded or stored, and for one whose address is taken.
  Pointee use(Address address, uint64_t size);
  Pointee reach(Address address);
  // For an address in another function's code, which in a fixed-address file is a base below the data that follows.
  Pointee reach_from_code(Address address);
  // What those above give, without making anything needed.
  Pointee object_at(Address address, bool is_taken) const;
  // Follows the pointers in what is needed so far, and gives those to functions and imports that it had not given.
  std::vector<Pointee> follow_pointers();

  // In order. Ask once nothing more is needed.
  std::vector<Blob> blobs() const;
  // An address in the blob that a needed address is reckoned from, which may lie outside it.
  Address home_of(Address address) const { return is_reached(address) ? homes_.at(address) : address; }
  bool is_reached(Address address) const { return homes_.contains(address); }
  const std::map<Address, Pointee>& slots() const { return slots_; }
  // Makes the pointers in a range needed, but not the range itself.
  void scan(AddressRange range);

 private:
  Pointee pointee_of(Address target) const;
  bool is_likely_pointer(Address slot, Address value) const;
  std::optional<AddressRange> extent_of(Address address) const;
  std::optional<AddressRange> symbol_extent(Address address) const;
  const Section* data_above(Address address, uint64_t farthest) const;
  AddressRange gap_in_code(const Section& section, Address address) const;
  void add(AddressRange range, Address wanted);
  void add_slot(Address slot, Pointee pointee);

  const Image& image_;
  const CodeIndex& index_;
  std::map<Address, Pointee> import_slots_;
  std::map<Address, size_t> imports_;                     // by the address that the index gives each
  std::map<Address, std::pair<size_t, Address>> copies_;  // each import, and where its copy ends
  std::set<AddressRange> pieces_;
  std::map<Address, Address> homes_;
  std::map<Address, Pointee> slots_;
  std::vector<Pointee> unfollowed_;
};

// Null where there is none that has a size.
const CodeIndex::Symbol* sized_symbol_at(const CodeIndex& index, Address address);

}  // namespace rea::native::c

#pragma once

// A module with addresses. Its first memory has those that the code spells. The file lies above that, so that a
// function's address ends in the offset that other tools and stack traces print, and the globals come last.

#include "domain/program.h"
#include "wasm/module.h"

namespace rea::wasm {

class Image {
 public:
  explicit Image(Bytes file);

  const Module& module() const { return module_; }
  const std::vector<Region>& regions() const { return regions_; }
  // Those of the first memory, and the data that has no known place there.
  std::vector<const Region*> data_regions() const;
  // From the lowest byte of data in memory to the highest; empty if there is none.
  AddressRange placed_data() const { return placed_data_; }
  bool is_in_memory(uint64_t address) const { return address < memory_end_; }
  // The initial content of memory from here to the end of a segment.
  Bytes memory_at(uint64_t address) const;
  // The initial value of a pointer in memory.
  uint64_t word_at(Address slot) const;
  size_t pointer_size() const { return !module_.memories.empty() && module_.memories[0].limits.is_64_bit ? 8 : 4; }

  Address at(uint64_t offset) const { return file_base_ + offset; }
  // That of an import is its entry in the import section. Nothing if there is no such function, or it has no body.
  std::optional<Address> function_address(uint64_t function) const;
  Address global_address(uint64_t global) const { return globals_base_ + global * global_size; }
  Address segment_address(const DataSegment& segment) const;
  // The functions that have a body, in order.
  std::span<const uint32_t> bodies() const { return bodies_; }
  // Throws `not_found` if none starts there.
  uint32_t function_at(Address entry) const;

 private:
  static constexpr uint64_t global_size = 16;

  void place_passive_segments();
  void map_memory();
  void map_file();

  Module module_;
  Address file_base_, globals_base_;
  AddressRange placed_data_;
  uint64_t memory_end_ = 0;
  std::vector<Region> regions_;
  std::vector<uint32_t> bodies_;
};

}  // namespace rea::wasm

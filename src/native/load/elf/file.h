#pragma once

// An ELF file's headers, of either class and byte order.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/address.h"
#include "native/load/damage.h"

namespace rea::native::elf {

struct Segment {
  uint32_t type = 0;
  uint32_t flags = 0;
  uint64_t offset = 0;
  Address address;
  uint64_t file_size = 0;
  uint64_t memory_size = 0;
  uint64_t alignment = 0;
};

struct SectionHeader {
  std::string_view name;
  uint32_t type = 0;
  uint64_t flags = 0;
  Address address;
  uint64_t offset = 0;
  uint64_t size = 0;
  uint32_t link = 0;
  uint32_t info = 0;
  uint64_t alignment = 0;
};

struct Note {
  std::string_view owner;
  uint32_t type = 0;
  Bytes contents;
};

struct File {
  explicit File(Bytes file);

  Bytes bytes;
  std::endian order = std::endian::little;
  size_t word_size = 8;
  uint16_t type = 0;
  uint16_t machine = 0;
  uint32_t flags = 0;
  Address entry;
  uint64_t headers_size = 0;  // of the ELF header, and the program headers if they follow it
  uint64_t section_table_offset = 0;
  uint64_t section_table_size = 0;
  std::vector<Segment> segments;
  std::vector<SectionHeader> sections;
  std::map<uint64_t, uint64_t> dynamic;
  std::vector<uint64_t> needed;  // offsets of the libraries' names
  Gaps gaps;

  ByteReader reader(Bytes part, std::string_view structure) const { return {part, structure, order}; }
  const Segment* segment(uint32_t segment_type) const;
  const SectionHeader* section(std::string_view name) const;
  const SectionHeader* section_of_type(uint32_t section_type) const;
  Bytes contents(const SectionHeader& header) const;
  // From the address to the end of its segment in the file.
  Bytes mapped(Address address) const;

  std::optional<uint64_t> tag(uint64_t dynamic_tag) const;
  // The table that one dynamic tag points to, as long as another says or else to the end of its segment.
  Bytes table(uint64_t address_tag, std::optional<uint64_t> size_tag = {}) const;
  std::vector<Note> notes(size_t most = 256) const;
};

std::string machine_name(const File& file);

}  // namespace rea::native::elf

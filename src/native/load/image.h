#pragma once

// A native file as its loader would map it, in terms that no file format owns. It views the file's bytes.

#include <boost/describe/enum.hpp>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/bytes.h"
#include "base/enum_names.h"
#include "domain/code_facts.h"
#include "domain/program.h"

namespace rea::native {

BOOST_DEFINE_ENUM_CLASS(Format, elf, pe, mach_o, dos, raw, intel_hex, s_record, uf2)
BOOST_DEFINE_ENUM_CLASS(Architecture, x86_64, x86, aarch64, arm, mips, riscv32, riscv64, ppc, x86_16, other)

}  // namespace rea::native

template <>
inline constexpr bool rea::spelled_with_hyphens<rea::native::Format> = true;

namespace rea::native {

enum class SectionRole : uint8_t {
  code,
  mixed,     // an executable segment with no section table to divide it: code, and perhaps data
  stubs,     // PLT entries and their like
  slots,     // GOT, IAT and their like
  data,      // the program's own, constant or not
  metadata,  // for loaders and unwinders: no code pointer or string in it is the program's own use
};

struct Section : Region {
  SectionRole role = SectionRole::data;
};

struct Import {
  std::string name;  // as the file spells it, less a version and Mach-O's leading underscore
  std::string library;
  std::vector<Address> slots;  // every word that the loader sets to it, if any, those of the GOT or IAT first
  // The loader copies the object itself, not its address, to the first slot.
  bool is_copied = false;
  bool is_weak = false;                // its address is zero if no library has it
  std::map<Address, int64_t> addends;  // for the slots that point past its start
};

// What each thread's own variables start as: the bytes of `initial`, then zeros.
struct ThreadData {
  AddressRange initial;
  uint64_t size = 0;
  uint64_t alignment = 1;
  bool adjoins_thread_pointer = false;  // as an executable's does; the loader places a library's
};

// A word that the loader fills so that code can find one of this file's thread-local variables.
struct ThreadSlot {
  enum class Kind : uint8_t { from_block, from_thread_pointer, descriptor };
  Address slot;
  Kind kind = Kind::from_block;
  uint64_t offset = 0;  // of the variable in its block
};

// A word that holds an address in this file once it is loaded, a GOT slot of a symbol defined here included.
struct Relocation {
  Address slot;
  Address target;
};

class FormatReader;

struct Image {
  Bytes file;
  Format format = Format::raw;
  Architecture architecture = Architecture::other;
  std::string raw_architecture;  // the name of that of raw code
  DataModel data_model;
  Address base;
  // Every stored pointer is in `relocations`, so a word that is not there is a number.
  bool relocatable = false;
  // What 32-bit x86's position-independent code keeps in a register, or the `gp` of MIPS and RISC-V.
  std::optional<Address> got;
  // On ARM, MIPS and RISC-V: the widest float that is passed in a float register, in bytes. Zero if none is.
  uint8_t float_argument_size = 0;
  // ARM's entries here have lost the low bit that marks Thumb code. Those that had it are in `thumb_entries`.
  std::vector<Address> thumb_entries;
  bool is_all_thumb = false;  // as on a Cortex-M
  std::optional<ThreadData> thread_data;
  std::vector<ThreadSlot> thread_slots;

  std::vector<Section> sections;  // in address order and disjoint
  std::optional<Address> entry;
  // The other code that the loader calls: constructors, destructors, TLS callbacks, ifunc resolvers, Mach-O's main.
  std::vector<Place> other_entries;
  std::vector<Import> imports;
  std::vector<Relocation> relocations;  // in order of slot
  // Slots that hold whatever the ifunc resolver at `target` returns, in order of slot.
  std::vector<Relocation> ifunc_slots;
  std::vector<Address> unknown_slots;  // those of imports and ifuncs, in order
  std::vector<std::string> gaps;       // what could not be read
  // The parsed headers, and the bytes of an object file's sections, which differ from the file's.
  std::shared_ptr<const FormatReader> reader;

  const Section* section_at(Address address) const;
  const Section* section_named(std::string_view name) const;
  // From `address` to the end of its section's bytes in the file; empty where there are none.
  Bytes bytes_at(Address address) const;
  // A reader of those bytes, in the file's byte order. Throws `unsupported_target` where there are none.
  ByteReader read_at(Address address, std::string_view structure) const;
  bool is_executable(Address address) const;
  // The relocated value if there is one, else the word in the file; nothing for one of `unknown_slots`.
  std::optional<Address> pointer_at(Address slot) const;
};

}  // namespace rea::native

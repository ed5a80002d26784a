#pragma once

// What an ELF file says that is particular to MIPS, ARM, RISC-V or PowerPC.

#include "native/load/code_tables.h"
#include "native/load/elf/file.h"
#include "native/load/layout.h"

namespace rea::native::elf {

// From the header's flags. A variant whose instructions differ is made `other`.
void read_convention(const File& file, Image& image);

// MIPS's `gp`. That of RISC-V is in no header.
std::optional<Address> mips_global_pointer(const File& file);

// The GOT and the stubs of a MIPS file with no section headers.
std::vector<Part> mips_parts(const File& file, const Image& image);

// The starts in .ARM.exidx. A linker merges its entries, so they give no ends.
void read_arm_unwind_index(const File& file, const Image& image, CodeTables& tables);

}  // namespace rea::native::elf

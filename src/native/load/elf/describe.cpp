#include "native/load/elf/describe.h"

#include <elf.h>

#include <algorithm>

#include "base/text.h"
#include "native/load/elf/symbols.h"
#include "native/load/traces.h"

namespace rea::native::elf {
namespace {

bool has_flag(const File& file, uint64_t tag, uint64_t flag) { return (file.tag(tag).value_or(0) & flag) != 0; }

std::string kind_of(const File& file) {
  const bool has_interpreter = file.segment(PT_INTERP) != nullptr;
  if (file.type == ET_REL) return file.section(".modinfo") != nullptr ? "kernel module" : "object file";
  if (file.type == ET_CORE) return "core file";
  const bool is_program = file.type == ET_EXEC || has_flag(file, DT_FLAGS_1, DF_1_PIE) ||
                          (has_interpreter && !file.tag(DT_SONAME)) || file.segment(PT_DYNAMIC) == nullptr;
  if (!is_program) return "shared library";
  return has_interpreter ? "executable" : "static executable";
}

// Indirect branch tracking on x86, and branch target identification on AArch64.
bool checks_branch_targets(const File& file) {
  const uint32_t wanted =
      file.machine == EM_AARCH64 ? GNU_PROPERTY_AARCH64_FEATURE_1_AND : GNU_PROPERTY_X86_FEATURE_1_AND;
  for (const Note& note : file.notes()) {
    if (note.owner != "GNU" || note.type != NT_GNU_PROPERTY_TYPE_0) continue;
    for (Bytes rest = note.contents; rest.size() >= 12;) {
      ByteReader property = file.reader(rest, "GNU property");
      const uint32_t type = property.u32();
      const uint64_t size = property.u32();
      if (type == wanted) return (property.u32() & 1) != 0;
      rest = clipped(rest, 8 + ((size + file.word_size - 1) & ~(file.word_size - 1)));
    }
  }
  return false;
}

Hardening hardening_of(const File& file, const Image& image) {
  Hardening hardening;
  // Defining the C library's checks is no sign of using them, but a static program holds only what it uses.
  const bool is_static = file.needed.empty() && file.type != ET_REL;
  read_hardening_from_names(image, is_static ? SymbolTable::full(file).names() : Bytes(), hardening);
  if (file.machine == EM_X86_64 || file.machine == EM_386 || image.architecture == Architecture::aarch64)
    hardening.control_flow_protection = checks_branch_targets(file);
  if (file.type == ET_REL || file.type == ET_CORE) return hardening;

  hardening.position_independent = file.type == ET_DYN;
  const Segment* stack = file.segment(PT_GNU_STACK);
  hardening.non_executable_stack = stack != nullptr && (stack->flags & PF_X) == 0;
  const bool binds_now =
      file.tag(DT_BIND_NOW) || has_flag(file, DT_FLAGS, DF_BIND_NOW) || has_flag(file, DT_FLAGS_1, DF_1_NOW);
  hardening.relro = file.segment(PT_GNU_RELRO) == nullptr ? "none" : binds_now ? "full" : "partial";
  return hardening;
}

void read_dynamic_names(const File& file, Overview& overview) {
  if (file.segment(PT_DYNAMIC) != nullptr && file.dynamic.empty()) return;
  // A name that cannot be read leaves the dependencies unknown, which says as much as a gap would.
  Gaps unread;
  attempt(unread, [&] {
    Allowance allowance(file.bytes, "needed libraries");
    const Bytes names = file.table(DT_STRTAB);
    std::vector<std::string> libraries;
    libraries.reserve(file.needed.size());
    for (const uint64_t offset : file.needed) libraries.emplace_back(allowance.string_at(names, offset));
    overview.dependencies = std::move(libraries);
    if (const auto offset = file.tag(DT_SONAME)) overview.library_name = allowance.string_at(names, *offset);
  });
}

}  // namespace

void describe(const File& file, const Image& image, Overview& overview) {
  constexpr size_t longest_text = 4096;
  overview.kind = kind_of(file);
  overview.stripped = file.section_of_type(SHT_SYMTAB) == nullptr;
  overview.hardening = hardening_of(file, image);
  read_dynamic_names(file, overview);
  if (const Segment* interpreter = file.segment(PT_INTERP)) {
    const std::string_view path =
        padded_text(clipped(file.bytes, interpreter->offset, std::min(interpreter->file_size, longest_text)));
    if (!path.empty()) overview.interpreter = path;
  }
  if (file.type == ET_REL) {
    overview.synthetic_layout =
        "an object file has no addresses: rea placed its sections, applied its relocations and added rea.plt and "
        "rea.got";
  }
  if (const SectionHeader* comment = file.section(".comment")) {
    for (const std::string_view line : split(as_text(clipped(file.contents(*comment), 0, longest_text)), '\0')) {
      add_tool(overview, trimmed(line));
    }
  }
  for (const Note& note : file.notes()) {
    if (note.owner == "GNU" && note.type == NT_GNU_GOLD_VERSION) add_tool(overview, padded_text(note.contents));
  }
}

}  // namespace rea::native::elf

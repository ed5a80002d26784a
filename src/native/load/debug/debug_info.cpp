#include "native/load/debug/debug_info.h"

#include "native/load/mach_o/fat.h"

namespace rea::native {
namespace {

void add_dwarf(const Image& image, const FormatReader& reader, DebugInfo& info, Gaps& gaps) {
  if (auto dwarf = open_dwarf(image, reader.dwarf_sections(gaps))) info.sources.push_back(std::move(dwarf));
}

bool add_separate_file(const Image& image, Bytes file, DebugInfo& info, Gaps& gaps) {
  if (is_pdb(file)) {
    auto pdb = open_pdb(image, file);
    if (!pdb) return false;
    info.sources.push_back(std::move(pdb));
    return true;
  }
  // One dSYM serves all the slices of a fat program.
  for (const mach_o::Slice& slice :
       mach_o::is_fat(file) ? mach_o::read_slices(file) : std::vector<mach_o::Slice>{{{}, file}}) {
    auto reader = open_reader(slice.bytes);
    if (reader->format() != image.format || !image.reader->is_described_by(*reader, slice.bytes)) continue;
    add_dwarf(image, *reader, info, gaps);
    info.separate_file = std::move(reader);
    return true;
  }
  return false;
}

}  // namespace

DebugInfo find_debug_info(const Image& image, DebugFiles files, Gaps& gaps) {
  DebugInfo info;
  add_dwarf(image, *image.reader, info, gaps);
  Gaps refusals;
  for (const Bytes file : files) {
    bool is_added = false;
    const bool is_read = attempt(refusals, [&] { is_added = add_separate_file(image, file, info, gaps); });
    if (is_added) return info;
    if (is_read) add_gap(refusals, "it was made for another build");
  }
  for (const std::string& cause : refusals) add_gap(gaps, "a separate debug file is ignored: " + cause);
  return info;
}

}  // namespace rea::native

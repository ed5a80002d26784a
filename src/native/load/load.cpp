#include "native/load/load.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "native/load/entries.h"
#include "native/load/firmware/firmware.h"
#include "native/load/powerpc.h"
#include "native/load/processors.h"
#include "native/load/real_mode.h"

namespace rea::native {
namespace {

void list_unknown_slots(Image& image) {
  for (const Import& import : image.imports) {
    image.unknown_slots.insert(image.unknown_slots.end(), import.slots.begin(), import.slots.end());
  }
  for (const Relocation& ifunc : image.ifunc_slots) image.unknown_slots.push_back(ifunc.slot);
  std::ranges::sort(image.unknown_slots);
  // A slot that is bound lazily starts out pointing at the code that binds it.
  auto unknown = image.unknown_slots.begin();
  std::erase_if(image.relocations, [&](const Relocation& relocation) {
    while (unknown != image.unknown_slots.end() && *unknown < relocation.slot) ++unknown;
    return unknown != image.unknown_slots.end() && *unknown == relocation.slot;
  });
}

void keep_entries_in_code(Image& image) {
  if (image.entry && !image.is_executable(*image.entry)) {
    add_gap(image.gaps, fmt::format("the entry point {} is not in executable memory", hex(*image.entry)));
  }
  std::unordered_set<Address> seen;
  std::erase_if(image.other_entries, [&](const Place& place) {
    return !image.is_executable(place.address) || !seen.insert(place.address).second;
  });
}

}  // namespace

Architecture architecture_named(std::string_view name) {
  const Processor* processor = processor_named(name);
  return processor != nullptr ? processor->architecture : Architecture::other;
}

Image load_image(Bytes file, const LoadOptions& options) {
  std::unique_ptr<FormatReader> reader = open_program(file, options);
  Image image{.file = file, .format = reader->format(), .architecture = architecture_named(reader->architecture())};
  reader->map(image);
  if (image.sections.empty()) {
    throw damaged("nothing in the file can be mapped: " +
                  (image.gaps.empty() ? "it has no contents to load" : image.gaps.front()));
  }
  if (image.architecture == Architecture::ppc) reader->decoder = complete_powerpc(image);
  if (image.architecture == Architecture::x86_16 && !reader->decoder) reader->decoder = complete_bare_real_mode(image);
  image.reader = std::move(reader);
  sort_by_slot(image.ifunc_slots);
  list_unknown_slots(image);
  complete_for_processor(image);
  keep_entries_in_code(image);
  return image;
}

}  // namespace rea::native

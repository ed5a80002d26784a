#include "native/load/powerpc.h"

#include <algorithm>

#include "native/arch/powerpc/decoder.h"
#include "native/arch/powerpc/encoding.h"
#include "native/load/layout.h"

namespace rea::native {
namespace {

using powerpc::word_at;

// GNU ld puts the stubs in one run. If they bind lazily, a branch or a no-op for each follows, then the code that binds.
size_t end_of_binder(Bytes code, size_t offset) {
  constexpr size_t binder_size = 64;
  constexpr Register scratch = 11, second_scratch = 12;
  const auto word = [&] { return word_at(code, offset); };
  const size_t start = offset;
  while (word().word() == powerpc::no_op || (word().opcode() == powerpc::b && !word().links())) offset += 4;
  const bool binds = word().opcode() == powerpc::addis && (word().rt() == scratch || word().rt() == second_scratch);
  return binds ? std::min(code.size(), offset + binder_size) : start;
}

void add_stub_runs(const Section& section, std::vector<Part>& parts) {
  const Bytes code = section.bytes;
  for (size_t offset = -section.range.start.value % 4; offset < code.size(); offset += 4) {
    const size_t start = offset;
    size_t count = 0;
    for (; const size_t length = powerpc::stub_length(clipped(code, offset)); ++count) {
      offset += length;
      while (word_at(code, offset).word() == powerpc::no_op) offset += 4;
    }
    // A compiler may end a function with the same instructions, but not twice in a row.
    const size_t end = count == 0 ? offset : end_of_binder(code, offset);
    if (count > 1 || end > offset)
      parts.push_back({"", {section.range.start + start, section.range.start + end}, SectionRole::stubs});
    offset = end;
  }
}

}  // namespace

std::shared_ptr<const Decoder> complete_powerpc(Image& image) {
  std::vector<Part> parts;
  for (const Section& section : image.sections) {
    if (section.executable && image.format == Format::elf) add_stub_runs(section, parts);
  }
  image.sections = divide(image.sections, std::move(parts));
  return powerpc::decoder(powerpc::find_bases(image));
}

}  // namespace rea::native

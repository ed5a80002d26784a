#include "native/load/real_mode.h"

#include <algorithm>

#include "native/arch/x86/real_mode.h"
#include "native/arch/x86/start_up.h"
#include "native/load/layout.h"

namespace rea::native {
namespace {

bool is_far_transfer(const Image& image, Address fixup) {
  constexpr uint8_t far_call = 0x9a, far_jump = 0xea;
  const Bytes code = image.bytes_at(fixup - 3);
  return !code.empty() && (code[0] == far_call || code[0] == far_jump);
}

bool has_code_from(const Image& image, const Segments& segments, Address data) {
  return image.entry >= data || std::ranges::any_of(segments.fixups, [&](Address fixup) {
           return fixup < data && is_far_transfer(image, fixup) &&
                  image.read_at(fixup, "segment").u16() * paragraph >= data.value;
         });
}

// A segment that follows an offset, outside any instruction, makes a far pointer.
void add_far_pointers(Image& image, const Segments& segments) {
  for (const Address fixup : segments.fixups) {
    const Address slot = fixup - 2;
    if (image.is_executable(slot) || image.bytes_at(slot).size() < 4 || segments.fixup_in({slot, fixup})) continue;
    ByteReader pointer = image.read_at(slot, "far pointer");
    const uint64_t offset = pointer.u16();
    const Address target{pointer.u16() * paragraph + offset};
    if (image.section_at(target) != nullptr) image.relocations.push_back({slot, target});
  }
}

}  // namespace

bool looks_like_com(Bytes file) {
  if (file.size() > segment_size - com_start.value) return false;
  Image image{.file = file, .data_model = {2, 4}, .base = com_start};
  image.sections = map_sections(file, {{"", com_start, file.size(), 0, file.size(), true}}, image.gaps);
  return follow_start_up(image, {{Address{}}}, com_start).calls_dos;
}

std::shared_ptr<const Decoder> complete_real_mode(Image& image, Segments segments) {
  if (const auto set = image.entry ? follow_start_up(image, segments, *image.entry).data_segment : std::nullopt)
    image.got = set;
  if (!image.got) {
    add_gap(image.gaps, "the start-up code sets no data segment, so references to data are not found");
  } else if (image.entry && !has_code_from(image, segments, *image.got)) {
    image.sections =
        divide(image.sections, {{"data", {*image.got, image.sections.back().range.end}, SectionRole::data}});
  }
  add_far_pointers(image, segments);
  return real_mode_decoder(image, std::move(segments));
}

std::shared_ptr<const Decoder> complete_bare_real_mode(Image& image) {
  Segments segments{{{image.base.value < segment_size ? 0 : image.base.value / paragraph * paragraph}}};
  while (segments.starts.back() + segment_size < image.sections.back().range.end)
    segments.starts.push_back(segments.starts.back() + segment_size);
  image.got = segments.starts.front();
  if (image.base == com_start) {
    image.entry = com_start;
    // Variables with no first value lie past the end of the file.
    const Address data = follow_start_up(image, segments, com_start).data_segment.value_or(*image.got);
    image.sections.back().writable = true;
    if (const AddressRange rest{image.sections.back().range.end, data + segment_size}; rest.start < rest.end)
      image.sections.push_back({{.name = "data", .range = rest, .writable = true}, SectionRole::data});
  }
  return complete_real_mode(image, std::move(segments));
}

std::string describe_segments(const Image& image) {
  return "an address is 16 times the segment, plus the offset" +
         (image.got ? "; DS is inferred to be " + hex(image.got->value / paragraph) + " throughout" : "");
}

}  // namespace rea::native

#include "native/discover/real_mode.h"

#include "native/arch/x86/real_mode.h"

namespace rea::native {

void add_real_mode_references(const Image& image, const Instruction& instruction, std::vector<Reference>& references) {
  const auto add = [&](Address to, ReferenceKind kind, Confidence confidence = Confidence::inferred) {
    if (image.section_at(to) != nullptr) references.push_back({instruction.address, to, kind, confidence});
  };
  const Sum& sum = instruction.sum;
  const Convention& convention = decoder_for(image)->convention();
  const Address named{static_cast<uint64_t>(sum.displacement)};
  if (sum.base != convention.frame_pointer && sum.base != convention.stack_pointer && sum.displacement > 0) {
    if (instruction.access == Access::read) add(named, ReferenceKind::read);
    if (instruction.access == Access::write) add(named, ReferenceKind::write);
    if (instruction.access == Access::none && instruction.operation == Operation::sum && !instruction.has_immediate)
      add(named, ReferenceKind::address);
  }
  if (instruction.control != Control::next || instruction.target.value == 0) return;
  const bool is_segment = instruction.target.value == truncated(instruction.immediate, 2) * paragraph;
  add(instruction.target, ReferenceKind::address, is_segment ? Confidence::derived : Confidence::inferred);
}

void add_near_pointers(const Image& image, AddressRange stretch, std::vector<Reference>& pointers) {
  if (!image.got) return;
  const Address code_segment = segments_of(image).holding(image.entry.value_or(image.base));
  for (Address from{(std::max(stretch.start, *image.got).value + 1) / 2 * 2}; from + 2 <= stretch.end;
       from = from + 2) {
    if (const auto to = near_pointer_target(image, code_segment, image.read_at(from, "data").u16()))
      pointers.push_back({from, *to, ReferenceKind::pointer, Confidence::inferred});
  }
}

}  // namespace rea::native

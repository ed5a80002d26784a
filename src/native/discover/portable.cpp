#include <algorithm>

#include "native/arch/decoder.h"
#include "native/discover/listing.h"

namespace rea::native {
namespace {

// Takes out the last number that starts before `end`, with its sign and with what joins it to a register.
void blank_number(std::string& text, size_t first, size_t end, std::string_view mark) {
  size_t start = text.rfind("0x", end);
  if (start == std::string::npos || start < first) return void(text.insert(std::min(end, text.size()), mark));
  const size_t after = std::min(text.find_first_not_of("0123456789abcdef", start + 2), text.size());
  while (start > first && std::string_view("+-#").contains(text[start - 1])) --start;
  if (first != 0 && std::string_view(text).substr(0, start).ends_with(", ")) start -= 2;
  text.replace(start, after - start, mark);
}

// The sum that takes 32-bit position-independent code from its own address to the GOT.
bool finds_got(const Image& image, const Instruction& instruction) {
  constexpr uint64_t farthest_anchor = 32;
  const uint64_t reached = instruction.address.value + instruction.immediate;
  return image.architecture == Architecture::x86 && image.got && instruction.has_immediate &&
         instruction.access == Access::none && truncated(reached - image.got->value, 4) < farthest_anchor;
}

// Whether some instruction adds a lower half to it, and so refers to something.
bool is_half_of_address(const Instruction& instruction, std::span<const Address> referenced) {
  constexpr uint64_t reach = 0x8000;
  const Address upper{truncated(instruction.immediate, instruction.width)};
  const auto near = std::ranges::lower_bound(referenced, upper - std::min(reach, upper.value));
  return instruction.operation == Operation::upper && near != referenced.end() && *near < upper + 2 * reach;
}

bool has_reference(const FunctionFacts& function, const Instruction& instruction) {
  return std::ranges::binary_search(function.references, instruction.address, {}, &Reference::from);
}

// Whether the number that the first instruction makes goes on to be part of an address. Its next use shows that.
bool leads_to_address(const FunctionFacts& function, const Convention& convention, std::span<const Instruction> code) {
  constexpr size_t farthest_use = 96;
  RegisterSet holder = only(code.front().destination);
  for (const Instruction& next : code.first(std::min(code.size(), farthest_use)).subspan(1)) {
    const bool completes = next.operation == Operation::insert && only(next.destination) == holder;
    if (!completes && (next.reads & holder) == 0) {
      if ((next.writes & holder) != 0 && next.predicate == 0) return false;
      continue;
    }
    const bool is_summed = ((only(next.sum.base) | only(next.sum.index)) & holder) != 0;
    if (is_summed && (next.sum.adds_pc || (next.reads & only(convention.own_address)) != 0)) return true;
    if ((is_summed || completes) && has_reference(function, next)) return true;
    if (!completes && next.operation != Operation::sum) return false;
    holder = only(next.destination);
  }
  return false;
}

// ARM's movw, which a movt completes, or what MIPS adds to an upper half before the function's own address.
bool is_lower_half(const Convention& convention, std::span<const Instruction> code) {
  constexpr size_t farthest_other_half = 16;
  const Instruction& half = code.front();
  if (!half.has_immediate || (half.operation != Operation::move && half.operation != Operation::sum)) return false;
  for (const Instruction& next : code.first(std::min(code.size(), farthest_other_half)).subspan(1)) {
    if (((next.reads | next.writes) & only(half.destination)) == 0) continue;
    return next.operation == Operation::insert ||
           (next.operation == Operation::sum && (next.reads & only(convention.own_address)) != 0);
  }
  return false;
}

// Whether its operand says where something lies, though no reference comes from it.
bool is_step_to_address(const FunctionFacts& function, const Convention& convention,
                        std::span<const Instruction> code) {
  const Instruction& instruction = code.front();
  if (!convention.builds_addresses) return false;
  const RegisterSet pointers = only(convention.global_pointer) | only(convention.own_address);
  if ((only(instruction.sum.base) & pointers) != 0 && instruction.sum.index == no_register) return true;
  const Operation operation = instruction.operation;
  if (operation == Operation::upper && (instruction.writes & pointers) != 0) return true;
  const bool makes_part = operation == Operation::upper || operation == Operation::insert || instruction.is_literal ||
                          is_lower_half(convention, code);
  return makes_part && leads_to_address(function, convention, code);
}

}  // namespace

std::vector<PortableInstruction> list_portably(const Image& image, const FunctionFacts& function) {
  const Decoder* decoder = decoder_for(image, function.is_thumb);
  if (decoder == nullptr) return {};
  std::vector<Address> referenced(function.references.size());
  std::ranges::transform(function.references, referenced.begin(), &Reference::to);
  std::ranges::sort(referenced);
  std::vector<PortableInstruction> listed;
  const std::vector<Instruction> code = decode_function(image, *decoder, function);
  for (const Instruction& instruction : code) {
    if (instruction.is_padding) continue;
    const Address at = instruction.address;
    PortableInstruction& row =
        listed.emplace_back(PortableInstruction{{at, decoder->text_in_context(image.bytes_at(at), instruction)}});
    if (instruction.access != Access::none) row.access_size = instruction.input_size;
    const bool transfers = instruction.control >= Control::call && instruction.control <= Control::branch;
    if (transfers && !instruction.is_indirect) row.target = instruction.target;

    const bool is_step = is_step_to_address(function, decoder->convention(), {&instruction, code.data() + code.size()});
    // A number among the code is as much an operand as an immediate is.
    const auto number = is_step || has_reference(function, instruction) ? std::nullopt : literal_of(image, instruction);
    if (number) {
      row.text = row.text.substr(0, row.text.find('[')) + "=" + hex(*number);
      continue;
    }
    bool is_immediate_address = (is_step && !instruction.is_literal) || row.target ||
                                instruction.operation == Operation::anchor || finds_got(image, instruction) ||
                                is_half_of_address(instruction, referenced);
    bool is_sum_address = instruction.sum.is_address;
    for (const Reference& reference : std::ranges::equal_range(function.references, at, {}, &Reference::from)) {
      const bool is_immediate =
          instruction.has_immediate &&
          (reference.to.value == truncated(instruction.immediate, 4) || reference.to == instruction.target);
      const bool is_callee = reference.kind == ReferenceKind::call || reference.kind == ReferenceKind::jump;
      // A call through a slot that is reached from the GOT's address.
      const bool is_through_slot = instruction.access != Access::none && instruction.sum.index == no_register;
      is_immediate_address |= is_immediate;
      is_sum_address |= !is_immediate && (!is_callee || is_through_slot);
    }
    const size_t bracket = row.text.find('[');
    if (is_immediate_address || (is_sum_address && bracket == std::string::npos))
      blank_number(row.text, 0, std::string::npos, "?");
    if (is_sum_address && bracket != std::string::npos) blank_number(row.text, bracket, row.text.find(']'), "?");
  }
  std::ranges::rotate(listed, std::ranges::lower_bound(listed, function.entry, {}, &PortableInstruction::address));
  return listed;
}

}  // namespace rea::native

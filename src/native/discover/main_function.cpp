#include "native/discover/main_function.h"

#include <algorithm>

namespace rea::native {
namespace {

// The functions of this file that one calls or jumps to, in the order of its instructions.
std::vector<Address> callees_of(const Knowledge& knowledge, const Functions& functions, Address entry) {
  std::vector<Address> callees;
  const auto trace = functions.traces.find(entry);
  if (trace == functions.traces.end()) return callees;
  for (const Reference& reference : trace->second.references) {
    const Start* start = reference.kind <= ReferenceKind::jump ? knowledge.start_at(reference.to) : nullptr;
    if (start != nullptr && !start->stub) callees.push_back(reference.to);
  }
  return callees;
}

// glibc's static start-up for AArch64 passes a jump to main that lies inside itself.
Address past_trampoline(const Knowledge& knowledge, Address address) {
  if (address - *knowledge.image.entry > 128 || knowledge.image.architecture != Architecture::aarch64) return address;
  auto instruction = knowledge.instruction_at(address);
  if (instruction && (instruction->is_marker || instruction->is_padding)) {
    instruction = knowledge.instruction_at(instruction->end());
  }
  const bool jumps = instruction && instruction->control == Control::jump && !instruction->is_indirect;
  return jumps ? instruction->target : address;
}

// glibc's entry passes main to __libc_start_main as its first argument. musl's leaves that to a function it calls.
std::optional<Address> main_passed_to_libc(const Knowledge& knowledge, const Functions& functions) {
  const Address entry = *knowledge.image.entry;
  std::vector<Address> starters = callees_of(knowledge, functions, entry);
  if (starters.size() > 2) starters.clear();
  starters.insert(starters.begin(), entry);
  for (const Address starter : starters) {
    const Trace trace = trace_function(knowledge, starter, Tracking::always);
    if (trace.code_passed.size() == 1) return past_trampoline(knowledge, trace.code_passed.front());
  }
  return std::nullopt;
}

// On PowerPC it passes a record instead, of which it reads the first word. The second is main.
std::optional<Address> main_in_start_record(const Image& image, const Functions& functions) {
  const auto start = functions.traces.find(*image.entry);
  if (start == functions.traces.end()) return std::nullopt;
  const std::vector<Reference>& references = start->second.references;
  const auto record = std::ranges::find(references, ReferenceKind::read, &Reference::kind);
  const auto main = record != references.end() ? image.pointer_at(record->to + 4) : std::nullopt;
  return main && functions.traces.contains(*main) ? main : std::nullopt;
}

// GCC for Windows makes main begin by calling __main, which the start-up code has called just before it.
std::optional<Address> main_of_mingw(const Knowledge& knowledge, const Functions& functions) {
  std::vector<Address> starters = callees_of(knowledge, functions, *knowledge.image.entry);
  if (starters.size() > 4) starters.clear();
  starters.push_back(*knowledge.image.entry);
  for (const Address starter : starters) {
    const std::vector<Address> calls = callees_of(knowledge, functions, starter);
    for (size_t index = 1; index < std::min<size_t>(calls.size(), 64); ++index) {
      const std::vector<Address> inner = callees_of(knowledge, functions, calls[index]);
      // A large frame is probed first.
      const auto first_calls = std::span(inner).first(std::min<size_t>(inner.size(), 2));
      if (std::ranges::find(first_calls, calls[index - 1]) != first_calls.end()) return calls[index];
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Address> find_main(const Knowledge& knowledge, const Functions& functions) {
  const Image& image = knowledge.image;
  const auto declared = std::ranges::find(image.other_entries, "main", &Place::name);
  if (declared != image.other_entries.end()) return declared->address;
  if (!image.entry) return std::nullopt;
  std::optional<Address> main;
  if (image.format == Format::elf && image.architecture == Architecture::ppc)
    main = main_in_start_record(image, functions);
  if (image.format == Format::elf && !main) main = main_passed_to_libc(knowledge, functions);
  if (image.format == Format::pe) main = main_of_mingw(knowledge, functions);
  return main && functions.traces.contains(*main) ? main : std::nullopt;
}

}  // namespace rea::native

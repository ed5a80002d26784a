#include "native/discover/linkage.h"

#include <algorithm>
#include <array>

#include "native/load/demangle.h"

namespace rea::native {
namespace {

constexpr int longest_stub = 6;  // in instructions
constexpr uint64_t mips_page_size = 0x10000;

// Follows the few instructions that may come before a stub's jump.
class StubReader {
 public:
  StubReader(const Image& image, const Convention& convention) {
    if (image.got) constants_[convention.got_in_stubs] = image.got->value;
  }

  // The slot that the instruction's input was loaded from.
  std::optional<Address> slot_of(const Instruction& instruction) const {
    if (instruction.source != no_register) return loaded_from_[instruction.source];
    const Sum& sum = instruction.sum;
    if (instruction.access != Access::read || sum.index != no_register) return std::nullopt;
    if (sum.is_address) return Address{truncated(sum.displacement, instruction.input_size)};
    if (sum.base == no_register || !constants_[sum.base]) return std::nullopt;
    return Address{truncated(*constants_[sum.base] + sum.displacement, instruction.input_size)};
  }

  // False for an instruction that no stub has.
  bool step(const Instruction& instruction) {
    if (instruction.control != Control::next) return false;
    switch (instruction.operation) {
      case Operation::anchor:
      case Operation::upper:
        constants_[instruction.destination] = instruction.immediate;
        return true;
      case Operation::move:
        loaded_from_[instruction.destination] = slot_of(instruction);
        return loaded_from_[instruction.destination].has_value();
      case Operation::sum:
        return add(instruction.destination, instruction.sum);
      default:
        return instruction.writes == 0 && instruction.reads == 0 && !instruction.is_padding;
    }
  }

 private:
  bool add(Register destination, const Sum& sum) {
    const std::optional<uint64_t> base = sum.adds_pc ? 0 : constants_[sum.base];
    if (!base || sum.index != no_register || (!sum.adds_pc && sum.base == no_register)) return false;
    constants_[destination] = *base + sum.displacement;
    return true;
  }

  std::array<std::optional<uint64_t>, no_register + 1> constants_;
  std::array<std::optional<Address>, no_register + 1> loaded_from_;
};

// After its jump, a stub may push its own number and jump to the loader.
Address end_of_lazy_binding(const Image& image, const Decoder& decoder, Address address) {
  Instruction push;
  Instruction jump;
  const bool is_lazy = decoder.decode(image.bytes_at(address), address, push) && push.operation == Operation::push &&
                       push.has_immediate && decoder.decode(image.bytes_at(push.end()), push.end(), jump) &&
                       jump.control == Control::jump && image.format == Format::elf;
  return is_lazy ? jump.end() : address;
}

SymbolFacts stand_in(Address address, const SymbolFacts& original, std::string_view suffix, SymbolKind kind) {
  return {.address = address,
          .name = original.name + std::string(suffix),
          .mangled = original.mangled.empty() ? "" : original.mangled + std::string(suffix),
          .library = original.library,
          .kind = kind,
          .source = NameSource::stub};
}

SymbolFacts import_symbol(const Import& import, Address address) {
  std::string name = demangled(import.name);
  std::string mangled = name == import.name ? "" : import.name;
  return {.address = address,
          .name = std::move(name),
          .mangled = std::move(mangled),
          .library = import.library,
          .kind = SymbolKind::import,
          .source = NameSource::import_table};
}

}  // namespace

Linkage::Linkage(const Image& image) : image_(image) {
  const size_t pointer_size = image.data_model.pointer_size;
  for (const Section& section : image.sections) {
    if (section.role != SectionRole::slots) continue;
    for (size_t offset = 0; offset + pointer_size <= section.bytes.size(); offset += pointer_size) {
      const Address slot = section.range.start + offset;
      const auto held = image.pointer_at(slot);
      const bool is_pointer =
          !image.relocatable || std::ranges::binary_search(image.relocations, slot, {}, &Relocation::slot);
      const Section* home = held && is_pointer ? image.section_at(*held) : nullptr;
      if (home != nullptr && home->role != SectionRole::metadata) slots_[slot.value].definition = held;
      if (image.architecture == Architecture::mips && held && is_pointer && held->value % mips_page_size == 0 &&
          (held->value != 0 || image.relocatable))
        slots_[slot.value] = {.definition = held, .is_page = true};
    }
  }
  for (const Relocation& ifunc : image.ifunc_slots) slots_[ifunc.slot.value] = {};
  for (const Import& import : image.imports) {
    const Slot filled{.import = &import, .returns = returns_by_name(import.name)};
    for (const Address slot : std::span(import.slots).subspan(import.is_copied && !import.slots.empty() ? 1 : 0)) {
      slots_[slot.value] = filled;
    }
  }
  for (const Import& import : image.imports) {
    const bool is_always_in_got = import.name == "__gmon_start__" || import.name == "__cxa_finalize";
    if (is_always_in_got && !import.slots.empty()) add_unmarked_got(import.slots.front());
  }
  add_lazy_stubs();
}

void Linkage::add_lazy_stubs() {
  const Section* stubs = image_.section_named(".MIPS.stubs");
  if (stubs == nullptr) return;
  for (const Import& import : image_.imports) {
    if (import.slots.empty() || image_.bytes_at(import.slots.front()).size() < 4) continue;
    const Address held{image_.read_at(import.slots.front(), "GOT").u32()};
    if (stubs->range.contains(held)) lazy_slots_[held.value] = import.slots.front();
  }
}

// With no section headers, the GOT is the run of words that the loader fills around one that is known to be in it.
void Linkage::add_unmarked_got(Address inside) {
  const Section* section = image_.section_at(inside);
  if (section == nullptr || section->role == SectionRole::slots) return;
  const uint64_t size = image_.data_model.pointer_size;
  for (const uint64_t step : {size, -size}) {
    for (Address slot = inside + step; section->range.contains(slot); slot = slot + step) {
      if (slots_.contains(slot.value)) continue;
      const bool holds_code = !image_.relocatable && image_.is_executable(image_.pointer_at(slot).value_or(Address{}));
      if (!holds_code && !std::ranges::binary_search(image_.relocations, slot, {}, &Relocation::slot)) break;
      slots_[slot.value].definition = image_.pointer_at(slot);
    }
  }
}

const Slot* Linkage::slot_at(Address address) const {
  const auto found = slots_.find(address.value);
  return found == slots_.end() ? nullptr : &found->second;
}

std::optional<Stub> Linkage::stub_at(Address address, const Decoder& decoder) const {
  const Section* section = image_.section_at(address);
  // Among a compiler's own code, a jump through a slot is a function that ends in a tail call. PE linkers alone
  // put their stubs there.
  if (section == nullptr || (section->role == SectionRole::code && image_.format != Format::pe)) return std::nullopt;
  if (const auto lazy = lazy_slots_.find(address.value); lazy != lazy_slots_.end())
    return Stub{{address, std::min(address + 16, section->range.end)}, address + 8, lazy->second};
  // Thumb code that jumps to a stub needs `bx pc` before it.
  if (image_.architecture == Architecture::arm && as_text(image_.bytes_at(address)).starts_with("\x78\x47")) {
    const bool is_repeated = as_text(image_.bytes_at(address + 4)).starts_with("\x78\x47");
    const auto stub = is_repeated ? std::nullopt : stub_at(address + 4, decoder);
    return stub ? std::optional(Stub{{address, address + 4}, address, stub->slot, true}) : std::nullopt;
  }
  StubReader reader(image_, decoder.convention());
  Instruction instruction{.address = address};
  for (int count = 0; count < longest_stub; ++count) {
    const Address next = instruction.end();
    if (!decoder.decode(image_.bytes_at(next), next, instruction)) break;
    if (instruction.control == Control::jump && instruction.is_indirect) {
      const auto slot = reader.slot_of(instruction);
      if (!slot || slot_at(*slot) == nullptr) break;
      const Address end = instruction.end() + (instruction.delay_slot != DelaySlot::none ? instruction.length : 0);
      return Stub{{address, end_of_lazy_binding(image_, decoder, end)}, instruction.address, *slot};
    }
    if (!reader.step(instruction)) break;
  }
  return std::nullopt;
}

std::vector<Stub> Linkage::listed_stubs(const Decoder& decoder) const {
  std::vector<Stub> stubs;
  for (const Section& section : image_.sections) {
    if (section.role != SectionRole::stubs) continue;
    Instruction instruction;
    for (Address at = section.range.start; at - section.range.start < section.bytes.size();) {
      if (const auto stub = stub_at(at, decoder)) {
        stubs.push_back(*stub);
        at = stub->range.end;
      } else {
        const bool decoded = decoder.decode(image_.bytes_at(at), at, instruction);
        at = at + (decoded ? instruction.length : 1);
      }
    }
  }
  return stubs;
}

void Linkage::name_imports(std::span<const Stub> stubs, CodeFacts& facts) const {
  const std::string_view slot_suffix = image_.format == Format::pe ? "@iat" : "@got";
  const std::string_view stub_suffix = image_.format == Format::elf ? "@plt" : "@stub";

  boost::unordered_flat_map<const Import*, Address> first_stubs;
  for (const Stub& stub : stubs) {
    if (!stub.is_thumb) first_stubs.try_emplace(slot_at(stub.slot)->import, stub.range.start);
  }
  boost::unordered_flat_map<const Import*, Address> own_addresses;
  for (const Import& import : image_.imports) {
    if (import.slots.empty()) continue;
    const auto stub = first_stubs.find(&import);
    const Address own = stub == first_stubs.end() ? import.slots.front() : stub->second;
    own_addresses[&import] = own;
    facts.symbols.push_back(import_symbol(import, own));
  }
  boost::unordered_flat_map<uint64_t, size_t> best_symbols;
  for (size_t index = 0; index < facts.symbols.size(); ++index) {
    best_symbols.try_emplace(facts.symbols[index].address.value, index);
  }

  const auto name_after = [&](Address original, Address address, std::string_view suffix, SymbolKind kind) {
    const auto named = best_symbols.find(original.value);
    if (named != best_symbols.end()) {
      facts.symbols.push_back(stand_in(address, facts.symbols[named->second], suffix, kind));
    }
  };
  const auto forward = [&](Address from, const Slot& slot, std::string_view suffix, SymbolKind kind) {
    if (!slot.is_known() || slot.is_page) return;
    const Address to = slot.definition ? *slot.definition : own_addresses.at(slot.import);
    if (from == to) return;
    facts.forwards.push_back({from, to});
    name_after(image_.is_executable(to) ? untagged(image_, to) : to, from, suffix, kind);
  };
  for (const Stub& stub : stubs) {
    forward(stub.range.start, *slot_at(stub.slot), stub_suffix, SymbolKind::function);
    const auto ifunc = std::ranges::lower_bound(image_.ifunc_slots, stub.slot, {}, &Relocation::slot);
    if (ifunc != image_.ifunc_slots.end() && ifunc->slot == stub.slot) {
      name_after(untagged(image_, ifunc->target), stub.range.start, stub_suffix, SymbolKind::function);
    }
  }
  std::vector<Address> addresses;
  for (const auto& [address, slot] : slots_) {
    // A word of the program's own data, such as a vtable's, is a pointer to the import and no stand-in for it.
    const Section* section = image_.section_at({address});
    const bool is_first = slot.import != nullptr && slot.import->slots.front().value == address;
    if (is_first || slot.definition || (section != nullptr && section->role == SectionRole::slots))
      addresses.push_back({address});
  }
  std::ranges::sort(addresses);
  for (const Address address : addresses) forward(address, *slot_at(address), slot_suffix, SymbolKind::data);
  std::ranges::sort(facts.forwards, {}, &Forward::from);
}

}  // namespace rea::native

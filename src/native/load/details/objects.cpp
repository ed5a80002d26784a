#include "native/load/details/objects.h"

namespace rea::native {

Objects::Objects(const Image& image, std::string_view structure)
    : image(image), word(image.data_model.pointer_size), structure_(structure), allowance_(image.file, structure) {
  for (const Import& import : image.imports) {
    for (const Address slot : import.slots) imports_.emplace(slot, &import);
  }
}

uint64_t Objects::number(Address address, size_t size) {
  allowance_.spend(size);
  return image.read_at(address, structure_).word(size);
}

int64_t Objects::signed_number(Address address, size_t size) {
  const size_t unused_bits = 64 - 8 * size;
  return static_cast<int64_t>(number(address, size) << unused_bits) >> unused_bits;
}

std::string_view Objects::text(Address address) {
  ByteReader rest = image.read_at(address, structure_);
  return allowance_.string_at(rest.take(rest.remaining()));
}

Address Objects::pointer(Address slot) {
  // Apple's arm64 keeps flags in the top byte.
  constexpr uint64_t without_top_byte = UINT64_MAX >> 8;
  number(slot, word);
  const Address target = image.pointer_at(slot).value_or(Address());
  return image.format == Format::mach_o ? Address{target.value & without_top_byte} : target;
}

std::string_view Objects::import_at(Address slot) const {
  if (const auto bound = imports_.find(slot); bound != imports_.end()) return bound->second->name;
  const auto found = imports_.find(image.pointer_at(slot).value_or(Address()));
  return found != imports_.end() && stand_in(image, *found->second) == found->first ? found->second->name
                                                                                    : std::string_view();
}

std::optional<Address> stand_in(const Image& image, const Import& import) {
  const bool has_one = !import.slots.empty() && (import.is_copied || image.format == Format::pe);
  return has_one ? std::optional(import.slots.front()) : std::nullopt;
}

bool holds_data(const Section& section) {
  return section.role == SectionRole::data || section.role == SectionRole::mixed;
}

std::vector<Address> find_text(const Image& image, std::string_view text) {
  std::vector<Address> found;
  for (const Section& section : image.sections) {
    if (!holds_data(section)) continue;
    for (Bytes rest = section.bytes; !(rest = from_first_match(rest, text)).empty(); rest = rest.subspan(text.size()))
      found.push_back(section.range.start + (rest.data() - section.bytes.data()));
  }
  return found;
}

std::vector<Relocation> data_pointers(const Image& image) {
  const size_t word = image.data_model.pointer_size;
  std::vector<Relocation> pointers;
  if (image.relocatable) {
    for (const Relocation& pointer : image.relocations) {
      const Section* section = image.section_at(pointer.slot);
      if (section != nullptr && holds_data(*section)) pointers.push_back(pointer);
    }
    return pointers;
  }
  const AddressRange span{image.sections.front().range.start, image.sections.back().range.end};
  for (const Section& section : image.sections) {
    if (!holds_data(section)) continue;
    ByteReader words(section.bytes, "data", image.data_model.byte_order);
    for (uint64_t offset = -section.range.start.value % word; offset + word <= section.bytes.size(); offset += word) {
      // Most of a large program's data is constant, and no pointer.
      if (!section.writable && !span.contains({words.seek(offset).word(word)})) continue;
      const Address slot = section.range.start + offset;
      const Address target = image.pointer_at(slot).value_or(Address());
      if (target.value != 0 && span.contains(target)) pointers.push_back({slot, target});
    }
  }
  return pointers;
}

}  // namespace rea::native

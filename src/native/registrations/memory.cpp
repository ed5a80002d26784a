#include "native/registrations/memory.h"

#include <algorithm>

#include "base/rounding.h"

namespace rea::native::registrations {
namespace {

constexpr uint64_t mebibyte = 1 << 20;
constexpr uint64_t longest_text = 4096;
constexpr uint64_t longest_copy = mebibyte;
// A null pointer with a small offset must not read a library's header.
constexpr uint64_t lowest_address = 256;

Partial take(uint64_t& top, uint64_t end, Partial size, uint64_t alignment) {
  if (!size.number() || size.bits > end - top || alignment == 0 || alignment > end - top) return {};
  const uint64_t start = round_up(top + 16, alignment);
  if (start > end || size.bits > end - start) return {};
  top = start + size.bits;
  return Partial::of(start);
}

}  // namespace

Memory::Memory(const Image& image)
    : image_(image),
      word_size_(image.data_model.pointer_size),
      externals_(round_up(image.sections.empty() ? 0 : image.sections.back().range.end.value, mebibyte) +
                 (16 * mebibyte)),
      objects_(externals_ + (64 * mebibyte)),
      heap_(objects_ + (256 * mebibyte)),
      zeros_(heap_ + (256 * mebibyte)),
      end_(zeros_ + ((word_size_ == 8 ? 65536 : 256) * mebibyte)),
      heap_top_(heap_),
      zeros_top_(zeros_) {
  for (const Import& import : image.imports) {
    const Partial address = external(import.name);
    for (const Address slot : import.slots) cells_[slot.value] = address;
    for (const auto& [slot, addend] : import.addends) cells_[slot.value] = address + static_cast<uint64_t>(addend);
  }
}

Partial Memory::cell(uint64_t address) const {
  ++accesses_;
  if (const auto found = cells_.find(address); found != cells_.end()) return found->second;
  if (address >= zeros_ && address < end_) return Partial::of(0);
  const Section* section = address < lowest_address ? nullptr : image_.section_at({address});
  if (section != nullptr) {
    if (const auto pointer = image_.pointer_at({address})) return Partial::of(pointer->value);
    if (image_.bytes_at({address}).size() >= word_size_) return {};
  }
  // A section may start or end inside the word.
  Partial value;
  for (uint64_t place = 0; place < word_size_ && address >= lowest_address && address < externals_; ++place) {
    const Address at{address + place};
    section = image_.section_at(at);
    const Bytes bytes = image_.bytes_at(at);
    if (!bytes.empty() || (section != nullptr && section->zero_filled))
      value = value.with(Partial::of(bytes.empty() ? 0 : bytes[0]), 8 * place, 8);
  }
  return value;
}

Partial Memory::load(Partial address, uint64_t size) const {
  Partial value;
  for (uint64_t done = 0; address.number() && size <= 8 && done < size;) {
    const uint64_t skipped = (address.bits + done) % word_size_;
    const uint64_t count = std::min(size - done, word_size_ - skipped);
    value = value.with(cell(address.bits + done - skipped).shifted_down(8 * skipped), 8 * done, 8 * count);
    done += count;
  }
  return value.low(8 * size);
}

void Memory::store(Partial address, Partial value, uint64_t size) {
  if (address.number().value_or(0) < lowest_address) return;
  for (uint64_t done = 0; done < size;) {
    const uint64_t skipped = (address.bits + done) % word_size_;
    const uint64_t count = std::min(size - done, word_size_ - skipped);
    const uint64_t at = address.bits + done - skipped;
    const Partial old = cell(at);
    changes_.emplace_back(at, old);
    cells_[at] = old.with(size > 8 ? Partial() : value.shifted_down(8 * done), 8 * skipped, 8 * count);
    done += count;
  }
}

void Memory::copy(Partial to, Partial from, uint64_t size) {
  size = std::min(size, longest_copy);
  std::vector<Partial> words;
  for (uint64_t at = 0; at < size; at += 8) words.push_back(load(from + at, std::min<uint64_t>(8, size - at)));
  for (uint64_t at = 0; at < size; at += 8) store(to + at, words[at / 8], std::min<uint64_t>(8, size - at));
}

void Memory::fill(Partial to, Partial byte, uint64_t size) {
  constexpr uint64_t each_byte = 0x0101010101010101;
  const Partial word{(byte.bits & 0xff) * each_byte, (byte.known & 0xff) * each_byte};
  size = std::min(size, longest_copy);
  for (uint64_t at = 0; at < size; at += 8) store(to + at, word, std::min<uint64_t>(8, size - at));
}

std::optional<std::string> Memory::text(Partial address, std::optional<uint64_t> length) const {
  std::string text;
  while (text.size() != length) {
    const auto byte = load(address + text.size(), 1).number();
    if (!byte || text.size() == longest_text) return std::nullopt;
    if (*byte == 0 && !length) break;
    text += static_cast<char>(*byte);
  }
  return text;
}

Partial Memory::allocate(Partial size, uint64_t alignment) {
  const Partial block = take(heap_top_, zeros_, size, alignment);
  set_word(block + -word_size_, size);
  return block;
}

Partial Memory::allocate_zeros(Partial size, uint64_t alignment) {
  const Partial block = take(zeros_top_, end_, size, alignment);
  set_word(block + -word_size_, size);
  return block;
}

std::optional<uint64_t> Memory::size_of(Partial block) const {
  return block.bits >= heap_ && block.bits < end_ ? word(block + -word_size_).number() : std::nullopt;
}

Partial Memory::external(std::string_view name) {
  if (const auto found = addresses_.find(name); found != addresses_.end()) return Partial::of(found->second);
  const uint64_t address = externals_ + (names_.size() * stride);
  if (address >= objects_) return {};
  addresses_[names_.emplace_back(name)] = address;
  return Partial::of(address);
}

const std::string* Memory::external_at(uint64_t address) const {
  const uint64_t number = (address - externals_) / stride;
  return number < names_.size() ? &names_[number] : nullptr;
}

std::optional<size_t> Memory::object_at(Partial address) const {
  if (!address.number() || address.bits < objects_ || address.bits >= heap_ || address.bits % stride != 1)
    return std::nullopt;
  return (address.bits - objects_) / stride;
}

void Memory::rewind(Mark mark) {
  for (; changes_.size() > mark.changes; changes_.pop_back()) cells_[changes_.back().first] = changes_.back().second;
  heap_top_ = mark.heap;
  zeros_top_ = mark.zeros;
}

}  // namespace rea::native::registrations

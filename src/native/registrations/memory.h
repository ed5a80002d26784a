#pragma once

// The memory of a loaded library, as far as it is known: its image, and past that a stack, two heaps, and addresses
// that stand for the host's functions and objects. Every change can be taken back.

#include <boost/unordered/unordered_flat_map.hpp>

#include <deque>
#include <string>

#include "native/load/image.h"
#include "native/registrations/partial.h"

namespace rea::native::registrations {

// An address that is not known reads as unknown, and what is written to it is dropped.
class Memory {
 public:
  struct Mark {
    size_t changes;
    uint64_t heap, zeros;
  };

  explicit Memory(const Image& image);

  Partial load(Partial address, uint64_t size) const;
  void store(Partial address, Partial value, uint64_t size);
  Partial word(Partial address) const { return load(address, word_size_); }
  void set_word(Partial address, Partial value) { store(address, value, word_size_); }
  void copy(Partial to, Partial from, uint64_t size);
  void fill(Partial to, Partial byte, uint64_t size);
  // Of that length, or else up to a zero. Nothing if it is longer than any name.
  std::optional<std::string> text(Partial address, std::optional<uint64_t> length = {}) const;

  Partial allocate(Partial size, uint64_t alignment = 16);
  Partial allocate_zeros(Partial size, uint64_t alignment = 16);
  // Of a block that `allocate` gave.
  std::optional<uint64_t> size_of(Partial block) const;

  // The address that stands for a function or a variable of another library, and the reverse.
  Partial external(std::string_view name);
  const std::string* external_at(uint64_t address) const;
  // The same for the host's objects, by number.
  Partial object(size_t number) const { return Partial::of(objects_ + (number * stride) + 1); }
  std::optional<size_t> object_at(Partial address) const;

  uint64_t word_size() const { return word_size_; }
  uint64_t stack_top() const { return externals_ - (1 << 16); }
  // The words read and written so far, which count as work.
  uint64_t accesses() const { return accesses_; }

  Mark mark() const { return {changes_.size(), heap_top_, zeros_top_}; }
  void rewind(Mark mark);

 private:
  static constexpr uint64_t stride = 256;

  Partial cell(uint64_t address) const;

  const Image& image_;
  uint64_t word_size_;
  uint64_t externals_, objects_, heap_, zeros_, end_;
  uint64_t heap_top_, zeros_top_;
  mutable uint64_t accesses_ = 0;
  boost::unordered_flat_map<uint64_t, Partial> cells_;  // aligned words
  std::vector<std::pair<uint64_t, Partial>> changes_;   // with what each held before
  std::deque<std::string> names_;
  boost::unordered_flat_map<std::string_view, uint64_t> addresses_;
};

inline Partial operator+(Partial address, uint64_t offset) {
  return address.number() ? Partial::of(address.bits + offset) : Partial();
}

}  // namespace rea::native::registrations

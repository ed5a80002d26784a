#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/descriptor.h"
#include "base/file.h"
#include "native/load/damage.h"

namespace rea::containers {

using native::clipped;
using native::damaged;
using native::padded_text;

// The bytes of a file or a member, as far as they could be read.
struct Content {
  Bytes bytes;
  std::shared_ptr<const void> owner;
  std::optional<std::string> damage;

  static Content of(const FileVersion& file);
  static Content of(std::string text);
  // Damaged if it is cut short.
  Content slice(uint64_t offset, uint64_t size) const;
  Content rest(uint64_t offset) const { return {clipped(bytes, offset), owner}; }
};

// Collects unpacked bytes: in memory while they are few, and then in a temporary file.
class Buffer {
 public:
  Buffer() = default;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  void append(Bytes bytes);
  void append_zeros(uint64_t count);
  uint64_t size() const { return size_; }
  Content finish();

 private:
  void spill();

  std::vector<uint8_t> memory_;
  std::string path_;
  Descriptor file_;
  uint64_t size_ = 0;
};

// How many bytes one traversal may still unpack. It is spent in order, so the same members are refused every time.
class Budget {
 public:
  explicit Budget(uint64_t input_size) { add_input(input_size); }

  void add_input(uint64_t size) { left_ += size * expansion; }
  // One bomb must leave something for the members after it.
  uint64_t for_one() const { return std::min(left_ / 2, largest_member); }
  void spend(uint64_t bytes) { left_ -= std::min(bytes, left_); }
  // Why a member of more than `for_one` is not read.
  std::string refusal() const;

 private:
  static constexpr uint64_t expansion = 200, largest_member = uint64_t{4} << 30;
  uint64_t left_ = uint64_t{1} << 30;
};

bool is_filled_with(Bytes bytes, uint8_t value);
// All zeros, or all ones as erased flash is.
inline bool is_padding(Bytes bytes) { return is_filled_with(bytes, 0) || is_filled_with(bytes, 0xff); }
inline bool has_at(Bytes bytes, uint64_t offset, std::string_view text) {
  return as_text(clipped(bytes, offset)).starts_with(text);
}
uint32_t crc32_of(Bytes bytes, uint32_t so_far = 0);

}  // namespace rea::containers

#pragma once

// The emulated address space. Every access is checked here and every write is journalled, so that a run is undone
// in time that goes with what it wrote.

#include <array>
#include <memory>
#include <vector>

#include "base/bytes.h"
#include "base/rounding.h"
#include "replay/stop.h"
#include "replay/words.h"

namespace rea::replay {

struct Span {
  uint64_t start = 0;
  uint64_t size = 0;

  uint64_t end() const { return start + size; }
  bool overlaps(const Span& other) const { return other.start < end() && start < other.end(); }
  bool holds(uint64_t address, uint64_t length = 1) const {
    return address - start < size && length <= end() - address;
  }
};

// Each object of a case has a slot to itself, of which only a window is valid. The odd stride spreads them in the TLB.
inline constexpr uint64_t most_objects = 128, object_stride = 0x103000, largest_object = 1 << 20;
inline constexpr uint64_t room_before_object = 256, least_object_window = 8192;

inline constexpr uint8_t fresh_heap_byte = 0xa5;
inline constexpr char usual_stack_junk = '\xc6', other_stack_junk = '\x39';
constexpr bool is_stack_junk(char byte) { return byte == usual_stack_junk || byte == other_stack_junk; }

// 64 bytes that a run wrote to.
struct Line {
  static constexpr uint64_t size = 64;
  uint64_t address = 0;
  uint64_t written = 0;  // a bit for each byte
  std::array<uint8_t, size> before{}, after{};
};

class Memory {
 public:
  enum class Kind : uint8_t { image, candidate, imports, runtime, table, devices, objects, heap, stack };

  struct Area : Span {
    Kind kind = Kind::image;
    std::vector<Span> writable, executable;
    Span valid;  // of a table, which does not fill its page
    std::shared_ptr<uint8_t> bytes;
    std::shared_ptr<uint8_t> journal_places;  // for each line, one more than its place in the journal

    uint8_t* at(uint64_t address) const { return bytes.get() + (address - start); }
  };

  // Two variables that are to be one: a write to either goes to both.
  struct Mirror {
    Span original;
    uint64_t candidate = 0;
  };

  // Zeros, which can be written except in an image or a candidate.
  Area& add(Kind kind, Span span);
  const std::vector<std::unique_ptr<Area>>& areas() const { return areas_; }
  const Area& area(Kind kind) const;
  const Area* area_at(uint64_t address) const;
  bool is_in(Kind kind, uint64_t address) const;
  bool is_writable(uint64_t address) const;
  bool is_executable(uint64_t address) const;

  // As emulated code does. These give false for a bad access, and the next two throw a Stop.
  bool try_read(uint64_t address, uint64_t size);
  bool try_write(uint64_t address, Bytes bytes);
  Bytes read(uint64_t address, uint64_t size);
  void write(uint64_t address, Bytes bytes);
  // What is valid from here on, which may be nothing. It is not noted as read.
  Bytes view(uint64_t address) const;
  void note_read(Span span);

  // For the loader: unchecked and lasting.
  void set(uint64_t address, Bytes bytes);
  // For a case: unchecked, and lasting until `clear_case`.
  void lend(uint64_t address, Bytes bytes);
  uint64_t object_address(size_t number) const;
  void open_object(size_t number, uint64_t size);
  void clear_case();

  // Zero if there is no room.
  uint64_t allocate(uint64_t size);
  // The size of a heap block or an object that is now invalid. Throws a Stop if `address` is neither.
  uint64_t release(uint64_t address);
  const std::vector<Span>& heap_blocks() const { return heap_; }

  // What was written to images, imports and valid objects, in address order.
  std::vector<Line> written_lines() const;
  void undo_run();

  std::vector<Span> reads;  // of anything but the stack and the heap
  std::vector<Mirror> mirrors;
  uint64_t stack_top = 0;  // above it are the frames of callers, which no function may write to
  Span callback;           // of the imports, the one that is known to be no variable

 private:
  Span valid_span(const Area& area, uint64_t address) const;
  void store(const Area& area, uint64_t address, Bytes bytes);
  template <class Put>
  void with_mirrors(uint64_t address, Bytes bytes, Put put);

  std::vector<std::unique_ptr<Area>> areas_;
  mutable const Area* last_area_ = nullptr;
  std::vector<std::pair<const Area*, Line>> journal_;
  std::vector<std::pair<uint8_t*, std::string>> lent_;
  std::array<uint64_t, most_objects + 1> windows_{}, case_windows_{};
  std::vector<Span> heap_;  // the live blocks, in address order
  uint64_t heap_used_ = 0;
};

}  // namespace rea::replay

#pragma once

// All that can be seen of one run from outside.

#include "replay/interface.h"
#include "replay/memory.h"

namespace rea::replay {

struct Argument {
  uint64_t bits = 0;
  c::Type type = nullptr;
  std::optional<std::string> content;  // what the callee would read through it
  bool is_guessed = false;             // its width is not known
  bool is_structured = false;          // `content` is a value of the type that it points to
  uint64_t output_size = 0;            // of what the callee would write through it
};

struct OutwardCall {
  std::string name;
  std::vector<Argument> arguments;
  std::optional<std::string> printed;  // to the stream that is its one argument
  bool is_modelled = false;
  // For a callee with no prototype: where the original's call site puts its arguments.
  std::optional<Interface> guessed;
};

struct HeapBlock {
  uint64_t address = 0;
  std::string bytes;
};

struct Outcome {
  Stop stop;
  uint64_t last_block = 0;
  uint64_t instructions = 0;
  std::string result;  // its bytes
  std::vector<Line> lines;
  std::vector<HeapBlock> heap;  // those still allocated, the oldest first
  std::vector<OutwardCall> calls;
  uint64_t allocations = 0;
  bool was_refused_memory = false;
  bool has_unsure_arguments = false;  // which were left out of a call
  std::vector<Span> reads;

  // Null if no block that is still allocated holds it, or ends at it.
  const HeapBlock* block_at(uint64_t address) const {
    const auto after = std::ranges::upper_bound(heap, address, {}, &HeapBlock::address);
    return after != heap.begin() && address - after[-1].address <= after[-1].bytes.size() ? &after[-1] : nullptr;
  }
};

}  // namespace rea::replay

#pragma once

// A processor, over Unicorn. Nothing else knows the emulator, or one architecture's registers from another's.

#include <functional>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "native/arch/decoder.h"
#include "replay/interface.h"
#include "replay/trace.h"

struct uc_struct;
struct uc_context;

namespace rea::replay {

// What a run finds in the places that its inputs do not fill, and how exact its x87 arithmetic is.
enum class Setting : uint8_t { usual, other_junk, zero_stack, double_precision, single_precision };

// Tiny routines that the loader provides.
struct Routines {
  Bytes trap;
  Bytes thread_offset;     // the resolver of a thread-local descriptor
  Bytes from_x87, to_x87;  // a double, 16 bytes below the stack pointer. The second then returns
};
const Routines& routines_for(native::Architecture architecture);

// With its version.
std::string emulator_name();

class Machine {
 public:
  Machine(const native::Image& image, const Abi& abi, Memory& memory, uint64_t thread_pointer,
          uint64_t descriptor_table);
  ~Machine();
  Machine(const Machine&) = delete;

  // For an area that was added later.
  void map(const Memory::Area& area);
  void begin_run(Setting setting, uint64_t most_instructions);
  // Runs up to an import or one of `traps`, and gives its address.
  std::variant<uint64_t, Stop> resume(uint64_t address);
  // For the work of a model. Throws a Stop past the limit.
  void charge(uint64_t instructions);

  uint64_t get(Location location) const;
  void set(Location location, uint64_t value);
  uint64_t instructions() const { return instructions_; }
  // The last block that was run, other than a stub that only jumps on.
  Span last_block() const { return last_block_; }

  Trace trace;
  std::vector<Span> own_code;          // of the function that is being examined
  std::unordered_set<uint64_t> traps;  // neither may change for code that has run
  std::function<void()> on_system_call;
  uint64_t diverted = 0;  // a trap that may change

 private:
  struct Block {
    enum class Kind : uint8_t { code, stub, trap, not_code, unsupported };
    Span span;
    const uint8_t* bytes = nullptr;
    uint64_t instructions = 0;
    Kind kind = Kind::code;
    bool is_own = false;
    uint64_t lacking = 0;  // the instruction that makes it unsupported
    uint64_t run = 0, hits = 0;
  };
  struct Hooks;

  void set_segments(uint64_t thread_pointer, uint64_t descriptor_table);
  void save_settings();
  bool is_trap(uint64_t address) const;
  // Whether there are only instructions from here to the next transfer.
  bool is_code(uint64_t start) const;
  Block examine(Span span) const;
  void enter(Span span);
  void halt(std::variant<uint64_t, Stop> outcome);
  Stop refusal_at(uint64_t address) const;
  Stop limit_stop() const;
  uint64_t program_counter() const;

  const native::Image& image_;
  const Abi& abi_;
  Memory& memory_;
  const native::Decoder& decoder_;
  const bool is_arm_;
  uc_struct* engine_ = nullptr;
  std::array<uc_context*, 5> settings_{};
  std::vector<int> register_ids_;
  std::unordered_map<uint64_t, Block> blocks_;
  const Block* block_ = nullptr;
  Span last_block_;
  uint64_t run_ = 0, instructions_ = 0, most_instructions_ = 0;
  size_t reads_before_block_ = 0;
  std::optional<std::variant<uint64_t, Stop>> halt_;
};

}  // namespace rea::replay

#pragma once

// A processor, over Unicorn. Nothing else runs the emulator.

#include <functional>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "native/arch/decoder.h"
#include "native/lift/lifter.h"
#include "replay/probes.h"
#include "replay/processor.h"
#include "replay/trace.h"

struct uc_struct;
struct uc_context;

namespace rea::replay {

// What a run finds in the places that its inputs do not fill, and how exact its x87 arithmetic is.
enum class Setting : uint8_t { usual, other_junk, zero_stack, double_precision, single_precision };

// With its version.
std::string emulator_name();

class Machine {
 public:
  struct Layout {
    uint64_t thread_pointer = 0;
    uint64_t global_pointer = 0;
    uint64_t own_page = 0;  // for descriptors and routines
  };

  Machine(const native::Image& image, const Abi& abi, Memory& memory, const Layout& layout);
  ~Machine();
  Machine(const Machine&) = delete;

  // For an area that was added later.
  void map(const Memory::Area& area);
  void begin_run(Setting setting, uint64_t most_instructions);
  // `address` has its lowest bit set for Thumb code. Runs up to an import or one of `traps`, and gives its address.
  std::variant<uint64_t, Stop> resume(uint64_t address);
  // For the work of a model. Throws a Stop past the limit.
  void charge(uint64_t instructions);

  uint64_t get(Location location);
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
    uint64_t instructions = 0;
    Kind kind = Kind::code;
    bool is_own = false;
    bool is_candidates = false;
    uint64_t lacking = 0;  // the instruction that makes it unsupported
    uint64_t run = 0, hits = 0;
    std::vector<Probe> probes;
  };
  struct Hooks;

  void add_hooks();
  void set_segments();
  void add_float_moves();
  void move_float(Location location, bool stores);
  void save_settings();
  bool is_trap(uint64_t address) const;
  // Whether there are only instructions from here to the next transfer.
  bool is_code(uint64_t start) const;
  bool is_in_thumb() const;
  Block examine(Span span) const;
  // Both give whether it does nothing but jump on.
  bool examine_x86(Block& block) const;
  bool examine_lifted(Block& block) const;
  void enter(Span span);
  void halt(std::variant<uint64_t, Stop> outcome);
  Stop refusal_at(uint64_t address) const;
  Stop limit_stop() const;
  uint64_t program_counter() const;
  uint64_t read_register(int id) const;

  const native::Image& image_;
  const Abi& abi_;
  Memory& memory_;
  const native::Decoder& decoder_;
  const Words words_;
  const Processor processor_;
  const Layout layout_;
  const bool is_x86_;
  uc_struct* engine_ = nullptr;
  std::array<uc_context*, 5> settings_{};
  std::vector<int> register_ids_;
  std::map<Location, uint64_t> float_routines_;  // that which loads each, and then that which stores it
  bool is_moving_float_ = false;
  uint64_t instruction_ = 0;  // the latest, except on x86
  std::unordered_map<uint64_t, Block> blocks_;
  const Block* block_ = nullptr;
  Span last_block_;
  uint64_t run_ = 0, instructions_ = 0, most_instructions_ = 0;
  size_t reads_before_block_ = 0;
  std::optional<std::variant<uint64_t, Stop>> halt_;
};

}  // namespace rea::replay

#pragma once

// What is known of the registers and the stack at one instruction: just enough to complete an address that was
// built in steps, to name the import in a register, and to see a jump table being indexed.

#include <boost/container/small_vector.hpp>

#include <optional>

#include "native/discover/graph.h"

namespace rea::native {

// No address is this low.
inline constexpr uint64_t largest_small_number = 255;

// A real-mode address is wider than the pointers that code holds.
inline size_t address_size(const Image& image) { return std::max<size_t>(image.data_model.pointer_size, 4); }

// offset + (X << shift), where X depends on the kind. The default says nothing.
struct Value {
  enum class Kind : uint8_t {
    variable,  // X is some number, below `count` if that is not zero
    constant,  // X is zero
    import,    // X is what the loader puts in the slot at `table`
    entry,     // X is one of the entries of `table`, of which there are `count` if that is not zero
  };

  uint64_t offset = 0;
  uint64_t table = 0;
  uint32_t count = 0;
  uint32_t identity = 0;  // shared by copies of one variable, so that a test of one bounds them all
  Kind kind = Kind::variable;
  uint8_t shift = 0;
  uint8_t entry_size = 0;
  bool is_signed = false;    // of an entry
  bool is_tested = false;    // `count` comes from a comparison; a mask may allow more than the table holds
  bool is_anchored = false;  // `offset` was built from an anchor, or loaded from a slot
  bool is_anchor = false;    // it is still only the anchor, no address of anything
  bool is_guessed = false;   // the anchor is a number in the code, and may be no more than that
  uint8_t predicate = 0;     // it holds only under this one

  bool operator==(const Value&) const = default;
  bool is_constant() const { return kind == Kind::constant; }
};

class State {
 public:
  // Keeps what holds in both. True if that is less than before.
  bool join(const State& other);
  bool knows_any(RegisterSet registers) const { return (held_ & registers) != 0; }

 private:
  friend class Machine;

  // A register, a slot of the stack, or memory at a fixed offset from a register.
  struct Location {
    int64_t offset = 0;
    Register base = no_register;
    bool is_memory = false;

    bool operator==(const Location&) const = default;
  };
  struct Fact {
    Location location;
    Value value;
  };
  struct Comparison {
    Location location;
    uint32_t identity = 0;
    uint32_t limit = 0;
    Register holder = flags_register;
    bool is_reversed = false;  // the limit was compared with the location

    bool operator==(const Comparison&) const = default;
  };

  const Value* find(const Location& location) const;
  Value get(const Location& location) const;
  void set(const Location& location, const Value& value);

  size_t rank_of(Register reg) const { return std::popcount(held_ & (only(reg) - 1)); }
  void drop(Register reg);
  void for_each_value(auto change);

  RegisterSet held_ = 0;
  boost::container::small_vector<Value, 4> registers_;  // of those held, in their order
  std::vector<Fact> memory_;                            // the oldest first
  RegisterSet bases_ = 0;                               // at least those of `memory_`
  std::optional<Comparison> comparison_;
};

// Reads and advances states over the nodes of one graph.
class Machine {
 public:
  Machine(const Knowledge& knowledge, const Graph& graph);

  State at_entry() const;
  Value sum(const State& state, const Node& node) const;
  Value input(const State& state, const Node& node) const;
  // A number that might have been an address, but that the instruction adds to a sure one.
  std::optional<Address> offset_in(const State& state, const Node& node) const;
  // What the instruction gives its destination.
  Value result(const State& state, const Node& node) const;
  // Of an indirect call or jump.
  Value destination(const State& state, const Node& node) const;
  // Of a call or a tail call.
  Value first_argument(const State& state, const Node& node) const;

  void step(State& state, NodeId id) const;
  // False if both ways leave the state as it is.
  static bool learns_from(const State& state, const Node& branch) {
    const Instruction& instruction = branch.instruction;
    return (state.comparison_ && instruction.condition != Condition::other) || instruction.predicate != 0 ||
           branch.slot != no_node;
  }
  // Learns from the way that a branch went, and runs its delay slot.
  void assume(State& state, const Node& branch, bool is_taken) const;

 private:
  using Location = State::Location;

  std::optional<Location> memory_location(const Node& node) const;
  std::optional<Location> input_location(const Node& node) const;
  Location stack_slot(int64_t depth) const { return {-depth, convention_.stack_pointer, true}; }
  Value add(const Value& left, const Value& right) const;
  Value load(const Value& address, const Instruction& instruction) const;
  Value read(const State& state, Register reg, const Node& node) const;
  Value number_in_code(uint64_t number) const;
  Value literal(Address address) const;
  std::optional<State::Comparison> comparison_by(const State& state, const Node& node) const;
  void forget(State& state, const Node& node) const;
  bool outlives_call(Register reg, const Value& value, const Instruction& call) const;
  void execute(State& state, const Node& node, uint32_t identity) const;
  void narrow(State& state, const Instruction& branch, bool is_taken) const;

  const Knowledge& knowledge_;
  const Convention& convention_;
  const Graph& graph_;
  size_t pointer_size_;
  bool tracks_numbers_ = false;              // as well as addresses: for a switch's index, or an exit status
  int64_t lowest_escaped_slot_ = INT64_MAX;  // a callee may write the stack from here up
};

}  // namespace rea::native

#pragma once

// A function's instructions, lifted, and cut into straight runs.

#include <vector>

#include "native/decompile/subject.h"

namespace rea::native::decompile {

// The nodes of one instruction, up to and including any that leaves. A delay slot is a piece before its branch's.
struct Piece {
  Address address;
  uint32_t first = 0;
  uint32_t end = 0;
  LiftState state;
};

enum class RunEnd : uint8_t {
  jump,
  branch,  // to the first successor, or else the second
  table,   // to whichever successor the last node names
  ret,
  tail_call,  // to `destination`, or else to where the last node leads
  trap,
  no_return,
  lost,  // in bytes that are no instruction
};

struct Run {
  Address address;
  std::vector<Piece> pieces;
  RunEnd end = RunEnd::jump;
  std::vector<uint32_t> successors;
  std::optional<Address> destination;
  LiftState state;
};

struct Routine {
  ir::Code code;
  std::vector<Run> runs;  // the first is empty, and nothing leads back to it
  bool is_cut_short = false;

  const ir::Node& last_node(const Piece& piece) const { return code[piece.end - 1]; }
  bool calls(const Piece& piece) const { return piece.first != piece.end && last_node(piece).op == ir::Op::call; }
};

inline constexpr size_t most_instructions = 200'000;

Routine lift_routine(const Subject& subject, FunctionRow function);

// Where a node that leaves goes, if the instruction spells it out.
std::optional<Address> direct_destination(const ir::Code& code, const ir::Node& node);
// The callee of the call or the jump at `from`: also through a slot at a fixed address, or a register that was loaded
// for it.
Callee callee_of(const Subject& subject, const ir::Code& code, const ir::Node& node, Address from);

}  // namespace rea::native::decompile

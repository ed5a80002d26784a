#pragma once

// Which parts of a frame a pointer may reach.
//
// Nothing says where a local object ends. So everything from the lowest address that is taken up to the arguments
// stays in memory, and keeps its distances. Compilers put what they spill below that, and it becomes plain values.

#include <set>

#include "native/decompile/draft.h"

namespace rea::native::decompile {

// The immediate of a load that no instruction made: it reads what may be an argument of the call after it.
inline constexpr uint64_t argument_load = 1;

// In bytes. Each word below one that is used becomes a parameter.
inline constexpr int64_t farthest_argument = 4096;

struct FrameAccess {
  ssa::Value node;
  int64_t start, end;

  bool is_store() const { return node->is(ir::Op::store); }
  bool is_real_load() const { return !is_store() && node->immediate != argument_load; }
};

struct Layout {
  std::vector<FrameAccess> accesses;
  std::optional<int64_t> lowest_local;     // that a pointer may reach
  std::optional<int64_t> lowest_argument;  // the same, from zero up
  std::set<int64_t> private_words;         // saved registers and the like, which no pointer is meant to reach
  // Where MIPS's home area starts, unless a pointer leads into it. Saved registers part it from the locals.
  int64_t locals_end = 0;

  bool is_in_memory(const FrameAccess& access) const;
};

std::optional<FrameAccess> access_of(ssa::Value node);
// Whether it saves a register, or the stack protector's value.
bool is_private_store(const Abi& abi, ssa::Value store);
Layout find_layout(const Subject& subject, const Draft& draft);
// For a function that takes the address of its arguments: finds which are unnamed, and puts the others in memory.
void lay_out_arguments(const Abi& abi, const Layout& layout, Draft& draft);

}  // namespace rea::native::decompile

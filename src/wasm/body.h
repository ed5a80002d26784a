#pragma once

// A function's instructions, with its blocks matched and the height of the stack at each.

#include "wasm/instruction.h"
#include "wasm/module.h"

namespace rea::wasm {

struct Block {
  Code code = Code::block;
  uint32_t start = 0;
  uint32_t first_arm_end = 0;  // the offset of its else, its first catch or its end
  uint32_t end = 0;            // that of its end; zero if there is none
  uint32_t height = 0;         // of the stack below its parameters
  uint32_t parameters = 0, results = 0;
  bool is_dead = false;

  // Where a branch to it goes, and how many values that takes along.
  uint32_t target() const { return code == Code::loop ? start : end; }
  uint32_t arity() const { return code == Code::loop ? parameters : results; }
};

// It takes the slots of the stack from `base` on, and puts its results there.
struct Step : Instruction {
  uint32_t block = 0;  // that it opens, divides or closes
  uint32_t base = 0, pops = 0, pushes = 0;
  bool is_dead = false;  // control does not fall into it

  bool falls_through() const;
  bool opens_block() const { return opcode->immediate == Immediate::block_type || is(Code::try_table); }
  bool divides_block() const { return is(Code::else_) || is(Code::catch_) || is(Code::catch_all); }
  bool closes_block() const { return is(Code::end) || is(Code::delegate); }
};

struct LocalRun {
  uint64_t end = 0;  // the number of the local after it, the parameters apart
  ValueType type;
};

struct Body {
  std::vector<LocalRun> locals;
  std::vector<Step> steps;
  std::vector<Block> blocks;  // the first is the function
  // The first thing that is wrong. The steps go on for as long as they can be decoded.
  std::optional<std::string> problem;
  uint32_t problem_offset = 0;
};

Body read_body(const Module& module, uint32_t function);

}  // namespace rea::wasm

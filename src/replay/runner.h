#pragma once

// Calls one function of a World on one case, and undoes what it did.

#include "replay/case.h"
#include "replay/outcome.h"
#include "replay/world.h"

namespace rea::replay {

// The original, or a candidate.
struct Side {
  uint64_t entry = 0;
  Interface interface;
  native::System system = native::System::gnu;  // whose rules its own code follows
  std::optional<uint64_t> result_size;          // to which its result is cut or extended
};

struct RunOptions {
  uint64_t most_instructions = 0;
  uint64_t largest_allocation = UINT64_MAX;
  Setting setting = Setting::usual;
  const Outcome* original = nullptr;  // on the same case, when a candidate is run
  bool has_other_convention = false;  // than the original
};

class Runner {
 public:
  // `callback_type` is that of any function that a case passes in, if it is known.
  Runner(World& world, c::Type callback_type);

  // For the runs that follow. It must outlive them.
  void load(const Case& inputs);
  Outcome run(const Side& side, const RunOptions& options);
  uint64_t address_of(Value value) const;
  // Of a function with no parameters, such as an ifunc's resolver.
  std::optional<uint64_t> result_of(Address function);

  World& world;
  uint64_t work = 0;  // of all runs, in instructions

 private:
  friend class Call;

  void enter(const Side& side);
  // `arguments` is where those on the stack start.
  void pass(const Passing& passing, Bytes bytes, uint64_t arguments, bool is_packed);
  // As a register holds it.
  uint64_t widened(uint64_t bits, c::Type type) const;
  // How far up in a scalar one of its pieces is, in bits.
  uint64_t shift_of(const Piece& piece, const Passing& scalar) const;
  Stop run_from(uint64_t address);
  uint64_t serve(const Import& import);
  void call_adapted(const CodeIndex::Function& callee);
  // From a model or an adapter, with the stack pointer at `base` before the call.
  void call_back(uint64_t function, uint64_t base);
  void record_call(const Import& import);
  void record_system_call();
  const OutwardCall* originals_call(const Import& import) const;
  std::optional<Interface> guess_interface(const Import& import, size_t named);
  void add_contents(const Import& import, OutwardCall& call);
  void add_formatted(const Import& import, OutwardCall& call);
  // Writes its outputs, and gives its result.
  uint64_t answer_call(const OutwardCall& call, c::Type result_type);
  std::string take_result(const Passing& result);

  // In a callee that has just been entered.
  uint64_t get(const Piece& piece);
  uint64_t get(const Passing& scalar);
  void give(const Passing& result, uint64_t bits);

  Machine& machine_;
  Memory& memory_;
  const Abi& abi_;
  const Words words_;
  std::optional<Interface> callback_;
  const Case* inputs_ = nullptr;

  // Of the run that is under way.
  const Side* side_ = nullptr;
  RunOptions options_;
  Outcome outcome_;
  size_t results_used_ = 0;
  unsigned depth_ = 0;
  std::optional<double> x87_result_;
};

// The one function type that a function's parameters, or the records that they point to, have pointers to.
c::Type callback_type_of(c::Type function);

}  // namespace rea::replay

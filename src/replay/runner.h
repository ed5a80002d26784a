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
};

struct RunOptions {
  uint64_t most_instructions = 0;
  uint64_t largest_allocation = UINT64_MAX;
  Setting setting = Setting::usual;
  const Outcome* original = nullptr;  // on the same case, when a candidate is run
};

class Runner {
 public:
  // `callback_type` is that of any function that a case passes in, if it is known.
  Runner(World& world, c::Type callback_type);

  // For the runs that follow. It must outlive them.
  void load(const Case& inputs);
  Outcome run(const Side& side, const RunOptions& options);
  uint64_t address_of(Value value) const;

  World& world;
  uint64_t work = 0;  // of all runs, in instructions

 private:
  friend class Call;

  void resolve_ifuncs();
  void enter(const Side& side);
  Stop run_from(uint64_t address);
  uint64_t serve(const Import& import);
  void record_call(const Import& import, bool is_modelled);
  void record_system_call();
  std::optional<Interface> guess_interface(const Import& import);
  void add_arguments(const Import& import, const Interface& interface, OutwardCall& call);
  uint64_t next_call_result();
  std::string take_result(const Passing& result);

  // In a callee that has just been entered.
  uint64_t get(const Piece& piece);
  void give(const Passing& result, uint64_t bits);

  Machine& machine_;
  Memory& memory_;
  const Abi& abi_;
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

#pragma once

// Follows a library's code from one function, over the lifted instructions and with values that may be unknown.
//
// A registration is seldom in one place: a name and a function meet in a table, a loop, a vector or three wrappers,
// and differently under each compiler. Following the values pairs them by what the code does, with no pattern for any
// of these. Nothing is run natively, and a Host stands for every other library.
//
// Where a condition is unknown, one side is taken and the other is kept to go back to. Both are followed in the
// functions that lead to a registration. Any other function is a helper: one way through it is enough, and if none is
// found soon it is passed over.

#include <boost/unordered/unordered_flat_set.hpp>

#include <functional>
#include <map>
#include <set>

#include "domain/code_index.h"
#include "native/decompile/calls/abi.h"
#include "native/lift/lifter.h"
#include "native/registrations/memory.h"

namespace rea::native::registrations {

// A call of another library's function.
struct Call {
  std::string_view name;
  Address site;
  std::array<Partial, 8> arguments;

  Partial operator[](size_t place) const { return arguments[place]; }
};

struct Reply {
  Partial result;
  bool fails = false;  // the library would not load
};

class Host {
 public:
  using Mark = std::pair<size_t, size_t>;

  virtual ~Host() = default;
  // Nothing for a function that it does not know.
  virtual std::optional<Reply> answer(const Call& call) = 0;
  virtual Mark mark() const = 0;
  virtual void rewind(Mark mark) = 0;
};

// What the walks of one library share.
struct Machine {
  struct Instruction {
    ir::Code code;
    size_t length = 0;
    LiftState next;
    bool never_returns = false;
  };

  Machine(const Image& loaded, const CodeIndex& facts, const Lifter& semantics);

  const Instruction& instruction_at(Address address, LiftState state);
  // Marks the functions from which a chain of references leads to `target`.
  void lead_to(Address target);
  uint64_t work() const { return steps + memory.accesses(); }

  const Image& image;
  const CodeIndex& index;
  const Lifter& lifter;
  decompile::Abi abi;
  Memory memory;
  Partial thread_block;
  uint64_t steps = 0;                           // instructions, and other work at about what it costs beside one
  boost::unordered_flat_set<uint64_t> leading;  // entries
  boost::unordered_flat_set<uint64_t> reached;  // instructions
  std::map<std::pair<Address, LiftState>, Instruction> instructions;
};

enum class PathEnd : uint8_t { returned, stopped, failed };

struct Path {
  PathEnd end = PathEnd::failed;
  Partial result;
  Address address;                // where it ended
  bool passed_over_code = false;  // so memory may lack what that code wrote
};

struct WalkPlan {
  Address function;
  std::vector<Partial> arguments;  // at most four
  uint64_t most_work = 0;
  std::set<Address> stops;  // a path ends when it comes to one of these
  // Called at the end of each path, with memory and the host as they are then. True to leave them so, and finish.
  std::function<bool(const Path&)> at_end;
};

struct WalkReport {
  bool ran_out = false;
  std::set<Address> blind_transfers;  // calls and jumps to unknown places, in functions that lead to a registration
};

// Unless `at_end` keeps a path, memory and the host are left as they were.
WalkReport walk(Machine& machine, Host& host, const WalkPlan& plan);

}  // namespace rea::native::registrations

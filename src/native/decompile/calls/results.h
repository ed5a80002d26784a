#pragma once

// Which registers a function returns.
//
// Its callers decide, by reading them. Where they are not all known, its own code does: a register that is set and
// never read again can only be a result, and one that merely holds a value on every path may be.

#include "native/decompile/calls/drafts.h"
#include "native/decompile/calls/lasting_memo.h"

namespace rea::native::decompile {

class Results {
 public:
  Results(const Subject& subject, const Outlines& outlines, const Drafts& drafts, Findings* findings);

  const std::vector<Parameter>& of(FunctionRow function) const;

 private:
  enum class Grade : uint8_t { absent, passed_through, defined, needed, meant };
  // A result of a call that is returned as it is.
  struct Forwarded {
    Callee callee;
    Location source;
    bool is_given;  // an analyst gave the callee's prototype
  };
  // What a function's own code says of one register.
  struct Offer {
    Grade grade = Grade::absent;
    ir::Width width = 0;
    bool is_partly_written = false;
    bool is_sometimes_unset = false;
    bool may_come_from_unknown = false;
    bool is_meant_somewhere = false;
    bool is_untouched = false;
    bool is_an_address = false;  // that the function itself goes through
    bool is_a_number = false;    // other than 0 or 1, somewhere
    Address lateness;
    std::vector<Forwarded> forwarded;
    // Where a register does not tell: the width of the float that it holds, or holds half of.
    ir::Width float_width = 0;
  };
  class Chooser;
  struct Reading {
    Registers read;
    unsigned callers = 0;
    bool is_passed_on = false;  // to another call, which may take it
    bool is_open = false;       // some caller may read more
  };
  // Of the registers that a call may leave its results in.
  struct Sequel {
    Reading reading;
    Registers returned;  // those that reach a return of the caller untouched
  };

  const std::map<Location, Offer>& own_offers(FunctionRow function) const;
  Offer offer(FunctionRow function, Location location, std::vector<FunctionRow>& followed) const;
  Offer import_offer(Callee callee, Location location) const;
  void read_by_callers(FunctionRow function, Registers pending, int depth, Reading& reading) const;
  Sequel read_after(const CodeIndex::Edge& call, Registers pending) const;
  Sequel sequel_of(const CodeIndex::Edge& call, Registers pending) const;
  bool takes(Callee callee, Location location) const;

  const Subject& subject_;
  const Outlines& outlines_;
  const Drafts& drafts_;
  mutable std::mutex mutex_;
  mutable std::unordered_map<uint64_t, std::vector<std::pair<Registers, Sequel>>> sequels_;  // by call
  Memo<std::map<Location, Offer>> offers_;
  LastingMemo<std::vector<Parameter>> results_;
  LastingMemo<Registers> taken_, may_take_;
};

// Exported, or reached through a pointer, or not reached at all.
bool has_unknown_callers(const Subject& subject, FunctionRow function);

}  // namespace rea::native::decompile

#pragma once

#include "native/decompile/calls/results.h"
#include "native/decompile/calls/shapes.h"

namespace rea::native::decompile {

// The signature of each function, worked out when it is first asked for.
//
// A location is a parameter if its value on entry can affect the function, perhaps by being passed on. That is a
// least fixed point over the call graph, so it is the same whichever function is asked for first.
class Interfaces {
 public:
  // `findings` may be null.
  Interfaces(const Subject& subject, const Outlines& outlines, Findings* findings)
      : subject_(subject),
        outlines_(outlines),
        drafts_(subject, outlines),
        results_(subject, outlines, drafts_, findings),
        usages_(subject.index, findings, {Topic::usage, Usage::encode, Usage::decode}) {}

  const Signature& of(FunctionRow function) const;
  // Nothing for a call through a pointer, or to an import that is not known.
  std::optional<Signature> of(Callee callee) const;

  // A draft to be bound: its calls have all the operands that their callees take.
  std::shared_ptr<Draft> final_draft(FunctionRow function) const;

 private:
  struct Usage {
    std::map<Location, uint64_t> bits;
    std::set<Location> passed_on;  // untouched, to a function that is not known
    bool is_variadic = false;
    Shapes shapes;

    bool operator==(const Usage&) const = default;
    static Findings::Numbers encode(const Usage& usage);
    static Usage decode(const Findings::Numbers& numbers);
  };
  using Lookup = std::function<const Usage&(FunctionRow)>;
  class Analysis;

  const Usage& usage(FunctionRow root) const;
  // What each call in a function is evidently given, in order of the call's address.
  using Evident = std::vector<std::pair<Address, Location>>;
  const Evident& evident_in(FunctionRow caller) const;
  const std::set<Location>& supplied(FunctionRow function) const;
  struct Extent {
    uint64_t size = 0;
    bool is_doubtful = false;
  };
  Extent written_through(FunctionRow function, Location pointer, int depth) const;
  void find_returned_record(FunctionRow function, Signature& signature) const;
  Signature infer(FunctionRow function) const;

  const Subject& subject_;
  const Outlines& outlines_;
  Drafts drafts_;
  Results results_;
  LastingMemo<Usage> usages_;
  Memo<Evident> evident_;
  Memo<std::set<Location>> supplied_;
  Memo<Signature> signatures_;
};

}  // namespace rea::native::decompile

#pragma once

#include <memory>

#include "domain/code_index.h"
#include "domain/findings.h"
#include "native/decompile/c/tree.h"
#include "native/decompile/calls/signature.h"
#include "native/decompile/known/declared_types.h"
#include "native/decompile/rules/rule_set.h"
#include "native/load/image.h"

namespace rea::native {

// Keeps what it learns of each function's interface. Threads may share it, and no result depends on the order of
// the calls. The arguments must outlive it, and it must outlive its results.
class Decompiler {
 public:
  Decompiler(const Image& image, const CodeIndex& index, const DeclaredTypes& declared, RuleSet rules,
             Findings* findings = nullptr);
  ~Decompiler();

  // Spreads over threads what `decompile` would otherwise work out alone: the interfaces of the callees.
  void prepare(const CodeIndex::Function& function, unsigned jobs) const;
  // A function that cannot be decompiled has a `failure`; nothing is thrown.
  c::Function decompile(const CodeIndex::Function& function) const;

  // Where it takes its arguments and leaves its results, and the same of each of its calls, by their address.
  const decompile::Signature& signature(const CodeIndex::Function& function) const;
  std::map<Address, decompile::Signature> call_signatures(const CodeIndex::Function& function) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rea::native

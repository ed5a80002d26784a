#pragma once

// What is kept of the value flow once its memory is freed.

#include <map>

#include "domain/application.h"
#include "javascript/syntax.h"

namespace rea::javascript {

// Gives addresses to what lies in no file: imports and channels.
class OutsideSymbols {
 public:
  explicit OutsideSymbols(Address first) : first_(first) {}

  Address add(SymbolFacts symbol) {
    const auto [known, is_new] = addresses_.try_emplace({symbol.name, symbol.library}, first_ + symbols.size());
    if (is_new) symbols.emplace_back(std::move(symbol)).address = known->second;
    return known->second;
  }

  std::vector<SymbolFacts> symbols;

 private:
  Address first_;
  std::map<std::pair<std::string, std::string>, Address> addresses_;
};

// A name that a function has by how it is used: exposed, exported, or as the listener of a channel.
struct UsageName {
  Address function;
  std::string name;
  Topic topic = Topic::bridge;
  bool is_export = false;
};

// The first three are in order of address.
struct Findings {
  std::vector<Reference> references;
  std::vector<Address> followed_calls;  // all whose callees are known
  std::vector<UsageName> names;
  std::vector<FunctionFacts> stubs;
  std::vector<PlatformUse> uses;
  std::vector<Dependency> dependencies;
  std::vector<std::string> gaps;
};

// Where a call is said to be: at the last name of its callee, which no other call shares.
const Node& site_of(const Node& node);

}  // namespace rea::javascript

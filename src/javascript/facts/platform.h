#pragma once

// Joins the uses that send a message to those that listen for it, and says where each use belongs.

#include "javascript/facts/attribution.h"
#include "javascript/facts/uses.h"

namespace rea::javascript {

class Platform {
 public:
  // It is the last to ask the solver for more, so it comes before any Attribution.
  explicit Platform(Solver& solver);

  // Whether the call gives its functions to listen for messages, which only those who send them then lead to.
  bool registers_listener(const Node& node) const { return listening_.contains(&node); }
  void add_effects(Attribution& attribution, OutsideSymbols& outside);
  void add_findings(const Attribution& attribution, std::span<const Effect> effects, OutsideSymbols& outside,
                    Findings& findings);

 private:
  struct Exposed {
    std::set<Address> callers;
    std::vector<Reference> own_calls;
  };

  void pair_messages(Attribution& attribution);
  bool can_reach(const Occurrence& sender, const Occurrence& listener);
  void find_bridge_callers(const Attribution& attribution);
  Address bridge_function(const std::string& name, Value function, OutsideSymbols& outside, Findings& findings);

  Solver& solver_;
  const Uses found_;
  const std::vector<Use>& uses_ = found_.distinct;
  std::set<const Node*> listening_;
  std::map<uint32_t, Address> channels_;  // by use
  std::map<uint32_t, Exposed> exposed_;   // by function
  std::set<std::pair<uint32_t, uint32_t>> pairs_;
  int64_t pairs_left_ = 200'000;
};

}  // namespace rea::javascript

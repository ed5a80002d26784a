#pragma once

// Finds each use of the platform, and joins those that send a message to those that listen for it.

#include "javascript/facts/attribution.h"
#include "javascript/facts/findings.h"
#include "javascript/facts/interfaces.h"

namespace rea::javascript {

class Platform {
 public:
  // It may ask the solver for more, so it comes before any Attribution.
  explicit Platform(Solver& solver);

  // Whether the call gives its functions to listen for messages, which only those who send them then lead to.
  bool registers_listener(const Node& node) const { return listening_.contains(&node); }
  void add_effects(Attribution& attribution, OutsideSymbols& outside);
  void add_findings(const Attribution& attribution, std::span<const Effect> effects, OutsideSymbols& outside,
                    Findings& findings);

 private:
  struct Use {
    PlatformUse facts;
    std::string wire;  // empty if it meets no other
    std::vector<FrameId> listeners;
    std::optional<Address> channel;
    std::vector<Value> exposed;
  };
  struct Exposed {
    std::set<Address> callers;
    std::vector<Reference> own_calls;
  };
  struct Occurrence {
    uint32_t use;
    FrameId frame;
    const Node* node;
  };

  void add(Use use, FrameId frame, const Node& node);
  void add_call(const Call& call, const External& callee, const Interface& interface);
  void add_unrecognised(const Call& call);
  void add_message(Use use, FrameId frame, const Node& node, const External* port);
  void add_windows();
  void add_exposed(const Call& call, const std::string& path, Cell values, int depth);
  std::vector<Observed<std::string>> names_in(Cell cell);
  Json setting(Cell cell);
  void find_bridge_callers(const Attribution& attribution);
  Address bridge_function(const std::string& name, Value function, OutsideSymbols& outside, Findings& findings);
  void pair_messages(Attribution& attribution);
  std::vector<std::string> wires_heard_by(const Occurrence& listener) const;

  Solver& solver_;
  std::vector<Use> uses_;
  std::map<std::string, uint32_t> numbers_;  // of uses that differ in something
  std::vector<Occurrence> occurrences_;
  std::map<uint32_t, Exposed> exposed_;  // by function
  std::set<const Node*> listening_;
  std::set<const SourceFile*> workers_;
  std::set<std::pair<uint32_t, uint32_t>> pairs_;
};

}  // namespace rea::javascript

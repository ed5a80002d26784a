#pragma once

// Finds each use of the platform, in each frame.

#include "javascript/facts/findings.h"
#include "javascript/facts/interfaces.h"
#include "javascript/flow/solver.h"

namespace rea::javascript {

struct Use {
  PlatformUse facts;
  std::string wire;  // empty if it meets no other
  std::vector<FrameId> listeners;
  std::vector<Value> exposed;
  CallId window = CallId::none;  // that a message is sent to
};

struct Occurrence {
  uint32_t use;
  FrameId frame;
  const Node* node;
};

class Uses {
 public:
  // It may ask the solver for more frames.
  explicit Uses(Solver& solver);

  std::vector<Use> distinct;
  std::vector<Occurrence> occurrences;
  std::vector<PlatformUse> open_bridges;  // exposed functions that use whatever channel the page gives them
  std::vector<Window> windows;

 private:
  void add(Use use, FrameId frame, const Node& node);
  void add_all_of(const Call& call, const External& callee);
  void add_call(const Call& call, const External& callee, const Interface& interface);
  void add_unrecognised(const Call& call);
  void add_handlers();
  void add_stored_keys();
  void add_message(Use use, FrameId frame, const Node& node, const External* port);
  void add_windows();
  void add_exposed(const Call& call, const std::string& path, Cell values, int depth);
  void add_if_open(const Call& call, const Use& use, Cell channel);
  std::vector<Observed<std::string>> names_in(Cell cell);
  std::vector<Observed<std::string>> names_listed_in(Cell cell);
  std::string prefix_of(const External& callee, int depth = 0);
  Json setting(Cell cell);

  Solver& solver_;
  std::map<std::string, uint32_t> numbers_;
  std::set<const SourceFile*> workers_;
  std::set<const Node*> exposed_;
  std::map<CallId, std::pair<const Call*, const External*>> mounts_;  // the `use` that takes each router
};

}  // namespace rea::javascript

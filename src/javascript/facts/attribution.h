#pragma once

// Decides in which function something that happens in a frame is said to happen.
//
// What a wrapper does for one caller only is put down to that caller. Otherwise every caller of
//
//   const ask = (channel) => ipcRenderer.invoke(channel);
//
// would seem to lead to every handler.

#include "javascript/flow/solver.h"

namespace rea::javascript {

struct Effect {
  static constexpr uint32_t no_use = UINT32_MAX;

  FrameId frame;
  uint32_t use = no_use;  // the number of a use of the platform, for what is no reference
  Reference reference;
  uint32_t sender = no_use;  // the use that a message goes with, wherever that is put
};

class Attribution {
 public:
  explicit Attribution(Solver& solver);

  // False for a frame that only stands in for callers of its function, where the real ones were found.
  bool is_live(FrameId frame) const { return is_live_[std::to_underlying(frame)]; }
  Address entry_of(FrameId frame) const;
  Address site_in(FrameId frame, const Node& node) const;

  // The effect's frame runs `target`, which is also added as a reference. With `has_rivals`, it may as well run another
  // closure of the same function.
  void add_entry(Effect effect, FrameId target, bool has_rivals = false);
  void add(Effect effect);
  // Gives each effect where it belongs.
  std::vector<Effect> settle();
  // After that: the calls and messages of this frame that others of its function do not have.
  std::vector<Reference> particular_to(FrameId frame) const;
  // The functions among those, or else its own.
  std::vector<Address> functions_behind(FrameId frame) const;

  // And those calls that lead to one place for one caller, and to another for the next.
  const std::vector<Address>& sites_left_to_callers() const { return left_to_callers_; }

 private:
  void find_live_frames();
  FrameId owner(FrameId frame) const;
  uint32_t live_frames_like(FrameId frame) const { return live_counts_.at(solver_.frame(frame).node); }
  void settle_site(std::span<const Effect> effects, bool are_own, std::vector<Effect>& lifted);
  void lift(const Effect& effect, std::vector<Effect>& lifted);

  Solver& solver_;
  std::vector<bool> is_live_;
  boost::unordered_flat_map<const Node*, uint32_t> live_counts_;
  std::vector<std::pair<FrameId, Effect>> ways_in_;
  std::set<const Node*> entered_;  // the functions that those lead into
  std::vector<Effect> pending_, settled_;
  std::multimap<FrameId, Reference> particular_;
  std::vector<Address> left_to_callers_;
};

}  // namespace rea::javascript

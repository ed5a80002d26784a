#pragma once

// Which of the original's basic blocks were run by cases that count.

#include "replay/world.h"

namespace rea::replay {

class BlockCoverage {
 public:
  BlockCoverage(const World& world, const CodeIndex::Function& function);

  void add(std::span<const Span> run);
  uint64_t total() const { return is_reached_.size(); }
  uint64_t covered() const { return covered_; }
  std::vector<Address> never_reached() const;

 private:
  const World& world_;
  std::map<uint64_t, bool> is_reached_;
  uint64_t covered_ = 0;
};

}  // namespace rea::replay

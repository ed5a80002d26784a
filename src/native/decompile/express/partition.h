#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

namespace rea::native::decompile {

// Disjoint sets of small numbers.
class Partition {
 public:
  explicit Partition(size_t size) : parents_(size) { std::iota(parents_.begin(), parents_.end(), 0); }

  uint32_t add() { return parents_.emplace_back(parents_.size()); }
  uint32_t find(uint32_t member) const {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }
  void join(uint32_t root, uint32_t other_root) { parents_[other_root] = root; }

 private:
  mutable std::vector<uint32_t> parents_;
};

}  // namespace rea::native::decompile

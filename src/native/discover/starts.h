#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <map>
#include <optional>
#include <vector>

#include "native/discover/linkage.h"

namespace rea::native {

enum class Standing : uint8_t {
  certain,   // named, called, or entered by the loader
  listed,    // only in a table, which lists cold parts too
  guessed,   // jumped to, pointed to or found in a gap; withdrawn if it proves to be part of another function
  fragment,  // a cold part or a funclet
};

struct Start {
  Standing standing = Standing::guessed;
  FunctionOrigin origin = FunctionOrigin::gap;
  Confidence confidence = Confidence::inferred;
  Returns returns = Returns::maybe;
  Address end;                     // by a table; not after the start where no table says
  std::vector<Address> fragments;  // that a table gives to this function
  std::optional<Stub> stub;
  bool is_pointed_to = false;
  bool is_thumb = false;
};

// In order of address. Every call looks one up, which in a tree would miss the processor's cache a dozen times.
class Starts {
 public:
  Starts() = default;
  Starts(Starts&&) = default;

  Start* find(Address entry) const {
    const auto found = index_.find(entry.value);
    return found == index_.end() ? nullptr : found->second;
  }
  Start& at(Address entry) const { return *index_.at(entry.value); }
  // Makes it, if there is none.
  Start& operator[](Address entry) {
    Start*& start = index_[entry.value];
    if (start == nullptr) start = &ordered_.try_emplace(ordered_.end(), entry)->second;
    return *start;
  }
  void erase(Address entry) {
    ordered_.erase(entry);
    index_.erase(entry.value);
  }

  auto begin() { return ordered_.begin(); }
  auto end() { return ordered_.end(); }
  auto begin() const { return ordered_.begin(); }
  auto end() const { return ordered_.end(); }
  auto upper_bound(Address address) const { return ordered_.upper_bound(address); }

 private:
  std::map<Address, Start> ordered_;
  boost::unordered_flat_map<uint64_t, Start*> index_;
};

}  // namespace rea::native

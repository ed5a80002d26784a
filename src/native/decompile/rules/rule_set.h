#pragma once

#include <bitset>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rea::native {

// The whole-function passes that only make code simpler, and can be switched off as a rule can.
enum class Pass : uint8_t {
  narrow,
  merge_tests,
  thread_constants,
  copy_returns,
  inlined_copies,
  join_pairs,
  arithmetic_routines,
  count
};

// Wrong output is traced to one rule by switching rules off.
class RuleSet {
 public:
  RuleSet() = default;
  // Throws `invalid_request` for a name that is no rule's.
  static RuleSet without(std::span<const std::string> names);
  static std::vector<std::string_view> names();

  bool has(size_t rule) const { return !off_[rule]; }
  bool has(Pass pass) const { return has(static_cast<size_t>(pass)); }

 private:
  std::bitset<128> off_;
};

}  // namespace rea::native

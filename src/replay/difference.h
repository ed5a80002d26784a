#pragma once

// Whether two outcomes of one case are the same to a caller.

#include "replay/report.h"

namespace rea::replay {

struct Difference {
  using Kind = DifferenceKind;

  Kind kind = Kind::ending;
  std::array<uint64_t, 2> places{};  // on each side: an address, or a place among the calls
  uint64_t size = 0;
  bool is_in_arguments = false;
  // Why it may be no difference in behaviour.
  std::optional<std::string> doubt;
};

class Comparer {
 public:
  Comparer(const World& world, c::Type result) : world_(world), result_(result), result_scalars_(scalars_of(result)) {}

  // The first ended normally, and the case is loaded.
  std::optional<Difference> compare(const Case& inputs, const Outcome& original, const Outcome& other);
  void describe(const Difference& difference, const Case& inputs, const Outcome& original, const Outcome& other,
                Counterexample& example) const;

  // Addresses of the candidate, and those of the target that they stand for.
  std::map<uint64_t, uint64_t> stand_ins;
  // What had to be taken for the same.
  std::set<std::string> gaps;

 private:
  uint64_t canonical(uint64_t address) const;
  bool is_same_block(uint64_t one, uint64_t other);
  bool is_same_constant(uint64_t one, uint64_t other, c::Type target);
  bool is_same_address(uint64_t one, uint64_t other, c::Type target);
  std::optional<Difference> compare_heap();
  bool is_same(uint64_t one, uint64_t other, c::Type type);
  bool is_same(const Argument& one, const Argument& other);
  std::optional<Difference> compare_bytes(Bytes one, Bytes other, std::array<uint64_t, 2> addresses);
  std::optional<Difference> compare_memory();
  std::optional<Difference> compare_calls();
  Scalar scalar_containing(uint64_t address) const;

  const World& world_;
  const c::Type result_;
  const std::vector<Scalar> result_scalars_;
  const Case* inputs_ = nullptr;
  const Outcome *original_ = nullptr, *other_ = nullptr;
  // Either side may allocate in another order, so blocks are paired as pointers to them are met.
  std::vector<std::pair<const HeapBlock*, const HeapBlock*>> paired_;
  std::map<const HeapBlock*, const HeapBlock*> partners_;
  unsigned depth_ = 0;
};

}  // namespace rea::replay

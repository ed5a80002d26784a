#pragma once

// What the use of each value says of its type. Values that flow into one another share a class, and so do the same
// fields of what they point to. A wrong guess here costs a cast, and never changes behaviour.

#include <map>

#include "native/decompile/draft.h"
#include "native/decompile/express/partition.h"
#include "native/decompile/express/schedule.h"

namespace rea::native::decompile {

using ClassId = uint32_t;

struct Field {
  ClassId contents;
  uint64_t scale = 0;  // that an index is multiplied by, if one is ever added
};
// By offset and width. A width of zero is a place whose address alone is used.
using Fields = std::map<std::pair<int64_t, ir::Width>, Field>;

struct Traits {
  ir::Width width = 0;
  int float_votes = 0;
  int sign_votes = 0;
  bool is_pointer = false;
  bool is_called = false;
  bool is_text = false;
  c::Type declared = nullptr;
  c::Type expected = nullptr;  // by a function that it is passed to
  Fields fields;
  uint64_t step = 0;  // that a loop moves it by
};

// An address as `base + index * scale + offset`. There may be no index.
struct Decomposed {
  ssa::Value base = nullptr;
  ssa::Value index = nullptr;
  uint64_t scale = 0;
  int64_t offset = 0;
};

// An analyst's, by node.
using GivenTypes = std::map<uint32_t, c::Type>;

class TraitTable {
 public:
  TraitTable(const Subject& subject, const Draft& draft, const Signature& signature, const Schedule& schedule,
             const GivenTypes& given);

  ClassId class_of(ssa::Value value) const { return classes_.find(value->id); }
  ClassId root(ClassId member) const { return classes_.find(member); }
  const Traits& of(ClassId member) const { return traits_[classes_.find(member)]; }
  const Traits& of(ssa::Value value) const { return of(value->id); }
  // Stops at named values, unless `address` is itself the one being computed.
  Decomposed decompose(ssa::Value address, bool is_definition = false) const;
  // The class of what is returned in each place.
  const std::vector<ClassId>& results() const { return results_; }

 private:
  Traits& edit(ClassId member) { return traits_[classes_.find(member)]; }
  ClassId add_class(ir::Width width);
  void unite(ClassId one, ClassId other);
  void share(ClassId holder, ssa::Value value);
  int pointer_score(ssa::Value value, int depth) const;
  void vote_sign(ssa::Value value, int votes, int depth);
  void expect(ssa::Value value, const Parameter& parameter);
  void observe(ssa::Value node);
  void observe_operation(ssa::Value node);
  void observe_access(ssa::Value address, ssa::Value contents);
  void observe_sum(ssa::Value sum);
  void spread_declared(ssa::Value access);

  const Subject& subject_;
  const Draft& draft_;
  const Signature& signature_;
  const Schedule& schedule_;
  Partition classes_;
  std::deque<Traits> traits_;
  std::vector<ClassId> results_;
};

// `pointer` may be null.
bool points_to_wide_text(c::Type pointer);
// Flipping or clearing the sign bit, as is done to floats with integer instructions.
bool changes_sign_only(ssa::Value node);
// A constant of one or two bytes that is better read as bits than as a negative number, such as 0x8b1f.
bool is_narrow_pattern(ssa::Value node);

}  // namespace rea::native::decompile

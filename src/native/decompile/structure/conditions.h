#pragma once

// Tests: what they say about a value, and joining them.

#include "native/decompile/structure/graph.h"

namespace rea::native::structure {

// An integer or pointer as `subject + offset`, once the subject is extended to `bytes` by its own sign.
struct Shifted {
  const c::Expression* subject = nullptr;
  uint64_t bytes = 0;
  uint64_t offset = 0;

  uint64_t mask() const { return bytes == 8 ? ~uint64_t{0} : 0xffffffff; }
};
std::optional<Shifted> as_shifted(const c::Expression& value, uint64_t bytes);

// Whether this is a cast to a wider integer that keeps every value; and whether a type can hold a constant.
bool is_widening(const c::Expression& value);
bool can_hold(c::Type type, const c::Expression& constant);

// A comparison with a constant: it holds when the subject is from `first` to `last`, which may wrap round.
struct RangeTest {
  Shifted value;
  uint64_t first = 0;
  uint64_t last = 0;
};
std::optional<RangeTest> as_range_test(const c::Expression& test);

// Whether two tests that have no effects always agree.
bool is_same_test(const c::Expression& one, const c::Expression& other);

// The test of a branch that holds when it takes the given edge.
c::Expression test_for(c::Expression test, size_t edge);

// Turns `x = f(); x != 0` into `(x = f()) != 0`, if the test begins with that variable.
bool embed_assignment(c::Statement& statement, c::Expression& test);

// Expression statements as one, with the comma operator.
c::Statement in_sequence(std::vector<c::Statement> statements);
// Makes a test do these statements first.
void prepend_to_test(std::vector<c::Statement> statements, c::Expression& test, std::vector<Address>& origins);

// Joins branches that share a target with && and ||. Where that target is among `awkward`, the second branch may have
// a few assignments, which move into the test. Says whether anything changed.
bool join_conditions(Graph& graph, const std::vector<bool>& awkward = {});

}  // namespace rea::native::structure

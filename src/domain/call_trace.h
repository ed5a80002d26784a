#pragma once

#include <optional>
#include <string>
#include <vector>

#include "domain/linked_programs.h"

namespace rea {

BOOST_DEFINE_ENUM_CLASS(CallDirection, callees, callers)
BOOST_DEFINE_ENUM_CLASS(GoalStatus, reached, not_reached, unknown)

// One function on a path, and the instruction in the one before that leads to it.
struct PathStep : Place {
  std::optional<std::string> member;
  std::optional<uint64_t> line, column;
  std::optional<std::string> original;
  std::optional<Address> at;
  std::optional<std::string> site, code;  // in source code: the file and line of `at`, and what stands there
  std::optional<std::string> channel;     // of a message
  std::optional<ReferenceKind> kind;      // left out for a call
  std::optional<Confidence> confidence;
  std::optional<std::string> runtime_evidence_id;  // of the run in which the call was seen
};
BOOST_DESCRIBE_STRUCT(PathStep, (Place),
                      (member, line, column, original, at, site, code, channel, kind, confidence, runtime_evidence_id))

// Always in the order of calling, whichever way it was traced.
using CallPath = std::vector<PathStep>;

struct TracedFunction : Place {
  uint64_t depth = 0;
  std::optional<std::string> member;
  std::optional<uint64_t> line;
};
BOOST_DESCRIBE_STRUCT(TracedFunction, (Place), (depth, member, line))

BOOST_DEFINE_ENUM_CLASS(Obstacle, unresolved_call, unresolved_jump, undecodable, address_taken, called_from_outside,
                        import_may_call_back, depth_limit)

// A place where the trace could not go on. `at` is the first of `count` such sites in the function.
struct ResidualUnknown {
  Place function;
  Obstacle reason = Obstacle::unresolved_call;
  Address at;
  uint64_t count = 1;
  std::optional<std::string> member;
  std::optional<uint64_t> line;           // of `at`
  std::optional<std::string> unknown_id;  // in the ledger
  std::optional<ToolCall> probe;
};
BOOST_DESCRIBE_STRUCT(ResidualUnknown, (), (function, reason, at, count, member, line, unknown_id, probe))

struct CallTrace {
  std::optional<GoalStatus> goal_status;
  std::vector<CallPath> paths;
  // Routes to an unreached goal that pass through a function pointer, which may or may not be called.
  std::optional<std::vector<CallPath>> possible_paths;
  std::optional<std::vector<TracedFunction>> functions;  // with no goal, all that was reached
  std::vector<ResidualUnknown> residual_unknowns;
  bool truncated = false;  // paths were left out, or the walk was blocked short of an answer
  std::optional<ToolCall> runtime_probe;
};
BOOST_DESCRIBE_STRUCT(CallTrace, (),
                      (goal_status, paths, possible_paths, functions, residual_unknowns, truncated, runtime_probe))

struct TraceLimits {
  uint64_t max_depth = 64;
  uint64_t max_paths = 3;
};

// `start` and `goal` are the entries of functions. The end that is called may also be an import, a string or data.
Answer<CallTrace> trace_calls(LinkedPrograms& programs, Node start, std::optional<Node> goal, CallDirection direction,
                              TraceLimits limits);

}  // namespace rea

#pragma once

// What a run teaches the static analysis: edges, and answers to what blocked a trace.

#include "providers/lldb/trace.h"

namespace rea::lldb {

struct SeenEdge {
  Address site, to;
};
BOOST_DESCRIBE_STRUCT(SeenEdge, (), (site, to))

struct Answered {
  ResidualUnknown question;
  bool is_whole = false;  // or else it only bears on the question
  std::string text;
};
BOOST_DESCRIBE_STRUCT(Answered, (), (question, is_whole, text))

struct Lessons {
  std::vector<SeenEdge> edges;
  std::vector<Answered> answered;
};
BOOST_DESCRIBE_STRUCT(Lessons, (), (edges, answered))

// Says in `grounds` which targets made no edge.
Lessons lessons_of(const CodeModel& model, std::span<const IndirectCall> calls, Grounds& grounds);

}  // namespace rea::lldb

#pragma once

#include <set>

#include "domain/call_trace.h"
#include "domain/seen_calls.h"

namespace rea {

struct Link {
  Node node;     // at the far end
  Address site;  // in the caller's program
  ReferenceKind kind = ReferenceKind::call;
  Confidence confidence = Confidence::derived;
  std::optional<std::string> runtime_evidence_id;
};

// One step in each direction. Nodes are function entries, imports that lead nowhere, and the start of the one piece
// of data asked about.
class CallGraph {
 public:
  explicit CallGraph(LinkedPrograms& programs) : programs_(programs) {}

  std::vector<Link> callees(Node node, const std::optional<Node>& data, bool with_pointers);
  std::vector<Link> callers(Node node);
  void add_obstacles(Node node, CallDirection direction, std::vector<ResidualUnknown>& unknowns);

 private:
  const std::vector<Reference>& resolved_calls(Node node);
  const SeenCalls& seen_calls(size_t program);
  void add_call(const Link& call, std::vector<Link>& links);
  bool lies_in(Node node, const std::optional<Node>& data);
  void add_pointed_to(Node start, Address site, const std::optional<Node>& data, std::vector<Link>& links);

  LinkedPrograms& programs_;
  std::set<Node> opened_;
  std::map<Node, std::vector<Reference>> resolved_;
  std::map<size_t, SeenCalls> seen_;
  uint64_t bytes_left_ = 32 << 10;  // to decompile
};

ResidualUnknown blocked_at(LinkedPrograms& programs, Node function, Obstacle reason, Address site);

}  // namespace rea

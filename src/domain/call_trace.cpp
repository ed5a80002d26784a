#include "domain/call_trace.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/text.h"
#include "domain/library_calls.h"
#include "domain/names.h"
#include "domain/uses.h"

// A trace is a breadth-first walk, so its paths are the shortest. `not_reached` is a claim of absence, and is made
// only after a second walk that also follows every function pointer in reach has met nothing that it could not follow,
// and no import that could call back into a route to the goal.

namespace rea {
namespace {

using Edge = CodeIndex::Edge;
using Function = CodeIndex::Function;

constexpr uint64_t most_bytes_decompiled = 32 << 10;

struct Link {
  Address node;  // at the far end
  Address site;
  ReferenceKind kind;
  Confidence confidence;
};

// One step in each direction. Nodes are function entries, imports, and the start of the one piece of data asked about.
class CallGraph {
 public:
  explicit CallGraph(const CodeModel& model) : model_(model), index_(model.index()) {}

  std::vector<Link> callees(Address node, const std::optional<AddressRange>& data, bool with_pointers) {
    std::vector<Link> links;
    const Function* function = index_.function_at(node);
    if (function == nullptr) return links;
    for (const Edge& edge : index_.edges(*function)) {
      if (edge.transfers_control()) {
        const Function* callee = index_.function_containing(edge.to);
        links.push_back({callee != nullptr ? callee->entry : edge.to, edge.from, edge.kind, edge.confidence});
      } else if (data && data->contains(edge.to)) {
        links.push_back({data->start, edge.from, edge.kind, edge.confidence});
      } else if (with_pointers) {
        add_pointed_to(edge, data, links);
      }
    }
    for (const Reference& call : resolved_calls(*function))
      links.push_back({call.to, call.from, call.kind, call.confidence});
    return links;
  }

  std::vector<Link> callers(Address node) const {
    std::vector<Link> links;
    const bool is_code = index_.function_at(node) != nullptr;
    for (const Use& use : uses_of(index_, object_at(index_, node))) {
      const bool calls = !use.via && (use.kind == ReferenceKind::call || use.kind == ReferenceKind::jump);
      if (calls || !is_code) links.push_back({use.function->entry, use.site, use.kind, use.confidence});
    }
    return links;
  }

  void add_obstacles(Address node, CallDirection direction, std::vector<ResidualUnknown>& unknowns) {
    const Function* function = index_.function_at(node);
    if (function == nullptr) return;
    std::vector<ResidualUnknown> found;
    const auto note = [&](Obstacle reason, Address site) {
      const auto known = std::ranges::find(found, reason, &ResidualUnknown::reason);
      if (known != found.end()) ++known->count;
      if (known == found.end()) found.push_back({place_at(index_, node), reason, site});
    };
    if (direction == CallDirection::callers) {
      for (const Address site : where_address_is_taken(index_, node)) note(Obstacle::address_taken, site);
      if (outside_caller(model_, node)) note(Obstacle::called_from_outside, node);
    } else if (!is_import(index_, node)) {
      const std::vector<Reference>& resolved = resolved_calls(*function);
      for (const Flow& flow : index_.flows(*function)) {
        if (is_resolved_by(resolved, flow)) continue;
        if (flow.kind == FlowKind::unresolved_call) note(Obstacle::unresolved_call, flow.from);
        if (flow.kind == FlowKind::unresolved_jump) note(Obstacle::unresolved_jump, flow.from);
        if (flow.kind == FlowKind::undecodable) note(Obstacle::undecodable, flow.from);
      }
    }
    unknowns.insert(unknowns.end(), found.begin(), found.end());
  }

 private:
  // The nearest functions are asked first. Past the limit, an indirect call stays an obstacle.
  const std::vector<Reference>& resolved_calls(const Function& function) {
    const auto [known, is_new] = resolved_.try_emplace(function.entry);
    const uint64_t size = index_.size(function);
    if (is_new && size <= bytes_left_ && std::ranges::any_of(index_.flows(function), is_unresolved)) {
      bytes_left_ -= size;
      known->second = model_.resolved_calls(function);
    }
    return known->second;
  }

  // Each table is opened once in a walk: whoever meets it later can reach nothing new through it.
  void add_pointed_to(const Edge& edge, const std::optional<AddressRange>& data, std::vector<Link>& links) {
    std::vector<Address> pending{edge.to};
    while (!pending.empty()) {
      const Address target = pending.back();
      pending.pop_back();
      if (data && data->contains(target)) {
        links.push_back({data->start, edge.from, ReferenceKind::pointer, Confidence::inferred});
      } else if (index_.function_at(target) != nullptr) {
        links.push_back({target, edge.from, target == edge.to ? ReferenceKind::address : ReferenceKind::pointer,
                         Confidence::inferred});
      } else if (opened_.insert(object_at(index_, target).start).second) {
        for (const Edge& pointer : table_at(index_, target)) pending.push_back(pointer.to);
      }
    }
  }

  const CodeModel& model_;
  const CodeIndex& index_;
  std::unordered_set<Address> opened_;
  std::unordered_map<Address, std::vector<Reference>> resolved_;
  uint64_t bytes_left_ = most_bytes_decompiled;
};

class Walk {
 public:
  // Stops at the depth where `goal` is first met.
  Walk(const CodeModel& model, Address start, std::optional<Address> goal, CallDirection direction, bool with_pointers,
       uint64_t max_depth)
      : index_(model.index()), direction_(direction), visits_{{{start}, 0, 0}} {
    CallGraph graph(model);
    const bool goal_is_data = goal && index_.function_at(*goal) == nullptr;
    const auto data = goal_is_data ? std::optional(object_at(index_, *goal)) : std::nullopt;
    std::unordered_set<Address> seen{start};
    if (goal == start) arrivals_.push_back(visits_.front());
    for (size_t next = 0; next < visits_.size(); ++next) {
      const Visit visit = visits_[next];
      if (!arrivals_.empty() && visit.depth >= arrivals_.front().depth) break;
      const Address node = visit.link.node;
      if (direction == CallDirection::callees && is_import(index_, node)) imports.push_back(visit.link);
      graph.add_obstacles(node, direction, unknowns);
      std::vector<Link> links =
          direction == CallDirection::callees ? graph.callees(node, data, with_pointers) : graph.callers(node);
      if (visit.depth == max_depth) {
        std::erase_if(links, [&](const Link& link) { return seen.contains(link.node); });
        if (!links.empty())
          unknowns.push_back({place_at(index_, node), Obstacle::depth_limit, links[0].site, links.size()});
        continue;
      }
      for (const Link& link : links) {
        if (link.node == goal) {
          if (arrivals_.empty() || arrivals_.back().parent != next) arrivals_.push_back({link, next, visit.depth + 1});
        } else if (seen.insert(link.node).second) {
          visits_.push_back({link, next, visit.depth + 1});
          visits_[next].is_leaf = false;
        }
      }
    }
  }

  bool arrived() const { return !arrivals_.empty(); }

  // One through each function that leads to the goal, or with no goal, one to each end of the walk, farthest first.
  std::vector<CallPath> paths(bool to_goal, uint64_t most, Answer<CallTrace>& answer) const {
    std::vector<Visit> ends = to_goal ? arrivals_ : visits_;
    if (!to_goal) {
      std::erase_if(ends, [](const Visit& end) { return !end.is_leaf || end.depth == 0; });
      std::ranges::stable_sort(ends, std::greater(), &Visit::depth);
    }
    if (ends.size() > most) {
      answer.limitations.push_back(fmt::format("max_paths kept {} of {} paths", most, ends.size()));
      answer.data.truncated = to_goal;
      ends.resize(most);
    }
    std::vector<CallPath> found(ends.size());
    std::ranges::transform(ends, found.begin(), [&](const Visit& end) { return path_to(end); });
    for (const CallPath& path : found) {
      for (const PathStep& step : path) answer.rest_on(step.confidence.value_or(Confidence::derived));
    }
    return found;
  }

  std::vector<TracedFunction> functions() const {
    std::vector<TracedFunction> rows;
    for (const Visit& visit : std::span(visits_).subspan(1))
      rows.push_back({place_at(index_, visit.link.node), visit.depth});
    return rows;
  }

  std::vector<ResidualUnknown> unknowns;
  std::vector<Link> imports;

 private:
  struct Visit {
    Link link;
    size_t parent;
    uint64_t depth;
    bool is_leaf = true;
  };

  CallPath path_to(const Visit& end) const {
    std::vector<Link> links{end.link};
    for (const Visit* visit = &end; visit->depth > 0; visit = &visits_[visit->parent]) {
      links.push_back(visits_[visit->parent].link);
    }
    if (direction_ == CallDirection::callees) std::ranges::reverse(links);
    CallPath path{{place_at(index_, links.front().node)}};
    for (size_t step = 1; step < links.size(); ++step) {
      // A link hangs on the node that the walk came to: the callee going down, the caller going up.
      const Link& call = links[direction_ == CallDirection::callees ? step : step - 1];
      path.push_back({place_at(index_, links[step].node), call.site,
                      call.kind == ReferenceKind::call ? std::nullopt : std::optional(call.kind),
                      if_inferred(call.confidence)});
    }
    return path;
  }

  const CodeIndex& index_;
  CallDirection direction_;
  std::vector<Visit> visits_;
  std::vector<Visit> arrivals_;
};

void declare_unknowns(const Walk& walk, Answer<CallTrace>& answer) {
  answer.data.residual_unknowns = walk.unknowns;
  answer.data.truncated |= !walk.unknowns.empty();
  if (!walk.unknowns.empty()) answer.coverage.add_gap(counted(walk.unknowns.size(), "expansion") + " blocked");
  if (!walk.imports.empty()) answer.limitations.emplace_back("code in other files is not followed");
}

void declare_computed_uses(const CodeIndex& index, Address called_end, Coverage& coverage) {
  const bool is_data = index.function_at(called_end) == nullptr && !is_import(index, called_end);
  if (is_data) coverage.add_gap("a use through a computed address is not seen");
}

// Whether another file could run `callee`, by a pointer that it was given at any time or by an exported name.
bool can_be_called_back(const CodeModel& model, Address callee) {
  if (model.code_coverage().status != CoverageStatus::complete) return true;
  const Walk callers(model, callee, std::nullopt, CallDirection::callers, false, UINT64_MAX);
  // The start-up code holds the address of main, and calls it once.
  return std::ranges::any_of(callers.unknowns, [](const ResidualUnknown& way_in) {
    return way_in.function.name != "main" || way_in.count > 1;
  });
}

void add_callbacks(const CodeModel& model, Address callee, Walk& walk) {
  const CodeIndex& index = model.index();
  const auto is_harmless = [&](const Link& import) {
    return never_calls_back(index.text(index.symbols_at(import.node).front().name));
  };
  if (std::ranges::all_of(walk.imports, is_harmless) || !can_be_called_back(model, callee)) return;
  for (const Link& import : walk.imports) {
    if (!is_harmless(import))
      walk.unknowns.push_back({place_at(index, import.node), Obstacle::import_may_call_back,
                               import.site.value != 0 ? import.site : import.node});
  }
}

Answer<CallTrace> trace_all(const CodeModel& model, Address start, CallDirection direction, TraceLimits limits) {
  const Walk walk(model, start, std::nullopt, direction, false, limits.max_depth);
  Answer<CallTrace> answer;
  // Code that was never found can hide a caller, but not a callee.
  answer.coverage = direction == CallDirection::callers ? model.code_coverage() : model.load_coverage();
  declare_computed_uses(model.index(), start, answer.coverage);
  answer.data.paths = walk.paths(false, limits.max_paths, answer);
  answer.data.functions = walk.functions();
  declare_unknowns(walk, answer);
  return answer;
}

Answer<CallTrace> trace_between(const CodeModel& model, Address caller, Address callee, TraceLimits limits) {
  Answer<CallTrace> answer;
  answer.coverage = model.load_coverage();
  CallTrace& trace = answer.data;
  const Walk calls(model, caller, callee, CallDirection::callees, false, limits.max_depth);
  if (calls.arrived()) {
    trace.goal_status = GoalStatus::reached;
    trace.paths = calls.paths(true, limits.max_paths, answer);
    answer.limitations.emplace_back("only the shortest paths are given; a static path may never run");
    if (!calls.unknowns.empty()) answer.coverage.add_gap("calls that were not followed may hide other paths");
    trace.residual_unknowns = calls.unknowns;
    std::unordered_set<Address> on_paths;
    for (const CallPath& path : trace.paths) {
      for (const PathStep& step : path) on_paths.insert(step.address);
    }
    std::erase_if(trace.residual_unknowns, [&](const auto& row) { return !on_paths.contains(row.function.address); });

    return answer;
  }

  Walk pointers(model, caller, callee, CallDirection::callees, true, limits.max_depth);
  if (pointers.arrived()) {
    trace.possible_paths = pointers.paths(true, limits.max_paths, answer);
    std::vector<ResidualUnknown> unknowns;
    for (const CallPath& path : *trace.possible_paths) {
      const auto taken = std::ranges::find(path, Confidence::inferred, &PathStep::confidence);
      if (taken == path.end() || std::ranges::count(unknowns, *taken->at, &ResidualUnknown::at) != 0) continue;
      unknowns.push_back({taken[-1], Obstacle::address_taken, *taken->at});
    }
    pointers.unknowns.insert(pointers.unknowns.begin(), unknowns.begin(), unknowns.end());
  }
  if (pointers.unknowns.empty()) add_callbacks(model, callee, pointers);
  declare_computed_uses(model.index(), callee, answer.coverage);
  declare_unknowns(pointers, answer);
  const bool saw_everything = !pointers.arrived() && answer.coverage.status == CoverageStatus::complete;
  trace.goal_status = saw_everything ? GoalStatus::not_reached : GoalStatus::unknown;
  return answer;
}

}  // namespace

Answer<CallTrace> trace_calls(const CodeModel& model, Address start, std::optional<Address> goal,
                              CallDirection direction, TraceLimits limits) {
  const bool down = direction == CallDirection::callees;
  Answer<CallTrace> answer = goal ? trace_between(model, down ? start : *goal, down ? *goal : start, limits)
                                  : trace_all(model, start, direction, limits);
  answer.rest_on(Confidence::derived);
  answer.coverage.add_scope({"call graph"});
  answer.states_relationships = true;
  answer.locations = {Location::at(start)};
  if (goal) answer.locations.push_back(Location::at(*goal));
  return answer;
}

}  // namespace rea

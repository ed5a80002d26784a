#include "domain/call_trace.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "domain/call_graph.h"
#include "domain/implicit_calls.h"
#include "domain/library_calls.h"
#include "domain/names.h"

// A trace is a breadth-first walk, so its paths are the shortest. `not_reached` is a claim of absence, and is made
// only after a second walk that also follows every function pointer in reach has met nothing that it could not follow,
// and no import that could call back into a route to the goal.

namespace rea {
namespace {

bool is_function(LinkedPrograms& programs, Node node) {
  return programs.model(node.program)->index().function_at(node.address) != nullptr;
}

bool is_import(LinkedPrograms& programs, Node node) {
  return is_import(programs.model(node.program)->index(), node.address);
}

class Walk {
 public:
  // Stops at the depth where `goal` is first met.
  Walk(LinkedPrograms& programs, Node start, std::optional<Node> goal, CallDirection direction, bool with_pointers,
       uint64_t max_depth)
      : programs_(programs), direction_(direction), visits_{{{start}, 0, 0}} {
    CallGraph graph(programs);
    const auto data = goal && !is_function(programs, *goal) ? goal : std::nullopt;
    std::set<Node> seen{start};
    if (goal == start) arrivals_.push_back(visits_.front());
    for (size_t next = 0; next < visits_.size(); ++next) {
      const Visit visit = visits_[next];
      if (!arrivals_.empty() && visit.depth >= arrivals_.front().depth) break;
      const Node node = visit.link.node;
      entered_.insert(node.program);
      if (direction == CallDirection::callees && is_import(programs, node)) imports.push_back(visit.link);
      graph.add_obstacles(node, direction, unknowns);
      std::vector<Link> links =
          direction == CallDirection::callees ? graph.callees(node, data, with_pointers) : graph.callers(node);
      if (visit.depth == max_depth) {
        std::erase_if(links, [&](const Link& link) { return seen.contains(link.node); });
        if (!links.empty())
          unknowns.emplace_back(blocked_at(programs, node, Obstacle::depth_limit, links[0].site)).count = links.size();
        continue;
      }
      for (const Link& link : links) {
        if (goal && programs.are_same(link.node, *goal)) {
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
    if (const size_t all = ends.size(); all > most) {
      if (std::vector<Visit> telling = to_goal ? std::vector<Visit>() : telling_ends(); !telling.empty())
        ends = std::move(telling);
      ends.resize(std::min(ends.size(), most));
      answer.limitations.push_back(fmt::format("max_paths kept {} of {} paths", ends.size(), all));
      answer.data.truncated = to_goal;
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
    for (const Visit& visit : std::span(visits_).subspan(1)) {
      rows.push_back({place_of(visit.link.node), visit.depth});
      set_position(rows.back(), programs_.position_of(visit.link.node));
    }
    return rows;
  }

  std::vector<Address> reached_in(size_t program) const {
    std::vector<Address> reached;
    for (const Visit& visit : visits_) {
      if (visit.link.node.program == program) reached.push_back(visit.link.node.address);
    }
    return reached;
  }

  // Code that was never found can hide a caller, but not a callee.
  void declare_coverage(Grounds& grounds) const {
    const auto coverage_of = [&](size_t program) {
      const auto model = programs_.model(program);
      return direction_ == CallDirection::callers ? model->code_coverage() : model->load_coverage();
    };
    if (programs_.artifact() == nullptr) return grounds.coverage.merge(coverage_of(0));
    MemberGrounds members(grounds);
    for (const size_t program : entered_) members.add(programs_.row(program), {.coverage = coverage_of(program)});
    members.finish();
    if (direction_ == CallDirection::callers || !imports.empty())
      grounds.coverage.merge(programs_.artifact()->listing().coverage());
    programs_.declare_binding(grounds);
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

  // The ends that the walk would have without its routine imports, farthest first.
  std::vector<Visit> telling_ends() const {
    std::vector<Visit> ends;
    std::vector<bool> leads_on(visits_.size());
    for (size_t place = visits_.size(); place-- > 1;) {
      const Visit& visit = visits_[place];
      if (!leads_on[place] && is_import(programs_, visit.link.node) && is_routine(place_of(visit.link.node).name))
        continue;
      if (!leads_on[place]) ends.push_back(visit);
      leads_on[visit.parent] = true;
    }
    std::ranges::reverse(ends);
    std::ranges::stable_sort(ends, std::greater(), &Visit::depth);
    return ends;
  }

  Place place_of(Node node) const { return place_at(programs_.model(node.program)->index(), node.address); }

  PathStep step_at(Node node) const {
    PathStep step{place_of(node)};
    set_position(step, programs_.position_of(node));
    return step;
  }

  PathStep step_from(Node caller, const Link& call, Node callee) const {
    PathStep step = step_at(callee);
    step.at = call.site;
    if (call.kind != ReferenceKind::call) step.kind = call.kind;
    step.confidence = if_inferred(call.confidence);
    step.runtime_evidence_id = call.runtime_evidence_id;
    const auto model = programs_.model(caller.program);
    if (is_bytecode(*model)) step.code = model->program().instruction_text(caller.address, call.site);
    // A stub lies in no file.
    if (!is_source(*model) || model->region_at(call.site) == nullptr) return step;
    step.site = position_of(*model, call.site).text();
    step.code = model->program().instruction_text(caller.address, call.site);
    if (call.kind == ReferenceKind::message) step.channel = channel_at(model->index(), call.site, callee.address);
    return step;
  }

  CallPath path_to(const Visit& end) const {
    std::vector<Link> links{end.link};
    for (const Visit* visit = &end; visit->depth > 0; visit = &visits_[visit->parent]) {
      links.push_back(visits_[visit->parent].link);
    }
    if (direction_ == CallDirection::callees) std::ranges::reverse(links);
    CallPath path{step_at(links.front().node)};
    for (size_t step = 1; step < links.size(); ++step) {
      // A link hangs on the node that the walk came to: the callee going down, the caller going up.
      const Link& call = links[direction_ == CallDirection::callees ? step : step - 1];
      path.push_back(step_from(links[step - 1].node, call, links[step].node));
    }
    return path;
  }

  LinkedPrograms& programs_;
  CallDirection direction_;
  std::vector<Visit> visits_;
  std::vector<Visit> arrivals_;
  std::set<size_t> entered_{visits_.front().link.node.program};
};

void declare_unknowns(const Walk& walk, Answer<CallTrace>& answer) {
  answer.data.residual_unknowns = walk.unknowns;
  answer.data.truncated |= !walk.unknowns.empty();
  if (!walk.unknowns.empty()) answer.coverage.add_gap(counted(walk.unknowns.size(), "expansion") + " blocked");
  if (!walk.imports.empty()) answer.limitations.emplace_back("code in other files is not followed");
}

void declare_computed_uses(LinkedPrograms& programs, Node called_end, Coverage& coverage) {
  const bool is_data = !is_function(programs, called_end) && !is_import(programs, called_end);
  if (!is_data) return;
  coverage.add_gap(is_bytecode(*programs.model(called_end.program)) ? "a use by reflection is not seen"
                                                                    : "a use through a computed address is not seen");
}

// Whether another file could run `callee`, by a pointer that it was given at any time or by an exported name.
bool can_be_called_back(LinkedPrograms& programs, Node callee) {
  const auto model = programs.model(callee.program);
  if (model->code_coverage().status != CoverageStatus::complete) return true;
  // Any way in from another program starts at an export of this one, or at a pointer.
  LinkedPrograms alone(*model);
  const Walk callers(alone, {0, callee.address}, std::nullopt, CallDirection::callers, false, UINT64_MAX);
  // The start-up code holds the address of main, and calls it once.
  return std::ranges::any_of(callers.unknowns, [](const ResidualUnknown& way_in) {
    return way_in.function.name != "main" || way_in.count > 1;
  });
}

void add_callbacks(LinkedPrograms& programs, Node callee, Walk& walk) {
  const auto is_harmless = [&](const Link& import) {
    const auto model = programs.model(import.node.program);
    return !is_source(*model) && !is_bytecode(*model) &&
           never_calls_back(model->index().text(model->index().symbols_at(import.node.address).front().name));
  };
  if (std::ranges::all_of(walk.imports, is_harmless)) return;
  // Any program on the way may have a route of its own to an import.
  const bool is_shared = programs.artifact() != nullptr && is_import(programs, callee);
  if (!is_shared && !can_be_called_back(programs, callee)) return;
  for (const Link& import : walk.imports) {
    if (!is_harmless(import))
      walk.unknowns.push_back(blocked_at(programs, import.node, Obstacle::import_may_call_back,
                                         import.site.value != 0 ? import.site : import.node.address));
  }
}

void declare_implicit_calls(LinkedPrograms& programs, Node caller, Node callee, const Walk& walk, Coverage& coverage) {
  const auto model = programs.model(caller.program);
  if (!is_source(*model) && !is_bytecode(*model)) return;
  const Walk callers(programs, callee, std::nullopt, CallDirection::callers, false, UINT64_MAX);
  if (auto gap = implicit_call_between(*model, walk.reached_in(caller.program), callers.reached_in(caller.program)))
    coverage.add_gap(std::move(*gap));
}

Answer<CallTrace> trace_all(LinkedPrograms& programs, Node start, CallDirection direction, TraceLimits limits) {
  const Walk walk(programs, start, std::nullopt, direction, false, limits.max_depth);
  Answer<CallTrace> answer;
  walk.declare_coverage(answer);
  declare_computed_uses(programs, start, answer.coverage);
  answer.data.paths = walk.paths(false, limits.max_paths, answer);
  answer.data.functions = walk.functions();
  declare_unknowns(walk, answer);
  return answer;
}

Answer<CallTrace> trace_between(LinkedPrograms& programs, Node caller, Node callee, TraceLimits limits) {
  Answer<CallTrace> answer;
  CallTrace& trace = answer.data;
  const Walk calls(programs, caller, callee, CallDirection::callees, false, limits.max_depth);
  if (calls.arrived()) {
    calls.declare_coverage(answer);
    trace.goal_status = GoalStatus::reached;
    trace.paths = calls.paths(true, limits.max_paths, answer);
    answer.limitations.emplace_back("only the shortest paths are given; a static path may never run");
    if (!calls.unknowns.empty()) answer.coverage.add_gap("calls that were not followed may hide other paths");
    trace.residual_unknowns = calls.unknowns;
    std::set<std::pair<std::optional<std::string>, Address>> on_paths;
    for (const CallPath& path : trace.paths) {
      for (const PathStep& step : path) on_paths.emplace(step.member, step.address);
    }
    std::erase_if(trace.residual_unknowns,
                  [&](const auto& row) { return !on_paths.contains({row.member, row.function.address}); });
    return answer;
  }

  Walk pointers(programs, caller, callee, CallDirection::callees, true, limits.max_depth);
  pointers.declare_coverage(answer);
  if (pointers.arrived()) {
    trace.possible_paths = pointers.paths(true, limits.max_paths, answer);
    std::vector<ResidualUnknown> unknowns;
    for (const CallPath& path : *trace.possible_paths) {
      const auto taken = std::ranges::find(path, Confidence::inferred, &PathStep::confidence);
      if (taken == path.end() || std::ranges::count(unknowns, *taken->at, &ResidualUnknown::at) != 0) continue;
      unknowns.push_back({taken[-1], Obstacle::address_taken, *taken->at, 1, taken[-1].member});
    }
    pointers.unknowns.insert(pointers.unknowns.begin(), unknowns.begin(), unknowns.end());
  }
  if (pointers.unknowns.empty()) add_callbacks(programs, callee, pointers);
  if (pointers.unknowns.empty()) declare_implicit_calls(programs, caller, callee, pointers, answer.coverage);
  declare_computed_uses(programs, callee, answer.coverage);
  declare_unknowns(pointers, answer);
  const bool saw_everything = !pointers.arrived() && answer.coverage.status == CoverageStatus::complete;
  trace.goal_status = saw_everything ? GoalStatus::not_reached : GoalStatus::unknown;
  return answer;
}

}  // namespace

Answer<CallTrace> trace_calls(LinkedPrograms& programs, Node start, std::optional<Node> goal, CallDirection direction,
                              TraceLimits limits) {
  const bool down = direction == CallDirection::callees;
  Answer<CallTrace> answer = goal ? trace_between(programs, down ? start : *goal, down ? *goal : start, limits)
                                  : trace_all(programs, start, direction, limits);
  answer.rest_on(Confidence::derived);
  answer.coverage.add_scope({"call graph"});
  answer.states_relationships = true;
  if (programs.artifact() != nullptr) return answer;
  answer.locations = {Location::at(start.address)};
  if (goal) answer.locations.push_back(Location::at(goal->address));
  return answer;
}

}  // namespace rea

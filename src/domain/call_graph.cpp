#include "domain/call_graph.h"

#include <algorithm>

#include "domain/names.h"
#include "domain/uses.h"

namespace rea {

ResidualUnknown blocked_at(LinkedPrograms& programs, Node function, Obstacle reason, Address site) {
  ResidualUnknown blocked{place_at(programs.model(function.program)->index(), function.address), reason, site};
  set_position(blocked, programs.position_of({function.program, site}));
  return blocked;
}

void CallGraph::add_call(const Link& call, std::vector<Link>& links) {
  for (const auto& [node, confidence] : programs_.definitions_of(call.node))
    links.push_back({node, call.site, call.kind, std::max(call.confidence, confidence), call.runtime_evidence_id});
}

bool CallGraph::lies_in(Node node, const std::optional<Node>& data) {
  if (!data) return false;
  if (node.program != data->program) return programs_.are_same(programs_.definition_of(node).node, *data);
  return object_at(programs_.model(node.program)->index(), data->address).contains(node.address);
}

std::vector<Link> CallGraph::callees(Node node, const std::optional<Node>& data, bool with_pointers) {
  std::vector<Link> links;
  const auto model = programs_.model(node.program);
  const CodeIndex& index = model->index();
  const CodeIndex::Function* function = index.function_at(node.address);
  if (function == nullptr) return links;
  for (const CodeIndex::Edge& edge : index.edges(*function)) {
    if (edge.transfers_control()) {
      const CodeIndex::Function* callee = index.function_containing(edge.to);
      add_call({{node.program, callee != nullptr ? callee->entry : edge.to}, edge.from, edge.kind, edge.confidence},
               links);
    } else if (lies_in({node.program, edge.to}, data)) {
      links.push_back({*data, edge.from, edge.kind, edge.confidence});
    } else if (with_pointers) {
      add_pointed_to({node.program, edge.to}, edge.from, data, links);
    }
  }
  for (const Reference& call : resolved_calls(node))
    add_call({{node.program, call.to}, call.from, call.kind, call.confidence}, links);
  for (const SeenCall& call : seen_calls(node.program).from(node.address))
    add_call({{node.program, call.to}, call.site, call.kind, Confidence::observed, call.evidence_id}, links);
  return links;
}

std::vector<Link> CallGraph::callers(Node node) {
  std::vector<Link> links;
  const bool is_code = programs_.model(node.program)->index().function_at(node.address) != nullptr;
  const auto add_users = [&](Node used, Confidence confidence) {
    const auto model = programs_.model(used.program);
    for (const Use& use : uses_of(model->index(), object_at(model->index(), used.address))) {
      const bool calls = !use.via && transfers_control(use.kind);
      if (calls || !is_code)
        links.push_back(
            {{used.program, use.function->entry}, use.site, use.kind, std::max(confidence, use.confidence)});
    }
    for (const SeenCall& call : seen_calls(used.program).into(used.address))
      links.push_back({{used.program, call.caller}, call.site, call.kind, confidence, call.evidence_id});
  };
  add_users(node, Confidence::observed);
  for (const Importer& importer : programs_.importers_of(node)) {
    if (const auto import = importer.address_in(programs_.model(importer.program)->index()))
      add_users({importer.program, *import}, importer.confidence);
  }
  return links;
}

void CallGraph::add_obstacles(Node node, CallDirection direction, std::vector<ResidualUnknown>& unknowns) {
  const auto model = programs_.model(node.program);
  const CodeIndex& index = model->index();
  const CodeIndex::Function* function = index.function_at(node.address);
  if (function == nullptr && direction == CallDirection::callees && !is_import(index, node.address))
    unknowns.push_back(blocked_at(programs_, node, Obstacle::undecodable, node.address));
  if (function == nullptr) return;
  std::vector<ResidualUnknown> found;
  const auto note = [&](Obstacle reason, Address site) {
    const auto known = std::ranges::find(found, reason, &ResidualUnknown::reason);
    if (known != found.end()) ++known->count;
    if (known == found.end()) found.push_back(blocked_at(programs_, node, reason, site));
  };
  if (direction == CallDirection::callers) {
    for (const Address site : where_address_is_taken(index, node.address)) note(Obstacle::address_taken, site);
    if (outside_caller(*model, node.address)) note(Obstacle::called_from_outside, node.address);
  } else if (!is_import(index, node.address)) {
    const std::vector<Reference>& resolved = resolved_calls(node);
    for (const Flow& flow : index.flows(*function)) {
      if (is_resolved_by(resolved, flow)) continue;
      if (flow.kind == FlowKind::unresolved_call) note(Obstacle::unresolved_call, flow.from);
      if (flow.kind == FlowKind::unresolved_jump) note(Obstacle::unresolved_jump, flow.from);
      if (flow.kind == FlowKind::undecodable) note(Obstacle::undecodable, flow.from);
    }
  }
  unknowns.insert(unknowns.end(), found.begin(), found.end());
}

const SeenCalls& CallGraph::seen_calls(size_t program) {
  return seen_.try_emplace(program, *programs_.model(program)).first->second;
}

// The nearest functions are asked first. Past the limit, an indirect call stays an obstacle.
const std::vector<Reference>& CallGraph::resolved_calls(Node node) {
  const auto [known, is_new] = resolved_.try_emplace(node);
  const auto model = programs_.model(node.program);
  const CodeIndex::Function& function = *model->index().function_at(node.address);
  const uint64_t size = model->index().size(function);
  if (is_new && size <= bytes_left_ && std::ranges::any_of(model->index().flows(function), is_unresolved)) {
    bytes_left_ -= size;
    known->second = model->resolved_calls(function);
  }
  return known->second;
}

// Each table is opened once in a walk: whoever meets it later can reach nothing new through it.
void CallGraph::add_pointed_to(Node start, Address site, const std::optional<Node>& data, std::vector<Link>& links) {
  std::vector<Node> pending{start};
  while (!pending.empty()) {
    const bool is_first = pending.back() == start;
    const std::vector<Definition> versions = programs_.definitions_of(pending.back());
    const Node target = versions.front().node;
    pending.pop_back();
    for (const auto& other : std::span(versions).subspan(1)) pending.push_back(other.node);
    const auto model = programs_.model(target.program);
    if (lies_in(target, data)) {
      links.push_back({*data, site, ReferenceKind::pointer, Confidence::inferred});
    } else if (model->index().function_at(target.address) != nullptr) {
      links.push_back({target, site, is_first ? ReferenceKind::address : ReferenceKind::pointer, Confidence::inferred});
    } else if (opened_.insert({target.program, object_at(model->index(), target.address).start}).second) {
      for (const CodeIndex::Edge& pointer : table_at(model->index(), target.address))
        pending.push_back({target.program, pointer.to});
    }
  }
}

}  // namespace rea

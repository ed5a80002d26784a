#include <fmt/core.h>

#include "domain/members.h"
#include "report/cards.h"
#include "report/sites.h"

namespace rea::report {
namespace {

class CallGraph {
 public:
  CallGraph(const Selection& selection, const Evidence& trace) : selection_(selection), trace_(trace) {}

  Graph draw() && {
    for (const Json& path : rows_of(member(trace_.data(), "paths"))) add_path(rows_of(path), false);
    for (const Json& path : rows_of(member(trace_.data(), "possible_paths"))) add_path(rows_of(path), true);
    for (const Json& edge : rows_of(member(trace_.data(), "edges")))
      add_edge(node_for(member(edge, "from"), edge), member(edge, "to"), row_of_callee(edge), "", false);
    for (const Json& blocked : rows_of(member(trace_.data(), "residual_unknowns"))) {
      const auto function =
          numbers_.find({text_of(member(blocked, "member")), text_of(member(member(blocked, "function"), "address"))});
      if (function == numbers_.end()) continue;
      graph_.edges.push_back(
          {function->second, graph_.nodes.size(), std::string(text_of(member(blocked, "at"))), true});
      graph_.nodes.push_back({{"unknown", std::string(text_of(member(blocked, "reason")))}, "unknowns", false, true});
      if (selection_.is_narrowed) graph_.nodes.back().anchor.clear();
    }
    return std::move(graph_);
  }

 private:
  // An edge among scripts may end in another file than its own.
  const Json& row_of_callee(const Json& edge) const {
    const auto ranked = rows_of(member(trace_.data(), "functions"));
    const auto found = std::ranges::find_if(ranked, [&](const Json& row) {
      return address_in(row) == address_in(member(edge, "to")) && !member(row, "line").is_null();
    });
    return found != ranked.end() ? *found : edge;
  }

  // In a container, `row` has the member.
  size_t node_for(const Json& place, const Json& row) {
    const std::string_view inside = text_of(member(row, "member"));
    const std::string_view address = text_of(member(place, "address")), name = text_of(member(place, "name"));
    const auto [entry, is_new] = numbers_.try_emplace({inside, address}, graph_.nodes.size());
    if (is_new)
      graph_.nodes.push_back(
          {{std::string(name), fmt::format("{}{}{}", base_name(inside), inside.empty() ? "" : "#", address)},
           selection_.dossier_of(trace_, address_in(place).value_or(Address()))});
    return entry->second;
  }

  void add_edge(size_t from, const Json& callee, const Json& row, std::string_view label, bool is_doubtful) {
    const size_t to = node_for(callee, row);
    if (drawn_.emplace(from, to).second) graph_.edges.push_back({from, to, std::string(label), is_doubtful});
  }

  void add_path(std::span<const Json> steps, bool is_only_possible) {
    for (size_t step = 1; step < steps.size(); ++step) {
      const Json& kind = member(steps[step], "kind");
      const bool is_doubtful = member(steps[step], "confidence") == "inferred" ||
                               (is_only_possible && (kind == "address" || kind == "pointer"));
      add_edge(node_for(steps[step - 1], steps[step - 1]), steps[step], steps[step], text_of(member(steps[step], "at")),
               is_doubtful);
    }
  }

  const Selection& selection_;
  const Evidence& trace_;
  Graph graph_{"Calls; a dashed one is inferred or unknown"};
  std::map<std::pair<std::string_view, std::string_view>, size_t> numbers_;
  std::set<std::pair<size_t, size_t>> drawn_;
};

}  // namespace

Graph call_graph(const Selection& selection, const Exhibit& trace) {
  return CallGraph(selection, trace.evidence).draw();
}

}  // namespace rea::report

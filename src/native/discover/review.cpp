#include "native/discover/review.h"

#include <algorithm>

#include "base/lists.h"
#include "base/parallel.h"

namespace rea::native {
namespace {

// A function jumps to a start, or has taken it for a block of its own.
struct Visit {
  Address start;
  Address from;
  bool absorbs = false;
  bool is_branch = false;
  bool is_from_before = false;  // the function lies just before the start
};

struct Visitors {
  Address start;
  Address last;
  size_t tail_callers = 0;
  bool only_branch = true;
  bool any_absorbs = false;
  bool is_branched_to_from_before = false;

  // The visits of one function come together.
  void add(const Visit& visit) {
    any_absorbs |= visit.absorbs;
    if (visit.absorbs) return;
    if (std::exchange(last, visit.from) != visit.from || tail_callers == 0) ++tail_callers;
    only_branch &= visit.is_branch;
    is_branched_to_from_before |= visit.is_from_before;
  }
};

bool is_only_jumped_to(const Start& start) { return start.origin == FunctionOrigin::tail_call && !start.is_pointed_to; }

// Whether `later` comes soon after `entry`, with no start between them that is more than jumped to.
bool follows(const Knowledge& knowledge, Address later, Address entry) {
  auto next = knowledge.starts.upper_bound(entry);
  for (int passed = 0; passed < 32 && next != knowledge.starts.end() && is_only_jumped_to(next->second); ++passed) {
    if ((next++)->first == later) return true;
  }
  return false;
}

std::vector<Visitors> find_visitors(const Knowledge& knowledge, const std::map<Address, Trace>& traces,
                                    std::span<const Address> jumpers, unsigned jobs) {
  const auto is_uncertain = [&](Address entry) {
    const Start* start = knowledge.start_at(entry);
    return start != nullptr && (start->standing == Standing::listed || start->standing == Standing::guessed);
  };
  auto visits = gathered_in_parallel<Visit>(jumpers.size(), jobs, [&](size_t number, std::vector<Visit>& found) {
    const Address entry = jumpers[number];
    const Trace& trace = traces.at(entry);
    for (const Address part : trace.absorbed) {
      if (is_uncertain(part)) found.push_back({.start = part, .from = entry, .absorbs = true});
    }
    for (const Transfer& transfer : trace.transfers) {
      if (transfer.kind == Transfer::Kind::call || !is_uncertain(transfer.to)) continue;
      const bool is_branch = transfer.kind == Transfer::Kind::branch;
      found.push_back({.start = transfer.to,
                       .from = entry,
                       .is_branch = is_branch,
                       .is_from_before = is_branch && follows(knowledge, transfer.to, entry)});
    }
  });
  std::ranges::stable_sort(visits, {}, &Visit::start);
  std::vector<Visitors> visitors;
  for (const Visit& visit : visits) {
    if (visitors.empty() || visitors.back().start != visit.start) visitors.push_back({visit.start});
    visitors.back().add(visit);
  }
  return visitors;
}

bool leads_back(const Trace& part, Address entry, const Trace& function) {
  const auto is_inside = [&](Address at) { return at != entry && range_holding(function.ranges, at) != nullptr; };
  return std::ranges::any_of(part.transfers, is_inside, &Transfer::to) ||
         std::ranges::any_of(part.ranges, is_inside, &AddressRange::start);
}

// A function with no frame reaches its cold part just as it would make a tail call. But compilers call a function
// that never returns rather than jump to it, and they do not align a cold part.
bool looks_cold(const Knowledge& knowledge, Address entry, const Trace& part, const Visitors& seen) {
  const auto is_aligned = [&](Address address) {
    return address.value % knowledge.decoder.convention().function_alignment == 0;
  };
  // One start is often aligned by chance, and two in a row seldom are.
  const auto lies_among_aligned = [&](Address start) {
    const auto next = knowledge.starts.upper_bound(start);
    return is_aligned(start) && (next == knowledge.starts.end() || is_aligned(next->first));
  };
  const bool others_are_aligned = entry < seen.last ? is_aligned(seen.last) : lies_among_aligned(seen.last);
  const bool stands_out = others_are_aligned && !lies_among_aligned(entry);
  // Only ARM has conditional branches that reach far enough for a tail call.
  const bool branches_far =
      !knowledge.decoder.convention().builds_addresses || knowledge.image.architecture == Architecture::arm;
  if (!branches_far) return seen.only_branch;
  if (knowledge.returns(entry) == Returns::never) return seen.only_branch || stands_out;
  return seen.only_branch && (part.shape != Shape::function || stands_out);
}

bool is_part(const Knowledge& knowledge, const std::map<Address, Trace>& traces, const Visitors& seen) {
  const auto part = traces.find(seen.start);
  if (part == traces.end()) return false;
  // Assembly routines share blocks, and one may be found first from a routine that it does not lie in.
  if (seen.any_absorbs || seen.is_branched_to_from_before) return true;
  return seen.tail_callers == 1 && !knowledge.start_at(seen.start)->is_pointed_to &&
         (leads_back(part->second, seen.last, traces.at(seen.last)) ||
          looks_cold(knowledge, seen.start, part->second, seen));
}

// A literal pool may be swept before the function that reads it is found.
void add_guesses_in_data(const Knowledge& knowledge, const std::map<Address, Trace>& traces,
                         std::vector<Address>& parts) {
  std::vector<AddressRange> data;
  for (const auto& [entry, trace] : traces) data.insert(data.end(), trace.data.begin(), trace.data.end());
  data = merged(std::move(data));
  for (const auto& [entry, trace] : traces) {
    const Start& start = *knowledge.start_at(entry);
    const bool is_swept = start.standing == Standing::guessed && start.origin == FunctionOrigin::gap;
    if (is_swept && range_holding(data, entry) != nullptr) parts.push_back(entry);
  }
  sort_unique(parts);
}

}  // namespace

bool jumps_to_uncertain_start(const Knowledge& knowledge, const Trace& trace) {
  const auto is_uncertain = [&](Address entry) {
    const Start* start = knowledge.start_at(entry);
    return start == nullptr || start->standing != Standing::certain;
  };
  return std::ranges::any_of(trace.absorbed, is_uncertain) ||
         std::ranges::any_of(trace.transfers, [&](const Transfer& transfer) {
           return transfer.kind != Transfer::Kind::call && is_uncertain(transfer.to);
         });
}

Review review_uncertain_starts(const Knowledge& knowledge, const std::map<Address, Trace>& traces,
                               std::span<const Address> jumpers, unsigned jobs) {
  const std::vector<Visitors> visitors = find_visitors(knowledge, traces, jumpers, jobs);
  const auto is_function = [](const Visitors& seen) {
    return seen.tail_callers > 1 && seen.any_absorbs && !seen.is_branched_to_from_before;
  };
  Review review;
  for (const Visitors& seen : visitors) {
    if (is_function(seen) && traces.contains(seen.start)) review.functions.push_back(seen.start);
  }
  review.parts = gathered_in_parallel<Address>(visitors.size(), jobs, [&](size_t number, std::vector<Address>& parts) {
    if (!is_function(visitors[number]) && is_part(knowledge, traces, visitors[number]))
      parts.push_back(visitors[number].start);
  });
  if (knowledge.image.architecture == Architecture::arm) add_guesses_in_data(knowledge, traces, review.parts);
  return review;
}

}  // namespace rea::native

// Where a function ends depends on where the others start and on which of them return, and both of those depend on
// where functions end. So each is traced against what is known, the traces add to what is known, and the traces
// that this contradicts are made again, until nothing changes. Evidence is admitted in order of strength: tables and
// calls, then pointers, then whatever lies in the gaps.

#include "native/discover/functions.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/lists.h"
#include "base/parallel.h"
#include "base/tally.h"
#include "base/text.h"
#include "native/discover/gaps.h"
#include "native/discover/review.h"
#include "native/discover/seeds.h"

namespace rea::native {
namespace {

constexpr int most_rounds = 24;
constexpr int most_sweeps = 4;
constexpr int most_pointer_hops = 3;
// In instructions visited. Real programs take 1 to 4 for each byte of code.
constexpr size_t work_per_byte = 48;
constexpr size_t base_work = 5'000'000;
// The limit on work is checked between batches, so that where it falls does not depend on timing.
constexpr size_t batch_size = 2048;

bool holds_any(const std::vector<Address>& sorted, AddressRange range) {
  const auto found = std::ranges::lower_bound(sorted, range.start);
  return found != sorted.end() && *found < range.end;
}

class Search {
 public:
  Search(Knowledge& knowledge, unsigned jobs, const Progress& progress)
      : knowledge_(knowledge), jobs_(jobs), progress_(progress) {
    for (const Section& section : knowledge.image.sections) {
      if (section.executable) work_limit_ += work_per_byte * section.bytes.size();
    }
    for (const auto& [entry, start] : knowledge.starts) pending_.push_back(entry);
  }

  Functions run() {
    settle();
    for (int sweep = 0; sweep < most_sweeps && !is_exhausted(); ++sweep) {
      // Data also points to the labels of functions, so those functions should be found first.
      for (int hop = 0; hop < most_pointer_hops && admit_pointers(addresses_taken_by_code()); ++hop) settle();
      if (sweep == 0 && admit_pointers(addresses_held_in_data())) settle();
      if (!admit_gaps()) break;
      settle();
    }
    Functions functions{.claimed = claimed()};
    if (is_exhausted()) {
      functions.gaps.emplace_back("the search for functions reached its limit on work; the code may be packed");
    } else if (!pending_.empty()) {
      functions.gaps.push_back(fmt::format("the bounds of {} did not settle", counted(pending_.size(), "function")));
    }
    functions.traces = std::move(traces_);
    return functions;
  }

 private:
  bool is_exhausted() const { return work_ > work_limit_; }

  void settle() {
    for (int round = 0; round < most_rounds && !pending_.empty() && !is_exhausted(); ++round) {
      claimed_.reset();
      while (!pending_.empty() && !is_exhausted()) trace_wave();
      sort_unique(traced_);
      infer_no_return();
      review_starts();
      queue_stale_traces();
      traced_.clear();
    }
  }

  void trace_wave() {
    std::vector<Address> wave = std::exchange(pending_, {});
    sort_unique(wave);
    std::erase_if(wave, [&](Address entry) { return !is_function(entry); });
    if (wave.size() > batch_size) progress_("tracing functions");
    Tally tally(progress_, "tracing functions", wave.size());
    for (size_t first = 0; first < wave.size() && !is_exhausted(); first += batch_size) {
      const auto batch = std::span(wave).subspan(first, std::min(batch_size, wave.size() - first));
      std::vector<Trace> traces(batch.size());
      parallel_for(batch.size(), jobs_, [&](size_t i) { traces[i] = trace_function(knowledge_, batch[i]); });
      for (size_t i = 0; i < batch.size(); ++i) accept(batch[i], std::move(traces[i]));
      tally.add(batch.size());
    }
  }

  bool is_function(Address entry) const {
    const Start* start = knowledge_.start_at(entry);
    return start != nullptr && start->standing != Standing::fragment;
  }

  void accept(Address entry, Trace trace) {
    work_ += trace.work;
    const Start& start = knowledge_.starts.at(entry);
    const bool is_guess = start.standing == Standing::guessed;
    if (is_guess && trace.shape != Shape::function) return withdraw(entry);
    // Calls read from data would spread the mistake.
    if (trace.shape != Shape::garbage || start.confidence == Confidence::observed) {
      for (const Transfer& transfer : trace.transfers) {
        const bool is_call = transfer.kind == Transfer::Kind::call;
        propose(transfer.to, is_call ? FunctionOrigin::call : FunctionOrigin::tail_call,
                std::max(start.confidence, Confidence::derived), transfer.is_thumb);
      }
      if (trace.next_function) propose_from_gap(*trace.next_function);
    }
    if (jumps_to_uncertain_start(knowledge_, trace)) jumpers_.push_back(entry);
    traces_.insert_or_assign(traces_.end(), entry, std::move(trace));
    traced_.push_back(entry);
  }

  void propose_from_gap(Address entry) {
    propose(entry, FunctionOrigin::gap, Confidence::inferred, knowledge_.is_thumb_at(entry));
  }

  void propose(Address entry, FunctionOrigin origin, Confidence confidence, bool is_thumb) {
    if (knowledge_.removed.contains(entry.value)) return;
    const bool is_call = origin == FunctionOrigin::call;
    knowledge_.has_thumb |= is_thumb && origin != FunctionOrigin::pointer;
    is_thumb = knowledge_.image.is_all_thumb || (is_thumb && knowledge_.has_thumb);
    if (Start* known = knowledge_.starts.find(entry)) {
      Start& start = *known;
      start.origin = std::min(start.origin, origin);
      start.is_pointed_to |= origin == FunctionOrigin::pointer;
      if (!is_call) return;
      start.confidence = std::min(start.confidence, confidence);
      const Standing before = std::exchange(start.standing, Standing::certain);
      const bool was_misread = before != Standing::certain && std::exchange(start.is_thumb, is_thumb) != is_thumb;
      if (before == Standing::fragment || was_misread) pending_.push_back(entry);
      if (before != Standing::certain) promoted_.push_back(entry);
      return;
    }
    const Territory territory = knowledge_.territory_of(entry);
    if (territory.bytes.empty() || range_holding(knowledge_.data_in_code, entry) != nullptr) return;
    if (!is_call && (territory.is_listed || knowledge_.withdrawn.contains(entry.value))) return;
    Start start{.standing = is_call ? Standing::certain : Standing::guessed,
                .origin = origin,
                .confidence = is_call ? confidence : Confidence::inferred,
                .end = territory.is_listed ? territory.range.end : entry,
                .is_pointed_to = origin == FunctionOrigin::pointer,
                .is_thumb = is_thumb};
    if (const auto stub = knowledge_.linkage.stub_at(entry, knowledge_.decoder)) start = stub_start(knowledge_, *stub);
    if (start.returns != Returns::maybe) changed_.push_back(entry);
    knowledge_.starts[entry] = std::move(start);
    pending_.push_back(entry);
    added_.push_back(entry);
  }

  void withdraw(Address entry) {
    Start& start = knowledge_.starts.at(entry);
    if (start.standing == Standing::listed) {
      start.standing = Standing::fragment;
      start.returns = Returns::maybe;
    } else {
      knowledge_.starts.erase(entry);
      knowledge_.withdrawn.insert(entry.value);
    }
    traces_.erase(entry);
    changed_.push_back(entry);
  }

  void review_starts() {
    sort_unique(jumpers_);
    jumpers_ = gathered_in_parallel<Address>(jumpers_.size(), jobs_, [&](size_t number, std::vector<Address>& kept) {
      const auto trace = traces_.find(jumpers_[number]);
      if (trace != traces_.end() && jumps_to_uncertain_start(knowledge_, trace->second)) kept.push_back(trace->first);
    });
    const Review review = review_uncertain_starts(knowledge_, traces_, jumpers_, jobs_);
    for (const Address entry : review.functions) {
      knowledge_.starts.at(entry).standing = Standing::certain;
      promoted_.push_back(entry);
    }
    for (const Address entry : review.parts) withdraw(entry);
  }

  void for_each_fresh(auto visit) const {
    for (const Address entry : traced_) {
      if (const auto found = traces_.find(entry); found != traces_.end()) visit(entry, found->second);
    }
  }

  // What `visit(entry, trace, found)` adds for each trace, in their order. A large program is shared among threads.
  template <class Row = Address>
  std::vector<Row> gathered(auto visit) const {
    if (traces_.empty()) return {};
    const size_t count = (traces_.size() / batch_size) + 1;
    const Address first = traces_.begin()->first;
    const uint64_t width = (traces_.rbegin()->first - first) / count;
    std::vector<std::vector<Row>> parts(count);
    parallel_for(count, jobs_, [&](size_t part) {
      const auto end = part + 1 == count ? traces_.end() : traces_.lower_bound(first + ((part + 1) * width));
      for (auto next = traces_.lower_bound(first + (part * width)); next != end; ++next)
        visit(next->first, next->second, parts[part]);
    });
    return concatenated(std::move(parts));
  }

  void infer_no_return() {
    const auto ask = [&](Address entry, const Trace& trace, std::vector<ReturnQuestion>& questions) {
      if (knowledge_.start_at(entry)->returns == Returns::maybe && !knowledge_.given_returns.contains(entry))
        questions.push_back({entry, &trace.return_paths});
    };
    // Late rounds trace a few functions, and if those return, nothing changes for the others.
    if (traced_.size() < traces_.size() / 16) {
      std::vector<ReturnQuestion> fresh;
      for_each_fresh([&](Address entry, const Trace& trace) { ask(entry, trace, fresh); });
      if (never_returning(knowledge_, fresh).empty()) return;
    }
    for (const Address entry : never_returning(knowledge_, gathered<ReturnQuestion>(ask))) {
      knowledge_.starts.at(entry).returns = Returns::never;
      changed_.push_back(entry);
    }
  }

  void queue_stale_traces() {
    const size_t known_references = knowledge_.referenced.size();
    collect_referenced_data();
    if (added_.empty() && changed_.empty() && promoted_.empty() && knowledge_.referenced.size() == known_references)
      return;
    for (auto* addresses : {&added_, &changed_, &promoted_}) std::ranges::sort(*addresses);
    const std::vector<Address> stale = gathered([&](Address entry, const Trace& trace, std::vector<Address>& found) {
      if (is_stale(entry, trace)) found.push_back(entry);
    });
    pending_.insert(pending_.end(), stale.begin(), stale.end());
    for (auto* addresses : {&added_, &changed_, &promoted_}) addresses->clear();
  }

  bool is_stale(Address entry, const Trace& trace) const {
    const auto has_changed = [&](Address start) { return std::ranges::binary_search(changed_, start); };
    const auto is_promoted = [&](Address start) { return std::ranges::binary_search(promoted_, start); };
    const auto holds_new_start = [&](AddressRange range) {
      return holds_any(added_, {range.start == entry ? entry + 1 : range.start, range.end});
    };
    const auto is_too_long = [&](AddressRange table) {
      return holds_any(knowledge_.referenced, {table.start + 1, table.end});
    };
    if (std::ranges::any_of(trace.absorbed, is_promoted) || std::ranges::any_of(trace.ranges, holds_new_start) ||
        std::ranges::any_of(trace.guessed_tables, is_too_long))
      return true;
    const auto is_misjudged = [&](const Transfer& t) { return t.kind != Transfer::Kind::call && has_changed(t.to); };
    return !changed_.empty() &&
           (std::ranges::any_of(trace.assumed_to_return, has_changed) ||
            std::ranges::any_of(trace.transfers, is_misjudged) || std::ranges::any_of(trace.neighbours, has_changed));
  }

  // A case that cannot happen leads to any code at all, where the register that holds the table stands for
  // something else.
  bool is_through_stale_base(const Trace& trace, const Reference& reference) const {
    const auto holds = [&](AddressRange table) { return table.contains(reference.to); };
    const bool may_be_next_table = reference.kind == ReferenceKind::address && reference.to.value % 4 == 0;
    return knowledge_.decoder.convention().builds_addresses && !may_be_next_table &&
           std::ranges::any_of(trace.guessed_tables, holds);
  }

  // Only what lies inside a guessed table matters. Older traces are read again only for a table that is new.
  void collect_referenced_data() {
    std::vector<AddressRange> fresh;
    for_each_fresh([&](Address, const Trace& trace) {
      for (const AddressRange& table : trace.guessed_tables)
        std::ranges::copy(uncovered(table, guessed_tables_), std::back_inserter(fresh));
    });
    fresh = merged(std::move(fresh));
    guessed_tables_.insert(guessed_tables_.end(), fresh.begin(), fresh.end());
    guessed_tables_ = merged(std::move(guessed_tables_));
    if (guessed_tables_.empty()) return;
    const auto collect = [&](const RangeSet& tables, const Trace& trace, std::vector<Address>& found) {
      const AddressRange extent{tables.front().start, tables.back().end};
      for (const Reference& reference : trace.references) {
        if (extent.contains(reference.to) && range_holding(tables, reference.to) != nullptr &&
            !is_through_stale_base(trace, reference))
          found.push_back(reference.to);
      }
    };
    auto& referenced = knowledge_.referenced;
    if (!fresh.empty()) {
      const auto found = gathered([&](Address, const Trace& trace, auto& part) { collect(fresh, trace, part); });
      referenced.insert(referenced.end(), found.begin(), found.end());
    }
    if (fresh != guessed_tables_)
      for_each_fresh([&](Address, const Trace& trace) { collect(guessed_tables_, trace, referenced); });
    sort_unique(referenced);
  }

  const RangeSet& claimed() {
    if (claimed_) return *claimed_;
    std::vector<AddressRange> ranges = gathered<AddressRange>([](Address, const Trace& trace, auto& found) {
      found.insert(found.end(), trace.ranges.begin(), trace.ranges.end());
      found.insert(found.end(), trace.data.begin(), trace.data.end());
    });
    ranges.insert(ranges.end(), knowledge_.data_in_code.begin(), knowledge_.data_in_code.end());
    return claimed_.emplace(merged(std::move(ranges)));
  }

  std::vector<Address> addresses_taken_by_code() const {
    return gathered([&](Address, const Trace& trace, std::vector<Address>& addresses) {
      for (const Reference& reference : trace.references) {
        const bool is_sure = reference.kind == ReferenceKind::address && reference.confidence != Confidence::inferred;
        const Slot* slot = is_sure ? knowledge_.linkage.slot_at(reference.to) : nullptr;
        if (is_sure) addresses.push_back(slot != nullptr ? slot->definition.value_or(reference.to) : reference.to);
      }
    });
  }

  // Relocations among the code are operands, and come with their instructions.
  std::vector<Address> addresses_held_in_data() const {
    std::vector<Address> addresses;
    for (const Relocation& relocation : knowledge_.image.relocations) {
      if (!knowledge_.image.is_executable(relocation.slot)) addresses.push_back(relocation.target);
    }
    return addresses;
  }

  // A pointer to code that no function has is the start of one. A pointer into a function is one of its labels.
  bool admit_pointers(const std::vector<Address>& targets) {
    const RangeSet& taken = claimed();
    for (const Address pointer : targets) {
      const Address target = untagged(knowledge_.image, pointer);
      // An even address among Thumb code is that of data.
      if (target == pointer && knowledge_.is_thumb_at(target)) continue;
      const Section* section = knowledge_.image.section_at(target);
      if (section == nullptr || !section->executable) continue;
      if (knowledge_.start_at(target) != nullptr ||
          (section->role == SectionRole::code && range_holding(taken, target) == nullptr))
        propose(target, FunctionOrigin::pointer, Confidence::inferred, target != pointer);
    }
    return !pending_.empty();
  }

  bool admit_gaps() {
    const RangeSet& taken = claimed();
    RangeSet gaps = find_gaps(knowledge_, taken, jobs_);
    std::erase_if(gaps, [&](AddressRange gap) {
      return std::ranges::binary_search(swept_, gap) || knowledge_.territory_of(gap.start).is_listed;
    });
    swept_.insert(swept_.end(), gaps.begin(), gaps.end());
    std::ranges::sort(swept_);
    for (size_t first = 0; first < gaps.size() && !is_exhausted(); first += batch_size) {
      std::vector<Sweep> sweeps(std::min(batch_size, gaps.size() - first));
      parallel_for(sweeps.size(), jobs_, [&](size_t i) { sweeps[i] = sweep_gap(knowledge_, gaps[first + i], taken); });
      for (const Sweep& sweep : sweeps) {
        work_ += sweep.work;
        for (const Address entry : sweep.functions) propose_from_gap(entry);
      }
    }
    return !pending_.empty();
  }

  Knowledge& knowledge_;
  unsigned jobs_;
  const Progress& progress_;
  std::map<Address, Trace> traces_;
  std::optional<RangeSet> claimed_;  // by those traces
  std::vector<Address> pending_;
  std::vector<Address> traced_;  // in this round
  std::vector<Address> jumpers_;
  RangeSet guessed_tables_;  // of any trace so far
  // Since traces were last checked: new starts, those withdrawn or found not to return, and those made certain.
  std::vector<Address> added_;
  std::vector<Address> changed_;
  std::vector<Address> promoted_;
  std::vector<AddressRange> swept_;
  size_t work_ = 0;
  size_t work_limit_ = base_work;
};

}  // namespace

Functions find_functions(Knowledge& knowledge, unsigned jobs, const Progress& progress) {
  return Search(knowledge, jobs, progress).run();
}

}  // namespace rea::native

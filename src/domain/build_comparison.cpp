#include "domain/build_comparison.h"

#include <algorithm>
#include <set>

#include "domain/made_up_names.h"

namespace rea {
namespace {

constexpr uint32_t none = Matching::none;

class Comparer {
 public:
  Comparer(const BuildPrint& left, const BuildPrint& right, const std::stop_token& stop)
      : left_(left.functions),
        right_(right.functions),
        matching_(match_functions(left, right, stop)),
        is_source_(right.is_source) {
    std::set<std::string_view> known;
    for (const LooseData& data : left.loose_data) known.insert(data.digest);
    for (const LooseData& data : right.loose_data) {
      if (known.contains(data.digest)) continue;
      result_.loose_changes.push_back({data.start, data.end});
      doubtful_.insert(data.end);
    }
  }

  BuildComparison run() && {
    pair_globals();
    std::vector<FunctionChange>& rows = result_.functions;
    for (uint32_t one = 0; one < left_.size(); ++one) {
      const Fingerprint& print = left_[one];
      const ChangeStatus alone = matching_.left.is_in_doubt[one] ? ChangeStatus::unknown : ChangeStatus::removed;
      rows.push_back(matching_.left.partner[one] != none ? compare(one)
                                                         : FunctionChange{.status = alone,
                                                                          .left = print.address,
                                                                          .name = print.name,
                                                                          .size = print.size,
                                                                          .member = print.member,
                                                                          .line = print.line});
    }
    for (uint32_t other = 0; other < right_.size(); ++other) {
      const Fingerprint& print = right_[other];
      const ChangeStatus alone = matching_.right.is_in_doubt[other] ? ChangeStatus::unknown : ChangeStatus::added;
      if (matching_.right.partner[other] == none)
        rows.push_back({.status = alone,
                        .right = print.address,
                        .name = print.name,
                        .size = print.size,
                        .member = print.member,
                        .line = print.line});
    }
    std::ranges::stable_sort(rows, {}, rank);
    return std::move(result_);
  }

 private:
  // A function that only shares a table or a variable with a change comes after those that are new or gone.
  static std::tuple<ChangeStatus, bool, uint64_t> rank(const FunctionChange& row) {
    const bool is_indirect =
        row.differs && (row.differs->front() == Difference::data || row.differs->front() == Difference::globals);
    return {is_indirect ? ChangeStatus::removed : row.status, is_indirect, row.similarity.value_or(0)};
  }

  bool has_twin(uint32_t one) const {
    const uint32_t other = matching_.left.partner[one];
    return other != none && left_[one].parts[0] == right_[other].parts[0] &&
           left_[one].globals.size() == right_[other].globals.size();
  }

  using Pair = std::pair<Address, Address>;

  // How many functions use the second address where they used the first.
  std::map<Pair, unsigned> count_votes() const {
    std::map<Pair, unsigned> votes;
    for (uint32_t one = 0; one < left_.size(); ++one) {
      std::set<Pair> pairs;
      for (size_t place = 0; has_twin(one) && place < left_[one].globals.size(); ++place)
        pairs.emplace(left_[one].globals[place], right_[matching_.left.partner[one]].globals[place]);
      for (const Pair& pair : pairs) ++votes[pair];
    }
    return votes;
  }

  // An address goes with the one that most functions use in its place, if that is true both ways. Neighbours move
  // together, so they have a say too, and one that moved otherwise than those on both sides is another variable.
  void pair_globals() {
    constexpr size_t most_neighbours = 3;
    constexpr uint64_t least_sure_shift = 16;
    const std::map<Pair, unsigned> counted = count_votes();
    const std::vector<std::pair<Pair, unsigned>> votes(counted.begin(), counted.end());
    const auto shift = [](const Pair& pair) { return pair.second - pair.first; };
    std::vector<std::pair<unsigned, Pair>> ranked;
    for (size_t place = 0; const auto& [pair, count] : votes) {
      unsigned score = 2 * count;
      for (size_t near = place - std::min(place, most_neighbours);
           near <= place + most_neighbours && near < votes.size(); ++near)
        score += shift(votes[near].first) == shift(pair) ? 1 : 0;
      ranked.emplace_back(score, pair);
      ++place;
    }
    std::ranges::sort(ranked, std::greater());
    std::map<Address, Address> chosen;
    std::set<Address> taken;
    for (const auto& [score, pair] : ranked) {
      if (!chosen.contains(pair.first) && taken.insert(pair.second).second) chosen.insert(pair);
    }
    // In text, a variable moves a little whenever a name before it grows.
    if (is_source_) return void(result_.globals = std::move(chosen));
    const std::vector<Pair> pairs(chosen.begin(), chosen.end());
    for (size_t place = 0; place < pairs.size(); ++place) {
      const bool is_odd = place != 0 && place + 1 < pairs.size() &&
                          shift(pairs[place - 1]) == shift(pairs[place + 1]) &&
                          shift(pairs[place]) != shift(pairs[place - 1]);
      if (!is_odd) result_.globals.insert(pairs[place]);
      // A step of a few bytes that nothing else took may as well be a changed number.
      const auto shares = [&](size_t other) {
        return other < pairs.size() && shift(pairs[other]) == shift(pairs[place]);
      };
      const bool is_small = shift(pairs[place]) + least_sure_shift < 2 * least_sure_shift;
      if (shift(pairs[place]) != 0 && is_small && counted.at(pairs[place]) == 1 && !shares(place - 1) &&
          !shares(place + 1))
        doubtful_.insert(pairs[place].second);
    }
  }

  FunctionChange compare(uint32_t one) const {
    const Fingerprint& before = left_[one];
    const Fingerprint& after = right_[matching_.left.partner[one]];
    const bool is_named_after = !is_made_up_name(after.name) || is_made_up_name(before.name);
    FunctionChange row{ChangeStatus::unchanged, before.address, after.address,
                       is_named_after ? after.name : before.name};
    std::tie(row.member, row.line) = std::tie(after.member, after.line);
    std::vector<Difference> differs;
    for (size_t part = 0; part < before.parts.size(); ++part) {
      const bool follows = static_cast<Difference>(part) == Difference::constants && !differs.empty();
      if (before.parts[part] != after.parts[part] && !follows) differs.push_back(static_cast<Difference>(part));
    }
    if (differs.empty() && before.digest != after.digest) differs.push_back(Difference::instructions);
    const auto is_doubtful = [&](Address address) { return doubtful_.contains(address); };
    bool is_known = before.is_whole && after.is_whole && std::ranges::none_of(after.globals, is_doubtful) &&
                    std::ranges::none_of(after.tables, is_doubtful);
    if (differs.empty() || differs.front() != Difference::instructions) {
      const auto corresponds = [&](uint32_t callee, uint32_t other) {
        const bool are_alone = matching_.left.partner[callee] == none && matching_.right.partner[other] == none;
        is_known &= !are_alone;  // identical ones would have been paired
        return are_alone || matching_.left.partner[callee] == other;
      };
      const auto is_same_global = [&](Address global, Address other) {
        const auto pair = result_.globals.find(global);
        return pair != result_.globals.end() && pair->second == other;
      };
      if (!std::ranges::equal(before.functions, after.functions, corresponds)) differs.push_back(Difference::callees);
      if (!std::ranges::equal(before.globals, after.globals, is_same_global)) differs.push_back(Difference::globals);
    }
    if (!is_known) row.status = ChangeStatus::unknown;
    if (differs.empty()) return row;
    row.status = ChangeStatus::changed;
    row.differs = std::move(differs);
    row.similarity = std::min<uint64_t>(matching_.similarity[one], 99);
    row.matched_by = matching_.basis[one];
    return row;
  }

  const std::vector<Fingerprint>& left_;
  const std::vector<Fingerprint>& right_;
  const Matching matching_;
  const bool is_source_;
  std::set<Address> doubtful_;  // on the right: what moved alone, and the end of data that changed
  BuildComparison result_;
};

}  // namespace

BuildComparison compare_builds(const BuildPrint& left, const BuildPrint& right, const std::stop_token& stop) {
  return Comparer(left, right, stop).run();
}

}  // namespace rea

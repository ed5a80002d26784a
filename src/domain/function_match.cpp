// Sure pairs come first: a name or a shape that each build has once. A sure pair gives more, since identical
// functions call corresponding functions at each place. The rest are paired where each is the other's best by a
// clear margin, on three kinds of sign: what they hold, their paired callers and callees, and their paired
// neighbours in the file. Each pair strengthens the signs for others, so the bar is lowered only when none clears it.

#include "domain/function_match.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/lists.h"

namespace rea {
namespace {

constexpr uint32_t none = Matching::none;
constexpr size_t most_sharing_feature = 24;
constexpr size_t most_by_features = 12;
constexpr size_t most_of_neighbour = 48;
constexpr size_t nearest_in_file = 6;
constexpr int most_rounds = 12;
constexpr double landmark_weight = 4;

struct Bar {
  double score, margin;
};
constexpr std::array<Bar, 5> bars{{{0.75, 0.10}, {0.6, 0.08}, {0.5, 0.06}, {0.42, 0.05}, {0.34, 0.05}}};
constexpr double least_for_doubt = 0.34;

struct Weighted {
  uint32_t feature;
  float weight;
};

struct Build {
  explicit Build(const BuildPrint& print)
      : functions(print.functions),
        partner(functions.size(), none),
        callees(functions.size()),
        callers(functions.size()) {
    for (uint32_t number = 0; number < functions.size(); ++number) {
      callees[number] = functions[number].functions;
      sort_unique(callees[number]);
      for (const uint32_t callee : callees[number]) callers[callee].push_back(number);
    }
  }

  bool is_free(uint32_t number) const { return number < partner.size() && partner[number] == none; }

  const std::vector<Fingerprint>& functions;
  std::vector<uint32_t> partner;
  std::vector<std::vector<uint32_t>> callees, callers;
  std::vector<std::vector<Weighted>> content;
  std::vector<uint32_t> paired_before, paired_after;  // the nearest in the file
};

class Matcher {
 public:
  Matcher(const BuildPrint& left, const BuildPrint& right, const std::stop_token& stop)
      : left_(left), right_(right), stop_(stop), basis_(left.functions.size()) {}

  Matching run() && {
    pair_unique(MatchBasis::name,
                [](const Fingerprint& print) { return print.own_name ? std::string_view(*print.own_name) : ""; });
    pair_unique(MatchBasis::identical, [](const Fingerprint& print) { return std::string_view(print.digest); });
    follow_sure_pairs();
    weigh_features();
    for (const Bar& bar : bars) {
      for (int round = 0; round < most_rounds && pair_best(bar); ++round) follow_sure_pairs();
    }
    Matching matching{{left_.partner, std::vector<bool>(left_.partner.size())},
                      {right_.partner, std::vector<bool>(right_.partner.size())},
                      std::move(basis_)};
    for_each_candidate([&](uint32_t one, uint32_t other, double score) {
      if (score >= least_for_doubt) matching.left.is_in_doubt[one] = matching.right.is_in_doubt[other] = true;
    });
    for (uint32_t one = 0; one < left_.partner.size(); ++one)
      matching.similarity.push_back(left_.is_free(one) ? 0
                                                       : static_cast<uint8_t>(100 * likeness(one, left_.partner[one])));
    return matching;
  }

 private:
  bool is_identical(uint32_t one, uint32_t other) const {
    return left_.functions[one].digest == right_.functions[other].digest;
  }

  // Two that the files name differently are not the same, unless they are identical.
  bool are_named_apart(uint32_t one, uint32_t other) const {
    const auto& names = std::tie(left_.functions[one].own_name, right_.functions[other].own_name);
    return std::get<0>(names) && std::get<1>(names) && std::get<0>(names) != std::get<1>(names) &&
           !is_identical(one, other);
  }

  void pair(uint32_t one, uint32_t other, MatchBasis basis) {
    left_.partner[one] = other;
    right_.partner[other] = one;
    basis_[one] = basis;
    unfollowed_.push_back(one);
  }

  void pair_unique(MatchBasis basis, const auto& key_of) {
    std::unordered_map<std::string_view, std::array<std::vector<uint32_t>, 2>> by_key;
    for (size_t side = 0; const Build* build : {&left_, &right_}) {
      for (uint32_t number = 0; number < build->functions.size(); ++number) {
        if (build->is_free(number)) by_key[key_of(build->functions[number])][side].push_back(number);
      }
      ++side;
    }
    for (uint32_t one = 0; one < left_.functions.size(); ++one) {
      const std::string_view key = key_of(left_.functions[one]);
      const auto& [ones, others] = by_key[key];
      if (!key.empty() && left_.is_free(one) && ones.size() == 1 && others.size() == 1) pair(one, others[0], basis);
    }
  }

  // Whether two identical functions call nothing that is paired otherwise.
  bool call_alike(uint32_t one, uint32_t other) const {
    return std::ranges::equal(
        left_.functions[one].functions, right_.functions[other].functions,
        [&](uint32_t a, uint32_t b) { return left_.partner[a] == b || (left_.is_free(a) && right_.is_free(b)); });
  }

  void follow_sure_pairs() {
    // Call sites say more than places in the file, so they all come first.
    for (size_t called = 0, placed = 0; placed < unfollowed_.size();) {
      called < unfollowed_.size() ? follow_calls(unfollowed_[called++]) : follow_order(unfollowed_[placed++]);
    }
    unfollowed_.clear();
  }

  void follow_calls(uint32_t one) {
    const uint32_t other = left_.partner[one];
    if (!is_identical(one, other) || !call_alike(one, other)) return;
    for (size_t place = 0; const uint32_t callee : left_.functions[one].functions) {
      const uint32_t counterpart = right_.functions[other].functions[place++];
      if (left_.is_free(callee) && right_.is_free(counterpart) && !are_named_apart(callee, counterpart))
        pair(callee, counterpart, MatchBasis::call_site);
    }
  }

  void follow_order(uint32_t paired) {
    for (const uint32_t step : {1U, UINT32_MAX}) {
      const uint32_t one = paired + step;
      const uint32_t other = left_.partner[paired] + step;
      if (left_.is_free(one) && right_.is_free(other) && is_identical(one, other) && call_alike(one, other))
        pair(one, other, MatchBasis::identical);
    }
  }

  // A feature says the more, the fewer functions have it.
  void weigh_features() {
    std::unordered_map<uint32_t, uint32_t> holders;
    for (Build* build : {&left_, &right_}) {
      for (const Fingerprint& print : build->functions) {
        std::map<uint32_t, float> counts;
        for (const uint32_t feature : print.features) counts[feature] += 1;
        for (const uint32_t landmark : print.landmarks) counts[landmark] += landmark_weight;
        std::vector<Weighted>& content = build->content.emplace_back();
        for (const auto& [feature, count] : counts) {
          content.push_back({feature, count});
          ++holders[feature];
        }
      }
    }
    const auto total = static_cast<double>(left_.functions.size() + right_.functions.size());
    for (Build* build : {&left_, &right_}) {
      for (uint32_t number = 0; number < build->content.size(); ++number) {
        for (Weighted& row : build->content[number]) {
          row.weight *= static_cast<float>(std::log(1 + total / holders[row.feature]));
          if (build == &right_ && build->is_free(number)) free_holders_[row.feature].push_back(number);
        }
      }
    }
    by_features_.resize(left_.functions.size());
    for (uint32_t one = 0; one < left_.functions.size(); ++one) {
      if (left_.is_free(one)) by_features_[one] = sharing_rare_features(one);
    }
  }

  std::vector<uint32_t> sharing_rare_features(uint32_t one) {
    std::map<uint32_t, double> shared;
    for (const Weighted& row : left_.content[one]) {
      const auto others = free_holders_.find(row.feature);
      if (others == free_holders_.end() || others->second.size() > most_sharing_feature) continue;
      for (const uint32_t other : others->second) shared[other] += row.weight;
    }
    std::vector<std::pair<double, uint32_t>> ranked;
    ranked.reserve(shared.size());
    for (const auto& [other, weight] : shared)
      ranked.emplace_back(-weight / std::sqrt(static_cast<double>(right_.content[other].size())), other);
    std::ranges::sort(ranked);
    std::vector<uint32_t> best;
    for (const auto& row : std::span(ranked).first(std::min(ranked.size(), most_by_features)))
      best.push_back(row.second);
    return best;
  }

  // Dice's coefficient, by weight.
  double likeness(uint32_t one, uint32_t other) {
    const auto [known, is_new] = likeness_.try_emplace(uint64_t{one} << 32 | other);
    if (!is_new) return known->second;
    double shared = 0;
    double total = 0;
    auto next = right_.content[other].begin();
    const auto end = right_.content[other].end();
    for (const Weighted& row : right_.content[other]) total += row.weight;
    for (const Weighted& row : left_.content[one]) {
      total += row.weight;
      while (next != end && next->feature < row.feature) ++next;
      if (next != end && next->feature == row.feature) shared += std::min(row.weight, next->weight);
    }
    return known->second = total == 0 ? 1 : 2 * shared / total;
  }

  // Of the callers and callees that have partners: how many the two share, and how many they have.
  std::pair<double, double> shared_neighbours(uint32_t one, uint32_t other) const {
    double shared = 0;
    double total = 0;
    for (const auto kind : {&Build::callees, &Build::callers}) {
      const std::vector<uint32_t>& others = (right_.*kind)[other];
      for (const uint32_t neighbour : (left_.*kind)[one]) {
        total += left_.is_free(neighbour) ? 0 : 1;
        shared += std::ranges::binary_search(others, left_.partner[neighbour]) ? 2 : 0;
      }
      for (const uint32_t neighbour : others) total += right_.is_free(neighbour) ? 0 : 1;
    }
    return {shared, total};
  }

  // Each side on which the nearest paired functions are partners counts, and more if they are as near.
  double closeness(uint32_t one, uint32_t other) const {
    double found = 0;
    for (const auto side : {&Build::paired_before, &Build::paired_after}) {
      const uint32_t near_one = (left_.*side)[one];
      const uint32_t near_other = (right_.*side)[other];
      if (near_one == none ? near_other == none : left_.partner[near_one] == near_other)
        found += near_one - one == near_other - other ? 0.5 : 0.35;
    }
    return found;
  }

  double score(uint32_t one, uint32_t other) {
    const auto [shared, total] = shared_neighbours(one, other);
    // A few neighbours say less than many.
    const double graph_weight = 0.5 * total / (total + 2);
    const double graph = total == 0 ? 0 : shared / total;
    return (0.55 * likeness(one, other) + graph_weight * graph + 0.2 * closeness(one, other)) / (0.75 + graph_weight);
  }

  std::vector<uint32_t> candidates_for(uint32_t one) const {
    std::vector<uint32_t> found = by_features_[one];
    for (const auto& [kind, reverse] :
         {std::pair(&Build::callees, &Build::callers), std::pair(&Build::callers, &Build::callees)}) {
      const std::vector<uint32_t>& neighbours = (left_.*kind)[one];
      for (const uint32_t neighbour : std::span(neighbours).first(std::min(neighbours.size(), most_of_neighbour))) {
        if (left_.is_free(neighbour)) continue;
        const std::vector<uint32_t>& others = (right_.*reverse)[left_.partner[neighbour]];
        if (others.size() <= most_of_neighbour) found.insert(found.end(), others.begin(), others.end());
      }
    }
    const uint32_t before = left_.paired_before[one];
    const uint32_t after = left_.paired_after[one];
    const uint32_t first = before == none ? UINT32_MAX : left_.partner[before];
    const uint32_t last = after == none ? static_cast<uint32_t>(right_.partner.size()) : left_.partner[after];
    for (uint32_t step = 1; step <= nearest_in_file; ++step) found.insert(found.end(), {first + step, last - step});
    std::erase_if(found, [&](uint32_t other) { return !right_.is_free(other) || are_named_apart(one, other); });
    sort_unique(found);
    return found;
  }

  void for_each_candidate(const auto& visit) {
    for (Build* build : {&left_, &right_}) {
      const auto count = static_cast<uint32_t>(build->partner.size());
      build->paired_before.assign(count, none);
      build->paired_after.assign(count, none);
      for (uint32_t at = 1; at < count; ++at) {
        build->paired_before[at] = build->is_free(at - 1) ? build->paired_before[at - 1] : at - 1;
        build->paired_after[count - 1 - at] = build->is_free(count - at) ? build->paired_after[count - at] : count - at;
      }
    }
    for (uint32_t one = 0; one < left_.partner.size(); ++one) {
      throw_if_cancelled(stop_);
      for (const uint32_t other : left_.is_free(one) ? candidates_for(one) : std::vector<uint32_t>())
        visit(one, other, score(one, other));
    }
  }

  bool pair_best(const Bar& bar) {
    struct Best {
      uint32_t which = none;
      double score = 0, runner_up = 0;

      void offer(uint32_t candidate, double offered) {
        runner_up = std::max(runner_up, std::min(score, offered));
        if (offered > score) std::tie(which, score) = std::pair(candidate, offered);
      }
    };
    std::vector<Best> for_left(left_.partner.size());
    std::vector<Best> for_right(right_.partner.size());
    for_each_candidate([&](uint32_t one, uint32_t other, double score) {
      for_left[one].offer(other, score);
      for_right[other].offer(one, score);
    });
    for (uint32_t one = 0; one < for_left.size(); ++one) {
      const Best& best = for_left[one];
      if (best.score < bar.score || for_right[best.which].which != one) continue;
      if (best.score - std::max(best.runner_up, for_right[best.which].runner_up) >= bar.margin)
        pair(one, best.which, is_identical(one, best.which) ? MatchBasis::identical : MatchBasis::similarity);
    }
    return !unfollowed_.empty();
  }

  Build left_, right_;
  const std::stop_token& stop_;
  std::vector<MatchBasis> basis_;
  std::vector<uint32_t> unfollowed_;
  std::unordered_map<uint32_t, std::vector<uint32_t>> free_holders_;  // of each feature, on the right
  std::vector<std::vector<uint32_t>> by_features_;
  std::unordered_map<uint64_t, double> likeness_;
};

}  // namespace

Matching match_functions(const BuildPrint& left, const BuildPrint& right, const std::stop_token& stop) {
  return Matcher(left, right, stop).run();
}

}  // namespace rea

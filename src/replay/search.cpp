#include "replay/search.h"

#include <fmt/core.h>

#include "base/text.h"
#include "replay/minimise.h"

namespace rea::replay {
namespace {

using Finding = Trial::Finding;

// In instructions.
constexpr uint64_t work_for_each_case = 1500, work_for_minimising = 10'000'000;
constexpr uint64_t least_coverage_percent = 80, least_cases = 20, most_doubts = 5;

constexpr std::string_view faults = "the original faults";

std::string cause_of(const Trial& trial) {
  if (!trial.why.empty()) return trial.why;
  return std::string(trial.original.stop.status == RunStatus::limit_reached ? "the original does not end in time"
                                                                            : faults);
}

}  // namespace

void Search::try_case(const Case& inputs, Origin origin) {
  if (!tried_.insert(inputs.hash()).second) return;
  Trial trial = judge_.run(inputs, origin, &explorer_);
  const Outcome& original = trial.original;
  explorer_.learn(inputs, original, trial.candidate ? &*trial.candidate : nullptr);
  if (original.stop.status == RunStatus::unsupported) unsupported_ = original.stop.reason;
  if (trial.finding == Finding::set_aside) {
    ++set_aside_;
    const std::string cause = cause_of(trial);
    if (std::has_single_bit(++causes_[cause]) && cause == faults)
      typical_fault_ = Report(runner_.world, inputs, original).reason();
    return;
  }
  blocks_.add(trial.blocks);
  unmodelled_.add(runner_.world, original);
  has_seen_effect_ |=
      !original.result.empty() || !original.lines.empty() || !original.heap.empty() || !original.calls.empty();
  if (trial.finding != Finding::different) ++(trial.finding == Finding::doubtful ? doubted_ : agreed_);
  if (trial.finding != Finding::same)
    (trial.finding == Finding::doubtful ? doubtful_ : different_) = {inputs, std::move(trial), origin};
}

void Search::run(std::span<const std::pair<Case, Origin>> first, uint64_t most_cases) {
  for (const auto& [inputs, origin] : first) {
    if (!different_) try_case(inputs, origin);
  }
  const uint64_t start = runner_.work, allowance = most_cases * work_for_each_case;
  const auto has_work_left = [&] {
    return runner_.work - start < allowance || (runner_.work - start < 2 * allowance && is_poorly_covered());
  };
  // Where there are few inputs, most that are made have been tried.
  uint64_t made = 0;
  for (; made < 3 * most_cases && tried_.size() < most_cases + first.size() && has_work_left() && !different_ &&
         doubted_ < most_doubts;
       ++made)
    try_case(explorer_.next(), Origin::made);
  has_run_out_of_inputs_ = made > 2 * least_cases && made > 2 * tried_.size();
}

Counterexample Search::simplest(Witness witness) {
  World& world = runner_.world;
  const uint64_t last_work = runner_.work + work_for_minimising;
  const Finding finding = witness.trial.finding;
  const Case inputs = minimised(witness.inputs, type_, world.words, [&](const Case& next) {
    return runner_.work < last_work && judge_.run(next, witness.origin).finding == finding;
  });
  Counterexample example{case_inputs(inputs, type_, world)};
  // Not every NaN or wild pointer can be written.
  const Case replayed = read_case(example, type_, world);
  Trial trial = judge_.run(replayed, witness.origin);
  const bool survives = trial.finding == finding;
  if (!survives) trial = judge_.run(inputs, witness.origin);
  if (!survives)
    judge_.limitations.insert("the counterexample depends on bits that cannot be written, and may not replay");
  const uint64_t place = trial.difference->places[0];
  const auto is_its_line = [&](const Line& line) { return place - line.address < Line::size; };
  if (trial.difference->kind == DifferenceKind::memory && world.memory.is_in(Memory::Kind::image, place) &&
      std::ranges::none_of(trial.candidate->lines, is_its_line))
    judge_.limitations.insert(
        "a variable is shared with the original only if it is declared by the target's name for it");
  judge_.comparer.describe(*trial.difference, survives ? replayed : inputs, trial.original, *trial.candidate, example);
  return example;
}

bool Search::is_poorly_covered() const { return 100 * blocks_.covered() < least_coverage_percent * blocks_.total(); }

std::optional<std::string> Search::why_unknown() const {
  if (doubtful_) return doubtful_->trial.difference->doubt;
  if (unsupported_) return unsupported_;
  const auto commonest = std::ranges::max_element(causes_, {}, [](const auto& cause) { return cause.second; });
  std::string aside =
      causes_.empty() ? "" : fmt::format("; on {}, {}", counted(commonest->second, "case"), commonest->first);
  if (aside.ends_with(faults)) aside += ", as when " + typical_fault_;
  if (agreed_ == 0 || (agreed_ < least_cases && (agreed_ < set_aside_ || !has_run_out_of_inputs_)))
    return fmt::format("only {} could be compared{}", counted(agreed_, "case"), aside);
  if (is_poorly_covered())
    return fmt::format("only {} of {} blocks were reached, so give cases that reach the others{}", blocks_.covered(),
                       blocks_.total(), aside);
  if (const auto unset = causes_.find(std::string(depends_on_junk)); unset != causes_.end() && unset->second > agreed_)
    return unset->first;
  if (!has_seen_effect_)
    return "nothing could be compared: it wrote and called nothing, and its signature has no result";
  return std::nullopt;
}

void Search::conclude(Answer<Verification>& answer, const std::optional<std::string>& why_never_agrees) {
  Verification& data = answer.data;
  const std::vector<Address> never_reached = blocks_.never_reached();
  data.cases = agreed_ + (different_ ? 1 : 0);
  data.cases_set_aside = set_aside_ + doubted_;
  data.blocks_total = blocks_.total();
  data.blocks_covered = blocks_.covered();
  if (!different_) data.reason = why_never_agrees ? why_never_agrees : why_unknown();
  data.verdict = different_ ? Verdict::differs : data.reason ? Verdict::unknown : Verdict::agrees;
  if (different_ || doubtful_) data.counterexample = simplest(std::move(different_ ? *different_ : *doubtful_));
  unmodelled_.declare(answer.coverage);
  answer.limitations.insert(answer.limitations.end(), judge_.limitations.begin(), judge_.limitations.end());
  if (different_) return;

  data.blocks_never_reached = never_reached;
  if (!never_reached.empty())
    answer.coverage.add_gap(counted(never_reached.size(), "block") + " never ran in a case that counts");
  for (const std::string& gap : judge_.comparer.gaps) answer.coverage.add_gap(gap);
  if (data.verdict == Verdict::unknown) answer.coverage.mark_unknown("no verdict was reached");
  if (data.verdict == Verdict::agrees)
    answer.limitations.emplace_back("agreement on these cases is evidence, not proof");
}

}  // namespace rea::replay

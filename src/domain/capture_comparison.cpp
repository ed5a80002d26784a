#include "domain/capture_comparison.h"

#include <fmt/core.h>

#include "base/error.h"
#include "domain/line_diff.h"

namespace rea {
namespace {

using enum Likeness;

struct Run {
  Capture data;
  RawCapture raw;
  RunNormalizer normalizer;

  static Run of(const Evidence& evidence, const Normalization& rules) {
    const auto refusal = [&](const std::string& problem) {
      return Error(ErrorCode::invalid_request, short_id(evidence.id()) + ' ' + problem,
                   "Give the Evidence ids of two capture_process results.");
    };
    if (evidence.operation() != capture_tool) throw refusal(fmt::format("is from {}", evidence.operation()));
    Capture data;
    RawCapture raw;
    try {
      data = from_json<Capture>(evidence.data());
      raw = from_json<RawCapture>(evidence.record().at("raw_result"));
    } catch (const std::exception&) {
      throw refusal("is not in the form that rea records");
    }
    RunNormalizer normalizer(raw, rules);
    return {std::move(data), std::move(raw), std::move(normalizer)};
  }
};

struct Verdict {
  Likeness status = unchanged;
  std::optional<std::string> note;
  Divergence divergence;
  std::vector<std::string> diff;
};

constexpr std::string_view cut_short = "a run was cut short";

// The bytes that are known of a stream or a file, line by line.
struct Lines {
  std::string bytes;
  bool is_whole;
  size_t at = 0;

  Lines(const Written& content, bool has_ended)
      : bytes(content.start.bytes()), is_whole(has_ended && bytes.size() == content.size) {}

  // With its newline. Empty at the end.
  std::string_view next() {
    const size_t start = std::exchange(at, std::min(bytes.find('\n', at), bytes.size() - 1) + 1);
    at = std::min(at, bytes.size());
    return std::string_view(bytes).substr(start, at - start);
  }
  bool may_go_on(std::string_view line) const { return !is_whole && !line.ends_with('\n'); }
};

size_t common_length(std::string_view one, std::string_view other) {
  return std::ranges::mismatch(one, other).in1 - one.begin();
}

Observed<std::string> excerpt(std::string_view line, size_t at) {
  constexpr size_t reach = 60;
  if (line.empty()) return {};
  size_t start = std::min(at - std::min(at, reach), line.size() - 1);
  for (int step = 0; step < 3 && start > 0 && (line[start] & 0xc0) == 0x80; ++step) --start;
  return in_quotes((start > 0 ? "…" : "") + shortened(line.substr(start), 2 * reach));
}

class Comparer {
 public:
  Comparer(const Run& left, const Run& right, const Normalization& rules) : left_(left), right_(right), rules_(rules) {}

  Verdict compare(Dimension dimension) {
    const bool left_ended = left_.raw.ran_to_its_end, right_ended = right_.raw.ran_to_its_end;
    if (dimension == Dimension::exit) return exits();
    if (dimension == Dimension::stdout) return contents(left_.raw.stdout, left_ended, right_.raw.stdout, right_ended);
    if (dimension == Dimension::stderr) return contents(left_.raw.stderr, left_ended, right_.raw.stderr, right_ended);
    if (!left_ended || !right_ended) return {unknown, std::string(cut_short)};
    return dimension == Dimension::files ? files() : processes();
  }

  // How many lines or names each rule made equal.
  const std::map<std::string, uint64_t>& normalized() const { return normalized_; }

 private:
  // Normalising may also part two lines, as when a fixed time falls within one of the runs.
  bool are_alike(std::string_view one, std::string_view other) {
    if (one == other) return true;
    std::set<std::string> used;
    if (left_.normalizer.normalized(one, &used) != right_.normalizer.normalized(other, &used)) return false;
    for (const std::string& rule : used) ++normalized_[rule];
    return true;
  }

  Verdict exits() const {
    const ProcessEnd one{left_.data.exit_status, left_.data.signal}, other{right_.data.exit_status, right_.data.signal};
    if (!one.is_known() || !other.is_known()) return {unknown, std::string(cut_short)};
    if (one.describe() == other.describe()) return {};
    return {
        changed, one.describe() + ", then " + other.describe(), {.left = one.describe(), .right = other.describe()}};
  }

  Verdict contents(const Written& one, bool left_ended, const Written& other, bool right_ended) {
    const bool is_final = left_ended && right_ended && one.sha256 && other.sha256;
    if (is_final && one.sha256 == other.sha256) return {};
    Lines left(one, left_ended), right(other, right_ended);
    for (uint64_t number = 1;; ++number) {
      const size_t left_start = left.at, right_start = right.at;
      const std::string_view mine = left.next(), theirs = right.next();
      const bool is_open = left.may_go_on(mine) || right.may_go_on(theirs);
      if (!is_open && mine.empty() && theirs.empty()) return {};
      if (!is_open && are_alike(mine, theirs)) continue;
      if (is_open && !differ_already(left, mine, right, theirs)) break;
      const auto [column, their_column] = parting_of(mine, theirs);
      Verdict verdict{changed, fmt::format("from line {}", number)};
      verdict.divergence = {.line = number,
                            .offset = left_start + column,
                            .left = excerpt(mine, column),
                            .right = excerpt(theirs, their_column)};
      std::tie(left.at, right.at) = std::pair(left_start, right_start);
      verdict.diff = diff_of(left, right);
      return verdict;
    }
    if (!left_ended || !right_ended) return {unknown, std::string(cut_short)};
    if (!is_final) return {unknown, "it could not be read"};
    const std::string note = fmt::format("they differ after the first {} bytes, which are all that is kept", left.at);
    if (rules_.is_empty()) return {changed, note, {.left = one.sha256.value(), .right = other.sha256.value()}};
    return {unknown, note + "; without normalisation that is a change"};
  }

  // Of two lines, one of which may have been cut off, perhaps within a path or a time.
  bool differ_already(const Lines& left, std::string_view mine, const Lines& right, std::string_view theirs) const {
    constexpr size_t longest_variable = 512;
    const std::string one = left_.normalizer.normalized(mine), other = right_.normalizer.normalized(theirs);
    const auto may_mend = [&](const Lines& side, std::string_view line, const std::string& normal) {
      return side.may_go_on(line) &&
             (common_length(mine, theirs) == line.size() ||
              (!rules_.is_empty() && common_length(one, other) + longest_variable > normal.size()));
    };
    return !may_mend(left, mine, one) && !may_mend(right, theirs, other);
  }

  // Where two lines first differ in more than what is normalised: as far from their ends as in the normal forms.
  std::pair<size_t, size_t> parting_of(std::string_view mine, std::string_view theirs) const {
    const std::string one = left_.normalizer.normalized(mine), other = right_.normalizer.normalized(theirs);
    const size_t plain = common_length(mine, theirs), normal = common_length(one, other);
    const std::string_view my_rest = std::string_view(one).substr(normal),
                           their_rest = std::string_view(other).substr(normal);
    if (!mine.ends_with(my_rest) || !theirs.ends_with(their_rest)) return {plain, plain};
    return {mine.size() - my_rest.size(), theirs.size() - their_rest.size()};
  }

  std::vector<std::string> diff_of(Lines& left, Lines& right) const {
    constexpr size_t most_read = 1000, most_shown = 30, longest_shown = 200;
    const auto lines_of = [&](Lines& side, const Run& run) {
      std::vector<DiffLine> lines;
      for (std::string_view line = side.next(); !line.empty() && lines.size() < most_read; line = side.next())
        lines.push_back({run.normalizer.normalized(line), shortened(line.substr(0, line.find('\n')), longest_shown)});
      return lines;
    };
    if (left.bytes.contains('\0') || right.bytes.contains('\0')) return {};
    std::vector<std::string> diff = diff_lines(lines_of(left, left_), lines_of(right, right_)).lines;
    if (diff.size() > most_shown) {
      diff.resize(most_shown);
      diff.emplace_back("…");
    }
    return diff;
  }

  // Pairs the names that are alike, and leaves the others in their lists.
  template <class Row>
  auto pair_off(std::multimap<std::string, Row>& left, std::multimap<std::string, Row>& right) {
    std::vector<std::pair<Row, Row>> pairs;
    for (const bool normalizes : {false, true}) {
      std::multimap<std::string, decltype(right.begin())> by_name;
      for (auto row = right.begin(); row != right.end(); ++row)
        by_name.emplace(normalizes ? right_.normalizer.normalized(row->first) : row->first, row);
      for (auto row = left.begin(); row != left.end();) {
        const auto match = by_name.find(normalizes ? left_.normalizer.normalized(row->first) : row->first);
        if (match == by_name.end() || !are_alike(row->first, match->second->first)) {
          ++row;
          continue;
        }
        pairs.emplace_back(row->second, match->second->second);
        right.erase(match->second);
        by_name.erase(match);
        row = left.erase(row);
      }
    }
    return pairs;
  }

  static std::string description_of(const FileChange& file) {
    return fmt::format("{} {}{}{}{}", name_of(file.kind), name_of(file.change),
                       file.mode ? " with mode " + *file.mode : "",
                       file.hard_links ? ", with " + counted(*file.hard_links, "name") : "",
                       file.link_target ? " to " + *file.link_target : "");
  }

  Verdict file(const FileChange& one, const FileChange& other) {
    if (!are_alike(description_of(one), description_of(other)))
      return {changed, {}, {.left = description_of(one), .right = description_of(other)}};
    const auto mine = left_.raw.files.find(one.path), theirs = right_.raw.files.find(other.path);
    if (mine == left_.raw.files.end() || theirs == right_.raw.files.end()) return {};
    return contents(mine->second, true, theirs->second, true);
  }

  Verdict files() {
    std::multimap<std::string, const FileChange*> left, right;
    for (const FileChange& row : left_.data.files) left.emplace(row.path, &row);
    for (const FileChange& row : right_.data.files) right.emplace(row.path, &row);
    std::map<std::string, Verdict> differing;
    Verdict rest;
    for (const auto& [one, other] : pair_off(left, right)) {
      Verdict verdict = file(*one, *other);
      if (verdict.status == unknown) rest = {unknown, fmt::format("{}: {}", one->path, verdict.note.value_or(""))};
      if (verdict.status == changed) differing[one->path] = std::move(verdict);
    }
    if (left_.raw.lists_all_files && right_.raw.lists_all_files) {
      for (const auto& [path, row] : left) differing[path] = {changed, {}, {.left = description_of(*row)}};
      for (const auto& [path, row] : right) differing[path] = {changed, {}, {.right = description_of(*row)}};
    } else {
      rest = {unknown, "not all files were listed"};
    }
    if (differing.empty()) return rest;
    auto& [path, first] = *differing.begin();
    first.divergence.path = path;
    first.note = differing.size() == 1 ? path : fmt::format("{} and {} more", path, differing.size() - 1);
    return first;
  }

  // What the program itself became is how it is built, as with `#!/usr/bin/env`, and not what it does.
  static std::multimap<std::string, uint64_t> children_of(const std::vector<ChildProcess>& processes) {
    std::multimap<std::string, uint64_t> children;
    uint64_t itself = 0;
    for (const ChildProcess& row : processes) {
      const ProcessEnd outcome{row.exit_status, row.signal};
      if (row.replaces_parent && row.parent == itself) {
        itself = row.number;
      } else {
        children.emplace((row.arguments ? json_text(to_json(*row.arguments)) : "a fork") +
                             (outcome.is_known() ? ", " + outcome.describe() : ""),
                         row.number);
      }
    }
    return children;
  }

  Verdict processes() {
    if (!left_.raw.lists_all_processes || !right_.raw.lists_all_processes || !left_.data.processes ||
        !right_.data.processes)
      return {unknown, "not all children were listed"};
    auto left = children_of(*left_.data.processes), right = children_of(*right_.data.processes);
    pair_off(left, right);
    if (left.empty() && right.empty()) return {};
    const auto earliest = [](const std::multimap<std::string, uint64_t>& children) -> Observed<std::string> {
      if (children.empty()) return {};
      return std::ranges::min_element(children, {}, &std::pair<const std::string, uint64_t>::second)->first;
    };
    return {changed,
            fmt::format("{} only on the left, {} only on the right", left.size(), right.size()),
            {.left = earliest(left), .right = earliest(right)}};
  }

  const Run &left_, &right_;
  const Normalization& rules_;
  std::map<std::string, uint64_t> normalized_;
};

void declare_scenarios(const RawCapture& left, const RawCapture& right, Answer<CaptureComparison>& answer) {
  std::vector<std::string> names;
  for (const auto& [name, value] : left.scenario) {
    if (value != member(right.scenario, name)) names.emplace_back(name);
  }
  if (!names.empty()) answer.data.scenario_differences = std::move(names);
}

}  // namespace

Answer<CaptureComparison> compare_captures(const Evidence& left, const Evidence& right,
                                           std::span<const Dimension> dimensions, const Normalization& rules) {
  const Run one = Run::of(left, rules), other = Run::of(right, rules);
  Comparer comparer(one, other, rules);
  Answer<CaptureComparison> answer{{Confidence::derived, Authority::controlled_replay}, {unchanged}};
  CaptureComparison& data = answer.data;
  answer.coverage.add_scope({"two runs"});
  declare_scenarios(one.raw, other.raw, answer);
  std::vector<std::string> left_out;
  for (const std::string& name : enum_names<Dimension>()) {
    const Dimension dimension = enum_named<Dimension>(name).value();
    if (!dimensions.empty() && std::ranges::count(dimensions, dimension) == 0) {
      left_out.push_back(name);
      continue;
    }
    if (dimension == Dimension::stderr && !one.data.stderr && !other.data.stderr) {
      answer.limitations.emplace_back("on a terminal, stderr cannot be told from stdout");
      continue;
    }
    Verdict verdict = comparer.compare(dimension);
    data.dimensions.push_back({dimension, verdict.status, verdict.note});
    data.status = std::min(data.status, verdict.status);
    if (verdict.status == unknown) answer.coverage.add_gap(name + " could not be compared in full");
    if (verdict.status != changed || data.first_divergence) continue;
    data.first_divergence = std::move(verdict.divergence);
    data.first_divergence->dimension = dimension;
    if (!verdict.diff.empty()) data.diff.emplace();
    for (std::string& line : verdict.diff) data.diff->push_back({std::move(line)});
  }
  if (data.dimensions.empty()) data.status = unknown;
  if (!left_out.empty()) answer.limitations.push_back("not compared: " + joined(left_out, ", "));
  for (const auto& [rule, count] : comparer.normalized())
    answer.limitations.push_back(fmt::format("{} matched only after normalisation: {}", counted(count, "line"), rule));
  if (one.data.isolation == "none" || other.data.isolation == "none")
    answer.limitations.emplace_back("a run had no sandbox, so files outside its folder were not watched");
  if (data.status == unchanged) answer.limitations.emplace_back("this is one input: evidence, not proof");
  answer.environment = right.grounds().environment;
  return answer;
}

}  // namespace rea

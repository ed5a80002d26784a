#include "domain/feature_trace.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "base/ascii.h"
#include "base/error.h"
#include "base/text.h"
#include "domain/names.h"
#include "domain/positions.h"
#include "domain/uses.h"

// This is text search in which a function's "document" is its name, the strings that it uses and the names of what
// it touches. As in BM25, a word counts for more the fewer functions have it, and a long document for a little less,
// so that a dispatcher that touches everything does not win every query.

namespace rea {
namespace {

using Function = CodeIndex::Function;

constexpr size_t most_words = 16;

bool is_word_byte(char byte) { return std::isalnum(static_cast<uint8_t>(byte)) != 0 || (byte & 0x80) != 0; }

// Words part at punctuation, between letters and digits, and where camelCase rises.
bool is_boundary(std::string_view text, size_t at) {
  if (at == 0 || at >= text.size()) return true;
  const auto is_letter = [](char byte) { return is_upper(byte) || is_lower(byte); };
  return !is_word_byte(text[at - 1]) || !is_word_byte(text[at]) || is_letter(text[at - 1]) != is_letter(text[at]) ||
         (is_lower(text[at - 1]) && is_upper(text[at]));
}

struct Word {
  std::string text;
  std::string stem;
};

std::string stem_of(const std::string& word) {
  constexpr size_t shortest = 4;
  for (const std::string_view ending :
       {"ations", "ation", "ions", "ing", "ion", "ies", "ers", "ed", "es", "er", "s", "e", "y"}) {
    if (word.ends_with(ending) && !word.ends_with("ss") && word.size() >= ending.size() + shortest) {
      return word.substr(0, word.size() - ending.size());
    }
  }
  return word;
}

std::vector<Word> words_of(std::string_view query) {
  static const std::set<std::string, std::less<>> filler{
      "a",   "an", "and", "are", "by",  "do",   "does", "for",  "from", "how",   "in",    "is",  "it",
      "its", "of", "on",  "or",  "the", "this", "to",   "what", "when", "where", "which", "with"};
  std::vector<Word> words;
  std::vector<Word> fillers;
  for (size_t start = 0, end = 0; start < query.size(); start = end + 1) {
    for (end = start; end < query.size() && is_word_byte(query[end]);) ++end;
    const std::string word = lowercase(query.substr(start, end - start));
    std::vector<Word>& list = filler.contains(word) ? fillers : words;
    if (word.size() > 1 && std::ranges::count(list, word, &Word::text) == 0) list.push_back({word, stem_of(word)});
    if (words.size() > most_words) {
      throw Error(ErrorCode::invalid_request, fmt::format("query has more than {} words", most_words));
    }
  }
  if (words.empty() && fillers.empty())
    throw Error(ErrorCode::invalid_request, "query has no word of two letters or more");
  return words.empty() ? fillers : words;
}

// From 0, for absent, to 1 for the whole word.
double closeness(std::string_view text, std::string_view lower, const Word& word) {
  double best = 0;
  for (size_t at = lower.find(word.stem); at != std::string_view::npos && best < 1;
       at = lower.find(word.stem, at + 1)) {
    const bool whole = lower.substr(at).starts_with(word.text) && is_boundary(text, at + word.text.size());
    const double inside = word.stem.size() > 3 ? 0.4 : 0.15;
    best = std::max(best, !is_boundary(text, at) ? inside : whole ? 1 : 0.75);
  }
  return best;
}

// A string or a name that has some of the words.
struct Clue {
  std::string reason;
  std::vector<double> weights;  // for each word
};

struct Candidate {
  std::vector<double> weights;  // for each word, that of its best clue
  std::vector<size_t> clues;
  double score = 0;
};

class Ranking {
 public:
  Ranking(const CodeIndex& index, std::vector<Word> words) : index_(index), words_(std::move(words)) {
    for (const CodeIndex::String& string : index.strings()) {
      const std::string_view text = index.text(string.text);
      if (add_clue(text, in_string)) credit_users(string.range, "uses " + in_quotes(excerpt(text)));
    }
    for (const CodeIndex::Symbol& symbol : index.symbols()) {
      const std::string_view name = index.text(symbol.name);
      const Function* function = index.function_at(symbol.address);
      if (symbol.source == NameSource::stub || !add_clue(name, in_touched_name)) continue;
      const bool called = function != nullptr || symbol.kind == SymbolKind::import;
      credit_users(object_at(index, symbol.address), (called ? "calls " : "uses ") + excerpt(name));
      if (function != nullptr && function->origin != FunctionOrigin::stub && add_clue(name, in_own_name)) {
        clues_.back().reason = "its name";
        credit(*function, 1);
      }
    }
  }

  FeatureTrace best(size_t most) {
    const std::vector<double> rarity = rarities();
    std::vector<std::pair<const Function*, Candidate*>> ranked;
    for (auto& [function, candidate] : candidates_) {
      const double length = 1 + 0.06 * std::log1p(function->edges.count);
      const double breadth = 1 + 0.1 * std::log(candidate.clues.size());
      candidate.score =
          std::inner_product(rarity.begin(), rarity.end(), candidate.weights.begin(), 0.0) * breadth / length;
      ranked.emplace_back(function, &candidate);
    }
    std::ranges::stable_sort(ranked, std::greater(), [](const auto& row) { return row.second->score; });

    FeatureTrace trace{.total = ranked.size()};
    for (const auto& [function, candidate] : std::span(ranked).first(std::min(most, ranked.size()))) {
      const auto percent = static_cast<uint64_t>(std::ceil(100 * (candidate->score / ranked.front().second->score)));
      trace.functions.push_back({place_at(index_, function->entry), percent, reasons(*candidate, rarity)});
    }
    for (size_t word = 0; word < words_.size(); ++word) {
      if (rarity[word] != 0) continue;
      if (!trace.unmatched_words) trace.unmatched_words.emplace();
      trace.unmatched_words->push_back(words_[word].text);
    }
    return trace;
  }

 private:
  static constexpr double in_own_name = 1.6;
  static constexpr double in_string = 1;
  static constexpr double in_touched_name = 0.7;
  static constexpr double through_table = 0.5;

  // The part of a long text around its first word.
  std::string excerpt(std::string_view text) const {
    constexpr size_t length = 60;
    const std::string lower = lowercase(text);
    size_t first = text.size();
    for (const Word& word : words_) first = std::min(first, lower.find(word.stem));
    if (text.size() <= length || first < length / 2) return shortened(text, length);
    const size_t space = text.find(' ', first - length / 4);
    return "…" + shortened(text.substr(space < first ? space + 1 : first), length);
  }

  bool add_clue(std::string_view text, double weight) {
    const std::string lower = lowercase(text);
    std::vector<double> weights;
    weights.reserve(words_.size());
    for (const Word& word : words_) weights.push_back(closeness(text, lower, word));
    const auto matched = static_cast<double>(std::ranges::count_if(weights, [](double found) { return found > 0; }));
    if (matched == 0) return false;
    // Words that stand together say more than the same words apart, and more in a short text than in a long one.
    const double focus = (0.75 + 0.25 * matched) / (1 + 0.15 * std::log1p(static_cast<double>(text.size()) / 40));
    for (double& found : weights) found *= weight * focus;
    clues_.push_back({"", std::move(weights)});
    return true;
  }

  void credit_users(AddressRange range, std::string reason) {
    clues_.back().reason = std::move(reason);
    for (const Use& use : one_for_each_function(uses_of(index_, range)))
      credit(*use.function, use.via ? through_table : 1);
  }

  void credit(const Function& function, double share) {
    Candidate& candidate = candidates_[&function];
    candidate.weights.resize(words_.size());
    candidate.clues.push_back(clues_.size() - 1);
    for (size_t word = 0; word < words_.size(); ++word) {
      candidate.weights[word] = std::max(candidate.weights[word], share * clues_.back().weights[word]);
    }
  }

  // Zero for a word that no function has.
  std::vector<double> rarities() const {
    std::vector<double> rarity;
    for (size_t word = 0; word < words_.size(); ++word) {
      const auto having =
          std::ranges::count_if(candidates_, [&](const auto& row) { return row.second.weights[word] > 0; });
      rarity.push_back(
          having == 0 ? 0 : std::log1p(static_cast<double>(index_.functions().size()) / static_cast<double>(having)));
    }
    return rarity;
  }

  std::string reasons(Candidate& candidate, const std::vector<double>& rarity) const {
    constexpr size_t most_reasons = 3;
    std::ranges::stable_sort(candidate.clues, std::greater(), [&](size_t clue) {
      return std::inner_product(rarity.begin(), rarity.end(), clues_[clue].weights.begin(), 0.0);
    });
    std::vector<std::string> given;
    for (const size_t clue : candidate.clues) {
      if (given.size() < most_reasons && std::ranges::count(given, clues_[clue].reason) == 0) {
        given.push_back(clues_[clue].reason);
      }
    }
    return joined(given, "; ");
  }

  const CodeIndex& index_;
  std::vector<Word> words_;
  std::vector<Clue> clues_;
  std::map<const Function*, Candidate> candidates_;  // in address order
};

// Direct references among the ranked functions, then routes through one other function to any that has none.
std::vector<FeatureEdge> edges_among(const CodeIndex& index, const std::vector<RankedFunction>& ranked) {
  std::set<Address> members;
  for (const RankedFunction& row : ranked) members.insert(row.address);
  std::set<std::pair<Address, Address>> linked;
  std::set<Address> entered;
  std::vector<FeatureEdge> edges;
  const auto link = [&](const RankedFunction& from, Address to, const auto& reason) {
    if (!members.contains(to) || to == from.address || !linked.emplace(from.address, to).second) return;
    entered.insert(to);
    edges.push_back({from, place_at(index, to), reason(), from.member});
  };
  for (const RankedFunction& row : ranked) {
    for (const CodeIndex::Edge& edge : index.edges(*index.function_at(row.address))) {
      link(row, edge.to, [&] { return fmt::format("{} at {}", name_of(edge.kind), hex(edge.from)); });
    }
  }
  for (const RankedFunction& row : ranked) {
    std::set<Address> tried;
    for (const CodeIndex::Edge& first : index.edges(*index.function_at(row.address))) {
      const Function* middle = first.transfers_control() ? index.function_at(first.to) : nullptr;
      if (middle == nullptr || members.contains(first.to) || !tried.insert(first.to).second) continue;
      for (const CodeIndex::Edge& second : index.edges(*middle)) {
        if (!second.transfers_control() || entered.contains(second.to)) continue;
        link(row, second.to, [&] { return "through " + place_at(index, middle->entry).name; });
      }
    }
  }
  return edges;
}

}  // namespace

Answer<FeatureTrace> trace_feature(const CodeModel& model, std::string_view query, size_t most) {
  std::vector<Word> words = words_of(query);
  Answer<FeatureTrace> answer;
  answer.data = Ranking(model.code(), std::move(words)).best(most);
  for (RankedFunction& row : answer.data.functions) set_position(row, position_of(model, row.address));
  answer.data.edges = edges_among(model.index(), answer.data.functions);
  answer.confidence = Confidence::inferred;
  answer.states_relationships = true;
  answer.coverage = model.code_coverage();
  answer.coverage.add_gap(std::string(unranked_gap));
  for (const RankedFunction& row : answer.data.functions) answer.locations.push_back(Location::at(row.address));
  return answer;
}

}  // namespace rea

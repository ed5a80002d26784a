#include "domain/annotated_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "base/ascii.h"
#include "base/json_list.h"
#include "base/lists.h"
#include "domain/seen_calls.h"

namespace rea {
namespace {

class CommentedSource final : public PseudocodeSource {
 public:
  CommentedSource(std::unique_ptr<PseudocodeSource> source, const CodeIndex& index, const Annotations& annotations)
      : source_(std::move(source)), index_(index), annotations_(annotations) {}

  bool resolves_calls() const override { return source_->resolves_calls(); }

  Pseudocode pseudocode(const CodeIndex::Function& function, unsigned jobs) const override {
    Pseudocode code = source_->pseudocode(function, jobs);
    if (is_repaired(function)) code.assumptions.emplace_back("an analyst corrected this function or one that it calls");
    std::multimap<size_t, SourceLine> comments;
    for (const AddressRange& range : code.lines.empty() ? std::span<const AddressRange>() : index_.ranges(function)) {
      for (auto note = annotations_.notes.lower_bound(range.start);
           note != annotations_.notes.end() && note->first < range.end; ++note) {
        if (!note->second.comment) continue;
        const size_t place = line_for(code.lines, note->first);
        const std::string indent(code.lines[place].text.find_first_not_of(' '), ' ');
        for (const std::string_view sentence : split(*note->second.comment, '\n')) {
          const std::string line = comment_line("analyst", trimmed(sentence));
          comments.emplace(place, SourceLine{indent + std::string(trimmed(line)), {note->first}});
        }
      }
    }
    if (comments.empty()) return code;
    code.assumptions.emplace_back(function.origin == FunctionOrigin::source
                                      ? "the comments marked analyst are an analyst's"
                                      : "the comments are an analyst's");
    for (size_t place = 0; SourceLine & line : std::exchange(code.lines, {})) {
      for (auto [next, last] = comments.equal_range(place++); next != last; ++next) code.lines.push_back(next->second);
      code.lines.push_back(std::move(line));
    }
    return code;
  }

  std::string compilable(const CodeIndex::Function* function, unsigned jobs, const Progress& progress) const override {
    return source_->compilable(function, jobs, progress);
  }

 private:
  bool is_repaired(const CodeIndex::Function& function) const {
    const auto has_repair = [&](Address address) {
      return annotations_.at(address) != nullptr && corrects_discovery(*annotations_.at(address));
    };
    return has_repair(function.entry) || std::ranges::any_of(index_.edges(function), [&](const CodeIndex::Edge& edge) {
             return has_repair(edge.from) || has_repair(edge.to);
           });
  }

  // An instruction that left no trace in the C goes with the next one that did.
  static size_t line_for(const std::vector<SourceLine>& lines, Address address) {
    std::pair<uint64_t, size_t> best{UINT64_MAX, 0};
    for (size_t place = 0; place < lines.size(); ++place) {
      for (const Address origin : lines[place].addresses)
        best = std::min(best, {origin < address ? UINT32_MAX + (address - origin) : origin - address, place});
    }
    return best.second;
  }

  std::unique_ptr<PseudocodeSource> source_;
  const CodeIndex& index_;
  const Annotations& annotations_;
};

class NameFinder {
 public:
  explicit NameFinder(const Annotations& annotations) {
    for (const auto& [address, note] : annotations.notes) {
      if (note.name) names_.insert(*note.name);
    }
  }

  void look_in(const Json& json) {
    if (names_.empty()) return;
    if (json.is_string()) look_in_text(json.get_string());
    for (const Json& element : rows_of(json)) look_in(element);
    if (!json.is_object()) return;
    for (const auto& [key, value] : json.get_object()) {
      // The other strings are a target's own text, or words of rea's.
      if (value.is_structured() || key == "name" || key == "text" || key == "note" || key == "code" || key == "reason")
        look_in(value);
    }
  }

  std::set<std::string> found;

 private:
  void look_in_text(std::string_view text) {
    const auto is_in_name = [](char letter) {
      return is_word_letter(letter) || std::string_view(":.~$").contains(letter);
    };
    for (const auto* start = text.begin(); start != text.end();) {
      const std::string_view word(start, std::find_if_not(start, text.end(), is_word_letter));
      for (const std::string_view name :
           {word, std::string_view(start, std::find_if_not(start, text.end(), is_in_name))}) {
        if (names_.contains(name)) found.emplace(name);
      }
      start = std::find_if(word.end(), text.end(), is_word_letter);
    }
  }

  std::unordered_set<std::string_view> names_;
};

}  // namespace

std::unique_ptr<PseudocodeSource> with_comments(std::unique_ptr<PseudocodeSource> source, const CodeIndex& index,
                                                const Annotations& annotations) {
  if (source == nullptr || annotations.notes.empty()) return source;
  return std::make_unique<CommentedSource>(std::move(source), index, annotations);
}

std::optional<std::string> analyst_names_in(const Json& result, const Annotations& annotations) {
  constexpr size_t most_listed = 12;
  NameFinder finder(annotations);
  finder.look_in(result);
  if (finder.found.empty()) return std::nullopt;
  return "an analyst named " + listed_briefly(finder.found, most_listed);
}

void declare_annotations(const Annotations& annotations, Answer<Json>& answer) {
  const size_t before = answer.limitations.size();
  if (auto sentence = analyst_names_in(answer.data, annotations)) answer.limitations.push_back(std::move(*sentence));
  // Whatever is merely observed was read with no help from discovery.
  if (const size_t count = annotations.repairs().size(); count != 0 && answer.confidence != Confidence::observed)
    answer.limitations.push_back("an analyst corrected functions or calls at " + counted(count, "place"));
  if (answer.limitations.size() != before) answer.rest_on(Confidence::inferred);
}

}  // namespace rea

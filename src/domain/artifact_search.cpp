// A search of every member: programs as they would be alone, and any other file as text or bytes.

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <set>
#include <unordered_map>

#include "base/parallel.h"
#include "base/saved_text.h"
#include "base/tally.h"
#include "base/text.h"
#include "domain/made_up_names.h"
#include "domain/script_files.h"
#include "domain/search.h"
#include "domain/text_finder.h"

namespace rea {
namespace {

bool is_program(const MemberFacts* member) { return member->role == MemberRole::program; }

bool is_text(const MemberFacts& member) {
  return member.kind == "text" || member.kind == "script" || member.kind == "har" ||
         (member.is_script && has_script_name(member.member));
}

bool is_source(const MemberFacts* member) { return is_text(*member) || is_scripts(*member); }

class ArtifactSearch {
 public:
  ArtifactSearch(const Artifact& artifact, const SearchQuery& query)
      : artifact_(artifact), query_(query), pattern_(query.pattern.value_or("")), sieve_(is_sieved() ? pattern_ : "") {
    // A wrong pattern is refused before any member is read.
    if (query.kind >= SearchKind::bytes && pattern_.empty())
      throw Error(ErrorCode::invalid_request, "kind " + name_of(*query.kind) + " needs a pattern");
    if (query.kind == SearchKind::constants) parse_constant(pattern_);
    if (query.kind == SearchKind::bytes) bytes_.emplace(pattern_, query.regex);
    if (query.kind != SearchKind::bytes) text_.emplace(query);
  }

  Answer<SearchResult> run() && {
    const Listing& listing = artifact_.listing();
    for (const MemberFacts& row : listing.members) {
      if (row.problem) add_unread(row, *row.problem);
    }
    std::vector<const MemberFacts*> members = members_to_search();
    const size_t distinct = members.size();
    for (const MemberFacts& app : bytes_ ? std::span<const MemberFacts>() : listing.apps)
      members.insert(std::ranges::partition_point(members, is_program), &app);
    if (!listing.apps.empty() && !bytes_) answer_.coverage.add_scope({counted(listing.apps.size(), "app")});
    if (listing.scripts && !bytes_ && query_.kind != SearchKind::types) {
      members.insert(std::ranges::partition_point(members, is_program), &*listing.scripts);
      answer_.coverage.add_scope({"scripts"});
    }
    search_all(members);
    add_copies();
    wants_text() || bytes_ ? search_containers() : declare_raw_members();

    std::vector<SearchHit>& hits = answer_.data.items;
    std::ranges::stable_partition(hits,
                                  [&](const SearchHit& hit) { return hit.name == pattern_ || hit.value == pattern_; });
    repeated_lines_.resize(std::min(repeated_lines_.size(), most_raw_hits - std::min(hits.size(), most_raw_hits)));
    std::ranges::move(repeated_lines_, std::back_inserter(hits));
    answer_.data.total = hits.size();
    if (distinct != 0 || members.empty()) answer_.coverage.add_scope({counted(distinct, "distinct member")});
    if (listing.whole.problem) answer_.coverage.add_gap(*listing.whole.problem);
    if (answer_.data.unread)
      answer_.coverage.add_gap(counted(answer_.data.unread->size(), "member") + " could not all be read");
    grounds_.finish();
    const bool may_have_skipped = std::ranges::any_of(
        members, [](const MemberFacts* row) { return is_program(row) && is_stored_as_loaded(*row); });
    if (!sieve_.literal().empty() && (may_have_skipped || (!listing.scripts && listing.apps.empty())) &&
        query_.kind != SearchKind::strings)
      answer_.limitations.push_back(fmt::format("{}only programs whose bytes hold {} were analysed",
                                                listing.apps.empty() ? "" : "apart from Dalvik code, ",
                                                in_quotes(sieve_.literal())));
    if (wants_text() && (hits.empty() || !std::ranges::all_of(members, is_source)))
      text_->declare_gaps(answer_.coverage);
    if (wants_text() && hits.empty()) answer_.limitations.emplace_back(hidden_text_caveat);
    return std::move(answer_);
  }

 private:
  struct Found {
    Answer<SearchResult> answer;
    std::optional<std::string> problem;
    bool is_skipped = true;
  };

  bool wants_text() const { return query_.kind.value_or(SearchKind::strings) == SearchKind::strings; }
  // The names of functions may be made up, and those of types compressed.
  bool is_sieved() const {
    if (query_.regex || (!query_.kind && may_be_part_of_made_up_name(pattern_))) return false;
    return query_.kind != SearchKind::functions && query_.kind < SearchKind::types;
  }

  void add_unread(const Member& member, std::string problem) {
    if (!answer_.data.unread) answer_.data.unread.emplace();
    answer_.data.unread->push_back({is_joint(member) ? "." : member.member, std::move(problem)});
  }

  // The first of each content, and programs before the rest.
  std::vector<const MemberFacts*> members_to_search() {
    std::vector<const MemberFacts*> members;
    for (const MemberFacts& row : artifact_.listing().members) {
      if (row.role == MemberRole::container || row.link || !row.sha256) continue;
      if (row.kind == "java-class" && !bytes_ && query_.kind != SearchKind::strings)
        add_unread(row,
                   fmt::format("{} code is not analysed{}", row.kind, query_.kind ? "" : "; its text was searched"));
      const bool is_wanted = row.app ? bytes_ || (wants_text() && row.kind != "dex")
                                     : row.role == MemberRole::program || wants_text() || bytes_;
      if (is_wanted && first_with_digest_.try_emplace(*row.sha256, &row).second) members.push_back(&row);
    }
    std::ranges::stable_partition(members, is_program);
    return members;
  }

  // Members are taken in order, so those that are skipped all lie past the one that fills the answer.
  void search_all(std::span<const MemberFacts* const> members) {
    std::vector<Found> found(members.size());
    std::atomic<size_t> next = 0, count = 0;
    Tally tally(artifact_.progress(), "searching members", members.size());
    const bool has_few = std::ranges::count(members, MemberRole::program, &MemberFacts::role) <= artifact_.jobs();
    parallel_for(members.size(), artifact_.jobs(), [&](size_t /*turn*/) {
      // Half of the hits may be lines that repeat those of the scripts.
      if (count > most_raw_hits * (artifact_.listing().scripts ? 2 : 1)) return;
      const size_t number = next++;
      found[number] = search_one(*members[number], has_few || is_joint(*members[number]) ? artifact_.jobs() : 1);
      count += found[number].answer.data.items.size();
      tally.add();
    });
    std::vector<SearchHit>& hits = answer_.data.items;
    std::set<std::pair<std::string, uint64_t>> lines_shown;
    for (size_t number = 0; number < members.size(); ++number) {
      const MemberFacts& member = *members[number];
      Answer<SearchResult>& part = found[number].answer;
      if (found[number].problem) add_unread(*members[number], *found[number].problem);
      if (!found[number].is_skipped) grounds_.add(*members[number], part);
      for (SearchHit& hit : part.data.items) {
        if (!is_joint(member)) hit.member = member.member;
        if (hit.line && is_scripts(member)) lines_shown.emplace(hit.member.value_or(""), *hit.line);
        const bool repeats = hit.line && member.is_script && lines_shown.contains({member.member, *hit.line});
        if (repeats) {
          repeated_lines_.push_back(std::move(hit));
          continue;
        }
        if (hits.size() == most_raw_hits) {
          return answer_.coverage.add_gap(
              fmt::format("the search stopped at {} hits, in {}", most_raw_hits, hit.member.value_or("the scripts")));
        }
        hits.push_back(std::move(hit));
      }
      if (!part.data.items.empty()) with_hits_.insert(members[number]);
    }
  }

  Found search_one(const MemberFacts& member, unsigned jobs) const {
    try {
      if (member.role != MemberRole::program) return {{{}, {hits_in_file(member)}}};
      const bool lacks_bytes = bytes_ && is_stored_as_loaded(member) && hits_in_file(member).empty();
      if (lacks_bytes || !sieve_.may_hold(artifact_, member)) return {};
      return {search_member(*artifact_.open(member, jobs), query_), {}, false};
    } catch (const Error& error) {
      if (!is_members_fault(error)) throw;
      return {.problem = error.message()};
    }
  }

  std::vector<SearchHit> hits_in_file(const MemberFacts& member) const {
    const Artifact::HeldBytes file = artifact_.read(member);
    std::vector<SearchHit> hits;
    const auto add = [&](uint64_t offset, SearchHit hit) {
      hits.emplace_back(std::move(hit)).file_offset = FileOffset{offset};
      return hits.size() <= most_raw_hits;
    };
    if (bytes_) {
      bytes_->scan(file.bytes, [&](uint64_t offset, uint64_t length) {
        return add(offset, {.hex = hex_digits(file.bytes.subspan(offset, std::min(length, most_bytes_shown)))});
      });
    } else if (is_text(member)) {
      text_->find_lines(saved_text(std::string(as_text(file.bytes))), [&](uint64_t /*offset*/, SearchHit hit) {
        hits.push_back(std::move(hit));
        return hits.size() <= most_raw_hits;
      });
    } else if (sieve_.may_hold(file.bytes)) {
      text_->find_in_bytes(file.bytes, add);
    }
    return hits;
  }

  // Before "there is none": it may stand in a header, a name or a comment. Any other hit here would be found twice.
  void search_containers() {
    std::vector<SearchHit>& hits = answer_.data.items;
    if (!hits.empty()) return void(answer_.limitations.emplace_back("containers' own headers were not searched"));
    const auto add = [&](const MemberFacts& container, const std::string& name) {
      for (SearchHit& hit : hits_in_file(container)) {
        if (hits.size() == most_raw_hits)
          return answer_.coverage.add_gap(fmt::format("the search stopped at {} hits", most_raw_hits));
        hits.emplace_back(std::move(hit)).member = name;
      }
    };
    add(artifact_.listing().whole, ".");
    for (const MemberFacts& row : artifact_.listing().members) {
      if (row.role == MemberRole::container && row.sha256) add(row, row.member);
    }
    answer_.coverage.add_scope({"containers' own bytes"});
  }

  void declare_raw_members() {
    const auto is_raw = [](const Member& row) { return row.kind == "data" || row.kind == "high-entropy"; };
    if (const auto count = std::ranges::count_if(artifact_.listing().members, is_raw))
      answer_.coverage.add_gap(counted(count, "member") + " of no known format may hold code; name one with load");
  }

  void add_copies() {
    for (const MemberFacts& row : artifact_.listing().members) {
      const auto first = row.sha256 && !row.link ? first_with_digest_.find(*row.sha256) : first_with_digest_.end();
      if (first == first_with_digest_.end() || first->second == &row || !with_hits_.contains(first->second)) continue;
      if (!answer_.data.copies) answer_.data.copies.emplace();
      answer_.data.copies->push_back({row.member, first->second->member});
    }
  }

  const Artifact& artifact_;
  const SearchQuery& query_;
  std::string pattern_;
  TextSieve sieve_;
  std::optional<TextFinder> text_;
  std::optional<BytePattern> bytes_;
  std::unordered_map<std::string_view, const MemberFacts*> first_with_digest_;
  std::set<const MemberFacts*> with_hits_;
  std::vector<SearchHit> repeated_lines_;  // on which the scripts have a hit of their own
  Answer<SearchResult> answer_;
  MemberGrounds grounds_{answer_};
};

}  // namespace

Answer<SearchResult> search(const Artifact& artifact, const SearchQuery& query) {
  return ArtifactSearch(artifact, query).run();
}

}  // namespace rea

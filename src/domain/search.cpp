#include "domain/search.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/parallel.h"
#include "base/tally.h"
#include "base/text.h"
#include "domain/file_offsets.h"
#include "domain/made_up_names.h"
#include "domain/names.h"
#include "domain/patterns.h"
#include "domain/positions.h"
#include "domain/registered_functions.h"
#include "domain/text_finder.h"
#include "domain/uses.h"

namespace rea {
namespace {

using Symbol = CodeIndex::Symbol;

// Says where a file offset is loaded, if it is.
class FileMap {
 public:
  explicit FileMap(const Program& program) {
    for (const Region& region : program.regions()) {
      if (!region.bytes.empty()) regions_.push_back(&region);
    }
    std::ranges::stable_sort(regions_, {}, &Region::file_offset);
  }

  SearchHit placed(SearchHit hit, uint64_t offset) const {
    hit.file_offset = FileOffset{offset};
    const auto after = std::ranges::upper_bound(regions_, FileOffset{offset}, {}, &Region::file_offset);
    if (after != regions_.begin() && offset - after[-1]->file_offset.value < after[-1]->bytes.size()) {
      hit.address = after[-1]->range.start + (offset - after[-1]->file_offset.value);
      hit.section = after[-1]->name;
    }
    return hit;
  }

 private:
  std::vector<const Region*> regions_;
};

class Search {
 public:
  Search(const CodeModel& model, const SearchQuery& query, bool is_of_member)
      : model_(model), query_(query), is_of_member_(is_of_member), pattern_(query.pattern.value_or("")) {}

  Answer<SearchResult> run() && {
    if (query_.kind == SearchKind::code) {
      add_code(TextPattern(required_pattern(), query_.regex));
    } else if (query_.kind == SearchKind::bytes) {
      add_bytes(BytePattern(required_pattern(), query_.regex));
    } else if (query_.kind == SearchKind::constants) {
      add_constants(parse_constant(required_pattern()));
    } else {
      add_texts(TextPattern(pattern_, query_.regex));
    }
    add_users();
    if (!has_file_offsets(model_.program())) {
      for (SearchHit& hit : hits()) hit.file_offset.reset();
    }
    answer_.data.total = hits().size();
    return std::move(answer_);
  }

 private:
  const CodeIndex& index() const { return model_.index(); }
  std::vector<SearchHit>& hits() { return answer_.data.items; }
  bool wants(SearchKind kind) const { return query_.kind.value_or(kind) == kind; }

  const std::string& required_pattern() const {
    if (pattern_.empty()) throw Error(ErrorCode::invalid_request, "kind " + name_of(*query_.kind) + " needs a pattern");
    return pattern_;
  }

  void add(SearchHit hit, Confidence confidence) {
    hit.confidence = if_inferred(confidence);
    answer_.rest_on(confidence);
    if (hit.address) set_position(hit, position_of(model_, *hit.address));
    hits().push_back(std::move(hit));
  }

  // The kind is worth its tokens only where kinds are mixed.
  std::optional<std::string> label(std::string_view kind) const {
    return query_.kind ? std::nullopt : std::optional(std::string(kind));
  }

  void add_texts(const TextPattern& pattern) {
    if (query_.kind == SearchKind::types) return add_types(pattern);
    if (wants(SearchKind::functions)) add_functions(pattern);
    if (query_.kind != SearchKind::functions && query_.kind != SearchKind::strings) add_symbols(pattern);
    if (!query_.kind || query_.kind == SearchKind::exports) add_registered(pattern);
    if (wants(SearchKind::strings)) add_strings(pattern);
    if (pattern_.empty()) return;
    if (hits().empty() && wants(SearchKind::strings) && !is_source(model_)) add_text_outside_strings();
    // The files of an application are searched as members.
    if (wants(SearchKind::strings) && is_source(model_) && !is_application(model_)) add_other_lines();
    std::ranges::stable_partition(hits(),
                                  [&](const SearchHit& hit) { return hit.name == pattern_ || hit.value == pattern_; });
  }

  static bool matches(const TextPattern& pattern, const CodeIndex& index, const Symbol& symbol) {
    return pattern.find(index.text(symbol.name)) ||
           (symbol.mangled.count != 0 && pattern.find(index.text(symbol.mangled)));
  }

  void add_functions(const TextPattern& pattern) {
    std::optional<Address> address = parse_address(pattern_);
    if (address && hex(*address) != pattern_) address.reset();
    const bool may_be_made_up = query_.regex || may_be_part_of_made_up_name(unescaped(pattern_));
    const CodeIndex& index = query_.kind ? model_.code() : model_.index();
    for (const CodeIndex::Function& function : index.functions()) {
      // Among mixed kinds a stub is listed as its import.
      if (!query_.kind && function.origin == FunctionOrigin::stub) continue;
      const auto symbols = index.symbols_at(function.entry);
      if (symbols.empty() && !may_be_made_up && address != function.entry) continue;
      std::optional<std::string> name = name_at(index, function.entry);
      if (!pattern.find(*name) && address != function.entry &&
          std::ranges::none_of(symbols, [&](auto& other) { return matches(pattern, index, other); })) {
        continue;
      }
      SearchHit hit{.address = function.entry, .kind = label("function"), .name = std::move(name)};
      hit.size = index.size(function);
      if (!is_source(model_) && !is_bytecode(model_)) hit.origin = function.origin;
      if (symbols.size() > 1) hit.aliases.emplace();
      for (size_t alias = 1; alias < symbols.size(); ++alias) hit.aliases->push_back(name_of(index, symbols[alias]));
      const bool guessed_name = !symbols.empty() && !symbols.front().is_observed();
      if (guessed_name) hit.source = symbols.front().source;
      add(std::move(hit), guessed_name ? Confidence::inferred : function.confidence);
    }
    answer_.coverage.merge(model_.code_coverage());
    if (!pattern_.empty()) answer_.coverage.merge(model_.symbol_coverage());
  }

  bool is_wanted(const Symbol& symbol) const {
    if (query_.kind == SearchKind::imports) return symbol.kind == SymbolKind::import;
    if (query_.kind == SearchKind::exports) return symbol.exported;
    if (query_.kind == SearchKind::symbols) return true;
    // A P/Invoke is listed once, as its import.
    if (symbol.kind == SymbolKind::label && is_bytecode(model_) && is_import(index(), symbol.address)) return false;
    return symbol.kind == SymbolKind::import ||
           (symbol.source != NameSource::stub && index().function_at(symbol.address) == nullptr);
  }

  void add_symbols(const TextPattern& pattern) {
    const CodeIndex& index = model_.index();
    for (const Symbol& symbol : index.symbols()) {
      if (!matches(pattern, index, symbol) || !is_wanted(symbol)) continue;
      SearchHit hit{.address = symbol.address, .name = name_of(index, symbol)};
      if (query_.kind != SearchKind::imports) hit.kind = name_of(symbol.kind);
      if (query_.kind == SearchKind::symbols || !symbol.is_observed()) hit.source = symbol.source;
      if (symbol.size != 0 && symbol.kind != SymbolKind::import) hit.size = symbol.size;
      if (symbol.library.count != 0) hit.library = index.text(symbol.library);
      if (symbol.mangled.count != 0 && query_.kind) hit.mangled = index.text(symbol.mangled);
      add(std::move(hit), symbol.is_observed() ? Confidence::observed : Confidence::inferred);
    }
    answer_.coverage.merge(model_.symbol_coverage());
  }

  void add_registered(const TextPattern& pattern) {
    RegisteredFunctions registered = registered_functions(model_);
    for (RegisteredFunction& row : registered.functions) {
      if (row.name.empty()) row.name = "module.exports";
      if (!pattern.find(row.name)) continue;
      add({.address = row.function, .kind = "registered", .name = name_at(index(), row.function), .value = row.name},
          row.confidence);
    }
    for (std::string& gap : registered.gaps) answer_.coverage.add_gap(std::move(gap));
  }

  void add_strings(const TextPattern& pattern) {
    for (const CodeIndex::String& string : index().strings()) {
      const std::string_view text = index().text(string.text);
      const std::optional<size_t> match = pattern.find(text);
      if (match) add_string(string.range, string.encoding, text, *match);
      if (!pattern_.empty() && (match || query_.regex)) add_tails(string, pattern, match.has_value());
    }
    answer_.coverage.merge(model_.string_coverage());
  }

  void add_string(AddressRange range, Encoding encoding, std::string_view text, size_t match) {
    SearchHit hit{.address = range.start, .kind = label("string"), .value = excerpt(text, match)};
    if (hit.value != text) hit.size = range.size();
    if (encoding != Encoding::ascii) hit.encoding = name_of(encoding);
    add(std::move(hit), Confidence::observed);
  }

  // A linker stores "cd" in the tail of "autocd". A tail that something refers to is a hit of its own where it is
  // just what was asked for, or where only it matches.
  void add_tails(const CodeIndex::String& string, const TextPattern& pattern, bool whole_matches) {
    constexpr size_t longest_tail = 1000;
    for (auto tail = index().referenced_above(string.range.start); tail && *tail < string.range.end;
         tail = index().referenced_above(*tail)) {
      if (string.range.end - *tail > longest_tail) continue;
      const std::string text = string_at(index(), *tail, SIZE_MAX).value_or("");
      const std::optional<size_t> match = pattern.find(text);
      if (match && (!whole_matches || text == pattern_))
        add_string({*tail, string.range.end}, string.encoding, text, *match);
    }
  }

  // Before "there is none": the text may stand in an instruction, a header or an overlay, or be wide.
  void add_text_outside_strings() {
    const FileMap map(model_.program());
    const TextFinder finder(query_);
    finder.find_in_bytes(model_.program().file(), [&](uint64_t offset, SearchHit hit) {
      return add_raw(map.placed(std::move(hit), offset), Confidence::observed);
    });
    answer_.coverage.add_scope({"whole file"});
    if (is_of_member_) return;
    finder.declare_gaps(answer_.coverage);
    if (hits().empty())
      answer_.limitations.push_back(std::string(hidden_text_caveat) +
                                    "; inspect_artifact lists any files embedded here");
  }

  // A property, a local name or a comment is in no table.
  void add_other_lines() {
    std::set<std::optional<uint64_t>> shown;
    for (const SearchHit& hit : hits()) shown.insert(hit.line);
    const Region& file = model_.program().regions().front();
    TextFinder(query_).find_lines(as_text(file.bytes), [&](uint64_t offset, SearchHit hit) {
      hit.address = file.range.start + offset;
      return shown.contains(hit.line) || add_raw(std::move(hit), Confidence::observed);
    });
    answer_.coverage.add_scope({"whole file"});
    if (hits().empty() && !is_of_member_) answer_.limitations.emplace_back(hidden_text_caveat);
  }

  void add_types(const TextPattern& pattern) {
    answer_.coverage = model_.load_coverage();
    answer_.coverage.add_scope({is_bytecode(model_) ? "types" : "debug information"});
    for (const auto& [name, note] : model_.annotations().types) {
      if (std::ranges::any_of(note.names, [&](const std::string& any) { return pattern.find(any).has_value(); }))
        add({.name = name, .code = note.text, .source = NameSource::analyst}, Confidence::inferred);
    }
    const auto types = model_.program().types();
    if (!types) return answer_.coverage.mark_unknown("types come from debug information, and none was found");
    for (const TypeFacts& type : *types) {
      if (pattern.find(type.name)) add({.kind = type.kind, .name = type.name, .size = type.size}, Confidence::observed);
    }
    answer_.limitations.emplace_back("the users of a type are not known");
  }

  // False once there are too many.
  bool add_raw(SearchHit hit, Confidence confidence) {
    const bool has_room = hits().size() < most_raw_hits;
    if (has_room) add(std::move(hit), confidence);
    if (!has_room) answer_.coverage.add_gap(fmt::format("the search stopped at {} hits", most_raw_hits));
    return has_room;
  }

  void add_bytes(const BytePattern& pattern, bool aligned_data_only = false) {
    const FileMap map(model_.program());
    const Bytes file = model_.program().file();
    pattern.scan(file, [&](uint64_t offset, uint64_t length) {
      SearchHit hit = map.placed({}, offset);
      hit.hex = hex_digits(file.subspan(offset, std::min(length, most_bytes_shown)));
      if (length > most_bytes_shown) hit.size = length;
      const bool is_aligned_data =
          hit.address && hit.address->value % 4 == 0 && index().function_containing(*hit.address) == nullptr;
      return (aligned_data_only && !is_aligned_data) || add_raw(std::move(hit), Confidence::observed);
    });
    answer_.coverage.merge(model_.load_coverage());
    answer_.coverage.add_scope({"whole file"});
  }

  void add_operands(uint64_t value, Confidence confidence) {
    for (const CodeIndex::Function& function : model_.code().functions()) {
      for (ConstantUse& use : model_.program().uses_of_constant(index().facts(function), value)) {
        if (!add_raw({.address = use.instruction, .instruction = std::move(use.text)}, confidence)) return;
      }
    }
  }

  void add_constants(uint64_t value) {
    add_operands(value, Confidence::derived);
    // Adding a number is often done by subtracting its negation.
    if (hits().empty())
      add_operands(value > INT32_MAX && value <= UINT32_MAX ? static_cast<uint32_t>(-value) : -value,
                   Confidence::inferred);
    answer_.coverage.merge(model_.code_coverage());
    answer_.limitations.emplace_back("a value that the compiler split or folded into another is not seen");
    if (is_source(model_)) return;
    // A smaller number would match all over any file's data.
    if (std::min(value, -value) <= UINT16_MAX)
      return void(answer_.limitations.emplace_back("data is searched only for values above 16 bits"));
    std::string stored;
    for (size_t byte = 0; byte < (value <= UINT32_MAX || -value <= INT32_MAX ? 4 : 8); ++byte) {
      stored += static_cast<char>(value >> 8 * byte);
    }
    if (model_.program().data_model().byte_order == std::endian::big) std::ranges::reverse(stored);
    add_bytes(BytePattern::literal(stored), true);
  }

  // What one function adds to a search of code.
  struct CodeHits {
    std::vector<SearchHit> hits;
    bool has_failed = false, is_limited = false, has_assumptions = false;
  };

  CodeHits hits_in(const CodeIndex::Function& function, const TextPattern& pattern) const {
    if (function.origin == FunctionOrigin::stub) return {};
    const Pseudocode code = model_.required_decompiler().pseudocode(function, 1);
    CodeHits found{{}, code.failure.has_value(), !code.limitations.empty(), !code.assumptions.empty()};
    Address address = function.entry;
    for (const SourceLine& line : code.lines) {
      if (!line.addresses.empty()) address = line.addresses.front();
      const std::string_view text = trimmed(line.text);
      if (const std::optional<size_t> match = pattern.find(text)) {
        found.hits.push_back({.address = address, .code = excerpt(text, *match)});
        // Source code shows the functions that lie inside one too.
        const CodeIndex::Function* inner = is_source(model_) ? index().function_containing(address) : nullptr;
        found.hits.back().used_by =
            std::vector<User>{{place_at(index(), (inner != nullptr ? *inner : function).entry)}};
      }
    }
    return found;
  }

  void add_code(const TextPattern& pattern) {
    // Batches bound the work that is done past the last hit that has room.
    constexpr size_t batch_size = 512;
    answer_.coverage.merge(model_.code_coverage());
    answer_.rest_on(Confidence::derived);
    answer_.states_relationships = true;
    uint64_t failed = 0;
    uint64_t limited = 0;
    bool has_room = true;
    std::set<std::pair<Address, std::string>> shown;
    Tally tally(model_.progress(), "decompiling", model_.code().functions().size());
    for (auto rest = model_.code().functions(); has_room && !rest.empty();) {
      std::vector<CodeHits> batch(std::min(rest.size(), batch_size));
      parallel_for(batch.size(), model_.jobs(), [&](size_t number) {
        batch[number] = hits_in(rest[number], pattern);
        tally.add();
      });
      rest = rest.subspan(batch.size());
      for (CodeHits& found : batch) {
        failed += found.has_failed ? 1 : 0;
        limited += found.is_limited ? 1 : 0;
        const Confidence confidence = found.has_assumptions ? Confidence::inferred : Confidence::derived;
        for (SearchHit& hit : found.hits) {
          if (is_source(model_) && !shown.emplace(*hit.address, *hit.code).second) continue;
          has_room = has_room && add_raw(std::move(hit), confidence);
        }
      }
    }
    if (failed != 0) answer_.coverage.add_gap(counted(failed, "function") + " could not be decompiled");
    if (limited != 0)
      answer_.coverage.add_gap("the pseudocode of " + counted(limited, "function") + " has limitations");
    answer_.limitations.emplace_back("a match lies within one line, and the same behaviour may be spelled otherwise");
  }

  // A hit inside code is used by the function around it.
  std::vector<Use> uses_of_hit(const SearchHit& hit) const {
    const CodeIndex::Function* around = hit.name ? nullptr : index().function_containing(*hit.address);
    AddressRange object = object_at(index(), index().destination(*hit.address));
    // A literal in source code may be used far from where it stands.
    const bool is_referred_to = is_source(model_) && is_string(hit) && !index().edges_into(object, 1).empty();
    if (around != nullptr && !is_referred_to)
      return {{around, *hit.address, *hit.address, ReferenceKind::read, Confidence::derived}};
    if (is_string(hit)) object.start = *hit.address;
    return one_for_each_function(uses_of(index(), object));
  }

  static bool is_string(const SearchHit& hit) { return hit.value && !hit.file_offset && hit.kind != "text"; }

  void add_users() {
    if (hits().empty() || query_.kind == SearchKind::types || query_.kind == SearchKind::code) return;
    answer_.coverage.merge(model_.code_coverage());
    if (model_.program().code_unavailable()) return;
    answer_.states_relationships = true;
    answer_.rest_on(Confidence::derived);
    // xrefs gives them all.
    const size_t most_users = hits().size() <= 5 ? 40 : 6;
    for (SearchHit& hit : hits()) {
      const std::vector<Use> uses = hit.address ? uses_of_hit(hit) : std::vector<Use>();
      hit.used_by.emplace();
      if (uses.size() > most_users) hit.used_by_total = uses.size();
      for (const Use& use : std::span(uses).first(std::min(uses.size(), most_users))) {
        hit.used_by->push_back({place_at(index(), use.function->entry)});
        hit.used_by->back().via = use.via;
        set_position(hit.used_by->back(), position_of(model_, use.site));
        if (is_string(hit) && !use.via && use.to != *hit.address) hit.used_by->back().offset = use.to - *hit.address;
        if (use.via) answer_.coverage.add_gap("users through a table are inferred, and there may be more");
        answer_.rest_on(use.confidence);
      }
    }
    const auto unused = std::ranges::count_if(hits(), [](const SearchHit& hit) { return hit.used_by->empty(); });
    if (unused != 0)
      answer_.coverage.add_gap(fmt::format("no user was found for {}; {}", counted(unused, "hit"),
                                           is_bytecode(model_) ? "reflection or a framework may use it"
                                           : is_source(model_) ? "a name may be computed"
                                                               : "an address may be computed"));
  }

  const CodeModel& model_;
  const SearchQuery& query_;
  bool is_of_member_;
  std::string pattern_;
  Answer<SearchResult> answer_;
};

}  // namespace

std::string excerpt(std::string_view text, size_t match) {
  constexpr size_t length = 400;
  if (text.size() <= length || match < length / 2) return shortened(text, length);
  const size_t start = shortened(text, match - length / 4).size() - std::string_view("…").size();
  return "…" + shortened(text.substr(start), length);
}

Answer<SearchResult> search(const CodeModel& model, const SearchQuery& query) {
  return Search(model, query, false).run();
}

Answer<SearchResult> search_member(const CodeModel& model, const SearchQuery& query) {
  return Search(model, query, true).run();
}

}  // namespace rea

#include "domain/dossier.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "domain/imports.h"
#include "domain/names.h"
#include "domain/positions.h"
#include "domain/seen_calls.h"
#include "domain/uses.h"

namespace rea {
namespace {

using Edge = CodeIndex::Edge;

constexpr size_t most_listed_in_summary = 8;
constexpr size_t most_strings_of_table = 32;
constexpr size_t longest_note = 100;
constexpr size_t longest_string = 400;

// Every page of a reply repeats them.
std::vector<std::string> first_few(std::span<const std::string> sentences) {
  std::vector<std::string> few;
  for (const std::string& sentence : sentences.first(std::min(sentences.size(), most_listed_in_summary)))
    few.push_back(shortened(sentence, longest_string));
  if (few.size() < sentences.size()) few.push_back(fmt::format("and {} more", sentences.size() - few.size()));
  return few;
}

// Rows in the order first met, one for each key, counting the repeats.
template <class Row, class Key>
class Tally {
 public:
  void add(const Key& key, const auto& make_row) {
    const auto [known, is_new] = positions_.try_emplace(key, rows_.size());
    if (is_new) rows_.push_back(make_row());
    if (!is_new) rows_[known->second].count = rows_[known->second].count.value_or(1) + 1;
  }
  std::vector<Row> rows() && { return std::move(rows_); }

 private:
  std::map<Key, size_t> positions_;
  std::vector<Row> rows_;
};

class DossierMaker {
 public:
  DossierMaker(const CodeModel& model, const CodeIndex::Function& function)
      : model_(model), index_(model.index()), function_(function) {}

  Answer<Dossier> make(const DossierQuery& query) && {
    const std::vector<Facet> facets = query.facets.value_or(std::vector<Facet>());
    Dossier& dossier = answer_.data;
    answer_.confidence = Confidence::derived;
    answer_.states_relationships = true;
    answer_.coverage = model_.load_coverage();
    for (const AddressRange& range : index_.ranges(function_)) answer_.locations.push_back(Location::at(range));
    dossier.function = summary();
    const auto ranges = index_.ranges(function_);
    answer_.coverage.add_scope(ranges.empty() ? Scope{"function"}
                                              : Scope{"function", ranges.front().start, ranges.back().end});

    const auto wants = [&](Facet facet) {
      const bool wanted = facets.empty() || std::ranges::count(facets, facet) != 0;
      dossier.facet_availability[facet] = wanted ? Availability() : Availability{false, std::string(not_requested)};
      if (!wanted || !is_source(model_) || (facet != Facet::assembly && facet != Facet::cfg)) return wanted;
      dossier.facet_availability[facet] = {false, "it is source code"};
      return false;
    };
    if (wants(Facet::pseudocode)) dossier.pseudocode = pseudocode(query.addresses);
    if (dossier.pseudocode && !is_source(model_)) dossier.function.pseudocode_check = "unchecked";
    if (wants(Facet::callees)) resolved_ = model_.resolved_calls(function_);
    if (wants(Facet::assembly)) dossier.assembly = assembly(query.max_instructions);
    if (wants(Facet::callers)) dossier.callers = callers();
    if (wants(Facet::callees)) dossier.callees = callees();
    if (wants(Facet::strings)) dossier.strings = strings();
    if (wants(Facet::references)) dossier.references = references();
    if (wants(Facet::cfg)) dossier.cfg = graph();
    declare_unfollowed_flow(index_, function_, dossier.callees.has_value(), answer_.coverage, resolved_);
    return std::move(answer_);
  }

 private:
  const FunctionBody& body() {
    if (!body_) body_ = model_.program().body(index_.facts(function_));
    return *body_;
  }

  std::optional<Confidence> weakness(Confidence confidence) {
    answer_.rest_on(confidence);
    return if_inferred(confidence);
  }

  std::optional<std::string> comment_at(Address address) {
    const Note* note = model_.annotations().at(address);
    if (note != nullptr && note->comment) answer_.rest_on(Confidence::inferred);
    return note != nullptr ? note->comment : std::nullopt;
  }

  FunctionSummary summary() {
    FunctionSummary summary{place_at(index_, function_.entry), index_.size(function_), function_.origin};
    set_position(summary, position_of(model_, function_.entry, true));
    const auto symbols = index_.symbols_at(function_.entry);
    const bool guessed_name = !symbols.empty() && !symbols.front().is_observed();
    if (guessed_name) summary.name_source = symbols.front().source;
    summary.analyst_comment = comment_at(function_.entry);
    summary.confidence = weakness(guessed_name ? Confidence::inferred : function_.confidence);
    if (function_.no_return) summary.no_return = true;
    if (!symbols.empty() && symbols.front().library.count != 0) summary.library = index_.text(symbols.front().library);
    if (symbols.size() > 1) summary.aliases.emplace();
    for (size_t alias = 1; alias < std::min(symbols.size(), most_listed_in_summary); ++alias) {
      summary.aliases->push_back(name_of(index_, symbols[alias]));
    }
    std::vector<Address> taken = where_address_is_taken(index_, function_.entry);
    taken.resize(std::min(taken.size(), most_listed_in_summary));
    if (!taken.empty()) summary.address_taken = std::move(taken);
    return summary;
  }

  Observed<std::vector<PseudocodeLine>> pseudocode(bool with_addresses) {
    const PseudocodeSource* source = model_.decompiler();
    Pseudocode code =
        source != nullptr
            ? source->pseudocode(function_, model_.jobs())
            : Pseudocode{.failure = "this provider has no decompiler for " + model_.program().overview().architecture};
    if (code.failure) {
      answer_.data.facet_availability[Facet::pseudocode] = {false, code.failure};
      return std::nullopt;
    }
    for (const std::string& limitation : first_few(code.limitations)) answer_.coverage.add_gap(limitation);
    std::ranges::move(first_few(code.assumptions), std::back_inserter(answer_.limitations));
    for (const auto& [variable, reason] : code.unapplied)
      answer_.limitations.push_back(fmt::format("the analyst's note on {} has no effect: {}", variable, reason));
    if (!code.assumptions.empty()) answer_.rest_on(Confidence::inferred);
    std::vector<PseudocodeLine> lines;
    for (SourceLine& line : code.lines) {
      lines.push_back({std::move(line.text)});
      if (with_addresses) lines.back().addresses = std::move(line.addresses);
    }
    return lines;
  }

  // Nothing for an address that the instruction's own text says as well as sub_1130 would.
  std::optional<std::string> note_on(Address target, const std::string& instruction) const {
    if (const auto text = string_at(index_, target, longest_note)) return in_quotes(*text);
    std::optional<std::string> name = name_at(index_, target);
    if (name && is_bytecode(model_) && instruction.contains(*name)) return std::nullopt;
    const bool is_spelled = instruction.contains(hex(target));
    if (!name || (is_spelled && index_.symbol_containing(target) == nullptr)) {
      return is_spelled ? std::nullopt : std::optional(hex(target));
    }
    return name;
  }

  std::vector<AssemblyLine> assembly(uint64_t most) {
    std::vector<AssemblyLine> lines;
    for (const ListedInstruction& instruction : body().instructions) {
      if (lines.size() == most) {
        answer_.coverage.add_gap(
            fmt::format("max_instructions cut the listing at {} of {}", most, body().instructions.size()));
        break;
      }
      std::vector<std::string> notes;
      for (const Edge& edge : std::ranges::equal_range(index_.edges(function_), instruction.address, {}, &Edge::from)) {
        // Bytecode spells out its strings.
        if (is_bytecode(model_) && instruction.text.contains('"') && index_.string_containing(edge.to) != nullptr)
          continue;
        const auto note = notes.size() < most_listed_in_summary ? note_on(edge.to, instruction.text) : std::nullopt;
        if (note && std::ranges::count(notes, *note) == 0) notes.push_back(*note);
      }
      add_flow_notes(instruction.address, notes);
      if (const auto comment = comment_at(instruction.address)) notes.push_back("analyst: " + *comment);
      lines.push_back({instruction.address, instruction.text});
      if (!notes.empty()) lines.back().note = joined(notes, ", ");
    }
    return lines;
  }

  void add_flow_notes(Address instruction, std::vector<std::string>& notes) const {
    std::set<Address> cases;
    for (const Flow& flow : std::ranges::equal_range(index_.flows(function_), instruction, {}, &Flow::from)) {
      if (flow.kind == FlowKind::switch_case) cases.insert(flow.to);
      if (flow.kind == FlowKind::landing_pad) notes.push_back("unwinds to " + hex(flow.to));
      if (flow.kind == FlowKind::no_return) notes.emplace_back("no return");
      if (is_unresolved(flow) && !is_resolved_by(resolved_, flow)) notes.emplace_back("unresolved");
    }
    for (const Reference& call : std::ranges::equal_range(resolved_, instruction, {}, &Reference::from))
      notes.push_back(place_at(index_, call.to).name);
    for (const SeenCall& call : seen_.from(function_.entry)) {
      if (call.site == instruction && notes.size() < most_listed_in_summary)
        notes.push_back("seen at run time: " + place_at(index_, call.to).name);
    }
    if (!cases.empty()) notes.push_back("switch with " + counted(cases.size(), "target"));
  }

  Neighbour neighbour(Address other, const Edge& edge) {
    Neighbour row{place_at(index_, other), edge.from, std::nullopt,
                  edge.kind == ReferenceKind::call ? std::nullopt : std::optional(edge.kind),
                  weakness(edge.confidence)};
    if (!is_source(model_)) return row;
    set_position(row, position_of(model_, other == edge.to ? other : edge.from));
    if (edge.kind == ReferenceKind::message) row.channel = channel_at(index_, edge.from, edge.to);
    return row;
  }

  Neighbour neighbour(Address other, const SeenCall& call) {
    Neighbour row = neighbour(other, Edge{call.site, call.to, 0, call.kind, Confidence::observed});
    row.runtime_evidence_id = call.evidence_id;
    return row;
  }

  std::vector<Neighbour> callers() {
    Tally<Neighbour, Address> tally;
    for (const Edge& edge : index_.edges_into(function_.entry)) {
      const CodeIndex::Function* caller = index_.source_of(edge);
      if (!edge.transfers_control() || caller->origin == FunctionOrigin::stub) continue;
      tally.add(caller->entry, [&] { return neighbour(caller->entry, edge); });
    }
    for (const SeenCall& call : seen_.into(function_.entry))
      tally.add(call.caller, [&] { return neighbour(call.caller, call); });
    answer_.coverage.merge(model_.code_coverage());
    declare_hidden_callers(model_, function_.entry, answer_.coverage);
    return std::move(tally).rows();
  }

  std::vector<Neighbour> callees() {
    Tally<Neighbour, Address> tally;
    for (const Edge& edge : index_.edges(function_)) {
      if (edge.transfers_control()) tally.add(edge.to, [&] { return neighbour(edge.to, edge); });
    }
    for (const Reference& call : resolved_)
      tally.add(call.to, [&] { return neighbour(call.to, Edge{call.from, call.to, 0, call.kind, call.confidence}); });
    for (const SeenCall& call : seen_.from(function_.entry)) {
      const auto is_same = [&](const Reference& known) { return known.from == call.site && known.to == call.to; };
      if (std::ranges::none_of(resolved_, is_same)) tally.add(call.to, [&] { return neighbour(call.to, call); });
    }
    return std::move(tally).rows();
  }

  std::vector<UsedString> strings() {
    for (const std::string& gap : index_.gaps(CodeIndex::Part::strings)) answer_.coverage.add_gap(gap);
    std::vector<UsedString> rows;
    std::set<Address> seen;
    std::set<Address> tables;
    const auto add = [&](Address address, std::optional<Address> via, Confidence confidence) {
      std::optional<std::string> text = string_at(index_, address, longest_string);
      if (text && seen.insert(address).second) rows.push_back({address, std::move(*text), via, weakness(confidence)});
    };
    for (const Edge& edge : index_.edges(function_)) add(edge.to, std::nullopt, edge.confidence);
    for (const Edge& edge : index_.edges(function_)) {
      if (edge.transfers_control() || !tables.insert(object_at(index_, edge.to).start).second) continue;
      if (const CodeIndex::String* string = string_after_header(index_, edge))
        add(string->range.start, edge.to, Confidence::inferred);
      const size_t before = rows.size();
      for (const Edge& pointer : table_at(index_, edge.to)) {
        if (rows.size() - before == most_strings_of_table) {
          answer_.coverage.add_gap("the table at " + hex(edge.to) + " may have more strings; read_data gives them");
          break;
        }
        add(pointer.to, pointer.from, Confidence::inferred);
      }
    }
    return rows;
  }

  std::vector<DataReference> references() {
    Tally<DataReference, std::pair<Address, ReferenceKind>> tally;
    for (const Edge& edge : index_.edges(function_)) {
      if (edge.transfers_control() || index_.string_containing(edge.to) != nullptr) continue;
      tally.add({edge.to, edge.kind}, [&] {
        return DataReference{
            edge.to, edge.kind, edge.from, name_at(index_, edge.to), std::nullopt, weakness(edge.confidence)};
      });
    }
    return std::move(tally).rows();
  }

  std::vector<GraphBlock> graph() {
    std::vector<GraphBlock> blocks;
    for (const BasicBlock& block : body().blocks)
      blocks.push_back({block.range.start, block.range.end, block.successors});
    return blocks;
  }

  const CodeModel& model_;
  const CodeIndex& index_;
  const CodeIndex::Function& function_;
  std::optional<FunctionBody> body_;
  std::vector<Reference> resolved_;
  const SeenCalls seen_{model_};
  Answer<Dossier> answer_;
};

}  // namespace

Answer<Dossier> make_dossier(const CodeModel& model, const CodeIndex::Function& function, const DossierQuery& query) {
  return DossierMaker(model, function).make(query);
}

std::optional<Answer<Dossier>> native_call_dossier(const CodeModel& model, Address address) {
  const std::optional<std::string> destination = native_call_at(model.index(), address);
  if (!destination) return std::nullopt;
  const CodeIndex::Function declared{.entry = address, .origin = FunctionOrigin::stub};
  Answer<Dossier> answer = make_dossier(model, declared, {std::vector{Facet::callers}});
  for (auto& [facet, availability] : answer.data.facet_availability) {
    if (facet != Facet::callers) availability.reason = "its code is " + *destination;
  }
  return answer;
}

}  // namespace rea

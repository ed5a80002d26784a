#include "domain/function_comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "domain/engine_comparison.h"
#include "domain/function_shape.h"
#include "domain/line_diff.h"
#include "domain/names.h"
#include "domain/positions.h"

namespace rea {
namespace {

// A function or a variable, by all that could tell it from another without its address.
struct Identity {
  Address address;
  std::string shown;
  std::optional<std::string> name;
  std::optional<std::string> digest;
};
BOOST_DESCRIBE_STRUCT(Identity, (), (address, shown, name, digest))

struct Portable {
  std::optional<std::vector<std::string>> assembly, cfg, strings;
  std::optional<std::vector<Identity>> used, callers, callees, references;  // `used` goes with the assembly, in order
  bool is_whole = true;
  std::optional<bool> is_source;  // then its shape stands in for the assembly
  std::optional<bool> is_wasm;
};
BOOST_DESCRIBE_STRUCT(Portable, (),
                      (assembly, cfg, strings, used, callers, callees, references, is_whole, is_source, is_wasm))

class PortableMaker {
 public:
  explicit PortableMaker(const CodeModel& model)
      : index_(model.index()),
        shaper_(model),
        is_source_(is_source(model)),
        is_wasm_(as_text(model.program().file()).starts_with(std::string_view("\0asm", 4))) {}

  Portable make(const CodeIndex::Function& function, const Dossier& dossier) {
    FunctionShape shape = shaper_.shape(function);
    if (function.origin == FunctionOrigin::source) add_captured_variables(function, shape);
    Portable made{.is_whole = shape.is_whole};
    if (is_source_) made.is_source = true;
    if (is_wasm_) made.is_wasm = true;
    if (dossier.assembly || (is_source_ && dossier.pseudocode)) add_assembly(shape, made);
    if (dossier.cfg) made.cfg = graph_lines(*dossier.cfg);
    if (dossier.strings) {
      made.strings.emplace();
      for (const UsedString& row : *dossier.strings)
        made.strings->push_back(in_quotes(string_at(index_, row.address, SIZE_MAX).value_or("")));
    }
    const auto identities = [&](const auto& rows) {
      std::vector<Identity> found;
      for (const auto& row : rows) {
        // That one build was run, and the other was not, is no difference between them.
        if constexpr (requires { row.runtime_evidence_id; }) {
          if (row.runtime_evidence_id) continue;
        }
        if (std::ranges::count(shape.switch_tables, row.address) == 0) found.push_back(identity_of(row.address));
      }
      return found;
    };
    if (dossier.callees) made.callees = identities(*dossier.callees);
    if (dossier.references) made.references = identities(*dossier.references);
    if (dossier.callers) made.callers = identities(*dossier.callers);
    return made;
  }

 private:
  // Inner functions that are alike may use different variables of this one.
  void add_captured_variables(const CodeIndex::Function& function, FunctionShape& shape) const {
    const AddressRange whole{index_.ranges(function).front().start, index_.ranges(function).back().end};
    const auto first = std::ranges::upper_bound(index_.functions(), function.entry, {}, &CodeIndex::Function::entry);
    for (auto inner = first; inner != index_.functions().end() && whole.contains(inner->entry); ++inner) {
      for (const CodeIndex::Edge& edge : index_.edges(*inner)) {
        const bool is_variable = edge.kind == ReferenceKind::read || edge.kind == ReferenceKind::write;
        if (is_variable && index_.function_containing(edge.to) == &function) shape.globals.push_back(edge.to);
      }
    }
  }

  void add_assembly(const FunctionShape& shape, Portable& made) {
    made.assembly.emplace();
    for (const ShapeLine& line : shape.lines)
      made.assembly->push_back(line.code + (line.strings.empty() ? "" : " ") + line.strings +
                               (line.data.empty() ? "" : " data:") + line.data);
    made.used.emplace();
    for (const Address entry : shape.functions) made.used->push_back(identity_of(entry));
    std::map<Address, size_t> order;
    for (const Address global : shape.globals) {
      made.used->push_back(identity_of(global));
      made.used->back().digest = fmt::format("global {}", order.try_emplace(global, order.size()).first->second);
      if (std::ranges::count(shape.guesses, global) != 0) made.used->back().digest = hex(global);
    }
  }

  static std::vector<std::string> graph_lines(const std::vector<GraphBlock>& blocks) {
    std::map<Address, ptrdiff_t> numbers;
    for (const GraphBlock& block : blocks) numbers.emplace(block.start, numbers.size());
    std::vector<std::string> lines;
    for (const GraphBlock& block : blocks) {
      std::string& line = lines.emplace_back("to");
      for (const Address next : block.successors) line += fmt::format(" {:+}", numbers[next] - numbers[block.start]);
    }
    return lines;
  }

  // Past a bound on work, a function with no name has nothing to be known by.
  Identity identity_of(Address address) {
    const auto [known, is_new] = identities_.try_emplace(address);
    if (!is_new) return known->second;
    Identity& identity = known->second = {address, place_at(index_, address).name, own_name(index_, address)};
    const CodeIndex::Function* function = index_.function_at(address);
    if (function == nullptr) identity.digest = shaper_.digest_at(address);
    if (function != nullptr && !is_import(index_, address) && index_.size(*function) <= bytes_left_) {
      bytes_left_ -= index_.size(*function);
      identity.digest = shaper_.shape(*function).digest();
    }
    return identity;
  }

  const CodeIndex& index_;
  const Shaper shaper_;
  const bool is_source_, is_wasm_;
  std::map<Address, Identity> identities_;
  uint64_t bytes_left_ = 64 << 10;
};

ChangeStatus compare(const Identity& one, const Identity& other) {
  if (one.name && other.name) return one.name == other.name ? ChangeStatus::unchanged : ChangeStatus::changed;
  return one.digest && one.digest == other.digest ? ChangeStatus::unchanged : ChangeStatus::unknown;
}

constexpr std::string_view unpaired =
    "something with no name differs, and may be the same thing moved or changed; compare_artifacts pairs them";

std::vector<DiffLine> as_lines(const std::vector<std::string>& texts) {
  std::vector<DiffLine> lines;
  lines.reserve(texts.size());
  for (const std::string& text : texts) lines.push_back({text, text});
  return lines;
}

class DossierComparer {
 public:
  DossierComparer(const Evidence& left, const Evidence& right) : left_(read(left)), right_(read(right)) {
    // Nothing has moved within one file, so there an address is as good as a name.
    for (Side* side :
         left.subject_sha256() == right.subject_sha256() ? std::vector{&left_, &right_} : std::vector<Side*>()) {
      for (const auto list : {&Portable::used, &Portable::callers, &Portable::callees, &Portable::references}) {
        for (Identity& identity : side->portable.*list ? std::span(*(side->portable.*list)) : std::span<Identity>())
          identity.name = hex(identity.address);
      }
    }
  }

  Answer<FunctionComparison> run() && {
    FunctionComparison& result = answer_.data;
    result = {.left = left_.function, .right = right_.function};
    add(Facet::pseudocode, left_.pseudocode, right_.pseudocode, is_source() ? diff_source : diff_pseudocode);
    add(Facet::assembly, left_.portable.assembly, right_.portable.assembly,
        [](const auto& one, const auto& other) { return diff_lines(as_lines(one), as_lines(other)); });
    check_used(result.facets.back());
    add_identities(Facet::callers, &Portable::callers);
    add_identities(Facet::callees, &Portable::callees);
    add_identities(Facet::references, &Portable::references);
    add(Facet::strings, left_.portable.strings, right_.portable.strings, [](auto one, auto other) {
      std::ranges::sort(one);
      std::ranges::sort(other);
      return diff_lines(as_lines(one), as_lines(other));
    });
    add(Facet::cfg, left_.portable.cfg, right_.portable.cfg,
        [](const auto& one, const auto& other) { return diff_lines(as_lines(one), as_lines(other)); });
    settle();
    return std::move(answer_);
  }

 private:
  struct Side {
    Place function;
    std::optional<std::vector<std::string>> pseudocode;
    Portable portable;
  };

  bool is_source() const { return left_.portable.is_source && right_.portable.is_source; }

  static Side read(const Evidence& dossier) {
    try {
      const Json& raw = member(dossier.record(), "raw_result");
      Side side{from_json<Place>(dossier.data().at("function")), std::nullopt,
                raw.is_null() ? Portable() : from_json<Portable>(raw)};
      if (const JsonArray* lines = member(dossier.data(), "pseudocode").if_array()) {
        side.pseudocode.emplace();
        for (const Json& line : *lines) side.pseudocode->emplace_back(line.at("text").as_string());
      }
      return side;
    } catch (const std::exception&) {
      throw Error(ErrorCode::invalid_request, short_id(dossier.id()) + " is no dossier that this rea can compare",
                  "Give the id of an analyze_function result, or TARGET#FUNCTION.");
    }
  }

  // Null if either side lacks it.
  FacetChange* start(Facet facet, const auto& one, const auto& other) {
    FacetChange& row = answer_.data.facets.emplace_back(FacetChange{facet});
    if (!one || !other)
      row.reason = fmt::format("{} did not observe it", one ? "the right" : other ? "the left" : "the two sides");
    if (!one || !other) return nullptr;
    row.left_count = one->size();
    row.right_count = other->size();
    return &row;
  }

  void add(Facet facet, const auto& one, const auto& other, const auto& diff_of) {
    FacetChange* row = start(facet, one, other);
    if (row == nullptr) return;
    const LineDiff diff = diff_of(*one, *other);
    row->removed = diff.removed;
    row->added = diff.added;
    row->status = diff.lines.empty() ? ChangeStatus::unchanged : ChangeStatus::changed;
    // The pseudocode says best what changed. The assembly stands in for it where it shows nothing.
    const bool is_shown = facet == Facet::strings || (facet != Facet::cfg && answer_.data.diff.empty() &&
                                                      (facet != Facet::assembly || !is_source()));
    if (is_shown) show(facet, diff.lines);
  }

  void show(Facet facet, std::span<const std::string> lines) {
    constexpr size_t longest = 1000;
    if (!lines.empty()) answer_.data.diff.push_back({"@@ " + std::string(name_of(facet))});
    for (const std::string& line : lines) answer_.data.diff.push_back({shortened(line, longest)});
  }

  void check_used(FacetChange& assembly) {
    if (assembly.status != ChangeStatus::unchanged) return;
    const auto& ones = left_.portable.used.value_or(std::vector<Identity>());
    const auto& others = right_.portable.used.value_or(std::vector<Identity>());
    if (!left_.portable.is_whole || !right_.portable.is_whole) {
      assembly.status = ChangeStatus::unknown;
      assembly.reason = "not all of its flow could be followed";
    }
    bool has_unnamed_global = false;
    if (ones.size() != others.size()) assembly.status = ChangeStatus::changed;
    for (size_t place = 0; place < ones.size() && assembly.status != ChangeStatus::changed; ++place) {
      const bool is_global = ones[place].digest.value_or("").starts_with("global");
      const ChangeStatus status = compare(ones[place], others[place]);
      has_unnamed_global |= is_global && !(ones[place].name && others[place].name);
      if (status == ChangeStatus::unchanged) continue;
      assembly.status = is_global ? ChangeStatus::changed : status;
      assembly.reason = assembly.status == ChangeStatus::changed
                            ? fmt::format("it uses {} in place of {}", others[place].shown, ones[place].shown)
                            : std::string(unpaired);
    }
    if (has_unnamed_global)
      answer_.limitations.emplace_back(
          "a global with no name is taken to be the same one moved; compare_artifacts checks that");
  }

  void add_identities(Facet facet, std::optional<std::vector<Identity>> Portable::* list) {
    FacetChange* row = start(facet, left_.portable.*list, right_.portable.*list);
    if (row == nullptr) return;
    std::vector<Identity> ones = *(left_.portable.*list);
    std::vector<Identity> others = *(right_.portable.*list);
    for (const auto key : {&Identity::name, &Identity::digest}) cancel(ones, others, key);
    row->removed = ones.size();
    row->added = others.size();
    const auto is_named = [](const Identity& identity) { return identity.name.has_value(); };
    const auto may_pair = [&](const auto& these, const auto& those) {
      return std::ranges::count_if(these, is_named) <= std::ranges::count_if(those, std::not_fn(is_named));
    };
    const bool is_open = facet != Facet::references && ones.size() == others.size() && may_pair(ones, others);
    row->status = ones.empty() && others.empty() ? ChangeStatus::unchanged
                  : is_open                      ? ChangeStatus::unknown
                                                 : ChangeStatus::changed;
    if (row->status == ChangeStatus::unknown) row->reason = unpaired;
    std::vector<std::string> lines;
    lines.reserve(ones.size() + others.size());
    for (const Identity& identity : ones) lines.push_back('-' + identity.shown);
    for (const Identity& identity : others) lines.push_back('+' + identity.shown);
    if (row->status == ChangeStatus::changed) show(facet, lines);
  }

  // Takes out the pairs that this key shows to be the same.
  static void cancel(std::vector<Identity>& ones, std::vector<Identity>& others,
                     std::optional<std::string> Identity::* key) {
    std::multimap<std::string, size_t> places;
    for (size_t place = 0; place < others.size(); ++place) {
      if (others[place].*key) places.emplace(*(others[place].*key), place);
    }
    std::set<size_t> paired;
    std::erase_if(ones, [&](const Identity& one) {
      const auto found = one.*key ? places.find(*(one.*key)) : places.end();
      if (found == places.end() || compare(one, others[found->second]) != ChangeStatus::unchanged) return false;
      paired.insert(found->second);
      places.erase(found);
      return true;
    });
    std::erase_if(others, [&, place = size_t{0}](const Identity&) mutable { return paired.contains(place++); });
  }

  // The shape knows which names are variables, and the text shows the functions that lie inside.
  void fold_shape_into_source() {
    FunctionComparison& result = answer_.data;
    FacetChange &text = result.facets[0], &shape = result.facets[1];
    if (text.status == ChangeStatus::changed && result.status == ChangeStatus::unknown) result.status = text.status;
    if (text.status == ChangeStatus::unchanged)
      std::tie(text.status, text.reason) = std::tie(shape.status, shape.reason);
    std::erase_if(result.facets,
                  [](const FacetChange& row) { return row.facet == Facet::assembly || row.facet == Facet::cfg; });
  }

  // Only the assembly holds all of a function, and it alone owes nothing to an analyst's names and types.
  void settle() {
    FunctionComparison& result = answer_.data;
    const FacetChange& assembly = result.facets[1];
    const auto is_changed = [](const FacetChange& row) {
      return row.facet != Facet::callers && row.status == ChangeStatus::changed;
    };
    result.status = assembly.left_count                              ? assembly.status
                    : std::ranges::any_of(result.facets, is_changed) ? ChangeStatus::changed
                                                                     : ChangeStatus::unknown;
    // What a name in source code stands for may have changed though its text has not.
    const auto is_used_and_changed = [&](const FacetChange& row) {
      return is_changed(row) && (row.facet == Facet::callees || row.facet == Facet::strings);
    };
    if (is_source() && std::ranges::any_of(result.facets, is_used_and_changed)) result.status = ChangeStatus::changed;
    // The shape of WebAssembly may lack the strings that it reaches through a table.
    const auto has_other_strings = [&](const FacetChange& row) {
      return row.facet == Facet::strings && is_changed(row);
    };
    if (left_.portable.is_wasm && std::ranges::any_of(result.facets, has_other_strings))
      result.status = ChangeStatus::changed;
    if (is_source()) fold_shape_into_source();
    answer_.confidence = Confidence::derived;
    answer_.coverage.add_scope({"both functions"});
    std::vector<std::string> unknown;
    for (const FacetChange& row : result.facets) {
      if (row.status == ChangeStatus::unknown) unknown.emplace_back(name_of(row.facet));
    }
    if (!unknown.empty()) answer_.coverage.add_gap("not compared in full: " + joined(unknown, ", "));
    answer_.limitations.emplace_back(static_equality_caveat);
  }

  Side left_, right_;
  Answer<FunctionComparison> answer_;
};

}  // namespace

Json portable_facets(const CodeModel& model, const CodeIndex::Function& function, const Dossier& dossier) {
  return to_json(PortableMaker(model).make(function, dossier));
}

Answer<FunctionComparison> compare_dossiers(const Evidence& left, const Evidence& right) {
  DossierComparer comparer(left, right);
  const bool has_two_engines = left.question().provider.id != right.question().provider.id;
  if (has_two_engines && left.subject_sha256() != right.subject_sha256())
    throw Error(ErrorCode::invalid_request, "two providers' dossiers of two files differ in everything",
                "Compare two files under one provider, or one file under two.");
  Answer<FunctionComparison> answer = has_two_engines ? compare_engines(left, right) : std::move(comparer).run();
  for (const Evidence* side : {&left, &right}) {
    const Grounds grounds = side->grounds();
    answer.rest_on(grounds.confidence);
    for (const std::string& limitation : grounds.limitations) {
      if (limitation.starts_with(never_run_prefix) && std::ranges::count(answer.limitations, limitation) == 0)
        answer.limitations.push_back(limitation);
    }
  }
  return answer;
}

}  // namespace rea

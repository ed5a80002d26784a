#include "base/parallel.h"
#include "domain/linked_programs.h"
#include "domain/names.h"
#include "domain/registered_functions.h"
#include "domain/seen_calls.h"
#include "domain/uses.h"
#include "session/tool.h"

#include "domain/imports.h"

namespace rea {
namespace {

BOOST_DEFINE_ENUM_CLASS(Direction, to, from, both)

struct MemberReferent : Referent {
  std::optional<std::string> member;
  std::optional<uint64_t> line;
};
BOOST_DESCRIBE_STRUCT(MemberReferent, (Referent), (member, line))

struct Xref {
  std::optional<std::string> member;
  std::optional<uint64_t> line, column;
  std::optional<std::string> original;
  Address address;  // of the instruction, or of the pointer in data
  ReferenceKind kind = ReferenceKind::call;
  std::optional<Place> function;
  std::optional<std::string> instruction;
  std::optional<std::string> within;  // the symbol or section that holds a pointer
  std::optional<MemberReferent> to;   // left out where it is the symbol asked about
  std::optional<std::string> value;   // the string there
  std::optional<Address> via;         // the slot, where the instruction refers only to a table that holds the symbol
  std::optional<Confidence> confidence;
  std::optional<std::string> runtime_evidence_id;  // of the run in which the call was seen
};
BOOST_DESCRIBE_STRUCT(Xref, (),
                      (member, line, column, original, address, kind, function, instruction, within, to, value, via,
                       confidence, runtime_evidence_id))

struct Data {
  MemberReferent symbol;
  std::vector<Xref> items;
  uint64_t total = 0;
  std::optional<std::vector<CopiedMember>> copies;
};
BOOST_DESCRIBE_STRUCT(Data, (), (symbol, items, total, copies))

MemberReferent referent_at(const CodeModel& model, Address address) {
  MemberReferent referent{{address, name_at(model.index(), address)}};
  set_position(referent, position_of(model, address));
  return referent;
}

class XrefFinder {
 public:
  XrefFinder(const CodeModel& model, Address symbol) : model_(model), index_(model.index()), symbol_(symbol) {}

  Answer<Data> find(Direction direction) && {
    answer_.data.symbol = referent_at(model_, symbol_);
    answer_.confidence = Confidence::derived;
    answer_.states_relationships = true;
    answer_.locations = {Location::at(symbol_)};
    if (direction != Direction::from) add_incoming();
    if (direction != Direction::to) add_outgoing();
    answer_.data.total = answer_.data.items.size();
    return std::move(answer_);
  }

 private:
  // Source code has its variables and strings inside its functions.
  const CodeIndex::Function* function_around() const {
    const bool is_data = is_source(model_) && index_.function_at(symbol_) == nullptr && !may_be_code(model_, symbol_);
    return is_data ? nullptr : index_.function_containing(symbol_);
  }

  void add_incoming() {
    AddressRange object = object_at(index_, symbol_);
    // A linker stores a string in the tail of a longer one, whose users are not its own.
    if (index_.string_containing(symbol_) != nullptr && index_.referenced_at_or_below(symbol_) == symbol_)
      object.start = symbol_;
    for (const CodeIndex::Edge& edge : index_.edges_into(object)) {
      const CodeIndex::Function* source = index_.source_of(edge);
      if (source == nullptr || source->origin != FunctionOrigin::stub) add(edge, edge.to != symbol_);
    }
    for (const SeenCall& call : seen_.into(symbol_)) add(call);
    for (const Use& use : uses_of(index_, object, SIZE_MAX)) {
      if (use.via) add_row(use.function, use.site, use.kind, use.confidence).via = use.via;
    }
    answer_.coverage.merge(model_.code_coverage());
    if (const auto* function = function_around(); function == nullptr) {
      answer_.coverage.add_gap(is_bytecode(model_) ? "a use by reflection is not seen"
                               : is_source(model_) ? "a use through a computed name or value is not seen"
                                                   : "a use through a computed address is not seen");
    } else if (function->entry == symbol_) {
      declare_hidden_callers(model_, symbol_, answer_.coverage);
    } else {
      answer_.coverage.add_gap("this lies inside " + place_at(index_, function->entry).name +
                               (is_source(model_) ? ", and is no variable that other functions use"
                                                  : ", whose own jumps are in its cfg and not here"));
    }
  }

  // From a whole function, one instruction, or a table.
  void add_outgoing() {
    answer_.coverage.merge(model_.load_coverage());
    const CodeIndex::Function* function = function_around();
    if (function == nullptr && is_source(model_))
      return answer_.coverage.add_gap("only a function or a place in one has references from it");
    if (function == nullptr) {
      for (const CodeIndex::Edge& edge : table_at(index_, symbol_)) add(edge, true);
      answer_.coverage.add_scope({"data"});
      if (object_at(index_, symbol_).size() == 1) answer_.coverage.add_gap("no symbol says where this data ends");
      return;
    }
    for (const CodeIndex::Edge& edge : index_.edges(*function)) {
      if (function->entry == symbol_ || edge.from == symbol_) add(edge, true);
    }
    for (const SeenCall& call : seen_.from(function->entry)) {
      if (function->entry == symbol_ || call.site == symbol_) add(call).to = referent_at(model_, call.to);
    }
    answer_.coverage.add_scope({function->entry == symbol_ ? "function" : "instruction"});
    declare_unfollowed_flow(index_, *function, true, answer_.coverage);
  }

  void add(const CodeIndex::Edge& edge, bool with_destination) {
    constexpr size_t longest_string = 100;
    Xref& row = add_row(index_.source_of(edge), edge.from, edge.kind, edge.confidence);
    if (!with_destination) return;
    row.to = referent_at(model_, edge.to);
    row.value = string_at(index_, edge.to, longest_string);
  }

  Xref& add(const SeenCall& call) {
    Xref& row = add_row(index_.function_at(call.caller), call.site, call.kind, Confidence::observed);
    row.runtime_evidence_id = call.evidence_id;
    return row;
  }

  Xref& add_row(const CodeIndex::Function* function, Address site, ReferenceKind kind, Confidence confidence) {
    Xref row{.address = site, .kind = kind, .confidence = if_inferred(confidence)};
    answer_.rest_on(confidence);
    set_position(row, position_of(model_, site));
    if (function != nullptr) {
      row.function = place_at(index_, function->entry);
      // As in a pointer to it, the lowest bit marks a function of Thumb code.
      row.instruction = model_.program().instruction_text(function->entry + (function->is_thumb ? 1 : 0), site);
    } else if (const Region* region = model_.region_at(site)) {
      row.within = name_at(index_, site).value_or(region->name);
    }
    return answer_.data.items.emplace_back(std::move(row));
  }

  const CodeModel& model_;
  const CodeIndex& index_;
  const SeenCalls seen_{model_};
  Address symbol_;
  Answer<Data> answer_;
};

// The references in the program that has the symbol, and then those to it in each program that imports it.
class LinkedXrefFinder {
 public:
  explicit LinkedXrefFinder(const Artifact& artifact) : artifact_(artifact), programs_(artifact) {}

  Answer<Data> find(const std::string& text, Direction direction) && {
    const auto [program, name] = programs_.find(text);
    const auto named = programs_.model(program);
    const auto [symbol, confidence] =
        programs_.definition_of({program, named->code().destination(resolve_with_registered(*named, name))});
    answer_.rest_on(confidence);
    Answer<Data> own = XrefFinder(*programs_.model(symbol.program), symbol.address).find(direction);
    answer_.data.symbol = own.data.symbol;
    set_position(answer_.data.symbol, programs_.position_of(symbol));
    for (Xref& row : own.data.items) follow_import(symbol.program, row);
    add(symbol.program, std::move(own));
    // One member's import of what no member supplies is that member's affair.
    const bool is_local = name != text && !is_source(*named) &&
                          is_import(programs_.model(symbol.program)->index(), symbol.address) &&
                          !native_call_at(programs_.model(symbol.program)->index(), symbol.address);
    if (direction != Direction::from && !is_local) add_importers(symbol);
    if (direction != Direction::from && is_local)
      answer_.coverage.add_gap("other members' imports of it were not looked at; give the name alone for those");
    grounds_.finish();
    answer_.coverage.add_scope({"programs"});
    programs_.declare_binding(answer_);
    answer_.data.total = answer_.data.items.size();
    return std::move(answer_);
  }

 private:
  void follow_import(size_t program, Xref& row) {
    if (!row.to) return;
    const auto [defined, confidence] = programs_.definition_of({program, row.to->address});
    if (defined.program == program) return;
    row.to = referent_at(*programs_.model(defined.program), defined.address);
    set_position(*row.to, programs_.position_of(defined));
    if (confidence == Confidence::inferred) answer_.rest_on(*(row.confidence = confidence));
  }

  void add_importers(Node symbol) {
    const std::vector<Importer> importers = programs_.importers_of(symbol);
    std::vector<Answer<Data>> parts(importers.size());
    parallel_for(parts.size(), artifact_.jobs(), [&](size_t number) {
      const Importer& importer = importers[number];
      const auto model = artifact_.open(programs_.row(importer.program), 1);
      const std::optional<Address> import = importer.address_in(model->index());
      if (import) parts[number] = XrefFinder(*model, *import).find(Direction::to);
      if (!import) parts[number].coverage.add_gap("it imports " + importer.name + ", but no slot for that was found");
      parts[number].rest_on(importer.confidence);
    });
    for (size_t number = 0; number < parts.size(); ++number) add(importers[number].program, std::move(parts[number]));
    answer_.coverage.merge(artifact_.listing().coverage());
  }

  void add(size_t program, Answer<Data> part) {
    grounds_.add(programs_.row(program), part);
    for (std::string& copy : part.data.items.empty() ? std::vector<std::string>() : programs_.copies_of(program)) {
      if (!answer_.data.copies) answer_.data.copies.emplace();
      answer_.data.copies->push_back({std::move(copy), programs_.row(program).member});
    }
    for (Xref& row : part.data.items) {
      if (!row.member && !is_joint(programs_.row(program))) row.member = programs_.row(program).member;
      answer_.data.items.push_back(std::move(row));
    }
  }

  const Artifact& artifact_;
  LinkedPrograms programs_;
  Answer<Data> answer_;
  MemberGrounds grounds_{answer_};
};

struct Xrefs {
  std::string symbol;
  Direction direction = Direction::to;

  void declare(Parameters& parameters) {
    parameters.required("symbol", symbol, "Name or address");
    parameters.optional("direction", direction, "References");
  }

  Answer<Data> run(const CodeModel& model) const {
    const CodeIndex& index = model.code();
    return XrefFinder(model, index.destination(resolve_with_registered(model, symbol))).find(direction);
  }

  Answer<Data> run(const Artifact& artifact) const { return LinkedXrefFinder(artifact).find(symbol, direction); }
};

}  // namespace

Tool xrefs_tool() {
  return analysis_tool<Xrefs>(
      {.name = "xrefs",
       .description = "Typed references to or from a function, import, string or global, each with its function and "
                      "instruction.",
       .manual =
           "The kinds are `call`, `jump` (a tail call), `read`, `write`, `address` (an instruction takes it) and "
           "`pointer` (data holds it). References through a stub, the GOT or the IAT count as references to what "
           "it leads to, and those into the middle of a string or a sized symbol count too. A row with `via` "
           "refers only to a table that holds the symbol, and is inferred. One with `runtime_evidence_id` is an "
           "indirect call that trace_runtime_calls saw. In a container an import stands for what "
           "its library exports, the rows come from every program that is bound to that, and each has its `member`. "
           "JavaScript has the kinds `message` and `callback` too, and each row has its `line`. The senders of a "
           "channel, "
           "such as `ipc:save`, write it, and its listeners read it.",
       .example = "/usr/bin/gzip unlink"});
}

}  // namespace rea

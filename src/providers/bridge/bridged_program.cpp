#include "providers/bridge/bridged_program.h"

#include <atomic>
#include <ranges>

#include "base/error.h"
#include "process/host.h"
#include "providers/bridge/engine_text.h"
#include "providers/bridge/facts.h"
#include "providers/builtin/builtin.h"
#include "providers/builtin/native_view.h"

namespace rea::bridge {
namespace {

// rea itself puts comments and the names of variables into the text.
std::string digest_for_engine(Annotations annotations) {
  for (Note& note : annotations.notes | std::views::values) {
    note.comment.reset();
    note.former_names.reset();
    note.seen.reset();
    if (!note.variables) continue;
    std::erase_if(*note.variables, [](const VariableNote& variable) { return !variable.type; });
    for (VariableNote& variable : *note.variables) variable = {.variable = variable.variable, .type = variable.type};
    if (note.variables->empty()) note.variables.reset();
  }
  const JsonObject entries = annotations.entries();
  return entries.empty() ? "" : json_digest(entries);
}

// Annotations, and a digest by which an engine knows whether it has them.
struct Edits {
  explicit Edits(Annotations given) : annotations(std::move(given)), digest(digest_for_engine(annotations)) {}

  Annotations annotations;
  std::string digest;
};

// One engine, for all the annotations that a worker meets.
class Connection {
 public:
  Connection(const ProgramInput& input, Bridge bridge)
      : own(open_builtin(input)), view(native_view(*own)), bridge(std::move(bridge)) {}

  // `work` gets the engine, and what it could not apply.
  auto ask(const Edits& edits, const auto& work) {
    const size_t failures_before = failures_;
    const std::lock_guard lock(mutex_);
    // Or each thread that waited would start an engine in turn, and fail the same way.
    if (failures_ != failures_before) std::rethrow_exception(last_failure_);
    try {
      if (engine_ == nullptr) {
        engine_ = bridge.start(view.image);
        applied_.clear();
        refusals_.clear();
      }
      if (bridge.takes_annotations && std::exchange(applied_, edits.digest) != edits.digest)
        refusals_ = engine_->apply(edits.annotations);
      return work(*engine_, refusals_);
    } catch (const std::exception&) {
      // Nothing says what state it is in, so the next call starts another.
      engine_.reset();
      last_failure_ = std::current_exception();
      ++failures_;
      throw;
    }
  }

  const std::unique_ptr<Program> own;
  const NativeView view;
  const Bridge bridge;

 private:
  std::mutex mutex_;
  std::unique_ptr<Engine> engine_;
  std::string applied_;
  std::vector<std::string> refusals_;
  std::atomic<size_t> failures_ = 0;
  std::exception_ptr last_failure_;
};

class BridgedPseudocode final : public PseudocodeSource {
 public:
  BridgedPseudocode(Connection& connection, const Edits& edits, const CodeIndex& index)
      : connection_(connection), edits_(edits), index_(index) {}

  Pseudocode pseudocode(const CodeIndex::Function& function, unsigned /*jobs*/) const override {
    return connection_.ask(edits_, [&](Engine& engine, const std::vector<std::string>& refusals) {
      Pseudocode code = pseudocode_from(engine.pseudocode(function.entry), function.entry, index_, edits_.annotations);
      code.assumptions = refusals;
      const auto has_type = [](const auto& entry) {
        return entry.second.prototype || entry.second.type ||
               std::ranges::any_of(entry.second.variables.value_or(std::vector<VariableNote>()),
                                   [](const VariableNote& note) { return note.type.has_value(); });
      };
      if (!connection_.bridge.takes_annotations && std::ranges::any_of(edits_.annotations.notes, has_type))
        code.assumptions.push_back("an analyst's types are not given to " + connection_.bridge.name);
      return code;
    });
  }

  std::string compilable(const CodeIndex::Function* /*function*/, unsigned /*jobs*/,
                         const Progress& /*progress*/) const override {
    throw Error(ErrorCode::capability_unavailable, connection_.bridge.name + "'s pseudocode is not made to compile",
                "Give provider: builtin, or check it with verify_reconstruction.");
  }

  bool resolves_calls() const override { return false; }

 private:
  Connection& connection_;
  const Edits& edits_;
  const CodeIndex& index_;
};

class BridgedProgram final : public Program {
 public:
  BridgedProgram(std::shared_ptr<Connection> connection, Annotations annotations)
      : connection_(std::move(connection)), own_(*connection_->own), edits_(std::move(annotations)) {}

  std::shared_ptr<const Program> under(const Annotations& annotations) const override {
    return std::make_shared<BridgedProgram>(connection_, annotations);
  }

  Overview overview() const override { return own_.overview(); }
  std::vector<std::string> load_gaps() const override { return own_.load_gaps(); }
  const std::vector<Region>& regions() const override { return own_.regions(); }
  void add_details(ProgramDetails& details) const override { own_.add_details(details); }
  Bytes file() const override { return own_.file(); }
  DataModel data_model() const override { return own_.data_model(); }
  std::optional<Address> pointer_at(Address slot) const override { return own_.pointer_at(slot); }
  bool loader_calls(Address function) const override { return own_.loader_calls(function); }
  std::optional<std::string> code_unavailable() const override { return std::nullopt; }
  Observed<std::vector<TypeFacts>> types() const override { return own_.types(); }
  std::shared_ptr<const TypeScope> open_types(const Annotations& annotations) const override {
    return own_.open_types(annotations);
  }

  CodeFacts analyze(const Annotations& annotations, unsigned jobs, const Progress& progress) const override {
    // The index is kept for any names and types, so it must owe nothing to them.
    Annotations repairs;
    for (const auto& [address, repair] : annotations.repairs()) static_cast<Repair&>(repairs.notes[address]) = repair;
    Inventory inventory =
        connection_->ask(Edits(repairs), [&](Engine& engine, const std::vector<std::string>& refusals) {
          progress("reading what " + connection_->bridge.name + " found");
          Inventory found = engine.inventory();
          found.code_gaps.insert(found.code_gaps.end(), refusals.begin(), refusals.end());
          return found;
        });
    if (!repairs.notes.empty() && !connection_->bridge.takes_annotations)
      inventory.code_gaps.push_back(connection_->bridge.name + " is not given the analyst's repairs");
    const auto& [image, debug_files] = connection_->view;
    native::Names names = native::read_names(image, debug_files);
    CodeFacts facts =
        facts_from(std::move(inventory), image, native::read_code_tables(image, debug_files), std::move(names.symbols));
    facts.symbol_gaps = std::move(names.gaps);
    if (image.entry && !own_.code_unavailable()) name_main(facts, jobs);
    return facts;
  }

  FunctionBody body(const FunctionFacts& function) const override {
    Listing listing = connection_->ask(edits_, [&](Engine& engine, const auto&) {
      constexpr size_t most_kept = 4096;
      if (listings_.size() > most_kept) listings_.clear();
      if (!listings_.contains(function.entry)) listings_[function.entry] = engine.listing(function.entry);
      return listings_.at(function.entry);
    });
    if (listing.is_missing)
      throw Error(
          ErrorCode::capability_unavailable,
          connection_->bridge.name + " found a function at " + hex(function.entry) + " before, and none this time",
          "Use another provider for it, or make it a function with annotate.");
    return body_from(std::move(listing), function.entry);
  }

  std::vector<PortableInstruction> portable_body(const FunctionFacts& function) const override {
    return portable_from(body(function), function);
  }

  std::string instruction_text(Address function, Address instruction) const override {
    const FunctionBody listed = body({function});
    const auto found = std::ranges::find(listed.instructions, instruction, &ListedInstruction::address);
    return found != listed.instructions.end() ? found->text : "";
  }

  std::vector<ConstantUse> uses_of_constant(const FunctionFacts& function, uint64_t value) const override {
    std::vector<ConstantUse> uses;
    for (const auto& [address, text] : body(function).instructions) {
      if (mentions_number(text, value)) uses.push_back({address, text});
    }
    return uses;
  }

  std::unique_ptr<PseudocodeSource> open_decompiler(const CodeIndex& index, const Annotations& /*annotations*/,
                                                    std::span<const std::string> without_rules) const override {
    if (!without_rules.empty())
      throw Error(ErrorCode::capability_unavailable, "only the provider builtin has rules to turn off");
    return std::make_unique<BridgedPseudocode>(*connection_, edits_, index);
  }

 private:
  // Ghidra leaves that of a stripped program nameless.
  void name_main(CodeFacts& facts, unsigned jobs) const {
    if (std::ranges::count(facts.symbols, "main", &SymbolFacts::name) != 0) return;
    CodeFacts own = own_.analyze({}, jobs, [](const auto&) {});
    for (SymbolFacts& symbol : own.symbols) {
      if (symbol.name == "main" && std::ranges::count(facts.functions, symbol.address, &FunctionFacts::entry) != 0)
        facts.symbols.push_back(std::move(symbol));
    }
  }

  const std::shared_ptr<Connection> connection_;
  const Program& own_;
  const Edits edits_;
  mutable std::map<Address, Listing> listings_;  // under the connection's lock
};

}  // namespace

std::optional<std::string> find_engine(const EngineSetup& setup) {
  const std::filesystem::path given(setup.location);
  return process::find_program(given.filename(), given.has_parent_path() ? given.parent_path().native()
                                                                         : text_of(member(setup.environment, "PATH")));
}

std::unique_ptr<Program> open_bridged(const ProgramInput& input, Bridge bridge) {
  return std::make_unique<BridgedProgram>(std::make_shared<Connection>(input, std::move(bridge)), Annotations());
}

}  // namespace rea::bridge

#include "providers/bridge/bridged_program.h"

#include "base/error.h"
#include "providers/bridge/engine_text.h"
#include "providers/bridge/facts.h"
#include "providers/builtin/builtin.h"
#include "providers/builtin/native_view.h"

namespace rea::bridge {
namespace {

// Annotations, and a digest by which an engine knows whether it has them.
struct Edits {
  explicit Edits(Annotations given)
      : annotations(std::move(given)),
        digest(annotations.entries().empty() ? "" : json_digest(annotations.entries())) {}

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
    const std::lock_guard lock(mutex_);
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
        code.assumptions.push_back(connection_.bridge.name + " is not given the analyst's types");
      return code;
    });
  }

  std::string compilable(const CodeIndex::Function* /*function*/, unsigned /*jobs*/) const override {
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
  Bytes file() const override { return own_.file(); }
  DataModel data_model() const override { return own_.data_model(); }
  std::optional<Address> pointer_at(Address slot) const override { return own_.pointer_at(slot); }
  bool loader_calls(Address function) const override { return own_.loader_calls(function); }
  std::optional<std::string> code_unavailable() const override { return std::nullopt; }
  Observed<std::vector<TypeFacts>> types() const override { return own_.types(); }
  std::shared_ptr<const TypeScope> open_types(const Annotations& annotations) const override {
    return own_.open_types(annotations);
  }

  CodeFacts analyze(const Annotations& annotations, unsigned /*jobs*/, const Progress& progress) const override {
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
    native::Names names = native::read_names(connection_->view.image, connection_->view.debug_files);
    CodeFacts facts = facts_from(std::move(inventory), connection_->view.image, std::move(names.symbols));
    facts.symbol_gaps = std::move(names.gaps);
    return facts;
  }

  FunctionBody body(const FunctionFacts& function) const override {
    return connection_->ask(edits_, [&](Engine& engine, const auto&) {
      constexpr size_t most_kept = 4096;
      if (bodies_.size() > most_kept) bodies_.clear();
      if (!bodies_.contains(function.entry))
        bodies_[function.entry] = body_from(engine.listing(function.entry), function.entry);
      return bodies_.at(function.entry);
    });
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
  const std::shared_ptr<Connection> connection_;
  const Program& own_;
  const Edits edits_;
  mutable std::map<Address, FunctionBody> bodies_;  // under the connection's lock
};

}  // namespace

std::unique_ptr<Program> open_bridged(const ProgramInput& input, Bridge bridge) {
  return std::make_unique<BridgedProgram>(std::make_shared<Connection>(input, std::move(bridge)), Annotations());
}

}  // namespace rea::bridge

#include <algorithm>

#include "bytecode/program.h"
#include "domain/crossings.h"
#include "domain/declaration_source.h"
#include "dotnet/analysis.h"
#include "dotnet/code/dispatch.h"
#include "dotnet/code/lift.h"
#include "dotnet/code/listing.h"
#include "dotnet/declared_data.h"
#include "dotnet/details.h"
#include "dotnet/metadata/declarations.h"
#include "dotnet/native_part.h"
#include "providers/builtin/native_view.h"
#include "providers/builtin/programs.h"

namespace rea {
namespace {

using dotnet::Table;
using dotnet::Token;

// Each function goes to the decompiler of its kind.
class MixedPseudocode final : public PseudocodeSource {
 public:
  using Open = std::function<std::unique_ptr<PseudocodeSource>()>;

  MixedPseudocode(const dotnet::Assembly& assembly, std::unique_ptr<PseudocodeSource> managed, Open open_native)
      : assembly_(assembly), managed_(std::move(managed)), open_native_(std::move(open_native)) {}

  Pseudocode pseudocode(const CodeIndex::Function& function, unsigned jobs) const override {
    return source_of(&function).pseudocode(function, jobs);
  }
  std::string compilable(const CodeIndex::Function* function, unsigned jobs, const Progress& progress) const override {
    return source_of(function).compilable(function, jobs, progress);
  }
  bool resolves_calls() const override { return false; }

 private:
  const PseudocodeSource& source_of(const CodeIndex::Function* function) const {
    if (function == nullptr || assembly_.method_at(function->entry) != 0) return *managed_;
    std::call_once(opening_, [&] { native_ = open_native_(); });
    return native_ != nullptr ? *native_ : *managed_;
  }

  const dotnet::Assembly& assembly_;
  std::unique_ptr<PseudocodeSource> managed_;
  Open open_native_;
  mutable std::once_flag opening_;
  mutable std::unique_ptr<PseudocodeSource> native_;
};

ProgramInput with_machine_code(ProgramInput input, const dotnet::Assembly& assembly) {
  std::ranges::copy(assembly.machine_code_entries(), std::back_inserter(input.load.entry_points));
  return input;
}

// An assembly is a PE file too, and the native program answers for its headers and for any machine code.
class DotnetProgram final : public bytecode::BytecodeProgram,
                            public ShapeSource,
                            public DeclarationSource,
                            public AssemblyDirectory {
 public:
  explicit DotnetProgram(const ProgramInput& input)
      : assembly_(input.file),
        native_(open_native(with_machine_code(input, assembly_))),
        regions_(dotnet::regions_of(assembly_, native_->regions())) {}

  Overview overview() const override { return native_->overview(); }

  void add_details(ProgramDetails& details) const override {
    dotnet::add_details(assembly_, details);
    native_->add_details(details);
  }

  std::vector<std::string> load_gaps() const override {
    std::vector<std::string> gaps = native_->load_gaps();
    std::erase(gaps, native::pe::unread_managed_code);
    gaps.insert(gaps.end(), assembly_.gaps.begin(), assembly_.gaps.end());
    if (assembly_.is_mixed())
      gaps.emplace_back("this is a mixed-mode assembly: calls from its machine code into its IL are not followed");
    return gaps;
  }

  const std::vector<Region>& regions() const override { return regions_; }
  Bytes file() const override { return native_->file(); }
  DataModel data_model() const override { return native_->data_model(); }
  std::optional<Address> pointer_at(Address slot) const override { return native_->pointer_at(slot); }

  bool loader_calls(Address function) const override {
    const Token method{Table::method, assembly_.method_at(function)};
    if (!method) return native_->loader_calls(function);
    dotnet::Gaps ignored;
    bool is_called = true;
    dotnet::attempt(ignored, [&] {
      is_called = assembly_.name_of(method) == ".cctor" || dotnet::may_override_outside(assembly_, method);
    });
    return is_called || method == assembly_.entry_point();
  }

  CodeFacts analyze(const Annotations& annotations, unsigned jobs, const Progress& progress) const override {
    progress("reading metadata and IL");
    CodeFacts facts = dotnet::analyze(assembly_);
    if (assembly_.is_mixed() && !native_->code_unavailable()) {
      dotnet::add_machine_code(assembly_, native_->analyze(annotations, jobs, progress), facts);
    } else {
      dotnet::add_loader_parts(assembly_, native_view(*native_).image, jobs, facts);
    }
    return facts;
  }

  FunctionBody body(const FunctionFacts& function) const override {
    const uint32_t method = assembly_.method_at(function.entry);
    return method != 0 ? dotnet::list_method(assembly_, method) : native_->body(function);
  }

  std::string instruction_text(Address function, Address instruction) const override {
    const uint32_t method = assembly_.method_at(function);
    return method != 0 ? dotnet::instruction_text(assembly_, method, instruction)
                       : native_->instruction_text(function, instruction);
  }

  std::vector<ConstantUse> uses_of_constant(const FunctionFacts& function, uint64_t value) const override {
    const uint32_t method = assembly_.method_at(function.entry);
    return method != 0 ? dotnet::uses_of_constant(assembly_, method, value)
                       : native_->uses_of_constant(function, value);
  }

  Observed<std::vector<TypeFacts>> types() const override {
    std::vector<TypeFacts> types;
    dotnet::Gaps ignored;  // the symbols have the same
    for (Token type{Table::type_def, 1}; assembly_.tables.has(type); ++type.row) {
      dotnet::attempt(ignored, [&] {
        types.push_back({dotnet::Speller(assembly_).type(type, dotnet::Spelling::full),
                         std::string(dotnet::kind_of_type(assembly_, type))});
      });
    }
    return types;
  }

  std::shared_ptr<const TypeScope> open_types(const Annotations& annotations) const override {
    return native_->open_types(annotations);
  }

  bytecode::Method lift(Address entry) const override { return lift(entry, nullptr); }

  std::unique_ptr<PseudocodeSource> open_decompiler(const CodeIndex& index, const Annotations& annotations,
                                                    std::span<const std::string> without_rules) const override {
    return std::make_unique<MixedPseudocode>(
        assembly_,
        bytecode::open_pseudocode([this, &index](Address entry) { return lift(entry, &index); }, annotations),
        [&, rules = std::vector(without_rules.begin(), without_rules.end())] {
          return native_->open_decompiler(index, annotations, rules);
        });
  }

  FunctionShape shape(const CodeIndex& index, const CodeIndex::Function& function) const override {
    const uint32_t method = assembly_.method_at(function.entry);
    FunctionShape shape = method != 0 ? dotnet::shape_of(assembly_, method) : machine_shape(index, function);
    for (const CodeIndex::Edge& edge : index.edges(function)) {
      // The candidates of a virtual call follow the method that it names, and are no part of this one.
      const bool is_named = &edge == index.edges(function).data() || (&edge)[-1].from != edge.from;
      if (is_named && !index.ranges(function).empty() && edge.transfers_control() &&
          index.function_at(edge.to) != nullptr)
        shape.functions.push_back(edge.to);
    }
    return shape;
  }

  std::vector<LooseData> declared_data(std::vector<std::string>& gaps) const override {
    return dotnet::declared_data(assembly_, gaps);
  }

  std::vector<std::string> referenced_assemblies() const override { return dotnet::referenced_assemblies(assembly_); }

  std::optional<std::string> forwarded_to(std::string_view exact_name) const override {
    std::call_once(reading_forwards_, [&] { forwards_ = dotnet::forwarded_types(assembly_); });
    const auto home =
        forwards_.find(std::string(exact_name.substr(0, std::min(exact_name.find("::"), exact_name.find('/')))));
    return home != forwards_.end() ? std::optional(home->second) : std::nullopt;
  }

  std::vector<std::string_view> declared_names() const override { return dotnet::declared_names(assembly_); }

 private:
  bytecode::Method lift(Address entry, const CodeIndex* index) const {
    const uint32_t method = assembly_.method_at(entry);
    if (method == 0) throw dotnet::damaged("it is machine code, for which there is no decompiler");
    std::call_once(finding_namesakes_, [&] { namesakes_.emplace(assembly_); });
    return dotnet::lift_method(assembly_, *namesakes_, index, method);
  }

  FunctionShape machine_shape(const CodeIndex& index, const CodeIndex::Function& function) const {
    FunctionShape shape;
    for (PortableInstruction& next : native_->portable_body(index.facts(function)))
      shape.lines.push_back({next.address, std::move(next.text)});
    // What its addresses stand for is not compared.
    shape.is_whole = !assembly_.is_mixed();
    return shape;
  }

  dotnet::Assembly assembly_;
  std::unique_ptr<Program> native_;
  std::vector<Region> regions_;
  mutable std::once_flag finding_namesakes_, reading_forwards_;
  mutable std::optional<dotnet::Namesakes> namesakes_;
  mutable std::map<std::string, std::string> forwards_;
};

}  // namespace

std::unique_ptr<Program> open_dotnet(const ProgramInput& input) {
  std::unique_ptr<Program> program;
  // Without tables it still has headers, strings and bytes, and its overview says what is wrong.
  dotnet::Gaps ignored;
  dotnet::attempt(ignored, [&] { program = std::make_unique<DotnetProgram>(input); });
  return program != nullptr ? std::move(program) : open_native(input);
}

}  // namespace rea

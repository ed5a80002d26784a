#include <unordered_set>

#include "base/error.h"
#include "base/parallel.h"
#include "base/tally.h"
#include "containers/documents/documents.h"
#include "dotnet/details.h"
#include "native/arch/decoder.h"
#include "native/decompile/c/file/file.h"
#include "native/decompile/c/readable.h"
#include "native/decompile/decompiler.h"
#include "native/discover/discover.h"
#include "native/discover/listing.h"
#include "native/lift/lifter.h"
#include "native/load/details/core.h"
#include "native/load/details/details.h"
#include "native/registrations/registrations.h"
#include "providers/builtin/native_view.h"
#include "providers/builtin/programs.h"

namespace rea {
namespace {

class NativePseudocode final : public PseudocodeSource {
 public:
  NativePseudocode(const native::Image& image, const CodeIndex& index, native::DebugFiles debug_files,
                   const Annotations& annotations, native::RuleSet rules, std::shared_ptr<Findings> findings)
      : image_(image),
        index_(index),
        declared_(native::read_declared_types(image, debug_files, &annotations, &index)),
        findings_(std::move(findings)),
        decompiler_(image, index, *declared_, rules, findings_.get()) {}

  Pseudocode pseudocode(const CodeIndex::Function& function, unsigned jobs) const override {
    decompiler_.prepare(function, jobs);
    return native::c::readable(image_, index_, decompiler_.decompile(function));
  }

  std::string compilable(const CodeIndex::Function* function, unsigned jobs, const Progress& progress) const override {
    Tally tally(progress, "decompiling", function == nullptr ? index_.functions().size() : 0);
    const auto decompile = [&](const CodeIndex::Function& next) {
      tally.add();
      return decompiler_.decompile(next);
    };
    return native::c::compilable_file(image_, index_, decompile, function, jobs);
  }

 private:
  const native::Image& image_;
  const CodeIndex& index_;
  std::unique_ptr<native::DeclaredTypes> declared_;
  std::shared_ptr<Findings> findings_;
  native::Decompiler decompiler_;
};

class NativeProgram final : public Program, public RegistrationReader, public FindingsUser {
 public:
  explicit NativeProgram(const ProgramInput& input)
      : input_(input),
        image_(native::load_image(input.file, input.load)),
        overview_(native::read_overview(image_)),
        regions_(image_.sections.begin(), image_.sections.end()) {
    if (native::is_core(image_)) mapped_files_ = std::exchange(input_.debug_files, {});
    if (image_.entry) entries_.insert(*image_.entry);
    for (const Place& entry : image_.other_entries) entries_.insert(entry.address);
  }

  NativeView view() const { return {image_, input_.debug_files}; }

  Overview overview() const override { return overview_; }

  void add_details(ProgramDetails& details) const override {
    native::add_details(image_, mapped_files_, details);
    dotnet::add_native_details(image_, details);
    const Bytes plist = native::entitlements_of(image_);
    auto document =
        plist.empty() ? std::nullopt : containers::read_document("plist", [&] { return containers::Content{plist}; });
    if (!document) return;
    for (const std::string& gap : document->gaps) details.gaps.push_back("the entitlements: " + gap);
    if (!document->lines.empty()) details.entitlements = std::move(document->lines);
  }

  std::vector<std::string> load_gaps() const override {
    std::vector<std::string> gaps = image_.gaps;
    if (overview_.looks_packed)
      gaps.insert(gaps.begin(), "the file looks packed: what it unpacks at run time is not seen");
    for (const Address entry : input_.load.entry_points) {
      if (image_.bytes_at(entry).empty())
        gaps.push_back("load names the entry point " + hex(entry) + ", which has no bytes");
    }
    return gaps;
  }

  const std::vector<Region>& regions() const override { return regions_; }
  Bytes file() const override { return image_.file; }
  DataModel data_model() const override { return image_.data_model; }
  std::optional<Address> pointer_at(Address slot) const override { return image_.pointer_at(slot); }

  bool loader_calls(Address function) const override { return entries_.contains(function); }

  std::optional<std::string> code_unavailable() const override {
    if (native::decoder_for(image_) != nullptr) return std::nullopt;
    if (overview_.architecture == "unknown") return "the file does not show its processor: give architecture in load";
    return "builtin has no decoder for " + overview_.architecture;
  }

  CodeFacts analyze(const Annotations& annotations, unsigned jobs, const Progress& progress) const override {
    progress("reading names and unwind tables");
    native::Names names;
    native::CodeTables tables;
    native::ClassNamer name_classes;
    // One after the other, since each holds a copy of the debug information.
    const auto read_names_and_tables = [&] {
      names = native::read_names(image_, input_.debug_files);
      tables = native::read_code_tables(image_, input_.debug_files);
    };
    in_parallel(jobs, {read_names_and_tables, [&] { name_classes = native::read_class_names(image_); }});
    native::Clues clues{std::move(tables), std::move(names.symbols), input_.load.entry_points, annotations.repairs()};
    CodeFacts facts = native::discover(image_, std::move(clues), jobs, progress);
    facts.symbol_gaps.insert(facts.symbol_gaps.end(), names.gaps.begin(), names.gaps.end());
    name_classes(facts);
    return facts;
  }

  FunctionBody body(const FunctionFacts& function) const override { return native::list_function(image_, function); }

  std::vector<PortableInstruction> portable_body(const FunctionFacts& function) const override {
    return native::list_portably(image_, function);
  }

  std::string instruction_text(Address function, Address instruction) const override {
    const bool is_thumb = native::untagged(image_, function) != function;
    const FunctionBody listed =
        body({.entry = instruction, .is_thumb = is_thumb, .ranges = {{instruction, instruction + 1}}});
    return listed.instructions.empty() ? "" : listed.instructions.front().text;
  }

  std::vector<ConstantUse> uses_of_constant(const FunctionFacts& function, uint64_t value) const override {
    return native::find_constant(image_, function, value);
  }

  Observed<std::vector<TypeFacts>> types() const override { return native::read_types(image_, input_.debug_files); }

  std::shared_ptr<const TypeScope> open_types(const Annotations& annotations) const override {
    const std::shared_ptr declared = native::read_declared_types(image_, input_.debug_files, &annotations);
    return {declared, &declared->scope()};
  }

  std::unique_ptr<PseudocodeSource> open_decompiler(const CodeIndex& index, const Annotations& annotations,
                                                    std::span<const std::string> without_rules) const override {
    if (native::lifter_for(image_) == nullptr) return nullptr;
    return std::make_unique<NativePseudocode>(
        image_, index, input_.debug_files, annotations, native::RuleSet::without(without_rules),
        open_findings_ && without_rules.empty() ? open_findings_(annotations) : nullptr);
  }

  void take_findings_from(Open open) override { open_findings_ = std::move(open); }

  RegisteredFunctions read_registrations(const CodeIndex& index) const override {
    return native::read_registrations(image_, index);
  }

 private:
  ProgramInput input_;
  native::Image image_;
  Overview overview_;
  std::vector<Region> regions_;
  std::unordered_set<Address> entries_;
  std::vector<Bytes> mapped_files_;  // of a core file, for which they are no debug files
  Open open_findings_;
};

}  // namespace

NativeView native_view(const Program& program) {
  const auto* own = dynamic_cast<const NativeProgram*>(&program);
  if (own == nullptr)
    throw Error(ErrorCode::capability_unavailable, "only machine code can be run, and this is bytecode or source code",
                "Read it with analyze_function, or name a native library.");
  return own->view();
}

std::unique_ptr<Program> open_native(const ProgramInput& input) { return std::make_unique<NativeProgram>(input); }

}  // namespace rea

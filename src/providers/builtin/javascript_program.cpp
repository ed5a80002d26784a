#include <fmt/core.h>

#include "base/text.h"
#include "javascript/analysis.h"
#include "javascript/view/listing.h"
#include "javascript/view/script_code.h"
#include "javascript/view/sites.h"
#include "providers/builtin/programs.h"

namespace rea {
namespace {

using javascript::FileRole;
using javascript::SourceFile;

class JavaScriptProgram final : public Program {
 public:
  explicit JavaScriptProgram(Bytes saved) : saved_size_(saved.size()), file_(saved), files_(saved), code_(files_) {
    for (const SourceFile& file : sources().files()) {
      const Bytes text = as_bytes(file.text);
      const bool is_in_place =
          !std::less()(text.data(), saved.data()) && !std::less()(saved.data() + saved.size(), text.data());
      // A file that had to be decoded is searched as its text.
      if (!is_in_place && file.name.empty()) file_ = text;
      const FileOffset offset{is_in_place ? static_cast<uint64_t>(text.data() - saved.data()) : 0};
      regions_.push_back({file.name, {file.base, file.top_level() + 1}, offset, text, file.has_code(), false, true});
    }
  }

  const SourceCode* source_code() const override { return &code_; }

  Overview overview() const override {
    const std::vector<SourceFile>& files = sources().files();
    const bool is_alone = files.size() == 1 && files[0].name.empty();
    Overview overview{.format = "javascript",
                      .kind = !is_alone                         ? "scripts"
                              : files[0].role == FileRole::page ? "page"
                                                                : "script",
                      .architecture = "javascript",
                      .size = saved_size_,
                      .image_base = files.empty() ? Address() : files[0].base,
                      .synthetic_layout = "an address is its file's plus an offset in the text, as UTF-8"};
    if (is_alone) overview.entry_points.push_back({files[0].top_level(), "top level"});
    for (const SourceFile& file : files) {
      if (file.has_code())
        overview.layout.push_back({is_alone ? "text" : file.name, file.base, file.text.size(), "r-x"});
    }
    return overview;
  }

  std::vector<std::string> load_gaps() const override {
    constexpr size_t most_listed = 8;
    std::vector<std::string> gaps;
    size_t count = 0;
    for (const SourceFile& file : sources().files()) {
      const bool is_bytecode = file.role == FileRole::bytecode;
      if ((!is_bytecode && file.problem.empty()) || ++count > most_listed) continue;
      const std::string name = file.name.empty() ? "the file" : file.name;
      gaps.push_back(is_bytecode ? name + " is V8 bytecode, which is not read"
                                 : fmt::format("{}{}: {}", name, file.role == FileRole::unread ? " is not read" : "",
                                               file.problem));
    }
    if (count > most_listed) gaps.push_back(counted(count - most_listed, "more file") + " could not be read in full");
    return gaps;
  }

  const std::vector<Region>& regions() const override { return regions_; }
  Bytes file() const override { return file_; }
  DataModel data_model() const override { return {}; }
  std::optional<Address> pointer_at(Address /*slot*/) const override { return std::nullopt; }

  bool loader_calls(Address function) const override {
    const SourceFile* file = sources().file_at(function);
    return file != nullptr && file->top_level() == function;
  }

  std::optional<std::string> code_unavailable() const override { return std::nullopt; }

  CodeFacts analyze(const Annotations& annotations, unsigned jobs, const Progress& progress) const override {
    return javascript::analyze(sources(), annotations, jobs, progress);
  }

  FunctionBody body(const FunctionFacts& /*function*/) const override { return {}; }
  std::vector<PortableInstruction> portable_body(const FunctionFacts& /*function*/) const override { return {}; }

  std::string instruction_text(Address /*function*/, Address instruction) const override {
    return javascript::text_at(sources(), instruction);
  }

  std::vector<ConstantUse> uses_of_constant(const FunctionFacts& function, uint64_t value) const override {
    return javascript::uses_of_number(files_, function, value);
  }

  Observed<std::vector<TypeFacts>> types() const override { return std::nullopt; }
  std::shared_ptr<const TypeScope> open_types(const Annotations& /*annotations*/) const override { return nullptr; }

  std::unique_ptr<PseudocodeSource> open_decompiler(const CodeIndex& index, const Annotations& annotations,
                                                    std::span<const std::string> /*without_rules*/) const override {
    return javascript::open_listing(files_, index, annotations);
  }

 private:
  const javascript::Sources& sources() const { return files_.sources(); }

  uint64_t saved_size_;
  Bytes file_;
  javascript::Files files_;
  javascript::ScriptCode code_;
  std::vector<Region> regions_;
};

}  // namespace

std::unique_ptr<Program> open_javascript(const ProgramInput& input) {
  return std::make_unique<JavaScriptProgram>(input.file);
}

}  // namespace rea

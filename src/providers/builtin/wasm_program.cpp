#include "bytecode/decompile.h"
#include "providers/builtin/programs.h"
#include "wasm/analysis.h"
#include "wasm/lift.h"
#include "wasm/listing.h"
#include "wasm/overview.h"

namespace rea {
namespace {

// Its data is plain memory, as a machine's is. So it is compared as native code is, from its portable instructions.
class WasmProgram final : public Program {
 public:
  explicit WasmProgram(Bytes file) : image_(file) {}

  Overview overview() const override { return wasm::overview_of(image_); }
  void add_details(ProgramDetails& details) const override { wasm::add_details(image_, details); }
  std::vector<std::string> load_gaps() const override { return image_.module().gaps; }
  const std::vector<Region>& regions() const override { return image_.regions(); }
  Bytes file() const override { return image_.module().file; }
  DataModel data_model() const override { return {image_.pointer_size(), image_.pointer_size()}; }

  std::optional<Address> pointer_at(Address slot) const override {
    return image_.is_in_memory(slot.value) ? std::optional(Address{image_.word_at(slot)}) : std::nullopt;
  }

  bool loader_calls(Address function) const override {
    const std::optional<uint32_t> start = image_.module().start;
    return start && image_.function_address(*start) == function;
  }

  std::optional<std::string> code_unavailable() const override { return std::nullopt; }

  CodeFacts analyze(const Annotations& /*annotations*/, unsigned jobs, const Progress& progress) const override {
    return wasm::analyze(image_, jobs, progress);
  }

  FunctionBody body(const FunctionFacts& function) const override { return wasm::listing_of(image_, function); }

  std::vector<PortableInstruction> portable_body(const FunctionFacts& function) const override {
    return wasm::portable_listing_of(image_, function);
  }

  std::string instruction_text(Address function, Address instruction) const override {
    return wasm::text_at(image_, function, instruction);
  }

  std::vector<ConstantUse> uses_of_constant(const FunctionFacts& function, uint64_t value) const override {
    return wasm::uses_of_number(image_, function, value);
  }

  Observed<std::vector<TypeFacts>> types() const override { return std::nullopt; }
  std::shared_ptr<const TypeScope> open_types(const Annotations& /*annotations*/) const override { return nullptr; }

  std::unique_ptr<PseudocodeSource> open_decompiler(const CodeIndex& index, const Annotations& annotations,
                                                    std::span<const std::string> /*without_rules*/) const override {
    return bytecode::open_pseudocode([this, &index](Address entry) { return wasm::lift(image_, index, entry); },
                                     annotations);
  }

 private:
  wasm::Image image_;
};

}  // namespace

std::unique_ptr<Program> open_wasm(const ProgramInput& input) { return std::make_unique<WasmProgram>(input.file); }

}  // namespace rea

#pragma once

#include "bytecode/decompile.h"
#include "domain/program.h"

namespace rea::bytecode {

// What programs for a virtual machine have in common.
class BytecodeProgram : public Program {
 public:
  // The function at `entry`. Throws an Error if its body cannot be read.
  virtual Method lift(Address entry) const = 0;

  DataModel data_model() const override { return {.pointer_size = 4, .long_size = 8}; }
  std::optional<Address> pointer_at(Address /*slot*/) const override { return std::nullopt; }
  bool loader_calls(Address /*function*/) const override { return false; }
  std::optional<std::string> code_unavailable() const override { return std::nullopt; }
  std::vector<PortableInstruction> portable_body(const FunctionFacts& /*function*/) const override { return {}; }
  Observed<std::vector<TypeFacts>> types() const override { return std::nullopt; }
  std::shared_ptr<const TypeScope> open_types(const Annotations& /*annotations*/) const override { return nullptr; }

  std::unique_ptr<PseudocodeSource> open_decompiler(const CodeIndex& /*index*/, const Annotations& annotations,
                                                    std::span<const std::string> /*without_rules*/) const override {
    return open_pseudocode([this](Address entry) { return lift(entry); }, annotations);
  }
};

}  // namespace rea::bytecode

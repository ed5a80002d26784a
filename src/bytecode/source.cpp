#include "base/error.h"
#include "bytecode/decompile.h"

namespace rea::bytecode {
namespace {

class LiftedSource final : public PseudocodeSource {
 public:
  LiftedSource(Lift lift, const Annotations& annotations) : lift_(std::move(lift)), annotations_(annotations) {}

  Pseudocode pseudocode(const CodeIndex::Function& function, unsigned /*jobs*/) const override {
    std::span<const VariableNote> notes;
    if (const auto note = annotations_.notes.find(function.entry); note != annotations_.notes.end())
      if (const auto& variables = note->second.variables) notes = *variables;
    try {
      return decompile(lift_(function.entry), notes);
    } catch (const Error& error) {
      return {.failure = error.what()};
    }
  }

  std::string compilable(const CodeIndex::Function* /*function*/, unsigned /*jobs*/,
                         const Progress& /*progress*/) const override {
    throw Error(ErrorCode::capability_unavailable, "the pseudocode of bytecode is for reading, and cannot be compiled",
                "Leave out --compilable.");
  }

  bool resolves_calls() const override { return false; }

 private:
  Lift lift_;
  const Annotations& annotations_;
};

}  // namespace

std::unique_ptr<PseudocodeSource> open_pseudocode(Lift lift, const Annotations& annotations) {
  return std::make_unique<LiftedSource>(std::move(lift), annotations);
}

}  // namespace rea::bytecode

#pragma once

// A reconstruction, compiled and loaded beside the original.

#include "replay/compiler.h"
#include "replay/runner.h"

namespace rea::replay {

class Candidate {
 public:
  // As its author would build it, or with every operation doing what the machine's does.
  enum class Manner : uint8_t { optimised, literal };

  // `names` are those that its function may have, the best first. Throws `invalid_request` if it has none.
  Candidate(World& world, const CodeIndex::Function& original, const Compiler& compiler, const Source& source,
            Manner manner, std::span<const std::string> names);

  // From its debug information. Null if that cannot say.
  c::Type type() const { return type_; }
  const native::DeclaredTypes& declared() const { return *declared_; }
  const std::vector<std::filesystem::path>& headers() const { return build_.headers; }
  uint64_t entry() const { return function_->entry.value + (function_->is_thumb ? 1 : 0); }
  Side side(c::Type type) const;
  std::vector<native::Instruction> instructions() const;
  // The same instructions in the same encodings, but for the addresses in them.
  bool has_bytes_of(const CodeIndex::Function& original) const;

 private:
  uint64_t resolve(std::string name, const Source& source);
  std::optional<uint64_t> defined_in_target(const std::string& name) const;
  void find_function(std::span<const std::string> names, const Source& source);
  void mirror_variables(const Source& source);

  World& world_;
  Build build_;
  std::unique_ptr<Program> program_;
  const native::Image* image_ = nullptr;
  std::unique_ptr<native::DeclaredTypes> declared_;
  CodeFacts facts_;
  const FunctionFacts* function_ = nullptr;
  c::Type type_ = nullptr;
};

}  // namespace rea::replay

#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "domain/annotations.h"
#include "domain/code_index.h"
#include "domain/coverage.h"
#include "domain/program.h"
#include "domain/pseudocode.h"
#include "domain/type_scope.h"

namespace rea {

bool is_unresolved(const Flow& flow);
// `calls` are from CodeModel::resolved_calls.
bool is_resolved_by(std::span<const Reference> calls, const Flow& flow);

// What every tool reads: one opened program, and its index once some tool needs it. Threads may share it.
class CodeModel {
 public:
  // Gives the index that the repairs among the annotations lead to.
  using MakeIndex = std::function<CodeIndex(const Program&, const Annotations&)>;

  CodeModel(std::shared_ptr<const Program> program, Annotations annotations, MakeIndex make_index, unsigned jobs,
            Progress progress);
  // The same program under other annotations.
  std::unique_ptr<CodeModel> with(Annotations annotations) const;

  const Program& program() const { return *program_; }
  const Annotations& annotations() const { return annotations_; }
  // Throws if the provider has none.
  const TypeScope& types() const;
  const CodeIndex& index() const;
  // The index, for a question that has no answer without instructions: throws if they cannot be read.
  const CodeIndex& code() const;
  // Null if the provider has none; the second throws then.
  const PseudocodeSource* decompiler() const;
  const PseudocodeSource& required_decompiler() const;
  // The indirect calls and jumps of a function that the index leaves unresolved, and the decompiler does not.
  // In order of `from`.
  std::vector<Reference> resolved_calls(const CodeIndex::Function& function) const;
  // How many threads one answer may use.
  unsigned jobs() const { return jobs_; }
  const Progress& progress() const { return progress_; }

  // Whether an answer that is only better with the index should wait for it. This goes by size and not by time,
  // so that the same file always gives the same answer.
  bool is_quick_to_index() const;

  const Region* region_at(Address address) const;

  // What can be said of the headers, the names, the strings, and the functions with all that they refer to.
  Coverage load_coverage() const;
  Coverage symbol_coverage() const;
  Coverage string_coverage() const;
  Coverage code_coverage() const;

 private:
  std::vector<SymbolFacts> analyst_names(const CodeIndex& index) const;

  std::shared_ptr<const Program> program_;
  Annotations annotations_;
  MakeIndex make_index_;
  unsigned jobs_;
  Progress progress_;
  mutable std::mutex indexing_, opening_types_, opening_decompiler_, resolving_;
  mutable std::optional<CodeIndex> index_;
  mutable std::shared_ptr<const TypeScope> types_;
  mutable std::unique_ptr<PseudocodeSource> decompiler_;
  mutable std::map<Address, std::vector<Reference>> resolved_calls_;
};

}  // namespace rea

#pragma once

#include <mutex>
#include <set>

#include "domain/annotations.h"
#include "domain/type_scope.h"
#include "native/decompile/known/debug_declarations.h"

namespace rea::native {

// An analyst's declarations, which may use the types of the libraries and of debug information.
class AnalystTypes final : public TypeScope {
 public:
  // All of these must outlive it.
  AnalystTypes(const Annotations& annotations, const Platform& platform, Library& library, DebugDeclarations& debug);

  const std::map<std::string, std::string>& faults() const override { return faults_; }
  std::vector<TypeDeclaration> split(std::string_view text) const override;
  TypeSummary summary(std::string_view text) const override;
  std::vector<LaidField> fields(std::string_view text, uint64_t most_bytes) const override;

  // Null if the text cannot be read.
  c::Type find(std::string_view text) const;

 private:
  Declarations::Declared read(std::string_view text) const;
  void supply(std::string_view name);
  void declare(const TypeNote& note);

  const Annotations& annotations_;
  const std::map<std::string, std::string, std::less<>> keys_;
  const Platform& platform_;
  Library& library_;
  DebugDeclarations& debug_;
  mutable std::mutex mutex_;
  mutable Declarations declarations_;
  mutable std::map<std::string, Declarations::Declared, std::less<>> read_;
  std::set<uint64_t> begun_;  // by their order
  std::set<std::string, std::less<>> supplying_;
  std::map<uint64_t, std::string> failures_;
  std::map<std::string, std::string> faults_;
};

}  // namespace rea::native

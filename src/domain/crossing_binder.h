#pragma once

// Follows the imports of crossings.h, in both directions.

#include "domain/native_binder.h"
#include "domain/registered_functions.h"

namespace rea {

class CrossingBinder {
 public:
  CrossingBinder(ProgramSet& programs, NativeBinder& native) : programs_(programs), native_(native) {}

  // Of an import of bytecode or of the scripts: one for each platform that has its own library, the likeliest first.
  const std::vector<Definition>& definitions_of(Node import);
  std::vector<Importer> importers_of(Node node);
  // Sentences on the imports that should have led somewhere, and did not.
  const std::set<std::string>& failures() const { return failures_; }

 private:
  using Symbol = CodeIndex::Symbol;
  // By their exact names, whose text is that of the model's index.
  struct SymbolTable {
    std::shared_ptr<const CodeModel> model;
    std::unordered_multimap<std::string_view, const Symbol*> by_name;
  };

  const SymbolTable& symbols_of(size_t program);
  const RegisteredFunctions& registered_by(size_t program);
  std::vector<Definition> follow(size_t importer, const CodeIndex& index, const Symbol& import);
  std::vector<Definition> in_member(std::string_view member, const std::string& name);
  std::optional<size_t> assembly_named(std::string_view name, size_t importer);
  std::vector<Definition> in_assembly(size_t importer, const CodeIndex& index, const Symbol& import);
  std::vector<std::pair<size_t, Confidence>> probe(size_t importer, std::string_view module);
  std::vector<Definition> by_platform_invoke(size_t importer, std::string_view module, const std::string& entry);
  const std::vector<size_t>& libraries_of(size_t app);
  std::vector<Definition> in_jni_library(size_t library, const std::string& method);
  std::vector<Definition> by_jni(size_t app, const std::string& method);

  const std::vector<size_t>& possible_importers_of(size_t program);
  std::vector<size_t> dependents_of(size_t assembly);
  void add_importers_in_assemblies(Node member, Node node, std::vector<Importer>& importers);
  void add_if_bound(Node import, Node node, std::vector<Importer>& importers);

  ProgramSet& programs_;
  NativeBinder& native_;
  std::map<Node, std::vector<Definition>> definitions_;
  std::map<size_t, SymbolTable> symbols_;
  std::map<size_t, RegisteredFunctions> registered_;
  std::map<size_t, std::vector<size_t>> libraries_, possible_importers_;
  std::map<size_t, std::multimap<Node, Address>> foreign_imports_;  // of each program, by where they lead
  std::set<std::string> failures_;
  size_t sieves_left_ = 4;
};

// "z" of "usr/lib/libz.so.1" or "z.dll", which every spelling of the library holds.
std::string_view library_stem(std::string_view member);
// Orders builds of one library: that for a 64-bit processor is the one that runs.
int platform_rank(const Member& program);

}  // namespace rea

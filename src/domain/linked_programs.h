#pragma once

// The programs of a container, joined as a loader or a runtime would join them.

#include "domain/crossing_binder.h"
#include "domain/positions.h"

namespace rea {

class LinkedPrograms {
 public:
  // A program alone, whose imports lead nowhere.
  explicit LinkedPrograms(const CodeModel& only) : programs_(only) {}
  explicit LinkedPrograms(const Artifact& artifact) : programs_(artifact) {}
  LinkedPrograms(const LinkedPrograms&) = delete;
  LinkedPrograms& operator=(const LinkedPrograms&) = delete;
  ~LinkedPrograms() = default;

  // Null for a program alone.
  const Artifact* artifact() const { return programs_.artifact(); }
  const MemberFacts& row(size_t program) const { return programs_.row(program); }
  std::shared_ptr<const CodeModel> model(size_t program) { return programs_.model(program); }
  // Those beside it with the same bytes, for which it stands.
  std::vector<std::string> copies_of(size_t program) const { return programs_.copies_of(program); }
  // Its member is the program, or the file of a joint program that holds it.
  Position position_of(Node node);

  // See find_program.
  std::pair<size_t, std::string> find(std::string_view text, std::optional<size_t> near = {});

  // Where an import leads: to each version of it, if its library has several. Anything else, and an import that no
  // member supplies, is its own.
  std::vector<Definition> definitions_of(Node node);
  Definition definition_of(Node node) { return definitions_of(node).front(); }
  // The other programs that import what `node` is.
  std::vector<Importer> importers_of(Node node);
  // Whether both are one, or are imports of one name.
  bool are_same(Node one, Node other);
  // Says how imports were bound, and which libraries were looked for in vain.
  void declare_binding(Grounds& grounds) const;

 private:
  bool is_native(size_t program) const { return program != programs_.scripts() && !programs_.is_bytecode(program); }
  std::optional<std::string> import_name(Node node);

  ProgramSet programs_;
  NativeBinder native_{programs_};
  CrossingBinder crossings_{programs_, native_};
  std::map<Node, std::vector<Definition>> native_definitions_;
};

}  // namespace rea

#pragma once

// The programs of a container, joined as a loader would join them: an import leads to the library that exports it.
// Its scripts are one more program. Their imports name a member, and lead to what that registers under a name.

#include <map>
#include <set>
#include <unordered_map>

#include "domain/artifact.h"
#include "domain/positions.h"
#include "domain/registered_functions.h"

namespace rea {

// An address in one of them.
struct Node {
  size_t program = 0;
  Address address;

  auto operator<=>(const Node&) const = default;
};

class LinkedPrograms {
 public:
  struct Binding {
    Node node;
    Confidence confidence = Confidence::derived;
  };
  struct Importer {
    size_t program;
    std::string name;
    Confidence confidence;
    std::optional<Address> known_address;

    std::optional<Address> address_in(const CodeIndex& index) const;
  };

  // A program alone, whose imports lead nowhere.
  explicit LinkedPrograms(const CodeModel& only);
  explicit LinkedPrograms(const Artifact& artifact);

  // Null for a program alone.
  const Artifact* artifact() const { return artifact_; }
  const MemberFacts& row(size_t program) const;
  // Its member is that of the program, or else the script that holds it.
  Position position_of(Node node);
  std::shared_ptr<const CodeModel> model(size_t program);

  // The program that `text` is about, which is MEMBER#NAME or a name that one program defines, and the name.
  // `near` and what it needs are tried first. Throws `not_found`, or `ambiguous` with the candidates.
  std::pair<size_t, std::string> find(std::string_view text, std::optional<size_t> near = {});

  // Where an import leads: to each version of it, if its library has several. Anything else, and an import that no
  // member supplies, is its own.
  std::vector<Binding> definitions_of(Node node);
  Binding definition_of(Node node) { return definitions_of(node).front(); }
  // The other programs that import what `node` is: an export, or an import that no member supplies.
  std::vector<Importer> importers_of(Node node);
  // Whether both are one, or are imports of one name.
  bool are_same(Node one, Node other);
  // Those beside it with the same bytes, for which it stands.
  std::vector<std::string> copies_of(size_t program) const;
  // Says how imports were bound, and which libraries were looked for in vain.
  void declare_binding(Grounds& grounds) const;

 private:
  const Linkage& linkage(size_t program);
  void read_all_linkage();
  size_t first_copy_of(size_t program);
  std::optional<size_t> library_named(std::string_view name, size_t importer);
  const std::vector<size_t>& needed_by(size_t program);
  std::optional<std::pair<size_t, Confidence>> supplier_of(size_t importer, const std::string& name);
  std::vector<Binding> exports_named(size_t library, std::string name, Confidence confidence);
  std::vector<size_t> that_know(std::span<const size_t> programs, const std::string& name, bool with_imports);
  bool belongs_to_scripts(const std::string& name, std::optional<size_t> near);

  const RegisteredFunctions& registered_by(size_t program);
  std::vector<Binding> registered_as(std::string_view member, std::string_view name);
  std::vector<Importer> importers_by_registration(Node node);
  size_t program_for(const std::string& name, std::optional<size_t> near);

  const Artifact* artifact_ = nullptr;
  std::vector<size_t> programs_;   // less the copies that lie beside the first
  std::optional<size_t> scripts_;  // the number after the last row
  std::vector<size_t> named_;      // in the question
  std::unordered_map<std::string_view, size_t> by_path_;
  std::map<std::pair<std::string, std::string_view>, size_t> by_folder_and_digest_;
  std::multimap<std::string, size_t> by_base_name_;   // in lower case
  std::map<size_t, std::optional<Linkage>> linkage_;  // nothing where it cannot be read
  std::map<size_t, std::vector<size_t>> needed_;
  std::map<size_t, std::shared_ptr<const CodeModel>> models_;
  std::map<Node, std::vector<Binding>> definitions_;
  std::multimap<size_t, size_t> copies_;
  std::map<size_t, RegisteredFunctions> registered_;
  std::set<std::string> missing_, unregistered_;
};

}  // namespace rea

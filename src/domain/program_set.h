#pragma once

// The programs of a container, each known by a number, and opened when it is first needed.

#include <map>
#include <set>
#include <unordered_map>

#include "domain/artifact.h"

namespace rea {

// An address in one of them.
struct Node {
  size_t program = 0;
  Address address;

  auto operator<=>(const Node&) const = default;
};

// What an import stands for.
struct Definition {
  Node node;
  Confidence confidence = Confidence::derived;
};

// An import in another program.
struct Importer {
  size_t program;
  std::string name;
  Confidence confidence;
  std::optional<Address> known_address;

  std::optional<Address> address_in(const CodeIndex& index) const;
};

// As linked_name has it.
std::string_view spelling(const CodeIndex& index, const CodeIndex::Symbol& symbol);
// Null if it has none of that name.
const ImportedName* import_in(const Linkage& linkage, const std::string& name);

// A member's number is that of its row. The apps and the scripts are numbered on from there.
class ProgramSet {
 public:
  explicit ProgramSet(const CodeModel& only);
  explicit ProgramSet(const Artifact& artifact);

  // Null for a program alone.
  const Artifact* artifact() const { return artifact_; }
  const MemberFacts& row(size_t program) const { return *rows_[program]; }
  std::shared_ptr<const CodeModel> model(size_t program);

  // Neither has the copies that lie beside the first. Bytecode is that of assemblies, apps, DEX files and WebAssembly.
  const std::vector<size_t>& native() const { return native_; }
  const std::vector<size_t>& bytecode() const { return bytecode_; }
  std::optional<size_t> scripts() const { return scripts_; }
  bool is_bytecode(size_t program) const { return std::ranges::binary_search(bytecode_, program); }

  // The program that stands for a row: its app, or the first beside it with the same bytes.
  size_t program_of(const MemberFacts& member);
  std::vector<std::string> copies_of(size_t program) const;
  // The member itself, or the slices of a fat file.
  std::vector<size_t> programs_at(std::string_view member);

  struct NamedFile {
    size_t program;
    std::string_view path;  // of the link, if it is found by one
    bool is_exact;          // rather than libx.so.1.2 for libx.so.1, whose link a package may lack
  };
  // In any folder and any case.
  std::vector<NamedFile> files_named(std::string_view name);
  // How much of its path it shares with a program's.
  ptrdiff_t nearness(std::string_view path, size_t program) const;

  // Empty where it cannot be read.
  const Linkage& linkage(size_t program);
  void read_linkage(std::span<const size_t> programs);
  bool exports(size_t program, const std::string& name) {
    return std::ranges::binary_search(linkage(program).exports, name);
  }
  size_t count_of_unread_linkage() const;

  // The native programs that the question names.
  std::vector<size_t> named;
  // The libraries that were looked for in vain.
  std::set<std::string> missing;

 private:
  const Artifact* artifact_ = nullptr;
  std::vector<const MemberFacts*> rows_;
  std::vector<size_t> native_, bytecode_;
  std::optional<size_t> scripts_;
  std::unordered_map<std::string_view, size_t> by_path_;
  std::map<std::pair<std::string, std::string_view>, size_t> by_folder_and_digest_;
  std::multimap<std::string, size_t> by_base_name_;   // in lower case
  std::map<size_t, std::optional<Linkage>> linkage_;  // nothing where it cannot be read
  std::map<size_t, std::shared_ptr<const CodeModel>> models_;
  std::multimap<size_t, size_t> copies_;
};

}  // namespace rea

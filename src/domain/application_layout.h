#pragma once

// An application's facts, arranged by module and by file.

#include <map>
#include <set>

#include "domain/positions.h"
#include "domain/source_code.h"

namespace rea {

// A function, and a place in the text that concerns it.
struct Site : Place {
  std::string position;
};
BOOST_DESCRIBE_STRUCT(Site, (Place), (position))

// The files that are loaded from some entries of one role.
struct ProcessRow {
  std::string role;
  std::vector<std::string> entries;
  uint64_t files = 0;
};
BOOST_DESCRIBE_STRUCT(ProcessRow, (), (role, entries, files))

class ApplicationLayout {
 public:
  struct Module {
    const ModuleFacts* facts;  // of its first stretch
    const Region* file;
    std::vector<AddressRange> stretches;
    uint64_t bytes = 0, functions = 0, uses = 0;

    bool is_whole_file() const { return facts->name == file->name || bytes >= file->range.size(); }
  };

  // Throws `unsupported_target` unless the program is JavaScript.
  explicit ApplicationLayout(const CodeModel& model);
  ApplicationLayout(const ApplicationLayout&) = delete;
  ApplicationLayout& operator=(const ApplicationLayout&) = delete;

  const CodeModel& model() const { return model_; }
  const SourceCode& source() const { return *model_.program().source_code(); }
  const ApplicationFacts& facts() const { return facts_; }
  const std::vector<Module>& modules() const { return modules_; }
  const std::vector<ProcessRow>& processes() const { return processes_; }

  // Null outside the files.
  const Module* module_at(Address address) const;
  // As `module` takes it: its name, with its file's before it if another has the same.
  std::string name_of(const Module& module) const;
  // Whether the code there is a package's or a bundler's, in an application that has other code too.
  bool is_set_apart(Address address) const;
  // The roles of the processes that load it. Unknown if none is seen to.
  Observed<std::vector<std::string>> roles_of(const Module& module) const;

  // In the original source, if a map says. Otherwise FILE:LINE, with only as much of the path as tells files apart.
  std::string position(Address address) const;
  // With the handler that is given there, or else the function that holds `at`.
  Site site(Address at, std::optional<Address> handler = {}) const;

 private:
  void group_modules();
  void shorten_paths();
  Position short_position(Address address) const;
  void find_processes();

  const CodeModel& model_;
  ApplicationFacts facts_;
  std::vector<Module> modules_;
  std::map<Address, size_t> stretches_;
  std::map<std::string_view, size_t> name_counts_;
  std::map<std::string_view, std::string_view> short_paths_;
  bool has_own_code_ = false;
  std::vector<ProcessRow> processes_;
  std::map<const Region*, std::vector<std::string>> roles_;
};

}  // namespace rea

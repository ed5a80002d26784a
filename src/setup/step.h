#pragma once

#include <functional>

#include "setup/record.h"
#include "setup/user_files.h"

namespace rea::setup {

BOOST_DEFINE_ENUM_CLASS(FileKind, server, skill, engines)
// `none` is a file that is as it should be. `keep` is one that would change if it were not the user's or in use.
BOOST_DEFINE_ENUM_CLASS(Action, add, update, replace, remove, restore, keep, none, fail)

// What should become of one file, as it is now.
struct Change {
  Action action = Action::none;
  std::string detail;                // holds nothing from the file
  std::optional<std::string> after;  // none deletes it
  std::optional<Receipt> receipt;    // takes the place of the one before
  bool needs_backup = false;
};

// The work on one file. It is decided once for the plan, and again just before writing.
struct Task {
  FileKind kind;
  std::vector<std::string> clients;
  std::filesystem::path file;
  std::string table;  // with the file, this finds its receipt
  Readers readers = Readers::owner;
  std::function<Change(const std::optional<std::string>& bytes, const Record& record)> decide;
};

// A task as the user sees it.
struct Step : Task {
  std::string path;
  std::optional<std::string> leads_to;  // if a link is on the way
  Action action = Action::none;
  std::string detail;
  std::optional<std::string> remediation, backup;

  bool writes() const { return action != Action::keep && action != Action::none && action != Action::fail; }
};
BOOST_DESCRIBE_STRUCT(Task, (), (kind, clients))
BOOST_DESCRIBE_STRUCT(Step, (Task), (path, leads_to, action, detail, remediation, backup))

// Writes nothing. A failure is in the step.
Step preview(const Task& task, const Record& record);
// Does no more than the step that was shown. A failure is in the step, and leaves the file as it was.
Step carry_out(const Step& shown, Record& record);

}  // namespace rea::setup

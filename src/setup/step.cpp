#include "setup/step.h"

#include <unistd.h>

#include "base/error.h"

namespace rea::setup {
namespace {

namespace fs = std::filesystem;

// `work` is given the file's bytes and the change, if there is one to write.
Step decided(const Task& task, const Record& record, auto work) {
  Step step{task, task.file};
  try {
    if (const fs::path target = resolved(task.file); target != task.file.lexically_normal()) step.leads_to = target;
    const std::optional<std::string> bytes = read_bytes(task.file);
    const Change change = task.decide(bytes, record);
    step.action = change.action;
    step.detail = change.detail;
    if (!step.writes()) return step;
    require_writable(task.file);
    work(step, bytes, change);
  } catch (const std::exception&) {
    const JsonObject error = Error::current().to_json();
    step.action = Action::fail;
    step.detail = text_of(error.at("message"));
    step.remediation = text_of(error.at("remediation"));
  }
  return step;
}

// The receipt is saved before the file is written and forgotten after, so a kill leaves nothing unrecorded.
void write(const Task& task, const std::optional<std::string>& bytes, const Change& change, Record& record) {
  const fs::path file = resolved(task.file);
  const std::optional<Receipt> earlier = record.find(file, task.table);
  if (change.receipt) {
    record.note_missing_folders(file);
    record.put(*change.receipt);
    record.save();
  }
  try {
    exchange_bytes(file, bytes, change.after, task.readers);
  } catch (const Error&) {
    earlier ? record.put(*earlier) : record.forget(file, task.table);
    record.remove_own_folders(file);
    record.save();
    throw;
  }
  if (change.receipt) return;
  record.forget(file, task.table);
  // The folder that bears the skill's name is rea's even where no record says so.
  if (task.kind == FileKind::skill) rmdir(file.parent_path().c_str());
  record.remove_own_folders(file);
  record.save();
  if (earlier && change.after && earlier->original == Record::backup_name(file, *change.after))
    record.discard_backup(*earlier->original);
}

}  // namespace

Step preview(const Task& task, const Record& record) {
  return decided(task, record, [](const auto&...) {});
}

Step carry_out(const Step& shown, Record& record) {
  if (!shown.writes()) return shown;
  return decided(shown, record, [&](Step& step, const std::optional<std::string>& bytes, const Change& change) {
    if (change.action == Action::replace && shown.action != Action::replace)
      throw Error(ErrorCode::artifact_changed,
                  shown.file.string() + " got another entry named rea after the plan was made",
                  "Run the command again, to see the new plan.");
    if (bytes && change.needs_backup) step.backup = record.back_up(resolved(shown.file), *bytes);
    write(shown, bytes, change, record);
  });
}

}  // namespace rea::setup

#pragma once

#include "base/reflect.h"

namespace rea::setup {

BOOST_DEFINE_ENUM_CLASS(Area, installation, registration, restart, engine)
// Only `fail` changes the exit status. `absent` is something optional that is not there.
BOOST_DEFINE_ENUM_CLASS(Status, ok, absent, unknown, warn, fail)
// docs/setup.md lists these. Scripts rely on their names.
BOOST_DEFINE_ENUM_CLASS(Finding, works, server_failed, replay_failed, compiler_absent, workspace_unusable,
                        not_registered, file_unreadable, file_refused, entry_disabled, command_missing, command_not_rea,
                        command_failed, command_hangs, command_not_run, tool_failed, other_version, skill_missing,
                        skill_stale, skill_edited, no_restart_needed, client_outdated, server_outdated, restart_unknown,
                        configuration_invalid, engine_absent, engine_broken, engine_hidden, default_missing)

struct Verdict {
  Status status = Status::ok;
  Finding code = Finding::works;
  std::string message;
  std::optional<std::string> remediation;
};
BOOST_DESCRIBE_STRUCT(Verdict, (), (status, code, message, remediation))

struct Check : Verdict {
  Area area;
  std::string subject;              // a client's or an engine's id, or a part of rea
  std::optional<std::string> path;  // of the file that it is about
};
BOOST_DESCRIBE_STRUCT(Check, (Verdict), (area, subject, path))

using Checks = std::vector<Check>;

}  // namespace rea::setup

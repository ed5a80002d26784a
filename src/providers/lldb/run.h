#pragma once

// One run of LLDB, and what bridges/lldb reported of it.

#include <stop_token>

#include "process/stage.h"
#include "providers/lldb/plan.h"

namespace rea::lldb {

struct RunRequest {
  std::string program;
  std::vector<std::string> arguments;
  std::string sha256;  // of the target
  uint64_t max_calls = 0, frames = 0, timeout_ms = 0;
};
BOOST_DESCRIBE_STRUCT(RunRequest, (), (program, arguments, sha256, max_calls, frames, timeout_ms))

// An address in the target, or else the name of a place in another file.
struct Spot {
  std::optional<Address> address;
  std::optional<std::string> outside;
  bool is_return = false;
};
BOOST_DESCRIBE_STRUCT(Spot, (), (address, outside, is_return))

struct ReportedCall {
  uint64_t function = 0, thread = 0;
  std::vector<Json> arguments;
  std::vector<Spot> backtrace;
  bool has_returned = false;
  std::optional<Json> result;
};
BOOST_DESCRIBE_STRUCT(ReportedCall, (), (function, thread, arguments, backtrace, has_returned, result))

struct ReportedTarget {
  Address site;
  std::optional<Spot> to;  // none if it could not be read
  uint64_t count = 0;
};
BOOST_DESCRIBE_STRUCT(ReportedTarget, (), (site, to, count))

// Where a thread was, and the signal that stopped it there, if one did.
struct ReportedStop {
  std::optional<std::string> signal, cause;
  std::optional<Address> fault_address;
  std::optional<uint64_t> thread;
  std::vector<Spot> backtrace;
};
BOOST_DESCRIBE_STRUCT(ReportedStop, (), (signal, cause, fault_address, thread, backtrace))

struct Output {
  uint64_t bytes = 0;
  std::string start, end;  // in hex; `end` is of what came after `start`
};
BOOST_DESCRIBE_STRUCT(Output, (), (bytes, start, end))

BOOST_DEFINE_ENUM_CLASS(RunStatus, exited, signalled, deadline, output_limit, lost)

struct Ending {
  RunStatus status = RunStatus::lost;
  std::optional<int> exit_status;
  std::optional<ReportedStop> crash;
  std::vector<ReportedStop> threads;  // at the deadline
  std::string reason;                 // for the last two
  Observed<Output> output, errors;
  uint64_t unset_breakpoints = 0;
  bool missed_signals = false;
};
BOOST_DESCRIBE_STRUCT(Ending, (),
                      (status, exit_status, crash, threads, reason, output, errors, unset_breakpoints, missed_signals))

struct Reports {
  std::string version;  // of LLDB
  bool was_loaded = false;
  std::vector<ReportedCall> calls;
  std::map<std::string, ReportedTarget> targets;  // the last word on each
  std::vector<uint64_t> spent_functions;          // that were called more often than was recorded
  std::vector<Address> spent_sites;
  std::vector<ReportedStop> handled;
  Ending ending;
};
BOOST_DESCRIBE_STRUCT(Reports, (), (version, was_loaded, calls, targets, spent_functions, spent_sites, handled, ending))

// Throws only if the program was never started. When it returns, no process and no folder is left.
Reports run(const std::string& debugger, process::Stage& stage, const Plan& plan, const RunRequest& request,
            std::string_view input, const std::stop_token& stop);

}  // namespace rea::lldb

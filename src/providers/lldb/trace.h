#pragma once

// A run in the terms of the static analysis. It is made in the target's worker.

#include "domain/call_trace.h"
#include "providers/lldb/run.h"

namespace rea::lldb {

// Each is "main+0x1c" in the target, and "libc.so.6#abort+0xd3" in another file. The innermost is first.
using Backtrace = std::vector<std::string>;

struct FunctionHits : Place {
  uint64_t hits = 0;  // that were recorded
  std::vector<std::string> parameters;
};
BOOST_DESCRIBE_STRUCT(FunctionHits, (Place), (hits, parameters))

struct RuntimeCall {
  std::string function;
  std::vector<Json> arguments;
  std::optional<Json> result;
  std::optional<std::string> result_text;
  std::optional<bool> return_not_seen;
  std::optional<uint64_t> thread;  // left out for the first
  std::optional<Backtrace> from;
};
BOOST_DESCRIBE_STRUCT(RuntimeCall, (), (function, arguments, result, result_text, return_not_seen, thread, from))

struct IndirectCall {
  Address at;
  std::string function;
  std::string to;
  uint64_t count = 0;
  std::optional<Address> to_address;  // left out for a place in another file
};
BOOST_DESCRIBE_STRUCT(IndirectCall, (), (at, function, to, count, to_address))

struct StoppedThread {
  std::optional<std::string> signal, cause;
  std::optional<Address> fault_address;  // as it was in the process
  std::optional<uint64_t> thread;
  Observed<Place> function;  // the innermost that is the target's
  std::optional<Address> at;
  std::optional<std::string> instruction;
  Observed<Backtrace> backtrace;
};
BOOST_DESCRIBE_STRUCT(StoppedThread, (), (signal, cause, fault_address, thread, function, at, instruction, backtrace))

struct RuntimeTrace {
  RunStatus ending = RunStatus::lost;
  std::optional<int> exit_status;
  std::optional<StoppedThread> crash;
  std::optional<std::vector<StoppedThread>> handled_faults, threads;
  Observed<Output> stdout, stderr;
  std::optional<std::vector<FunctionHits>> functions;
  std::optional<std::vector<IndirectCall>> indirect_calls;
  std::optional<std::vector<RuntimeCall>> calls;
  std::optional<std::vector<std::string>> resolved_unknown_ids;
};
BOOST_DESCRIBE_STRUCT(RuntimeTrace, (),
                      (ending, exit_status, crash, handled_faults, threads, stdout, stderr, functions, indirect_calls,
                       calls, resolved_unknown_ids))

Answer<RuntimeTrace> read_trace(const CodeModel& model, const Plan& plan, const Reports& reports);

}  // namespace rea::lldb

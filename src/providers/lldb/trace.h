#pragma once

// A run in the terms of the static analysis. It is made in the target's worker.

#include "domain/call_trace.h"
#include "domain/capture.h"
#include "providers/lldb/run.h"

namespace rea::lldb {

// Each is "main+0x1c" in the target, and "libc.so.6#abort+0xd3" in another file. The innermost is first.
using Backtrace = std::vector<std::string>;

struct FunctionCalls {
  std::string function;
  uint64_t calls = 0;  // that were recorded
  Address address;
  std::vector<std::string> parameters;
};
BOOST_DESCRIBE_STRUCT(FunctionCalls, (), (function, calls, address, parameters))

struct RuntimeCall {
  std::string function;
  std::vector<Json> arguments;
  std::optional<Json> result;
  std::optional<std::string> result_text;
  std::optional<bool> return_not_seen;
  std::optional<uint64_t> thread;  // left out for the first
  std::optional<Backtrace> callers;
};
BOOST_DESCRIBE_STRUCT(RuntimeCall, (), (function, arguments, result, result_text, return_not_seen, thread, callers))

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
  std::optional<Observed<Address>> fault_address;  // as it was in the process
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
  std::optional<std::string> signal;
  std::string isolation;
  std::optional<StoppedThread> crash;
  std::optional<std::vector<StoppedThread>> handled_faults, threads;
  std::optional<std::vector<FunctionCalls>> functions;
  std::optional<std::vector<IndirectCall>> indirect_calls;
  std::optional<std::vector<RuntimeCall>> calls;
  std::optional<std::vector<std::string>> resolved_unknown_ids;
  Observed<std::vector<OutputLine>> stdout, stderr;
  std::optional<std::vector<OutputLine>> stdout_end, stderr_end;
};
BOOST_DESCRIBE_STRUCT(RuntimeTrace, (),
                      (ending, exit_status, signal, isolation, crash, handled_faults, threads, functions,
                       indirect_calls, calls, resolved_unknown_ids, stdout, stdout_end, stderr, stderr_end))

Answer<RuntimeTrace> read_trace(const CodeModel& model, const Plan& plan, const Reports& reports);

}  // namespace rea::lldb

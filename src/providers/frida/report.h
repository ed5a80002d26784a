#pragma once

// A run under Frida, in the terms of the static analysis.

#include "domain/answer.h"
#include "domain/capture.h"
#include "providers/frida/static_side.h"

namespace rea::frida {

struct FunctionRow {
  std::string function;
  Observed<uint64_t> calls;
  std::optional<Address> address;
  std::optional<std::string> module, problem;
};
BOOST_DESCRIBE_STRUCT(FunctionRow, (), (function, calls, address, module, problem))

struct CallRow {
  std::string function, caller;
  std::vector<Json> arguments;
  std::optional<Json> result;
  std::optional<std::string> result_text;
  std::optional<bool> return_not_seen;
  std::optional<std::vector<Written>> written;
  std::optional<uint64_t> thread;
};
BOOST_DESCRIBE_STRUCT(CallRow, (), (function, caller, arguments, result, result_text, return_not_seen, written, thread))

struct Crash {
  std::string cause, at;
};
BOOST_DESCRIBE_STRUCT(Crash, (), (cause, at))

struct Report {
  Ending ending = Ending::lost;
  std::optional<int> exit_status;
  std::optional<std::string> signal;
  std::string isolation;
  std::optional<Crash> crash;
  std::optional<std::vector<FunctionRow>> functions;
  std::optional<std::vector<CallRow>> calls;
  std::optional<std::vector<Message>> messages;
  Observed<std::vector<OutputLine>> stdout, stderr;  // not seen of a process that was attached to
};
BOOST_DESCRIBE_STRUCT(Report, (),
                      (ending, exit_status, signal, isolation, crash, functions, calls, messages, stdout, stderr))

// All but the isolation.
void report(Answer<Report>& answer, const Plan& plan, const Observation& seen, const StaticSide& side,
            bool is_attached);

}  // namespace rea::frida

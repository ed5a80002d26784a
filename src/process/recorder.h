#pragma once

// The recorder is this executable in another role. It runs inside the sandbox as the program's parent, since only
// there can it own the terminal, follow the children and tell a signal from an exit status.
// It reads its orders as a line of JSON, stops early when its input ends, and answers with a line of JSON.

#include "domain/capture.h"

namespace rea::process {

inline constexpr std::string_view recorder_command = "__record";

inline constexpr uint64_t most_output_bytes = 256 << 20, kept_output_bytes = 4 << 20;
inline constexpr uint64_t most_file_bytes = uint64_t{2} << 30;
inline constexpr size_t most_live_tasks = 2000, most_listed_processes = 10'000;

// Its parts are done in this order.
struct InputStep {
  ExactBytes expect;
  uint64_t wait_ms = 0;
  ExactBytes send;
  std::optional<std::string> file;  // whose bytes are sent next
  int signal = 0;
  bool close = false;
};
BOOST_DESCRIBE_STRUCT(InputStep, (), (expect, wait_ms, send, file, signal, close))

struct RecorderOrders {
  std::string folder;
  std::map<std::string, std::string> variables;
  std::vector<InputStep> steps;
  bool terminal = false;
  bool follows_children = false;
  uint64_t timeout_ms = 0;
};
BOOST_DESCRIBE_STRUCT(RecorderOrders, (), (folder, variables, steps, terminal, follows_children, timeout_ms))

struct RecordedStream {
  Written content;
  ExactBytes end;
};
BOOST_DESCRIBE_STRUCT(RecordedStream, (), (content, end))

struct Recording {
  std::optional<std::string> start_failure;
  std::optional<Ending> cut_short_by;
  ProcessEnd outcome;
  uint64_t duration_ms = 0;
  uint64_t steps_done = 0;
  bool left_any_running = false;
  RecordedStream output, errors;
  std::optional<std::vector<ChildProcess>> processes;  // none if they were not followed
  uint64_t unlisted_processes = 0;
};
BOOST_DESCRIBE_STRUCT(Recording, (),
                      (start_failure, cut_short_by, outcome, duration_ms, steps_done, left_any_running, output, errors,
                       processes, unlisted_processes))

// `command` is the program and its arguments.
int run_recorder(char** command);

}  // namespace rea::process

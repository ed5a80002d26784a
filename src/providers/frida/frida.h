#pragma once

// One run under Frida. The bridge in bridges/frida does the work, and tells of it in events.

#include <stop_token>

#include "base/reflect.h"
#include "process/stage.h"

namespace rea::frida {

// One whose own addresses are used. The first is the target.
struct File {
  std::string path;
  Address image_base;
};
BOOST_DESCRIBE_STRUCT(File, (), (path, image_base))

// At an address of a file, or else at whatever exports the name.
struct Hook {
  std::string name;
  std::optional<size_t> file;
  std::optional<Address> address;
  bool is_thumb = false;
  uint64_t argument_count = 0;
};
BOOST_DESCRIBE_STRUCT(Hook, (), (name, file, address, is_thumb, argument_count))

struct Plan {
  std::vector<File> files;
  std::vector<Hook> hooks;
  std::optional<std::string> script;
  uint64_t max_calls = 0;   // recorded for each hook
  uint64_t timeout_ms = 0;  // from when Frida is in the process
};
BOOST_DESCRIBE_STRUCT(Plan, (), (files, hooks, script, max_calls, timeout_ms))

// A file's own address, an offset in another module, or an address in no module.
struct Site {
  std::optional<size_t> file;
  std::optional<std::string> module;
  Address address;
};
BOOST_DESCRIBE_STRUCT(Site, (), (file, module, address))

struct Written {
  uint64_t argument = 0;
  std::string value;
};
BOOST_DESCRIBE_STRUCT(Written, (), (argument, value))

struct Return {
  Json result;
  std::optional<std::string> text;
  std::vector<Written> written;
};
BOOST_DESCRIBE_STRUCT(Return, (), (result, text, written))

struct Call {
  size_t hook = 0;
  std::optional<uint64_t> thread;  // other than the first
  Site caller;
  std::vector<Json> arguments;
  std::optional<Return> returned;
};
BOOST_DESCRIBE_STRUCT(Call, (), (hook, thread, caller, arguments))

struct Placement {
  std::optional<std::string> module, problem;
  bool follows_jump = false;  // the hook is where the function's first instruction leads
};
BOOST_DESCRIBE_STRUCT(Placement, (), (module, problem, follows_jump))

BOOST_DEFINE_ENUM_CLASS(MessageKind, send, log, error)

struct Message {
  MessageKind kind = MessageKind::send;
  std::string message;
  std::optional<std::string> hex;
  std::optional<bool> is_cut;
};
BOOST_DESCRIBE_STRUCT(Message, (), (kind, message, hex, is_cut))

struct Fault {
  std::string kind;
  Site at;
};
BOOST_DESCRIBE_STRUCT(Fault, (), (kind, at))

BOOST_DEFINE_ENUM_CLASS(Ending, exited, signalled, deadline, output_limit, lost)

struct Observation {
  std::string version;
  Ending ending = Ending::lost;
  bool was_ready = false;  // everything was loaded, and the program let run
  bool has_detached = false;
  std::optional<int> exit_status;
  std::optional<Fault> last_fault;
  std::map<size_t, Placement> placements;  // by hook
  std::vector<uint64_t> totals;            // of calls, by hook; empty unless they were told at the end
  std::vector<Call> calls;
  std::vector<Message> messages;
  std::string output, errors;
  std::vector<std::string> gaps;
};

struct Python {
  std::string program;
  std::map<std::string, std::string> environment;  // by which it finds the user's packages
};

// Both throw if Frida did not get into the process, and otherwise give what was seen, also if they are stopped.
Observation spawn(const Python& python, const Plan& plan, process::Stage& stage, const std::vector<std::string>& words,
                  std::string_view input, const std::stop_token& stop);
// The process is left running.
Observation attach(const Python& python, const Plan& plan, uint64_t pid, const std::stop_token& stop);

}  // namespace rea::frida

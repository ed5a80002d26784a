#pragma once

#include "base/error.h"
#include "base/line_reader.h"
#include "process/owned_process.h"
#include "setup/entry.h"

namespace rea::setup {

// An MCP server, started as a client starts it, but on a workspace that is thrown away.
// Each method throws `provider_timeout` at the deadline, `provider_unavailable` if the server is gone, and
// `unsupported_target` if what it says is not MCP.
class TrialServer {
 public:
  // It is given a copy of `configuration`, the bytes of a config.toml.
  TrialServer(const Launch& launch, std::chrono::seconds patience, std::string_view configuration = {});

  // Gives the server's name and version.
  Json initialize();
  std::vector<std::string> tool_names();
  // Gives the result, or throws the tool's own error as `capability_unavailable`.
  Json call(std::string_view tool, const JsonObject& arguments);
  // Of a few bytes of x86-64 that add two numbers.
  Json call_on_sample(std::string_view tool, JsonObject arguments);

 private:
  void send(JsonObject message);
  Json request(std::string_view method, const JsonObject& params);
  Error death();

  Launch launch_;
  process::Deadline deadline_;
  process::PrivateFolder workspace_;
  process::OwnedProcess process_;
  LineReader lines_;
  int64_t last_id_ = 0;
};

}  // namespace rea::setup

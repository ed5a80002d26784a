#pragma once

#include <optional>
#include <span>
#include <string>

#include "session/tool.h"
#include "session/worker_protocol.h"

namespace rea::cli {

struct Invocation {
  enum class Command : uint8_t { call_tool, decompile, serve_mcp, list_tools, collect_garbage, print_text };

  Command command = Command::print_text;
  const Tool* tool = nullptr;
  JsonObject arguments;  // not yet checked
  std::string text;      // help, or the version
  SourceRequest source;
  std::optional<unsigned> jobs;
  std::optional<std::string> snapshot;
  uint64_t keep_days = 0;
  bool dry_run = false;
  bool json = false;
  bool markdown = false;
  bool structured = false;
};

// Throws `invalid_request` for wrong usage.
Invocation parse_command_line(int count, char** words, std::span<const Tool> tools);

}  // namespace rea::cli

#include <fmt/core.h>

#include "providers/builtin/build_identity.h"
#include "setup/doctor/examination.h"
#include "setup/doctor/trial_server.h"

namespace rea::setup {

Verdict try_server(const Launch& launch, std::chrono::seconds patience) {
  const std::string& program = launch.words[0];
  try {
    TrialServer server(launch, patience);
    const Json identity = server.initialize();
    const std::vector<std::string> tools = server.tool_names();
    // The TypeScript REA has the same name, and other tools.
    const auto has = [&](std::string_view tool) { return std::ranges::count(tools, tool) != 0; };
    if (member(identity, "name") != "rea" || !has("analyze_function") || !has("read_data"))
      return {Status::fail, Finding::command_not_rea, program + " is another MCP server"};
    const Json answer = server.call_on_sample("analyze_function", {{"facets", "pseudocode"}});
    if (!json_text(answer).contains("a1 + a2") && !json_text(answer).contains("a2 + a1"))
      return {Status::fail, Finding::tool_failed, program + " did not decompile a sample", "Install rea again."};
    if (const std::string_view found = text_of(member(identity, "version")); found != version)
      return {Status::warn, Finding::other_version,
              fmt::format("{} is rea {}, and this is {}", program, shortened(found, 40), version)};
    return {.message = fmt::format("{} lists {} and decompiles a sample", program, counted(tools.size(), "tool"))};
  } catch (const Error& error) {
    const std::string message = program + ": " + error.message();
    switch (error.code()) {
      case ErrorCode::provider_timeout:
        return {Status::fail, Finding::command_hangs,
                fmt::format("{} did not answer in {} s", program, patience.count())};
      case ErrorCode::unsupported_target:
        return {Status::fail, Finding::command_not_rea, message};
      case ErrorCode::capability_unavailable:
        return {Status::fail, Finding::tool_failed, message, std::string(text_of(error.to_json().at("remediation")))};
      default:
        return {Status::fail, Finding::command_failed, message, "Mend what it says, or the entry's args and env."};
    }
  }
}

}  // namespace rea::setup

#include "setup/doctor/trial_server.h"

#include <fmt/core.h>

#include "base/file.h"
#include "providers/builtin/build_identity.h"
#include "workspace/settings.h"

namespace rea::setup {
namespace {

constexpr size_t longest_line = 10 << 20;
// lea eax, [rdi + rsi]; ret
constexpr std::string_view sample_code = "\x8d\x04\x37\xc3", sample_address = "0x1000";

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  if (!replace_file(path, {as_bytes(bytes)}))
    throw Error(ErrorCode::resource_constraint, with_errno("cannot write " + path.string()));
}

process::Command command_for(const Launch& launch, const std::filesystem::path& workspace) {
  process::Command command{launch.words, launch.environment};
  command.environment["REA_HOME"] = workspace;
  // All that the most sparing clients pass on.
  for (const char* name : {"HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"}) {
    if (const auto value = environment_variable(name)) command.environment.emplace(name, *value);
  }
  return command;
}

// A program that fails may repeat its arguments or its variables.
std::string without_secrets(std::string text, const Launch& launch) {
  constexpr size_t shortest_secret = 6;
  std::vector<std::string> secrets(launch.words.begin() + 1, launch.words.end());
  for (const auto& [name, value] : launch.environment) secrets.push_back(value);
  for (const std::string& secret : secrets) {
    for (size_t at = 0; secret.size() >= shortest_secret && (at = text.find(secret)) != std::string::npos;)
      text.replace(at, secret.size(), "…");
  }
  return text;
}

Error not_mcp() { return {ErrorCode::unsupported_target, "what it writes is not MCP"}; }

}  // namespace

TrialServer::TrialServer(const Launch& launch, std::chrono::seconds patience, std::string_view configuration)
    : launch_(launch),
      deadline_(std::chrono::steady_clock::now() + patience),
      process_(command_for(launch, workspace_.path())),
      lines_(
          [this](std::span<char> buffer) {
            const size_t count = process_.read(buffer, deadline_);
            if (count == 0) throw death();
            return count;
          },
          longest_line) {
  write_file(workspace_.path() / "config.toml", configuration);
}

Json TrialServer::initialize() {
  const Json result = request("initialize", {{"protocolVersion", "2025-11-25"},
                                             {"capabilities", JsonObject()},
                                             {"clientInfo", {{"name", "rea doctor"}, {"version", version}}}});
  send({{"method", "notifications/initialized"}});
  return member(result, "serverInfo");
}

std::vector<std::string> TrialServer::tool_names() {
  const Json tools = member(request("tools/list", {}), "tools");
  if (!tools.is_array()) throw not_mcp();
  std::vector<std::string> names;
  for (const Json& tool : tools.get_array()) names.emplace_back(text_of(member(tool, "name")));
  return names;
}

Json TrialServer::call(std::string_view tool, const JsonObject& arguments) {
  const Json result = request("tools/call", {{"name", tool}, {"arguments", arguments}});
  const JsonArray* content = member(result, "content").if_array();
  if (content == nullptr || content->empty()) throw not_mcp();
  const Json& text = member(content->front(), "text");
  if (member(result, "isError") != true) {
    const Json& structured = member(result, "structuredContent");
    return structured.is_null() ? text : structured;
  }
  const Json error = text_of(text).starts_with('{') ? member(parse_json(text_of(text), "its error"), "error") : Json();
  throw Error(ErrorCode::capability_unavailable,
              fmt::format("{} failed: {}", tool, text_of(error.is_null() ? text : member(error, "message"))),
              std::string(text_of(member(error, "remediation"))));
}

Json TrialServer::call_on_sample(std::string_view tool, JsonObject arguments) {
  const std::filesystem::path sample = workspace_.path() / "sample";
  write_file(sample, sample_code);
  arguments.insert({{"target", sample.native()}, {"function", sample_address}, {"provider", "builtin"}});
  arguments["load"] = {
      {"architecture", "x86_64"}, {"base", sample_address}, {"entry_points", JsonArray{Json(sample_address)}}};
  return call(tool, arguments);
}

void TrialServer::send(JsonObject message) {
  message["jsonrpc"] = "2.0";
  if (!process_.write(json_text(message) + '\n', deadline_)) throw death();
}

Json TrialServer::request(std::string_view method, const JsonObject& params) {
  send({{"id", ++last_id_}, {"method", method}, {"params", params}});
  while (true) {
    const std::string line = lines_.next().value();
    Json reply;
    try {
      reply = parse_json(line, "its reply");
    } catch (const Error&) {
      throw not_mcp();
    }
    if (member(reply, "id") != last_id_) continue;
    if (!member(reply, "result").is_object()) throw not_mcp();
    return reply.at("result");
  }
}

Error TrialServer::death() {
  const process::Exit exit = process_.wait(deadline_);
  const std::string log = single_spaced(without_secrets(process_.error_tail(), launch_));
  return {ErrorCode::provider_unavailable,
          fmt::format("it ended with {}{}{}", exit.describe(), log.empty() ? "" : ": ", shortened(log, 300))};
}

}  // namespace rea::setup

#include "providers/ida/client.h"

#include <fmt/core.h>

#include "base/enum_names.h"
#include "providers/ida/replies.h"

namespace rea::ida {
namespace {

using Clock = std::chrono::steady_clock;
using process::Deadline;

Error refusal(std::string_view what, std::string_view reason) {
  return {ErrorCode::provider_unavailable, fmt::format("IDA refused {}: {}", what, quoted_words(reason)),
          "Mend what it says, and call again. It needs ida-pro-mcp 2, with its reading tools enabled."};
}

std::string_view first_text(const Json& result, std::string_view key) {
  const JsonArray& parts = list_in(result, key);
  if (parts.empty()) throw garbled(fmt::format("its `{}` is empty", key));
  return text_in(parts.front(), "text");
}

}  // namespace

auto Client::in_time(const auto& work) {
  try {
    return work(is_starting_ ? startup_deadline_ : Clock::now() + request_time_);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::provider_timeout) throw;
    if (is_starting_)
      throw Error(error.code(), fmt::format("IDA was not ready in {} ms", startup_time_.count()),
                  "Raise REA_IDA_STARTUP_TIMEOUT_MS. A GUI must have finished its analysis, and show no dialog.");
    throw Error(error.code(), fmt::format("IDA did not answer in {} ms", request_time_.count()),
                "Call again, or raise REA_ENGINE_REQUEST_TIMEOUT_MS.");
  }
}

Client::Client(std::unique_ptr<Transport> transport, const EngineSetup& setup)
    : transport_(std::move(transport)),
      startup_time_(setup.startup_ms),
      request_time_(setup.request_ms),
      startup_deadline_(Clock::now() + startup_time_) {
  request("initialize", {{"protocolVersion", mcp_version},
                         {"capabilities", JsonObject()},
                         {"clientInfo", JsonObject{{"name", "rea"}, {"version", "1"}}}});
  in_time([&](Deadline deadline) {
    transport_->send(R"({"jsonrpc":"2.0","method":"notifications/initialized"})", deadline);
  });
}

void Client::open_headless(const std::filesystem::path& file) {
  // An idle worker would end itself after ten minutes, and rea decides how long this one lives.
  const Json opened = call_tool("idb_open", {{"input_path", file.string()},
                                             {"mode", "force_headless"},
                                             {"idle_ttl_sec", INT32_MAX},
                                             {"init_hexrays", false}});
  if (const Json& error = member(opened, "error"); error.is_string())
    throw Error(ErrorCode::provider_unavailable, "IDA did not open the target: " + quoted_words(text_of(error)),
                "Check that idalib-mcp opens it by itself: idalib must be activated, and its licence accepted.");
  const Json& session = member(opened, "session");
  const std::string_view path = text_in(session, "input_path");
  if (std::error_code problem; !std::filesystem::equivalent(path, file, problem))
    throw garbled("it opened " + quoted_words(path) + ", and not rea's copy of the target");
  database_ = text_in(session, "session_id");
}

Json Client::call(Reading tool, JsonObject arguments) {
  if (database_) arguments["database"] = *database_;
  return call_tool(name_of(tool), std::move(arguments));
}

Json Client::read(Resource resource) {
  const std::string uri = fmt::format("ida://idb/{}", name_of(resource));
  const Json result = request("resources/read", {{"uri", uri}});
  if (member(result, "isError") == true) throw refusal(uri, first_text(result, "contents"));
  return parse_reply(first_text(result, "contents"));
}

Json Client::call_tool(std::string_view name, JsonObject arguments) {
  Json result = request("tools/call", {{"name", name}, {"arguments", std::move(arguments)}});
  if (member(result, "isError") == true) throw refusal(name, first_text(result, "content"));
  if (!member(result, "structuredContent").is_object()) throw garbled(fmt::format("{} gave no result", name));
  const Json& cut = member(member(result, "_meta"), "ida_mcp");
  if (member(cut, "output_truncated") != true) return std::move(result.at("structuredContent"));

  // What came is a preview, which looks like a whole result with shorter lists.
  const std::string_view id = text_in(cut, "output_id");
  if (id.find_first_not_of("0123456789abcdef-") != std::string_view::npos)
    throw garbled(quoted_words(id) + " names no result");
  Url url = transport_->download_server(text_in(cut, "download_url"));
  url.path = fmt::format("/output/{}.json", id);
  return parse_reply(in_time([&](Deadline deadline) { return http_get(url, deadline).body; }));
}

Json Client::request(std::string_view method, JsonObject parameters) {
  const std::string message = json_text(
      JsonObject{{"jsonrpc", "2.0"}, {"id", ++last_id_}, {"method", method}, {"params", std::move(parameters)}});
  Json reply = in_time([&](Deadline deadline) {
    transport_->send(message, deadline);
    while (true) {
      Json next = parse_reply(transport_->receive(deadline));
      if (!text_of(member(next, "method")).starts_with("notifications/")) return next;
    }
  });
  if (const Json& error = member(reply, "error"); !error.is_null()) throw refusal(method, text_in(error, "message"));
  if (member(reply, "id") != last_id_ || !member(reply, "result").is_object())
    throw garbled("its reply answers nothing that was asked");
  return std::move(reply.at("result"));
}

}  // namespace rea::ida

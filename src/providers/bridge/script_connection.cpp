#include "providers/bridge/script_connection.h"

#include <fmt/core.h>

#include "base/line_reader.h"
#include "process/host.h"
#include "providers/bridge/scripts.h"

namespace rea::bridge {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr std::string_view socket_name = "bridge.sock";

}  // namespace

ScriptConnection::ScriptConnection(Launch launch, const EngineSetup& setup, Progress progress)
    : name_(launch.name),
      analysis_time_{milliseconds(setup.startup_ms), "did not finish its analysis",
                     "Raise " + launch.timeout_variable + '.'},
      request_time_{milliseconds(setup.request_ms), "did not answer",
                    "Call again, which starts it anew, or raise REA_ENGINE_REQUEST_TIMEOUT_MS."},
      progress_(std::move(progress)),
      token_(process::random_token()),
      folder_(launch.folder.path()) {
  // The path is relative to the engine's working folder, since a socket's may have only 107 bytes.
  write_private_file(folder_ / "scripts/bridge.json",
                     json_text(JsonObject{{"socket", socket_name}, {"token", token_}}));
  allow(analysis_time_);
  progress_("starting " + name_);
  process_.emplace(std::move(launch.command), std::move(launch.folder));
  while (!(socket_ = process::LocalSocket::connect(folder_, socket_name))) {
    if (process_->ends_within(milliseconds(20))) throw death("before it served the target");
    if (Clock::now() > deadline_) throw Error(*late_);
  }
  analysed_ = exchange("analyze", std::move(launch.analysis), longest_reply);
}

void ScriptConnection::allow(const Allowance& allowance) {
  deadline_ = Clock::now() + allowance.time;
  late_ = Error(ErrorCode::provider_timeout,
                fmt::format("{} {} in {} ms", name_, allowance.failure, allowance.time.count()), allowance.remedy);
}

Json ScriptConnection::exchange(std::string_view method, JsonObject request, size_t longest) {
  request["id"] = ++last_id_;
  request["token"] = token_;
  request["method"] = method;
  if (!socket_->write(json_text(request) + '\n', deadline_))
    throw Clock::now() < deadline_ ? death("while it was in use") : Error(*late_);
  LineReader replies([&](std::span<char> buffer) { return read(buffer, longest); }, SIZE_MAX);
  for (received_ = 0;; received_ = 0) {
    const std::optional<std::string> line = replies.next();
    if (!line) throw death("while it was in use");
    Json reply;
    try {
      reply = parse_json(*line, "its reply");
    } catch (const Error& error) {
      throw garbled(error.message());
    }
    if (const Json& stage = member(reply, "progress"); stage.is_string()) {
      progress_(name_ + ": " + shortened(text_of(stage), 80));
    } else if (const Json& error = member(reply, "error"); !error.is_null()) {
      throw Error(ErrorCode::provider_unavailable,
                  fmt::format("{} refused {}: {}", name_, method, shortened(text_of(error), 500)),
                  "Call again, which starts it anew, or use another provider.");
    } else if (member(reply, "id") != last_id_ || member(reply, "result").is_null()) {
      throw garbled("its reply answers nothing that was asked");
    } else {
      return std::move(reply.at("result"));
    }
  }
}

size_t ScriptConnection::read(std::span<char> buffer, size_t longest) {
  const std::optional<size_t> count = socket_->read(buffer, deadline_);
  if (!count) throw Error(*late_);
  received_ += *count;
  if (received_ > longest)
    throw Error(ErrorCode::resource_constraint, fmt::format("{} sent a reply of over {} MiB", name_, longest >> 20),
                "Use another provider for this.");
  return *count;
}

Error ScriptConnection::garbled(const std::string& problem) const {
  return {ErrorCode::provider_unavailable, fmt::format("{} cannot be understood: {}", name_, problem),
          "Call again, which starts it anew."};
}

Error ScriptConnection::death(std::string_view when) {
  process_->ends_within(milliseconds(500));
  return {ErrorCode::provider_unavailable, fmt::format("{} ended {}: {}", name_, when, process_->last_words()),
          "Mend what it says, if anything, and call again."};
}

}  // namespace rea::bridge

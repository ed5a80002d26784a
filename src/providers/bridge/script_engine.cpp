#include "providers/bridge/script_engine.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/line_reader.h"
#include "process/host.h"
#include "process/local_socket.h"
#include "process/watched_process.h"
#include "providers/bridge/scripts.h"

namespace rea::bridge {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr size_t longest_inventory = 512 << 20, longest_reply = 32 << 20;
constexpr std::string_view socket_name = "bridge.sock";

struct Allowance {
  milliseconds time;
  std::string failure, remedy;
};

class ScriptEngine final : public Engine {
 public:
  ScriptEngine(Launch launch, const EngineSetup& setup, Progress progress)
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
    const Json analysed = exchange("analyze", std::move(launch.analysis), longest_reply);
    if (const auto base = parse_address(text_of(member(analysed, "image_base"))); base != launch.image_base)
      throw Error(ErrorCode::unsupported_target,
                  fmt::format("{} put the target at {}, and its own address is {}", name_,
                              base ? hex(*base) : "no address", hex(launch.image_base)),
                  "Use another provider.");
  }

  Inventory inventory() override { return ask<Inventory>("inventory", {}, longest_inventory); }
  Listing listing(Address entry) override { return ask<Listing>("listing", {{"entry", hex(entry)}}); }
  EnginePseudocode pseudocode(Address entry) override {
    return ask<EnginePseudocode>("pseudocode", {{"entry", hex(entry)}});
  }
  std::vector<std::string> apply(const Annotations& annotations) override {
    // Each typed variable costs a decompilation.
    return ask<std::vector<std::string>>("apply", {{"entries", annotations.entries()}}, longest_reply, &analysis_time_);
  }

 private:
  void allow(const Allowance& allowance) {
    deadline_ = Clock::now() + allowance.time;
    late_ = Error(ErrorCode::provider_timeout,
                  fmt::format("{} {} in {} ms", name_, allowance.failure, allowance.time.count()), allowance.remedy);
  }

  template <class Result>
  Result ask(std::string_view method, JsonObject request, size_t longest = longest_reply,
             const Allowance* allowance = nullptr) {
    allow(allowance != nullptr ? *allowance : request_time_);
    const Json result = exchange(method, std::move(request), longest);
    try {
      return from_json<Result>(result);
    } catch (const std::exception&) {
      throw garbled(fmt::format("its {} has the wrong shape", method));
    }
  }

  Json exchange(std::string_view method, JsonObject request, size_t longest) {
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

  size_t read(std::span<char> buffer, size_t longest) {
    const std::optional<size_t> count = socket_->read(buffer, deadline_);
    if (!count) throw Error(*late_);
    received_ += *count;
    if (received_ > longest)
      throw Error(ErrorCode::resource_constraint, fmt::format("{} sent a reply of over {} MiB", name_, longest >> 20),
                  "Use another provider for this.");
    return *count;
  }

  Error garbled(const std::string& problem) const {
    return {ErrorCode::provider_unavailable, fmt::format("{} cannot be understood: {}", name_, problem),
            "Call again, which starts it anew."};
  }

  Error death(std::string_view when) {
    process_->ends_within(milliseconds(500));
    return {ErrorCode::provider_unavailable, fmt::format("{} ended {}: {}", name_, when, process_->last_words()),
            "Mend what it says, if anything, and call again."};
  }

  const std::string name_;
  const Allowance analysis_time_, request_time_;
  const Progress progress_;
  const std::string token_;
  const std::filesystem::path folder_;
  std::optional<process::WatchedProcess> process_;
  std::optional<process::LocalSocket> socket_;
  process::Deadline deadline_;
  std::optional<Error> late_;
  int64_t last_id_ = 0;
  size_t received_ = 0;
};

}  // namespace

std::unique_ptr<Engine> start_script_engine(Launch launch, const EngineSetup& setup, const Progress& progress) {
  return std::make_unique<ScriptEngine>(std::move(launch), setup, progress);
}

}  // namespace rea::bridge

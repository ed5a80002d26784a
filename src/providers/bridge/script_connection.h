#pragma once

// An engine in which a script of ours serves one client on a Unix socket. Each line is a JSON object:
//
//   {"id": 1, "token": "...", "method": "listing", "entry": "0x1130"}
//   {"progress": "Decompiler Switch Analysis"}
//   {"id": 1, "result": ...}  or  {"id": 1, "error": "..."}
//
// `analyze` comes first, and is answered when the analysis is done. The script finds the socket's path and the token
// in `bridge.json`, in its own folder, and removes that file.

#include "base/error.h"
#include "base/reflect.h"
#include "domain/provider.h"
#include "process/local_socket.h"
#include "process/watched_process.h"

namespace rea::bridge {

struct Launch {
  std::string name;  // for people
  process::Command command;
  process::PrivateFolder folder;  // with the target in it, and the scripts in `scripts`
  JsonObject analysis;            // more arguments of `analyze`
  Address image_base;             // where an Engine must have put the target
  std::string timeout_variable;
};

// It is asked one thing at a time, and is not asked again once it has thrown.
class ScriptConnection {
 public:
  static constexpr size_t longest_reply = 32 << 20;
  enum class Wait { as_for_request, as_for_analysis };

  // Returns when the analysis is done.
  ScriptConnection(Launch launch, const EngineSetup& setup, Progress progress);

  // The result of `analyze`.
  const Json& analysed() const { return analysed_; }

  template <class Result>
  Result ask(std::string_view method, JsonObject request, size_t longest = longest_reply,
             Wait wait = Wait::as_for_request) {
    allow(wait == Wait::as_for_request ? request_time_ : analysis_time_);
    const Json result = exchange(method, std::move(request), longest);
    try {
      return from_json<Result>(result);
    } catch (const std::exception&) {
      throw garbled("its " + std::string(method) + " has the wrong shape");
    }
  }

 private:
  struct Allowance {
    std::chrono::milliseconds time;
    std::string failure, remedy;
  };

  void allow(const Allowance& allowance);
  Json exchange(std::string_view method, JsonObject request, size_t longest);
  size_t read(std::span<char> buffer, size_t longest);
  Error garbled(const std::string& problem) const;
  Error death(std::string_view when);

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
  Json analysed_;
};

}  // namespace rea::bridge

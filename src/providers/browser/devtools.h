#pragma once

// Commands, replies and events of the DevTools protocol. Nothing runs in the background: events and replies are handed
// out while someone waits.

#include <functional>
#include <map>
#include <stop_token>

#include "base/error.h"
#include "base/json_list.h"
#include "providers/browser/channel.h"

namespace rea::browser {

// `session` names a page, a frame or a worker. It is empty for whatever the channel itself leads to.
struct Event {
  const std::string& session;
  std::string_view method;
  const Json& parameters;

  const Json& operator[](std::string_view key) const { return member(parameters, key); }
};

class DevTools {
 public:
  // It is given null if the command was refused.
  using Handler = std::function<void(const Json& result)>;

  DevTools(Channel& channel, std::stop_token stop) : channel_(channel), stop_(std::move(stop)) {}

  void send(const std::string& session, std::string_view method, JsonObject parameters = {}, Handler handler = {});
  // Throws `provider_timeout` at the deadline, and `capability_unavailable` if it is refused.
  Json call(const std::string& session, std::string_view method, JsonObject parameters, Deadline deadline);

  // False at the deadline. Throws `cancelled`, or `provider_unavailable` when the target is gone.
  bool wait_until(const std::function<bool()>& condition, Deadline deadline);
  // For the handlers of what was sent. One that comes later still runs, but is not waited for again.
  bool wait_for_replies(Deadline deadline);

  // From now on every wait throws.
  void end(std::string reason);
  bool has_ended() const { return end_.has_value(); }
  uint64_t unread_messages() const { return unread_messages_; }

  std::function<void(const Event&)> on_event = [](const Event&) {};

 private:
  struct Pending {
    std::string session;
    std::function<void(Json& reply)> take;
  };

  int64_t post(const std::string& session, std::string_view method, JsonObject parameters);
  void hand_out(std::string_view text);

  Channel& channel_;
  std::stop_token stop_;
  int64_t last_id_ = 0, last_overdue_id_ = 0;
  std::map<int64_t, Pending> pending_;
  std::optional<Error> end_;
  uint64_t unread_messages_ = 0;
};

// What is of another type counts as zero, or as empty.
uint64_t count_of(const Json& json);
std::string string_of(const Json& json);

}  // namespace rea::browser

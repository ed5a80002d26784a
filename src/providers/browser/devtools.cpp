#include "providers/browser/devtools.h"

#include <fmt/core.h>

#include "base/cancellation.h"
#include "base/lenient_json.h"
#include "base/text.h"

namespace rea::browser {

using namespace std::chrono_literals;

int64_t DevTools::post(const std::string& session, std::string_view method, JsonObject parameters) {
  JsonObject command{{"id", ++last_id_}, {"method", method}};
  command["params"] = std::move(parameters);
  if (!session.empty()) command["sessionId"] = session;
  try {
    if (!end_) channel_.send(json_text(command), Clock::now() + 5s);
  } catch (const Error& error) {
    end_ = error;
  }
  return last_id_;
}

void DevTools::send(const std::string& session, std::string_view method, JsonObject parameters, Handler handler) {
  const int64_t id = post(session, method, std::move(parameters));
  if (handler)
    pending_[id] = {session, [handler = std::move(handler)](Json& reply) { handler(member(reply, "result")); }};
}

Json DevTools::call(const std::string& session, std::string_view method, JsonObject parameters, Deadline deadline) {
  const auto reply = std::make_shared<Json>();
  const int64_t id = post(session, method, std::move(parameters));
  pending_[id] = {session, [reply](Json& given) { *reply = std::move(given); }};
  if (!wait_until([&] { return !reply->is_null(); }, deadline)) {
    pending_.erase(id);
    throw Error(ErrorCode::provider_timeout, "it did not answer in time");
  }
  if (member(*reply, "result").is_object()) return std::move(reply->at("result"));
  throw Error(ErrorCode::capability_unavailable,
              fmt::format("{}: {}", method, shortened(text_of(member(member(*reply, "error"), "message")), 200)));
}

bool DevTools::wait_until(const std::function<bool()>& condition, Deadline deadline) {
  while (!condition()) {
    throw_if_cancelled(stop_);
    if (end_) throw Error(*end_);
    if (Clock::now() >= deadline) return false;
    std::optional<std::string> message;
    try {
      message = channel_.receive(std::min(deadline, Clock::now() + 50ms));
    } catch (const Error& error) {
      end_ = error;
    }
    if (message) hand_out(*message);
  }
  return true;
}

bool DevTools::wait_for_replies(Deadline deadline) {
  const int64_t first = std::exchange(last_overdue_id_, last_id_) + 1;
  const auto are_in = [&] {
    const auto next = pending_.lower_bound(first);
    return next == pending_.end() || next->first > last_overdue_id_;
  };
  return wait_until(are_in, deadline);
}

void DevTools::end(std::string reason) {
  if (!end_) end_ = Error(ErrorCode::provider_unavailable, std::move(reason));
}

void DevTools::hand_out(std::string_view text) {
  Json message;
  try {
    message = parse_mended_json(text, "a message").json;
  } catch (const Error&) {
    ++unread_messages_;
    return;
  }
  if (auto pending = pending_.extract(static_cast<int64_t>(count_of(member(message, "id"))))) {
    pending.mapped().take(message);
    return;
  }
  const std::string session = string_of(member(message, "sessionId"));
  const Event event{session, text_of(member(message, "method")), member(message, "params")};
  if (event.method == "Target.detachedFromTarget")
    std::erase_if(pending_, [&](const auto& entry) { return entry.second.session == text_of(event["sessionId"]); });
  if (!event.method.empty()) on_event(event);
}

uint64_t count_of(const Json& json) {
  boost::json::error_code problem;
  const auto count = json.to_number<uint32_t>(problem);
  return problem ? 0 : count;
}

std::string string_of(const Json& json) { return std::string(text_of(json)); }

}  // namespace rea::browser

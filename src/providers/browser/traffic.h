#pragma once

// Requests, their responses, and the frames of WebSockets and event streams.

#include "providers/browser/scripts.h"

namespace rea::browser {

class Traffic {
 public:
  Traffic(DevTools& devtools, const Scripts& scripts) : devtools_(devtools), scripts_(scripts) {}

  // Any event of the Network domain.
  void take(const Event& event, uint64_t step);
  // Whether a request of this step still has no response.
  bool is_waiting(uint64_t step) const;
  // When a request last began or ended. Frames and polling do not count, since they may never stop.
  Clock::time_point last_activity() const { return last_activity_; }

  void report(Observation& observation, Wording& wording, Coverage& coverage) const;

 private:
  struct Exchange {
    uint64_t step = 0;
    std::string type, method, url;
    Stack stack;
    Headers request_headers;
    Text request_body, failure;
    Observed<uint64_t> status;
    Observed<Headers> response_headers;
    Observed<std::string> response_body;
  };
  // One id stands for a request and all its redirects. The headers with cookies come apart from them, in order.
  struct Chain {
    std::vector<size_t> hops;
    std::vector<Headers> sent, received;
  };
  struct Frame {
    uint64_t step = 0;
    std::string request, payload;
    bool is_sent = false, is_binary = false;
  };

  void begin(const Event& event, const Json& request, uint64_t step);
  void go_on(const Event& event, size_t index);
  void respond(size_t index, const Json& response);
  void fetch_body(const Event& event, size_t index);
  void add_frame(const Event& event, uint64_t step);
  void add_raw_headers(const Event& event);
  void leave_out(const Event& event, uint64_t& count);
  std::string kept(std::string_view text);
  Headers kept_headers(const Json& headers);
  std::vector<Exchange> with_raw_headers() const;
  void report_frames(Observation& observation, Wording& wording) const;

  DevTools& devtools_;
  const Scripts& scripts_;
  std::vector<Exchange> exchanges_;
  std::map<std::string, Chain, std::less<>> chains_;
  std::set<size_t> unanswered_;
  std::vector<Frame> frames_;
  Clock::time_point last_activity_;
  uint64_t bytes_ = 0, requests_left_out_ = 0, frames_left_out_ = 0, texts_cut_ = 0;
  std::set<std::string> muted_;  // sessions
};

}  // namespace rea::browser

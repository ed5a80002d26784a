#include "providers/browser/traffic.h"

#include <fmt/core.h>

#include "base/base64.h"
#include "base/text.h"

namespace rea::browser {
namespace {

constexpr size_t most_requests = 3000, most_frames = 5000, most_bytes = 24 << 20, most_headers = 200;
constexpr size_t longest_text = 32 << 10, longest_preview = 120, largest_fetched = 4 << 20;
// Past this many that were only counted, the events themselves are stopped, or they would hold up every reply.
constexpr size_t most_left_out = 2000;

bool is_part_of_page(std::string_view type) {
  return std::ranges::count(split("script stylesheet image font media manifest texttrack", ' '), type) != 0;
}

// The browser asks for this by itself.
bool is_icon(const RequestRow& row) { return row.type == "other" && !row.sent_by && row.url.contains("favicon"); }

Headers shown(const Headers& headers, Wording& wording) {
  Headers result;
  for (const auto& [name, value] : headers) result[name] = wording.value(name, value, SIZE_MAX);
  return result;
}

std::string readable(std::string_view bytes) {
  return ExactBytes::of(bytes).text
             ? std::string(bytes)
             : fmt::format("{} bytes: {}", bytes.size(), hex_digits(as_bytes(bytes.substr(0, 256))));
}

std::string body_of(const Json& request) {
  std::string body;
  for (const Json& part : rows_of(member(request, "postDataEntries")))
    body += from_base64(text_of(member(part, "bytes")));
  return body.empty() ? string_of(member(request, "postData")) : readable(body);
}

Text preview_of(const Text& body) {
  return body ? unless_empty(shortened(single_spaced(*body), longest_preview)) : body;
}

}  // namespace

void Traffic::take(const Event& event, uint64_t step) {
  const std::string_view name = event.method.substr(event.method.find('.') + 1);
  if (name == "requestWillBeSent") return begin(event, event["request"], step);
  if (name == "webSocketCreated") return begin(event, event.parameters, step);
  if (name == "webSocketFrameSent" || name == "webSocketFrameReceived" || name == "eventSourceMessageReceived")
    return add_frame(event, step);
  if (name == "requestWillBeSentExtraInfo" || name == "responseReceivedExtraInfo") return add_raw_headers(event);
  const auto chain = chains_.find(text_of(event["requestId"]));
  if (chain != chains_.end() && !chain->second.hops.empty()) go_on(event, chain->second.hops.back());
}

void Traffic::begin(const Event& event, const Json& request, uint64_t step) {
  const std::string_view url = text_of(member(request, "url"));
  if (url.starts_with("data:")) return;
  if (exchanges_.size() >= most_requests) return leave_out(event, requests_left_out_);
  const bool is_socket = event.method == "Network.webSocketCreated";
  Exchange exchange{.step = step,
                    .type = is_socket ? "websocket" : lowercase(text_of(event["type"]).substr(0, 32)),
                    .method = is_socket ? "GET" : shortened(text_of(member(request, "method")), 32),
                    .url = kept(url),
                    .stack = scripts_.stack(event.session, member(event["initiator"], "stack")),
                    .request_headers = kept_headers(member(request, "headers"))};
  if (exchange.type.empty()) exchange.type = "other";
  exchange.request_body = unless_empty(kept(body_of(request)));
  if (member(request, "hasPostData") == true && !exchange.request_body) ++texts_cut_;
  std::vector<size_t>& hops = chains_[string_of(event["requestId"])].hops;
  if (!hops.empty()) {
    respond(hops.back(), event["redirectResponse"]);
    if (exchange.stack.sites.empty()) exchange.stack = exchanges_[hops.back()].stack;
  }
  hops.push_back(exchanges_.size());
  if (!exchange.stack.is_polling()) {
    unanswered_.insert(exchanges_.size());
    last_activity_ = Clock::now();
  }
  exchanges_.push_back(std::move(exchange));
}

void Traffic::go_on(const Event& event, size_t index) {
  Exchange& exchange = exchanges_[index];
  if (event.method == "Network.responseReceived" || event.method == "Network.webSocketHandshakeResponseReceived") {
    respond(index, event["response"]);
  } else if (event.method == "Network.webSocketWillSendHandshakeRequest") {
    exchange.request_headers = kept_headers(member(event["request"], "headers"));
  } else if (event.method == "Network.loadingFailed" || event.method == "Network.webSocketFrameError") {
    const Json& blocked = member(event["corsErrorStatus"], "corsError");
    exchange.failure = shortened(fmt::format("{}{}{}{}", text_of(event["errorText"]), text_of(event["errorMessage"]),
                                             blocked.is_null() ? "" : " CORS: ", text_of(blocked)),
                                 300);
    unanswered_.erase(index);
  } else if (event.method == "Network.loadingFinished") {
    unanswered_.erase(index);
    if (!is_part_of_page(exchange.type)) fetch_body(event, index);
  } else if (event.method != "Network.dataReceived" || exchange.type == "eventsource") {
    return;
  }
  if (!exchange.stack.is_polling()) last_activity_ = Clock::now();
}

void Traffic::respond(size_t index, const Json& response) {
  unanswered_.erase(index);
  if (!response.is_object()) return;
  exchanges_[index].status = count_of(member(response, "status"));
  exchanges_[index].response_headers = kept_headers(member(response, "headers"));
}

// At once, since it goes with its page.
void Traffic::fetch_body(const Event& event, size_t index) {
  if (count_of(event["encodedDataLength"]) > largest_fetched || bytes_ >= most_bytes) {
    ++texts_cut_;
    return;
  }
  devtools_.send(event.session, "Network.getResponseBody", {{"requestId", event["requestId"]}},
                 [this, index](const Json& result) {
                   if (result.is_null()) return;
                   const std::string_view body = text_of(member(result, "body"));
                   exchanges_[index].response_body =
                       member(result, "base64Encoded") == true ? kept(readable(from_base64(body))) : kept(body);
                 });
}

void Traffic::add_frame(const Event& event, uint64_t step) {
  if (frames_.size() >= most_frames) return leave_out(event, frames_left_out_);
  constexpr uint64_t binary_opcode = 2;
  const Json& frame = event["response"];
  const bool is_binary = count_of(member(frame, "opcode")) == binary_opcode;
  const std::string_view payload = text_of(frame.is_null() ? event["data"] : member(frame, "payloadData"));
  frames_.push_back({step, string_of(event["requestId"]), is_binary ? kept(from_base64(payload)) : kept(payload),
                     event.method == "Network.webSocketFrameSent", is_binary});
}

void Traffic::add_raw_headers(const Event& event) {
  constexpr size_t most_redirects = 32;
  const std::string id = string_of(event["requestId"]);
  if (chains_.size() >= 2 * most_requests && !chains_.contains(id)) return;
  std::vector<Headers>& list = event.method.contains("request") ? chains_[id].sent : chains_[id].received;
  if (list.size() < most_redirects) list.push_back(kept_headers(event["headers"]));
}

void Traffic::leave_out(const Event& event, uint64_t& count) {
  if (++count >= most_left_out && muted_.insert(event.session).second) devtools_.send(event.session, "Network.disable");
}

// When the room is used up, enough is still kept to tell one thing from another.
std::string Traffic::kept(std::string_view text) {
  const size_t longest = bytes_ < most_bytes ? longest_text : 200;
  if (text.size() > longest) ++texts_cut_;
  bytes_ += std::min(text.size(), longest);
  return text.size() > longest ? shortened(text, longest) : std::string(text);
}

Headers Traffic::kept_headers(const Json& headers) {
  Headers result;
  if (!headers.is_object()) return result;
  for (const auto& [name, value] : headers.get_object()) {
    if (result.size() == most_headers || bytes_ >= most_bytes) {
      ++texts_cut_;
      break;
    }
    result[lowercase(kept(name))] = kept(text_of(value));
  }
  return result;
}

bool Traffic::is_waiting(uint64_t step) const {
  return !unanswered_.empty() && exchanges_[*unanswered_.rbegin()].step == step;
}

std::vector<Traffic::Exchange> Traffic::with_raw_headers() const {
  std::vector<Exchange> exchanges = exchanges_;
  for (const auto& [id, chain] : chains_) {
    // A hop that the cache answered has none, and then it is not known which belong to which.
    for (size_t hop = 0; hop < chain.hops.size(); ++hop) {
      Exchange& exchange = exchanges[chain.hops[hop]];
      if (chain.sent.size() == chain.hops.size()) exchange.request_headers = chain.sent[hop];
      if (chain.received.size() == chain.hops.size()) exchange.response_headers = chain.received[hop];
    }
  }
  return exchanges;
}

void Traffic::report(Observation& observation, Wording& wording, Coverage& coverage) const {
  for (const Exchange& exchange : with_raw_headers()) {
    ExchangeRow whole{.id = observation.exchanges.size(),
                      .url = wording.text(exchange.url, SIZE_MAX),
                      .request_headers = shown(exchange.request_headers, wording)};
    for (const Site& site : exchange.stack.sites) whole.stack.push_back(scripts_.spelled(site));
    if (exchange.request_body) whole.request_body = wording.text(*exchange.request_body, SIZE_MAX);
    if (exchange.response_headers) whole.response_headers = shown(*exchange.response_headers, wording);
    if (exchange.response_body) whole.response_body = wording.text(*exchange.response_body, SIZE_MAX);

    RequestRow row{whole.id,       exchange.step, exchange.type, exchange.method, wording.brief_url(exchange.url),
                   exchange.status};
    if (exchange.failure) row.failure = wording.text(*exchange.failure, SIZE_MAX);
    if (const std::vector<std::string>& stack = whole.stack; !stack.empty()) {
      constexpr ptrdiff_t most_callers = 3;
      row.sent_by = stack.front();
      if (stack.size() > 1)
        row.callers.emplace(stack.begin() + 1, stack.begin() + 1 + std::min(std::ssize(stack) - 1, most_callers));
    }
    row.background = flag(scripts_.began_before(exchange.stack, exchange.step));
    row.sent = preview_of(whole.request_body);
    if (exchange.type != "document") row.received = preview_of(whole.response_body);
    const bool is_of_action = row.step != 0 && row.sent_by;
    const bool is_resource = (is_part_of_page(row.type) && !is_of_action) || is_icon(row);
    (is_resource ? observation.resources : observation.requests).push_back(std::move(row));
    observation.exchanges.push_back(std::move(whole));
  }
  std::ranges::stable_sort(observation.requests, {}, [](const RequestRow& row) {
    return row.background ? 3 : row.step == 0 ? 2 : is_part_of_page(row.type) ? 1 : 0;
  });
  report_frames(observation, wording);

  const std::string_view or_more = muted_.empty() ? "" : "at least ";
  if (requests_left_out_ != 0)
    coverage.add_gap(fmt::format("{}{} passed the limit of 3,000", or_more, counted(requests_left_out_, "request")));
  if (frames_left_out_ != 0)
    coverage.add_gap(fmt::format("{}{} passed the limit of 5,000", or_more, counted(frames_left_out_, "frame")));
  if (!muted_.empty()) coverage.add_gap("after that flood, no more traffic was recorded");
  if (texts_cut_ != 0)
    coverage.add_gap(fmt::format("bodies, frames or headers that were cut or left out for their size: {}", texts_cut_));
}

void Traffic::report_frames(Observation& observation, Wording& wording) const {
  for (const Frame& frame : frames_) {
    const std::string payload = wording.text(frame.payload, SIZE_MAX);
    FrameRow row{frame.step, {}, frame.is_sent ? "sent" : "received"};
    if (frame.is_binary) {
      row.hex = hex_digits(as_bytes(payload));
    } else {
      row.value = payload;
    }
    if (const auto chain = chains_.find(frame.request); chain != chains_.end() && !chain->second.hops.empty())
      row.request = chain->second.hops.back();
    observation.frames.push_back(std::move(row));
  }
}

}  // namespace rea::browser

#include "providers/ida/http.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "process/loopback_socket.h"
#include "providers/ida/replies.h"

namespace rea::ida {
namespace {

namespace http = boost::beast::http;
using process::Deadline;
using process::LoopbackSocket;

Error late() { return {ErrorCode::provider_timeout, "IDA did not answer before its deadline"}; }

Error unreachable(const Url& url, std::string_view problem) {
  return {ErrorCode::provider_unavailable, fmt::format("IDA at {}:{} {}", url.host, url.port, problem),
          "Check that IDA is running, with its MCP plugin serving the URL in REA_IDA_MCP, and call again."};
}

http::response<http::string_body> receive(LoopbackSocket& socket, const Url& url, size_t longest, Deadline deadline) {
  http::response_parser<http::string_body> parser;
  parser.body_limit(longest);
  std::string unparsed;
  std::vector<char> buffer(64 << 10);
  boost::beast::error_code problem;
  while (!parser.is_done() && (!problem || problem == http::error::need_more)) {
    if (unparsed.empty() || problem) {
      const std::optional<size_t> count = socket.read(buffer, deadline);
      if (!count) throw late();
      if (*count == 0) {
        if (!parser.is_header_done() || !parser.need_eof()) throw unreachable(url, "hung up before it had answered");
        parser.put_eof(problem);
        break;
      }
      // The parser puts no limit on the line that begins a chunk.
      if (unparsed.append(buffer.data(), *count).size() > longest_message) throw oversized(longest_message);
    }
    unparsed.erase(0, parser.put(boost::asio::buffer(unparsed), problem));
  }
  if (problem == http::error::body_limit) throw oversized(longest);
  if (problem) throw garbled("its reply is not HTTP: " + problem.message());
  return parser.release();
}

HttpReply request(std::string_view method, const Url& url, std::string_view rest, size_t longest, Deadline deadline) {
  std::optional<LoopbackSocket> socket = LoopbackSocket::connect(url.host, url.port, deadline);
  if (!socket) throw std::chrono::steady_clock::now() < deadline ? unreachable(url, "refused the connection") : late();
  // The server wants a loopback Host, and takes any Origin for a browser's. A write that fails shows in the reading.
  socket->write(fmt::format("{} {} HTTP/1.1\r\nHost: {}:{}\r\nConnection: close\r\n{}", method, url.path, url.host,
                            url.port, rest),
                deadline);
  auto reply = receive(*socket, url, longest, deadline);
  if (reply.result_int() / 100 != 2)
    throw unreachable(url, fmt::format("gave HTTP status {}: {}", reply.result_int(), quoted_words(reply.body())));
  return {std::move(reply.body()), std::string(reply["Mcp-Session-Id"])};
}

}  // namespace

std::optional<Url> Url::parse(std::string_view text) {
  constexpr std::string_view scheme = "http://";
  if (!text.starts_with(scheme) || std::ranges::any_of(text, [](char letter) { return letter <= ' ' || letter > '~'; }))
    return std::nullopt;
  text.remove_prefix(scheme.size());
  std::string_view host = text.substr(0, text.find('/'));
  const std::string_view path = text.substr(host.size());
  std::optional<uint64_t> port = 80;
  if (const size_t colon = host.rfind(':'); colon != std::string_view::npos && !host.ends_with(']')) {
    port = parse_unsigned(host.substr(colon + 1), 10);
    host = host.substr(0, colon);
  }
  if (!LoopbackSocket::is_loopback(host) || !port || *port == 0 || *port > UINT16_MAX) return std::nullopt;
  return Url{std::string(host), static_cast<uint16_t>(*port), std::string(path.size() > 1 ? path : "/mcp")};
}

HttpReply http_post(const Url& url, std::string_view headers, std::string_view json, Deadline deadline) {
  return request("POST", url,
                 fmt::format("Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\n"
                             "Content-Length: {}\r\n{}\r\n{}",
                             json.size(), headers, json),
                 longest_message, deadline);
}

HttpReply http_get(const Url& url, Deadline deadline) {
  return request("GET", url, "\r\n", longest_download, deadline);
}

}  // namespace rea::ida

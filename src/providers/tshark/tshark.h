#pragma once

// Packets are dissected by Wireshark's command-line program, which is given the file and nothing else.

#include "base/progress.h"
#include "domain/network_capture.h"

namespace rea::tshark {

// Paths are encoded as a member's name is.
struct Setup {
  std::string program;
  std::optional<std::string> bubblewrap;
  std::optional<std::string> path;      // of the capture, if it is a file by itself
  std::optional<std::string> tls_keys;  // the text of a key log
  uint64_t timeout_ms = 0;
};
BOOST_DESCRIBE_STRUCT(Setup, (), (program, bubblewrap, path, tls_keys, timeout_ms))

struct PacketRow {
  uint64_t frame = 0;
  std::string time, from, to, protocol;
  uint64_t length = 0;
  std::string info;
};
BOOST_DESCRIBE_STRUCT(PacketRow, (), (frame, time, from, to, protocol, length, info))

struct Conversation {
  std::string from, to;  // of its first packet
  std::string protocol;
  uint64_t packets = 0, bytes_sent = 0, bytes_received = 0;
  std::optional<std::string> stream;
  std::optional<std::string> host;  // as the client named it
};
BOOST_DESCRIBE_STRUCT(Conversation, (), (from, to, protocol, packets, bytes_sent, bytes_received, stream, host))

struct HttpRequest {
  uint64_t frame = 0;
  std::string stream, method, url;
  Observed<uint64_t> status;
};
BOOST_DESCRIBE_STRUCT(HttpRequest, (), (frame, stream, method, url, status))

struct Lookup {
  std::string domain;
  Observed<std::vector<std::string>> addresses;  // null until a response is seen
};
BOOST_DESCRIBE_STRUCT(Lookup, (), (domain, addresses))

struct ProtocolRow {
  std::string protocol;
  uint64_t packets = 0, bytes = 0;
};
BOOST_DESCRIBE_STRUCT(ProtocolRow, (), (protocol, packets, bytes))

// Of the packets that match. With a filter it lists them, and with none what they add up to.
struct Summary {
  std::string format;
  uint64_t packet_count = 0, bytes = 0;
  Observed<std::string> start;
  Observed<uint64_t> duration_ms;
  std::optional<std::vector<PacketRow>> packets;
  std::vector<Conversation> conversations;
  std::optional<std::vector<HttpRequest>> requests;
  std::optional<std::vector<Lookup>> lookups;
  std::optional<std::vector<ProtocolRow>> protocols;
};
BOOST_DESCRIBE_STRUCT(Summary, (),
                      (format, packet_count, bytes, start, duration_ms, packets, conversations, requests, lookups,
                       protocols))

using Data = std::variant<Summary, FieldRows, StreamContent>;

struct Inspection {
  Answer<Data> answer;
  std::string isolation;
};

Inspection inspect(const Setup& setup, Bytes file, const CaptureQuery& query, const Progress& progress);

// "4.0.17". Throws `provider_unavailable` if the program is not TShark.
std::string version_of(const std::string& program);

}  // namespace rea::tshark

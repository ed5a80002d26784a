// Of the forms in which TShark follows a stream, only its YAML has both the exact bytes and the numbers of frames:
//
//   peers:
//     - peer: 0
//       host: 192.0.2.1
//       port: 40000
//   packets:
//     - packet: 6
//       peer: 0
//       data: !!binary |
//         R0VUIC8gSFRUUC8xLjENCg==

#include <fmt/core.h>

#include "base/base64.h"
#include "providers/tshark/run.h"

namespace rea::tshark {
namespace {

struct StreamName {
  std::string protocol = "tcp";
  std::vector<std::string> numbers;

  explicit StreamName(std::string_view given) {
    std::string text = lowercase(trimmed(given));
    std::ranges::replace(text, ',', ':');
    for (const std::string_view part : split(text, ':')) numbers.emplace_back(trimmed(part));
    if (numbers.size() > 1) {
      protocol = numbers.front();
      numbers.erase(numbers.begin());
    }
    const bool has_substreams = protocol == "http2" || protocol == "quic";
    const bool is_known =
        has_substreams || protocol == "tcp" || protocol == "udp" || protocol == "tls" || protocol == "http";
    const auto is_number = [](const std::string& digits) {
      return parse_unsigned(digits, 10).value_or(UINT64_MAX) < INT32_MAX;
    };
    if (!is_known || numbers.size() != (has_substreams ? 2 : 1) || !std::ranges::all_of(numbers, is_number)) {
      refuse_capture_argument(
          "stream", in_quotes(given) + " names none",
          "Give tcp:N or udp:N; http:N or tls:N for what tcp:N carries; or http2:N:ID or quic:N:ID.");
    }
  }

  std::string spelled(std::string_view separator) const {
    return fmt::format("{}{}{}", protocol, separator, joined(numbers, separator));
  }
};

// TShark 4.0 gives the headers of HTTP/2 as names and values in turn, each after its length. Nothing for other bytes.
std::optional<std::string> header_lines(std::string_view bytes) {
  ByteReader reader(as_bytes(bytes), "headers", std::endian::big);
  std::string lines;
  for (bool is_name = true; !is_name || !reader.at_end(); is_name = !is_name) {
    if (reader.remaining() < sizeof(uint32_t)) return std::nullopt;
    const uint32_t length = reader.u32();
    if (length > reader.remaining() || (is_name && length == 0)) return std::nullopt;
    lines.append(as_text(reader.take(length))).append(is_name ? ": " : "\n");
  }
  return lines + '\n';
}

class Follower {
 public:
  explicit Follower(std::string_view protocol) : protocol_(protocol) {}

  void add_line(std::string_view line) {
    if (const auto frame = has_begun_ ? std::nullopt : parse_unsigned(line, 10)) {
      if (!first_hole_) first_hole_ = frame;
      return;
    }
    has_begun_ = true;
    const size_t colon = line.find(':');
    if (colon == std::string_view::npos) {
      digits_ += trimmed(line);
      return;
    }
    end_packet();
    const std::string_view key = trimmed(line.substr(0, colon)), value = trimmed(line.substr(colon + 1));
    if (key == "peer" || key == "- peer") speaker_ = value == "0" ? Speaker::client : Speaker::server;
    if (key == "host") host_ = value;
    if (key == "port" && !host_.empty())
      (speaker_ == Speaker::client ? content_.client : content_.server) = endpoint(host_, value);
    if (key == "Node 0") tcp_client_ = value;
    if (key == "Node 1") tcp_server_ = value;
    if (key == "- packet") frame_ = parse_unsigned(value, 10).value_or(0);
  }

  StreamContent finish(Redactor& redactor, Coverage& coverage) && {
    end_packet();
    if (missing_ != 0) {
      coverage.add_gap(fmt::format("{} of the stream are not in the capture; a new turn starts after each hole",
                                   counted(missing_, "byte")));
    }
    if (first_hole_)
      coverage.add_gap(fmt::format("packets of it are missing or out of order, first before frame {}", *first_hole_));
    content_.passages = std::move(transcript_).passages(redactor, coverage);
    if (content_.client && !tcp_client_.empty()) take_sides_from_tcp();
    return std::move(content_);
  }

 private:
  void take_sides_from_tcp() {
    if (content_.client == tcp_server_) {
      for (Passage& passage : content_.passages)
        passage.from = passage.from == Speaker::client ? Speaker::server : Speaker::client;
    }
    content_.client = tcp_client_;
    content_.server = tcp_server_;
  }

  // TShark puts a note in the place of segments that were acknowledged and not captured.
  static std::optional<uint64_t> hole_in(std::string_view bytes) {
    using namespace std::string_view_literals;
    constexpr std::string_view note = " bytes missing in capture file]\0"sv;
    if (!bytes.starts_with('[') || !bytes.ends_with(note)) return std::nullopt;
    return parse_unsigned(bytes.substr(1, bytes.size() - note.size() - 1), 10);
  }

  void end_packet() {
    const std::string bytes = from_base64(std::exchange(digits_, {}));
    if (bytes.empty()) return;
    const std::optional<uint64_t> hole = hole_in(bytes);
    if (hole) {
      missing_ += *hole;
    } else {
      if (protocol_ == "udp" || follows_hole_ || transcript_.last_speaker() != speaker_)
        transcript_.start_turn(speaker_, frame_);
      transcript_.add(protocol_ == "http2" ? header_lines(bytes).value_or(bytes) : bytes);
    }
    follows_hole_ = hole.has_value();
  }

  const std::string_view protocol_;
  StreamContent content_;
  Transcript transcript_;
  Speaker speaker_ = Speaker::client;
  std::string host_, digits_, tcp_client_, tcp_server_;
  uint64_t frame_ = 0, missing_ = 0;
  std::optional<uint64_t> first_hole_;
  bool has_begun_ = false, follows_hole_ = false;
};

}  // namespace

StreamContent follow(Run& run, std::string_view stream, Redactor& redactor, Coverage& coverage) {
  const StreamName name(stream);
  std::vector<std::string> options{"-z", fmt::format("follow,{},yaml,{}", name.protocol, joined(name.numbers, ","))};
  // What TCP carries is followed with no word of holes, so the frames that show one are listed before it.
  if (name.protocol == "http" || name.protocol == "http2" || name.protocol == "tls") {
    const std::string holes =
        fmt::format("tcp.stream == {} && ({} || {})", name.numbers[0], hole_fields[0], hole_fields[1]);
    options.insert(options.end(), {"-Y", holes, "-T", "fields", "-e", "frame.number"});
  } else {
    options.emplace_back("-q");
  }
  // For TLS, peer 0 is whoever first sent an encrypted record. This adds the two ends of the connection, and no data.
  if (name.protocol == "tls")
    options.insert(options.end(), {"-z", fmt::format("follow,tcp,raw,{},{}", name.numbers[0], INT32_MAX)});
  Follower follower(name.protocol);
  run.each_line(std::move(options), [&](std::string_view line) { follower.add_line(line); });
  coverage.add_scope({name.spelled(":")});
  StreamContent content = std::move(follower).finish(redactor, coverage);
  const bool is_transport = name.protocol == "tcp" || name.protocol == "udp";
  if (!content.passages.empty() || (content.client && is_transport)) return content;
  if (!run.is_whole()) {
    coverage.mark_unknown("nothing of the stream was in what was read");
    return content;
  }
  throw Error(ErrorCode::not_found, fmt::format("TShark finds nothing in {}", name.spelled(":")),
              is_transport
                  ? "Call without stream to list the conversations."
                  : "Follow it as tcp or udp. What is encrypted needs tls_keys, and an unusual port decode_as.");
}

}  // namespace rea::tshark

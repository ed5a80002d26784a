// TShark's own statistics round their sizes and do not number their streams, so these are added up from fields.

#include <fmt/chrono.h>

#include "base/lists.h"
#include "domain/echoes.h"
#include "providers/tshark/pairing.h"
#include "providers/tshark/run.h"

namespace rea::tshark {
namespace {

constexpr size_t most_conversations = 250'000, most_addresses = 32, longest_name = 260;
constexpr uint64_t microseconds_in_second = 1'000'000;

// What these hold is looked for in the rows.
constexpr std::array credential_fields{"http.authorization", "http2.headers.authorization"};
constexpr size_t most_credentials = 10'000;

std::optional<uint64_t> microseconds_of(std::string_view seconds) {
  constexpr uint64_t year_10000 = 253'402'300'800;
  const size_t point = std::min(seconds.find('.'), seconds.size());
  std::string fraction(seconds.substr(std::min(point + 1, seconds.size())));
  fraction.resize(6, '0');
  const auto whole = parse_unsigned(seconds.substr(0, point), 10), part = parse_unsigned(fraction, 10);
  return whole && part && *whole < year_10000 ? std::optional(*whole * microseconds_in_second + *part) : std::nullopt;
}

std::string utc_text(uint64_t microseconds) {
  return fmt::format("{:%FT%T}.{:06}Z", fmt::gmtime(static_cast<time_t>(microseconds / microseconds_in_second)),
                     microseconds % microseconds_in_second);
}

bool shows_hole(const Packet& packet) {
  return std::ranges::any_of(hole_fields, [&](const char* field) { return !packet.all(field).empty(); });
}

// Who sent a packet to whom, in which stream.
struct Route {
  std::string from, to;
  std::optional<std::string> stream;

  Route(const Packet& packet, std::span<const std::string_view> layers) {
    // An ICMP error quotes the headers of another packet. In a tunnel the innermost transport counts.
    std::string transport;
    for (const std::string_view layer : layers) {
      if (layer == "tcp" || layer == "udp") transport = layer;
      if (layer != "icmp" && layer != "icmpv6") continue;
      transport.clear();
      break;
    }
    const auto field = [&](const char* name) { return transport.empty() ? "" : packet.last(transport + name); };
    from = endpoint(packet.last("_ws.col.Source"), field(".srcport"));
    to = endpoint(packet.last("_ws.col.Destination"), field(".dstport"));
    if (!field(".stream").empty()) stream = fmt::format("{}:{}", transport, field(".stream"));
  }
};

// Requests of HTTP/1 and HTTP/2, each with the status that answered it.
class Requests {
 public:
  static constexpr std::array fields{"http.request.method",
                                     "http.request.full_uri",
                                     "http.request.uri",
                                     "tcp.len",
                                     "http.response.code",
                                     "http2.streamid",
                                     "http2.type",
                                     "http2.headers.method",
                                     "http2.headers.scheme",
                                     "http2.headers.path",
                                     "http2.headers.authority",
                                     "http2.headers.status"};

  explicit Requests(Redactor& redactor) : redactor_(redactor) {}

  void add(const Packet& packet, const Route& route) {
    const uint64_t frame = packet.number("frame.number");
    const std::string stream = route.stream.value_or("");
    const bool is_tcp = stream.starts_with("tcp:");
    const auto methods = packet.all("http.request.method"), codes = packet.all("http.response.code");
    auto urls = packet.all("http.request.full_uri");
    if (urls.size() != methods.size()) urls = packet.all("http.request.uri");
    for (size_t index = 0; index < methods.size(); ++index) {
      const std::optional<size_t> row = ask({frame, is_tcp ? "http" + stream.substr(3) : stream,
                                             std::string(methods[index]), std::string(at(urls, index))});
      if (row && is_tcp) pairings_[stream].ask(*row, route.from);
    }
    if (!is_tcp) return;
    add_http2(packet, frame, "http2" + stream.substr(3));
    const bool is_of_note = (shows_hole(packet) || !codes.empty()) && pairings_.size() < most_conversations;
    if (!is_of_note && !pairings_.contains(stream)) return;
    Pairing& pairing = pairings_[stream];
    if (shows_hole(packet)) pairing.lose();
    if (methods.empty() && codes.empty() && packet.number("tcp.len") != 0) pairing.pass_over(route.from);
    for (const std::string_view code : codes) {
      const std::optional<uint64_t> status = final_status(code);
      if (const auto row = status ? pairing.answer() : std::nullopt) rows_[*row].status = *status;
    }
  }

  std::vector<HttpRequest> finish(Coverage& coverage) && {
    limit_.declare("requests", coverage);
    return std::move(rows_);
  }

 private:
  static std::string_view at(const std::vector<std::string_view>& values, size_t index) {
    return index < values.size() ? values[index] : "";
  }

  // Each field lists its values for the whole packet. They are paired only where every HEADERS frame has one.
  void add_http2(const Packet& packet, uint64_t frame, const std::string& connection) {
    const auto types = packet.all("http2.type"), ids = packet.all("http2.streamid");
    std::vector<std::string> streams;
    for (size_t index = 0; types.size() == ids.size() && index < types.size(); ++index) {
      if (types[index] == "1") streams.push_back(fmt::format("{}:{}", connection, ids[index]));
    }
    const auto methods = packet.all("http2.headers.method"), codes = packet.all("http2.headers.status");
    const auto schemes = packet.all("http2.headers.scheme"), hosts = packet.all("http2.headers.authority");
    const auto paths = packet.all("http2.headers.path");
    for (size_t index = 0; index < methods.size(); ++index) {
      const bool is_paired = methods.size() == streams.size();
      const std::optional<size_t> row =
          ask({frame, is_paired ? streams[index] : "tcp" + connection.substr(5), std::string(methods[index]),
               fmt::format("{}://{}{}", at(schemes, index), at(hosts, index), at(paths, index))});
      if (row && is_paired) http2_rows_[streams[index]] = *row;
    }
    // Trailers, as gRPC sends, are a second HEADERS frame of the same stream.
    streams.erase(std::ranges::unique(streams).begin(), streams.end());
    for (size_t index = 0; codes.size() == streams.size() && index < codes.size(); ++index)
      answer(streams[index], codes[index]);
  }

  std::optional<size_t> ask(HttpRequest request) {
    if (!limit_.admits()) return std::nullopt;
    request.method = shortened(request.method, longest_name);
    request.url = glimpse(redactor_, request.url);
    rows_.push_back(std::move(request));
    return rows_.size() - 1;
  }

  // Another response follows one such as 100 Continue.
  static std::optional<uint64_t> final_status(std::string_view code) {
    return code.starts_with('1') && code != "101" ? std::nullopt : parse_unsigned(code.substr(0, 3), 10);
  }

  void answer(const std::string& stream, std::string_view code) {
    const auto request = http2_rows_.find(stream);
    const std::optional<uint64_t> status = final_status(code);
    if (request != http2_rows_.end() && status) rows_[request->second].status = *status;
  }

  Redactor& redactor_;
  std::vector<HttpRequest> rows_;
  std::map<std::string, size_t> http2_rows_;
  std::map<std::string, Pairing> pairings_;
  RowLimit limit_;
};

class Summarizer {
 public:
  Summarizer(bool lists_packets, Redactor& redactor) : redactor_(redactor), requests_(redactor) {
    if (lists_packets) summary_.packets.emplace();
  }

  std::set<std::string> fields() const {
    std::set<std::string> fields{"frame.time_epoch",    "frame.protocols",  "_ws.col.Source",
                                 "_ws.col.Destination", "_ws.col.Protocol", "http.host"};
    fields.insert(credential_fields.begin(), credential_fields.end());
    fields.insert(hole_fields.begin(), hole_fields.end());
    fields.insert({"tcp.stream", "tcp.srcport", "tcp.dstport", "udp.stream", "udp.srcport", "udp.dstport",
                   "tls.handshake.extensions_server_name"});
    if (summary_.packets) {
      fields.insert({"frame.time_relative", info_column});
    } else {
      fields.insert({"dns.qry.name", "dns.count.answers", "dns.flags.response", "dns.a", "dns.aaaa"});
      fields.insert(Requests::fields.begin(), Requests::fields.end());
    }
    return fields;
  }

  void add(const Packet& packet) {
    std::vector<std::string_view> layers = split(packet.last("frame.protocols"), ':');
    const Route route(packet, layers);
    const uint64_t length = packet.number("frame.len");
    ++summary_.packet_count;
    summary_.bytes += length;
    if (const auto time = microseconds_of(packet.last("frame.time_epoch"))) {
      first_time_ = std::min(first_time_, *time);
      last_time_ = std::max(last_time_, *time);
    }
    add_to_conversation(packet, route, length);
    for (const char* field : credential_fields) {
      if (witness_.secrets().size() < most_credentials) witness_.value("Authorization", packet.last(field));
    }
    if (route.stream && holed_.size() < most_conversations && shows_hole(packet)) holed_.insert(*route.stream);
    has_tls_ |= std::ranges::count(layers, "tls") != 0;
    if (summary_.packets) return add_row(packet, route, length);
    requests_.add(packet, route);
    add_lookup(packet);
    sort_unique(layers);
    for (const std::string_view layer : layers) {
      if (layer == "ethertype" || layer.empty()) continue;
      ProtocolRow& row = protocols_[std::string(layer)];
      ++row.packets;
      row.bytes += length;
    }
  }

  Summary finish(Grounds& grounds) && {
    Coverage& coverage = grounds.coverage;
    if (first_time_ <= last_time_) {
      summary_.start = utc_text(first_time_);
      summary_.duration_ms = (last_time_ - first_time_) / 1000;
    }
    std::ranges::stable_sort(summary_.conversations, std::greater(),
                             [](const Conversation& row) { return row.bytes_sent + row.bytes_received; });
    RowLimit conversation_limit;
    conversation_limit.apply(summary_.conversations);
    conversation_limit.declare("conversations", coverage);
    if (untracked_ != 0) {
      coverage.add_gap(fmt::format("{} in conversations after the first {} are in none that is listed",
                                   counted(untracked_, "packet"), most_conversations));
    }
    if (!holed_.empty()) {
      coverage.add_gap(fmt::format("packets are missing or out of order in {}, such as {}",
                                   counted(holed_.size(), "connection"), *holed_.begin()));
    }
    if (has_tls_)
      grounds.limitations.emplace_back("what TLS carries is seen only where tls_keys or the file has its keys");
    packet_limit_.declare("packets", coverage);
    Echoes echoes(redactor_);
    echoes.learn(witness_);
    if (summary_.packets) {
      for (PacketRow& row : *summary_.packets) echoes.remove(row.info);
      return std::move(summary_);
    }

    summary_.requests = std::move(requests_).finish(coverage);
    for (HttpRequest& row : *summary_.requests) echoes.remove(row.url);
    summary_.lookups = std::move(lookups_);
    lookup_limit_.declare("lookups", coverage);
    std::vector<ProtocolRow>& protocols = summary_.protocols.emplace();
    for (const auto& [name, row] : protocols_) protocols.push_back({name, row.packets, row.bytes});
    std::ranges::stable_sort(protocols, std::greater(), &ProtocolRow::packets);
    return std::move(summary_);
  }

 private:
  void add_row(const Packet& packet, const Route& route, uint64_t length) {
    if (!packet_limit_.admits()) return;
    constexpr size_t longest_info = 200;
    const std::string_view time = packet.last("frame.time_relative");
    summary_.packets->push_back({packet.number("frame.number"), std::string(time.substr(0, time.find('.') + 7)),
                                 route.from, route.to, std::string(packet.last("_ws.col.Protocol")), length,
                                 shortened(trimmed(redacted_info(packet.last(info_column), redactor_)), longest_info)});
  }

  void add_to_conversation(const Packet& packet, const Route& route, uint64_t length) {
    const std::string_view protocol = packet.last("_ws.col.Protocol");
    const std::string key = route.stream ? *route.stream
                                         : fmt::format("{} {} {}", std::min(route.from, route.to),
                                                       std::max(route.from, route.to), protocol);
    if (places_.size() == most_conversations && !places_.contains(key)) {
      ++untracked_;
      return;
    }
    const auto [place, is_new] = places_.try_emplace(key, places_.size());
    if (is_new)
      summary_.conversations.push_back(
          {.from = route.from, .to = route.to, .protocol = std::string(protocol), .stream = route.stream});
    Conversation& row = summary_.conversations[place->second];
    ++row.packets;
    (route.from == row.from ? row.bytes_sent : row.bytes_received) += length;
    // A ClientHello passes for TLSv1 until the server has chosen.
    if (row.protocol == "TCP" || row.protocol == "UDP" || (row.protocol == "TLSv1" && protocol != "TCP"))
      row.protocol = protocol;
    for (const char* field : {"tls.handshake.extensions_server_name", "http.host"}) {
      if (!row.host && !packet.last(field).empty()) row.host = shortened(packet.last(field), longest_name);
    }
  }

  void add_lookup(const Packet& packet) {
    const std::vector<std::string_view> names = packet.all("dns.qry.name");
    for (const std::string_view name : names) {
      const std::string domain = shortened(name, longest_name);
      if (!lookup_places_.contains(domain) && lookup_limit_.admits()) {
        lookup_places_[domain] = lookups_.size();
        lookups_.push_back({domain});
      }
    }
    // With several questions, the fields do not say which one an address answers.
    const std::string_view is_response = packet.last("dns.flags.response");
    if (names.size() != 1 || (is_response != "1" && is_response != "True")) return;
    const auto place = lookup_places_.find(std::string(names[0]));
    if (place == lookup_places_.end()) return;
    auto& addresses = lookups_[place->second].addresses;
    if (!addresses) addresses.emplace();
    for (const char* field : {"dns.a", "dns.aaaa"}) {
      std::vector<std::string_view> found = packet.all(field);
      // Those past the answers are of name servers.
      found.resize(std::min<size_t>(found.size(), packet.number("dns.count.answers")));
      for (const std::string_view address : found) {
        if (addresses->size() < most_addresses && std::ranges::count(*addresses, address) == 0)
          addresses->emplace_back(address);
      }
    }
  }

  Redactor& redactor_;
  Redactor witness_{false};
  Summary summary_;
  Requests requests_;
  std::unordered_map<std::string, size_t> places_, lookup_places_;
  std::vector<Lookup> lookups_;
  std::map<std::string, ProtocolRow> protocols_;
  RowLimit packet_limit_, lookup_limit_;
  uint64_t first_time_ = UINT64_MAX, last_time_ = 0, untracked_ = 0;
  std::set<std::string> holed_;  // streams
  bool has_tls_ = false;
};

}  // namespace

Summary summarize(Run& run, bool lists_packets, Redactor& redactor, Grounds& grounds) {
  Summarizer summarizer(lists_packets, redactor);
  run.each_packet(summarizer.fields(), [&](const Packet& packet) { summarizer.add(packet); });
  return std::move(summarizer).finish(grounds);
}

}  // namespace rea::tshark

#pragma once

// The HTTP Archive, which browsers and proxies save.

#include "base/progress.h"
#include "domain/network_capture.h"

namespace rea::har {

struct EntryRow {
  uint64_t entry = 0;  // from 1
  std::string method, url;
  Observed<uint64_t> status;
  Observed<std::string> type;
  Observed<uint64_t> size, time_ms;
  std::optional<uint64_t> messages;  // of a WebSocket
  std::optional<std::string> failure;
};
BOOST_DESCRIBE_STRUCT(EntryRow, (), (entry, method, url, status, type, size, time_ms, messages, failure))

struct HostRow {
  std::string host;
  uint64_t requests = 0;
};
BOOST_DESCRIBE_STRUCT(HostRow, (), (host, requests))

struct Summary {
  std::string format = "har";
  Observed<std::string> creator;
  uint64_t entry_count = 0;  // of those that match
  Observed<std::string> start;
  std::vector<EntryRow> entries;
  std::vector<HostRow> hosts;
};
BOOST_DESCRIBE_STRUCT(Summary, (), (format, creator, entry_count, start, entries, hosts))

using Data = std::variant<Summary, FieldRows, StreamContent>;

// Throws `unsupported_target` if it is no archive.
Answer<Data> inspect(Bytes file, const CaptureQuery& query, const Progress& progress);

}  // namespace rea::har

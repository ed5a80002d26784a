#pragma once

#include <optional>
#include <string_view>

#include "base/bytes.h"

namespace rea {

// "pcap", "pcapng" or "har", by the start of a file.
std::optional<std::string_view> capture_kind(Bytes bytes);

inline bool is_capture_kind(std::string_view kind) { return kind == "pcap" || kind == "pcapng" || kind == "har"; }

}  // namespace rea

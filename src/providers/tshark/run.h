#pragma once

#include <set>

#include "base/tally.h"
#include "process/stage.h"
#include "providers/tshark/tshark.h"

namespace rea::tshark {

// The fields that were asked for, of one packet.
class Packet {
 public:
  explicit Packet(const Json& layers) : layers_(layers) {}

  std::vector<std::string_view> all(std::string_view field) const;
  // Of the innermost layer that has it, or empty.
  std::string_view last(std::string_view field) const;
  uint64_t number(std::string_view field) const;

 private:
  const JsonArray* find(std::string_view field) const;

  const Json& layers_;
};

// One pass of TShark over a capture. What kept it from the end becomes a gap, and what it refused an error.
class Run {
 public:
  Run(const Setup& setup, Bytes file, const CaptureQuery& query, const Progress& progress, Grounds& grounds);

  // Those that match the filter.
  void each_packet(std::set<std::string> fields, const std::function<void(const Packet&)>& visit);
  void each_line(std::vector<std::string> options, const std::function<void(std::string_view)>& visit);

  std::string isolation() const { return stage_.isolation(); }
  // Whether it came to the end of the file.
  bool is_whole() const { return is_whole_; }

 private:
  void place_files(Bytes file);
  std::vector<std::string> common_words() const;
  void judge(const process::Exit& exit, std::string_view errors, bool has_output);
  void stop_short(const std::string& cause);

  const Setup& setup_;
  const CaptureQuery& query_;
  Grounds& grounds_;
  Tally tally_;
  process::Stage stage_;
  uint64_t last_frame_ = 0;
  bool is_whole_ = true;
};

Summary summarize(Run& run, bool lists_packets, Redactor& redactor, Grounds& grounds);
FieldRows tabulate(Run& run, const CaptureQuery& query, Redactor& redactor, Coverage& coverage);
StreamContent follow(Run& run, std::string_view stream, Redactor& redactor, Coverage& coverage);

// A packet has one of these where bytes before it were not captured.
inline constexpr std::array hole_fields{"tcp.analysis.lost_segment", "tcp.analysis.ack_lost_segment"};

inline constexpr const char* info_column = "_ws.col.Info";
// The line that TShark sums a packet up in, less its secrets.
std::string redacted_info(std::string_view info, Redactor& redactor);

// "192.0.2.1:80" or "[2001:db8::1]:80"
std::string endpoint(std::string_view address, std::string_view port);

}  // namespace rea::tshark

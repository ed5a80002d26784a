#pragma once

// What is asked of recorded traffic, and what the readers of packets and of HAR files share in answering.

#include <variant>

#include "base/error.h"
#include "base/reflect.h"
#include "domain/redaction.h"

namespace rea {

struct CaptureQuery {
  std::optional<std::string> filter;
  std::vector<std::string> fields;
  std::optional<std::string> stream;
  std::optional<std::string> decode_as;  // rules, with blanks between them
  bool reveal_secrets = false;
};

[[noreturn]] void refuse_capture_argument(std::string_view argument, std::string_view problem, std::string remedy);

// Bounds a list, in memory and in the record.
class RowLimit {
 public:
  // Counts a row that is wanted, and says whether there is room to make it.
  bool admits();
  // Keeps the first of rows that are all made.
  template <class Row>
  void apply(std::vector<Row>& rows) {
    for (size_t row = 0; row < rows.size(); ++row) admits();
    rows.resize(admitted_);
  }
  // For rows whose size the capture decides.
  void spend(uint64_t bytes) { bytes_ += bytes; }
  // Adds a gap if any row was left out.
  void declare(std::string_view noun, Coverage& coverage) const;

 private:
  uint64_t wanted_ = 0, admitted_ = 0, bytes_ = 0;
};

// A row has the number of its packet or entry, and each field that it has: a string, or a list of several.
struct FieldRows {
  std::vector<JsonObject> rows;
};
BOOST_DESCRIBE_STRUCT(FieldRows, (), (rows))

class FieldTable {
 public:
  // False if there is no room, and then `add` must not be called.
  bool start_row(std::string_view numbered_by, uint64_t number);
  // The values are redacted already.
  void add(std::string_view field, std::vector<std::string> values);
  FieldRows finish(Redactor& redactor, Coverage& coverage) &&;

 private:
  FieldRows table_;
  RowLimit limit_;
  uint64_t shortened_ = 0;
};

BOOST_DEFINE_ENUM_CLASS(Speaker, client, server)

// A stretch of what one side sent: text, or bytes in hex.
struct Passage {
  Speaker from = Speaker::client;
  std::optional<uint64_t> frame;  // where its turn starts
  std::optional<std::string> value, hex;
  std::optional<bool> continues;  // in the next row
};
BOOST_DESCRIBE_STRUCT(Passage, (), (from, frame, value, hex, continues))

struct StreamContent {
  std::optional<std::string> client, server;
  std::vector<Passage> passages;
};
BOOST_DESCRIBE_STRUCT(StreamContent, (), (client, server, passages))

// Collects both sides of a stream. A turn is redacted whole, since a secret may lie across two packets.
class Transcript {
 public:
  void start_turn(Speaker from, std::optional<uint64_t> frame = std::nullopt);
  void add(std::string_view bytes);
  std::optional<Speaker> last_speaker() const;
  std::vector<Passage> passages(Redactor& redactor, Coverage& coverage) &&;

 private:
  struct Turn {
    Speaker from;
    std::optional<uint64_t> frame;
    std::string bytes;
  };
  bool is_full() const;

  std::vector<Turn> turns_;
  uint64_t kept_ = 0, dropped_ = 0;
};

// For a row of a summary: redacted, and short.
std::string glimpse(Redactor& redactor, std::string_view text);

}  // namespace rea

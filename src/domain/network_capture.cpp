#include "domain/network_capture.h"

#include <fmt/core.h>

#include "domain/echoes.h"

namespace rea {
namespace {

constexpr uint64_t most_rows = 10'000, most_row_bytes = 16 << 20;
constexpr size_t longest_value = 2000, most_values = 200, longest_glimpse = 300;
constexpr uint64_t most_stream_bytes = 4 << 20, most_turns = 50'000;
constexpr size_t longest_text = 1000, longest_hex = 256, shortest_text = 24;

// How much of the start is text, up to about `longest_text`.
size_t text_length(std::string_view bytes) {
  size_t length = 0;
  while (length < std::min(bytes.size(), longest_text)) {
    const CodePoint point = first_code_point(bytes.substr(length));
    const bool is_blank = point.value == '\t' || point.value == '\r' || point.value == '\n';
    if (point.length == 0 || (point.value < ' ' && !is_blank) || point.value == 0x7f) break;
    length += point.length;
  }
  return length;
}

// A few letters among other bytes are likely chance.
bool reads_as_text(std::string_view run) { return run.size() >= shortest_text || run.contains("[redacted:"); }

// Takes one passage off `bytes`.
void fill(Passage& passage, std::string_view& bytes, bool follows_hex) {
  size_t length = text_length(bytes);
  if ((length == bytes.size() && !follows_hex) || reads_as_text(bytes.substr(0, length))) {
    // A line is kept whole where it can be.
    const size_t line = bytes.substr(0, length).rfind('\n') + 1;
    if (length >= longest_text && length < bytes.size() && line > length / 2) length = line;
    passage.value = std::string(bytes.substr(0, length));
  } else {
    for (length = 0; length < std::min(bytes.size(), longest_hex);) {
      const std::string_view run = bytes.substr(length, text_length(bytes.substr(length)));
      if (reads_as_text(run)) break;
      length += std::max<size_t>(run.size(), 1);
    }
    passage.hex = hex_digits(as_bytes(bytes.substr(0, length)));
  }
  bytes.remove_prefix(length);
}

void remove_from(Json& values, Echoes& echoes) {
  if (values.is_array()) {
    for (Json& value : values.get_array()) remove_from(value, echoes);
  } else if (values.is_string()) {
    std::string text(values.get_string());
    echoes.remove(text);
    values = text;
  }
}

}  // namespace

void refuse_capture_argument(std::string_view argument, std::string_view problem, std::string remedy) {
  throw Error(ErrorCode::invalid_request, fmt::format("{}: {}", argument, problem), std::move(remedy))
      .with("argument", Json(argument));
}

bool RowLimit::admits() {
  ++wanted_;
  if (admitted_ == most_rows || bytes_ > most_row_bytes) return false;
  ++admitted_;
  return true;
}

void RowLimit::declare(std::string_view noun, Coverage& coverage) const {
  if (admitted_ != wanted_)
    coverage.add_gap(fmt::format("only {} of {} {} are listed; a filter finds the others", admitted_, wanted_, noun));
}

bool FieldTable::start_row(std::string_view numbered_by, uint64_t number) {
  if (!limit_.admits()) return false;
  table_.rows.emplace_back()[numbered_by] = number;
  return true;
}

void FieldTable::add(std::string_view field, std::vector<std::string> values) {
  if (values.empty()) return;
  bool is_shortened = values.size() > most_values;
  values.resize(std::min(values.size(), most_values));
  for (std::string& value : values) {
    is_shortened |= value.size() > longest_value;
    value = shortened(value, longest_value);
    limit_.spend(field.size() + value.size());
  }
  shortened_ += is_shortened ? 1 : 0;
  table_.rows.back().emplace(field, values.size() == 1 ? to_json(values[0]) : to_json(values));
}

FieldRows FieldTable::finish(Redactor& redactor, Coverage& coverage) && {
  Echoes echoes(redactor);
  for (JsonObject& row : table_.rows) {
    for (auto& field : row) remove_from(field.value(), echoes);
  }
  limit_.declare("rows", coverage);
  if (shortened_ != 0) {
    coverage.add_gap(fmt::format("{} cut at {} bytes or {} values; stream gives content whole",
                                 counted(shortened_, "field"), longest_value, most_values));
  }
  return std::move(table_);
}

bool Transcript::is_full() const { return kept_ == most_stream_bytes || turns_.size() > most_turns; }

void Transcript::start_turn(Speaker from, std::optional<uint64_t> frame) {
  if (!is_full()) turns_.push_back({from, frame});
}

void Transcript::add(std::string_view bytes) {
  const std::string_view kept = bytes.substr(0, is_full() ? 0 : most_stream_bytes - kept_);
  turns_.back().bytes += kept;
  kept_ += kept.size();
  dropped_ += bytes.size() - kept.size();
}

std::optional<Speaker> Transcript::last_speaker() const {
  return turns_.empty() ? std::nullopt : std::optional(turns_.back().from);
}

std::vector<Passage> Transcript::passages(Redactor& redactor, Coverage& coverage) && {
  for (Turn& turn : turns_) turn.bytes = redactor.text(turn.bytes);
  Echoes echoes(redactor);
  std::vector<Passage> passages;
  for (Turn& turn : turns_) {
    echoes.remove(turn.bytes);
    for (std::string_view rest = turn.bytes; !rest.empty();) {
      Passage passage{turn.from, turn.frame};
      fill(passage, rest, rest.size() < turn.bytes.size() && passages.back().hex);
      if (!rest.empty()) passage.continues = true;
      passages.push_back(std::move(passage));
    }
  }
  if (dropped_ != 0) {
    coverage.add_gap(fmt::format("the last {} of the stream are left out: it passes {} MiB or {} turns",
                                 counted(dropped_, "byte"), most_stream_bytes >> 20, most_turns));
  }
  return passages;
}

std::string glimpse(Redactor& redactor, std::string_view text) {
  // What lies far beyond the cut cannot show, and is not worth a search.
  constexpr size_t searched = 64 << 10;
  return shortened(redactor.text(text.substr(0, searched)), longest_glimpse);
}

}  // namespace rea

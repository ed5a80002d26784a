// Intel HEX and Motorola S-records. In both, a line is a marker and then bytes in hex: a count first, a checksum last.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>

#include "base/saved_text.h"
#include "base/text.h"
#include "native/load/firmware/records.h"

namespace rea::native::firmware {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view hex_characters = "0123456789abcdefABCDEF";

// The lines of a text, with any ending, less blanks and comments.
class Lines {
 public:
  explicit Lines(std::string_view text) : rest_(text) {}

  // Empty at the end.
  std::string_view next() {
    // Serial transfers pad with NUL and with CP/M's end of file.
    constexpr std::string_view blanks = " \t\f\x1a\0"sv;
    while (!rest_.empty()) {
      const size_t end = std::ranges::find_if(rest_, [](char c) { return c == '\r' || c == '\n'; }) - rest_.begin();
      std::string_view line = rest_.substr(0, end);
      rest_.remove_prefix(std::min(rest_.size(), end + (rest_.substr(end).starts_with("\r\n") ? 2 : 1)));
      ++number_;
      line.remove_prefix(std::min(line.size(), line.find_first_not_of(blanks)));
      line = line.substr(0, std::min(line.find_first_of(";#"), line.find("//")));
      line = line.substr(0, line.find_last_not_of(blanks) + 1);
      if (!line.empty()) return line;
    }
    return {};
  }

  size_t number() const { return number_; }

 private:
  std::string_view rest_;
  size_t number_ = 0;
};

// The format whose marker starts the line.
std::optional<Format> marked_format(std::string_view line) {
  if (line.starts_with(':')) return Format::intel_hex;
  const bool is_s_record = line.size() > 1 && (line[0] == 'S' || line[0] == 's') && line[1] >= '0' && line[1] <= '9';
  return is_s_record ? std::optional(Format::s_record) : std::nullopt;
}

std::optional<Format> format_of_line(std::string_view line) {
  constexpr size_t shortest = 10;
  const bool is_record = line.size() >= shortest && line.find_first_not_of(hex_characters, 1) == std::string_view::npos;
  return is_record ? marked_format(line) : std::nullopt;
}

// A title or a damaged record may stand first.
std::optional<Format> format_of(Bytes file) {
  constexpr size_t sample = 4096;
  const std::string start = saved_text(std::string(as_text(clipped(file, 0, sample))));
  Lines lines(start);
  const std::string_view first = lines.next();
  if (const auto format = format_of_line(first)) return format;
  if (first.contains('\0')) return std::nullopt;
  const auto second = format_of_line(lines.next());
  return second == format_of_line(lines.next()) ? second : std::nullopt;
}

struct Framing {
  size_t marker_size;
  size_t uncounted;  // bytes that the count leaves out
  uint8_t sum;       // of all the bytes
};

class RecordReader {
 public:
  RecordReader(Format format, std::string_view text) : records_{format}, lines_(text) {}

  Records read() && {
    std::string_view line;
    while (!has_ended_ && !(line = lines_.next()).empty()) {
      // Damage is rare in a real file, and throwing is slow.
      constexpr size_t most_damaged = 1000;
      const bool is_title = !has_begun_ && !marked_format(line);
      has_begun_ = true;
      if (is_title || attempt(records_.gaps, [&] { read_line(line); }) || ++damaged_ < most_damaged) continue;
      records_.gaps.push_back(
          fmt::format("{} lines are damaged; nothing after line {} is read", most_damaged, lines_.number()));
      return std::move(records_);
    }
    if (!has_ended_) {
      add_gap(records_.gaps,
              fmt::format("there is no end record, so the file may be truncated after line {}", lines_.number()));
    }
    while (!(line = lines_.next()).empty() && format_of_line(line) != records_.format) {
    }
    if (!line.empty())
      add_gap(records_.gaps,
              fmt::format("the records from line {} follow an end record, and are not read", lines_.number()));
    return std::move(records_);
  }

 private:
  [[noreturn]] void fail(std::string_view problem) const {
    throw damaged(fmt::format("line {} is not read: {}", lines_.number(), problem));
  }

  void read_line(std::string_view line) {
    if (marked_format(line) != records_.format) fail("it is no record");
    if (records_.format == Format::intel_hex) return read_intel_hex(line);
    read_s_record(line);
  }

  // Between the count and the checksum.
  Bytes fields_of(std::string_view line, Framing framing) {
    const std::string_view digits = line.substr(framing.marker_size);
    size_t size = 0;
    for (; size < buffer_.size() && 2 * size + 1 < digits.size(); ++size) {
      const std::string_view pair = digits.substr(2 * size, 2);
      if (std::from_chars(pair.begin(), pair.end(), buffer_[size], 16).ptr != pair.end())
        fail(fmt::format("{} is not hex", in_quotes(valid_utf8(pair))));
    }
    const size_t wanted = (size == 0 ? 0 : buffer_[0]) + framing.uncounted;
    if (digits.size() != 2 * wanted || size < 2) {
      fail(fmt::format("it is {}, with {} digits where its count asks for {}",
                       digits.size() > 2 * wanted ? "too long" : "cut short", digits.size(), 2 * wanted));
    }
    const Bytes bytes = Bytes(buffer_).first(size);
    const auto checksum = static_cast<uint8_t>(framing.sum - std::accumulate(bytes.begin(), bytes.end() - 1, 0));
    if (checksum != bytes.back())
      fail(fmt::format("its checksum is {:02X}, and its bytes give {:02X}", bytes.back(), checksum));
    return bytes.subspan(1, size - 2);
  }

  void read_intel_hex(std::string_view line) {
    enum Type : uint8_t { data, end, segment, segment_start, linear, linear_start };
    constexpr uint64_t window = 0x10000;
    // If this line cannot be read, the data after it must not land under the address before it.
    if (line.starts_with(":02") && line.substr(std::min<size_t>(7, line.size()), 2) != "00") base_.reset();
    ByteReader fields(fields_of(line, {1, 5, 0}), "record", std::endian::big);
    const uint64_t offset = fields.u16();
    const uint8_t type = fields.u8();
    if (type == data) {
      if (!base_) return add_gap(records_.gaps, "the data under a damaged address record is not read");
      records_.add(*base_ + offset, fields.take(std::min(fields.remaining(), wraps_ ? window - offset : window)));
      return records_.add(*base_, fields.take(fields.remaining()));
    }
    if (type > linear_start) fail(fmt::format("its type is {:02X}", type));
    has_ended_ = type == end;
    if (has_ended_) return;
    const bool is_start = type == segment_start || type == linear_start;
    if (fields.remaining() != (is_start ? 4 : 2))
      fail(fmt::format("its type is {:02X}, and it has {}", type, counted(fields.remaining(), "byte")));
    const bool is_segmented = type == segment || type == segment_start;
    const Address high{uint64_t{fields.u16()} << (is_segmented ? 4 : 16)};
    if (is_start) return set_entry(high + fields.u16());
    base_ = high;
    wraps_ = is_segmented;
  }

  void read_s_record(std::string_view line) {
    constexpr std::array<size_t, 10> address_sizes{2, 2, 3, 4, 0, 2, 3, 4, 3, 2};
    const size_t type = line[1] - '0', address_size = address_sizes.at(type);
    const bool is_data = type >= 1 && type <= 3;
    data_records_ += is_data ? 1 : 0;
    const Bytes fields = fields_of(line, {2, 1, 0xff});
    if (address_size == 0) fail("its type is S4");
    if (fields.size() < address_size) fail("it has no room for its address");
    Address address;
    for (const uint8_t byte : fields.first(address_size)) address.value = address.value << 8 | byte;
    const Bytes data = fields.subspan(address_size);
    if (is_data) return records_.add(address, data);
    if (type == 0) {
      records_.label = padded_text(data);
    } else if (type >= 7) {
      has_ended_ = true;
      set_entry(address);
    } else if (address.value != data_records_) {
      add_gap(records_.gaps, fmt::format("line {} counts {}, and the file has {} before it", lines_.number(),
                                         counted(address.value, "data record"), data_records_));
    }
  }

  // Tools write zero where there is none.
  void set_entry(Address entry) {
    if (entry.value != 0) records_.entry = entry;
  }

  Records records_;
  Lines lines_;
  std::array<uint8_t, 260> buffer_{};
  std::optional<Address> base_ = Address();
  bool wraps_ = false;  // as an offset in a segment does
  bool has_begun_ = false;
  bool has_ended_ = false;
  size_t damaged_ = 0;
  uint64_t data_records_ = 0;
};

}  // namespace

std::optional<Records> read_text_records(Bytes file) {
  const auto format = format_of(file);
  if (!format) return std::nullopt;
  const std::string text = saved_text(std::string(as_text(file)));
  return RecordReader(*format, text).read();
}

}  // namespace rea::native::firmware

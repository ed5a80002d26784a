// Apple's property lists. The XML and the binary form of one list give the same lines.

#include <expat.h>
#include <fmt/chrono.h>

#include <bit>
#include <cmath>

#include "base/text.h"
#include "containers/documents/documents.h"

namespace rea::containers {
namespace {

constexpr size_t most_depth = 100;

std::string with_key(const std::string& path, std::string_view key) {
  return fmt::format("{}{}{}", path, path.empty() ? "" : ".", key);
}

std::string with_index(const std::string& path, uint64_t index) { return fmt::format("{}[{}]", path, index); }

void add_value(Lines& lines, const std::string& path, std::string_view value) {
  lines.add(path.empty() ? std::string(value) : fmt::format("{} = {}", path, value));
}

std::string string_text(std::string_view text) { return fmt::format("\"{}\"", text); }
std::string data_text(uint64_t size) { return fmt::format("<{}>", counted(size, "byte")); }

class BinaryList {
 public:
  BinaryList(Bytes bytes, Lines& lines) : bytes_(bytes), lines_(lines) {}

  void read() {
    constexpr uint64_t trailer_size = 26;
    ByteReader trailer = reader_at(bytes_.size() - std::min(bytes_.size(), trailer_size));
    offset_size_ = trailer.u8();
    reference_size_ = trailer.u8();
    count_ = trailer.u64();
    const uint64_t top = trailer.u64();
    table_ = trailer.u64();
    if (offset_size_ - 1U > 7 || reference_size_ - 1U > 7 || count_ > bytes_.size())
      trailer.fail("its trailer is damaged or cut off");
    add("", top, 0);
  }

 private:
  enum Type : uint8_t { simple, integer, real, date, data, ascii, utf16, uid = 8, array = 10, set = 12, dictionary };

  ByteReader reader_at(uint64_t offset) const {
    return ByteReader(bytes_, "property list", std::endian::big).seek(offset);
  }

  static uint64_t number(ByteReader& reader, uint64_t size) {
    uint64_t value = 0;
    for (const uint8_t byte : reader.take(size)) value = value << 8 | byte;
    return value;
  }

  ByteReader object(uint64_t index) const {
    ByteReader table = reader_at(table_);
    if (index >= count_) table.fail(fmt::format("there is no object {}", index));
    return reader_at(number(table.seek(table_ + index * offset_size_), offset_size_));
  }

  static uint64_t length(ByteReader& reader, uint8_t marker) {
    const uint64_t count = marker % 16 == 15 ? number(reader, 1U << reader.u8() % 4) : marker % 16;
    if (count > reader.remaining()) reader.fail("an object is longer than the file");
    return count;
  }

  std::string string_at(ByteReader reader) const {
    const uint8_t marker = reader.u8();
    if (marker / 16 == ascii) return std::string(as_text(reader.take(length(reader, marker))));
    if (marker / 16 != utf16) reader.fail("a key is no string");
    std::string units(as_text(reader.take(length(reader, marker) * 2)));
    for (size_t at = 0; at < units.size(); at += 2) std::swap(units[at], units[at + 1]);
    return utf8_from_utf16(as_bytes(units));
  }

  std::string scalar_at(ByteReader reader) const {
    constexpr double seconds_before_2001 = 978307200;
    const ByteReader start = reader;
    switch (const uint8_t marker = reader.u8(); marker / 16) {
      case simple:
        return marker == 9 ? "true" : marker == 8 ? "false" : "null";
      case integer: {
        const uint64_t value = number(reader, 1U << marker % 8);
        return marker % 16 == 3 ? std::to_string(static_cast<int64_t>(value)) : std::to_string(value);
      }
      case real:
        return marker % 16 == 2 ? fmt::format("{}", std::bit_cast<float>(reader.u32()))
                                : fmt::format("{}", std::bit_cast<double>(reader.u64()));
      case date: {
        const double seconds = std::bit_cast<double>(reader.u64()) + seconds_before_2001;
        return std::abs(seconds) < 1e12 ? fmt::format("{:%FT%TZ}", fmt::gmtime(static_cast<time_t>(seconds)))
                                        : "<no date>";
      }
      case data:
        return data_text(length(reader, marker));
      case ascii:
      case utf16:
        return string_text(string_at(start));
      case uid:
        return fmt::format("<uid {}>", number(reader, marker % 16 + 1));
      default:
        reader.fail(fmt::format("an object of the unknown type {}", marker / 16));
    }
  }

  void add(const std::string& path, uint64_t index, size_t depth) {
    ByteReader reader = object(index);
    if (depth > most_depth) reader.fail("it holds itself, or is over 100 levels deep");
    const uint8_t marker = ByteReader(reader).u8();
    const bool has_keys = marker / 16 == dictionary;
    if (!has_keys && marker / 16 != array && marker / 16 != set) return add_value(lines_, path, scalar_at(reader));
    const uint64_t count = length(reader, reader.u8());
    if (count == 0) add_value(lines_, path, has_keys ? "{}" : "[]");
    ByteReader values = reader_at(reader.offset() + (has_keys ? count * reference_size_ : 0));
    for (uint64_t item = 0; item < count; ++item) {
      const std::string inner =
          has_keys ? with_key(path, string_at(object(number(reader, reference_size_)))) : with_index(path, item);
      add(inner, number(values, reference_size_), depth + 1);
    }
  }

  Bytes bytes_;
  Lines& lines_;
  uint8_t offset_size_ = 0, reference_size_ = 0;
  uint64_t count_ = 0, table_ = 0;
};

class XmlList {
 public:
  explicit XmlList(Lines& lines) : lines_(lines) {}

  void read(Bytes bytes) {
    XML_SetUserData(parser_.get(), this);
    XML_SetElementHandler(
        parser_.get(),
        [](void* self, const char* name, const char**) { guarded(self, [&](XmlList& list) { list.start(name); }); },
        [](void* self, const char* name) { guarded(self, [&](XmlList& list) { list.end(name); }); });
    XML_SetCharacterDataHandler(parser_.get(), [](void* self, const char* text, int size) {
      guarded(self, [&](XmlList& list) { list.text_.append(text, size); });
    });
    const std::string_view text = trimmed(as_text(clipped(bytes, 0, INT32_MAX)));
    const bool is_whole = XML_Parse(parser_.get(), text.begin(), static_cast<int>(text.size()), 1) == XML_STATUS_OK;
    if (failure_) std::rethrow_exception(failure_);
    if (!is_whole) {
      throw damaged(fmt::format("property list, line {}: {}", XML_GetCurrentLineNumber(parser_.get()),
                                XML_ErrorString(XML_GetErrorCode(parser_.get()))));
    }
  }

 private:
  struct Level {
    std::string path;
    bool has_keys;
    uint64_t count = 0;
  };

  // No exception may pass through expat.
  static void guarded(void* self, const auto& handle) {
    auto& list = *static_cast<XmlList*>(self);
    try {
      if (!list.failure_) handle(list);
    } catch (...) {
      list.failure_ = std::current_exception();
      XML_StopParser(list.parser_.get(), 0);
    }
  }

  std::string next_path() {
    if (levels_.empty()) return "";
    Level& level = levels_.back();
    ++level.count;
    return level.has_keys ? with_key(level.path, key_) : with_index(level.path, level.count - 1);
  }

  void start(std::string_view name) {
    text_.clear();
    if (levels_.size() > most_depth) throw damaged("the property list is over 100 levels deep");
    if (name == "dict" || name == "array") levels_.push_back({next_path(), name == "dict"});
  }

  void end(std::string_view name) {
    if (name == "key") {
      key_ = text_;
    } else if (name == "dict" || name == "array") {
      if (levels_.back().count == 0) add_value(lines_, levels_.back().path, name == "dict" ? "{}" : "[]");
      levels_.pop_back();
    } else if (name == "data") {
      const auto digits = std::ranges::count_if(text_, [](char digit) { return digit > ' ' && digit != '='; });
      add_value(lines_, next_path(), data_text(digits * 3 / 4));
    } else if (name != "plist") {
      const bool is_truth = name == "true" || name == "false";
      add_value(lines_, next_path(),
                name == "string" ? string_text(text_) : std::string(is_truth ? name : trimmed(text_)));
    }
  }

  const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser_{XML_ParserCreate(nullptr), XML_ParserFree};
  Lines& lines_;
  std::vector<Level> levels_;
  std::string key_, text_;
  std::exception_ptr failure_;
};

}  // namespace

void read_property_list(Bytes bytes, Lines& lines) {
  if (has_at(bytes, 0, "bplist")) return BinaryList(bytes, lines).read();
  XmlList(lines).read(bytes);
}

}  // namespace rea::containers

#include "base/json.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <vector>

#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"

namespace rea {
namespace {

// RFC 8785 orders keys by their UTF-16 units. That is the order of their UTF-8 bytes, except that
// U+E000 to U+FFFF (lead bytes EE and EF) come after the planes that need surrogates (F0 to F4).
bool precedes_in_utf16(std::string_view left, std::string_view right) {
  const auto rank = [](char letter) {
    const int byte = static_cast<uint8_t>(letter);
    return byte == 0xee || byte == 0xef ? byte + 0x10 : byte;
  };
  return std::ranges::lexicographical_compare(left, right, {}, rank, rank);
}

// As ECMAScript's Number::toString writes it.
std::string number_text(double number) {
  if (!std::isfinite(number)) throw Error(ErrorCode::invalid_request, "a number is too large for JSON");
  if (number == 0) return "0";
  if (number < 0) return '-' + number_text(-number);
  std::array<char, 32> buffer{};
  const std::string_view shortest(
      buffer.data(), std::to_chars(buffer.begin(), buffer.end(), number, std::chars_format::scientific).ptr);
  const std::string mantissa(shortest.substr(0, shortest.find('e')));
  const int exponent = std::stoi(std::string(shortest.substr(mantissa.size() + 1)));
  if (exponent < -6 || exponent > 20) return fmt::format("{}e{:+}", mantissa, exponent);

  std::string digits = mantissa;
  std::erase(digits, '.');
  if (exponent < 0) return "0." + std::string(-exponent - 1, '0') + digits;
  const size_t whole = exponent + 1;
  if (digits.size() <= whole) return digits + std::string(whole - digits.size(), '0');
  return digits.insert(whole, ".");
}

std::string escape_sequence(char32_t point) {
  constexpr std::u32string_view with_short_form = U"\"\\\b\f\n\r\t";
  constexpr std::string_view short_forms = "\"\\bfnrt";
  if (with_short_form.contains(point)) return {'\\', short_forms[with_short_form.find(point)]};
  if (point <= 0xffff) return fmt::format("\\u{:04x}", uint32_t{point});
  return escape_sequence(0xd800 + ((point - 0x10000) >> 10)) + escape_sequence(0xdc00 + (point & 0x3ff));
}

// Writes to anything that can append text, so that a value can be measured with no copy of it.
template <class Sink>
class Writer {
 public:
  Writer(Sink& sink, bool canonical) : sink_(sink), canonical_(canonical) {}

  void write(const Json& json) {
    if (json.is_object()) {
      write_object(json.get_object());
    } else if (json.is_array()) {
      write_array(json.get_array());
    } else if (json.is_string()) {
      write_string(json.get_string());
    } else if (json.is_number()) {
      write_number(json);
    } else if (json.is_bool()) {
      sink_.append(json.get_bool() ? "true" : "false");
    } else {
      sink_.append("null");
    }
  }

 private:
  void write_object(const JsonObject& object) {
    std::vector<const JsonObject::value_type*> members;
    members.reserve(object.size());
    for (const auto& member : object) members.push_back(&member);
    if (canonical_) std::ranges::sort(members, precedes_in_utf16, [](auto* member) { return member->key(); });
    sink_.append("{");
    for (const auto* member : members) {
      if (member != members.front()) sink_.append(",");
      write_string(member->key());
      sink_.append(":");
      write(member->value());
    }
    sink_.append("}");
  }

  void write_array(const JsonArray& array) {
    sink_.append("[");
    for (const Json& element : array) {
      if (&element != array.data()) sink_.append(",");
      write(element);
    }
    sink_.append("]");
  }

  void write_string(std::string_view text) {
    const auto is_plain = [](char letter) { return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\'; };
    sink_.append("\"");
    while (true) {
      const std::string_view plain(text.begin(), std::ranges::find_if_not(text, is_plain));
      sink_.append(plain);
      text.remove_prefix(plain.size());
      if (text.empty()) break;
      const CodePoint point = first_code_point(text);
      const std::string_view spelling = text.substr(0, std::max<size_t>(point.length, 1));
      const bool is_escaped = point.length != 0 && (point.value < 0x7f || (!canonical_ && is_invisible(point.value)));
      sink_.append(is_escaped ? escape_sequence(point.value) : spelling);
      text.remove_prefix(spelling.size());
    }
    sink_.append("\"");
  }

  void write_number(const Json& json) {
    constexpr double largest_exact = 0x1p53;
    const auto number = json.to_number<double>();
    if (!canonical_ && !std::isfinite(number)) {
      // The parser reads a number that is too large as an infinity.
      sink_.append(number < 0 ? "-1e999" : "1e999");
    } else if (json.is_double() || (canonical_ && std::abs(number) >= largest_exact)) {
      sink_.append(number_text(number));
    } else {
      sink_.append(json.is_int64() ? std::to_string(json.get_int64()) : std::to_string(json.get_uint64()));
    }
  }

  Sink& sink_;
  bool canonical_;
};

template <class Sink>
Sink written(const Json& json, bool canonical) {
  Sink sink;
  Writer(sink, canonical).write(json);
  return sink;
}

struct Counter {
  size_t size = 0;
  void append(std::string_view text) { size += text.size(); }
};

}  // namespace

std::string json_text(const Json& json) { return written<std::string>(json, false); }
size_t json_size(const Json& json) { return written<Counter>(json, false).size; }
std::string canonical_json(const Json& json) { return written<std::string>(json, true); }
std::string json_digest(const Json& json) { return sha256(as_bytes(canonical_json(json))); }

const Json& member(const Json& json, std::string_view key) {
  static const JsonObject none;
  return member(json.is_object() ? json.get_object() : none, key);
}

const Json& member(const JsonObject& object, std::string_view key) {
  static const Json null;
  const Json* found = object.if_contains(key);
  return found != nullptr ? *found : null;
}

std::string_view text_of(const Json& json) { return json.is_string() ? std::string_view(json.get_string()) : ""; }

}  // namespace rea

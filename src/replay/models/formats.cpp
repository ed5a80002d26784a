// printf and scanf formats. The host converts one field at a time, by a format that is made here.

#include <fmt/core.h>

#include <cstdio>

#include "base/text.h"
#include "replay/models/models.h"

namespace rea::replay {
namespace {

constexpr std::string_view digits = "0123456789";

std::string_view take_while(std::string_view& text, std::string_view letters) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(letters));
  text.remove_prefix(taken.size());
  return taken;
}

bool take(std::string_view& text, std::string_view start) {
  const bool starts = text.starts_with(start);
  if (starts) text.remove_prefix(start.size());
  return starts;
}

int count_in(std::string_view text) {
  return text.empty() ? 0
                      : static_cast<int>(std::min<uint64_t>(parse_unsigned(text, 10).value_or(INT32_MAX), INT32_MAX));
}

struct Conversion {
  uint64_t size = 4;  // of an integer
  bool is_long = false;
  char letter = 0;
};

Conversion take_conversion(const Call& call, uint64_t address, std::string_view& format) {
  Conversion conversion;
  if (take(format, "ll") || take(format, "I64") || take(format, "j") || take(format, "q")) {
    conversion.size = 8;
  } else if (take(format, "l")) {
    conversion = {call.world.subject.platform.data_model.long_size, true};
  } else if (take(format, "z") || take(format, "t")) {
    conversion.size = call.word_size;
  } else if (take(format, "h")) {
    conversion.size = take(format, "h") ? 1 : 2;
  }
  conversion.letter = format.empty() ? '\0' : format.front();
  const bool is_wide = conversion.is_long && std::string_view("cs[").contains(conversion.letter);
  // A format that a case supplies is only noise.
  if (is_wide || !std::string_view("diuoxXcspneEfFgGaA%[").contains(conversion.letter))
    throw Stop{call.world.memory.is_in(Memory::Kind::objects, address) ? RunStatus::faulted : RunStatus::unsupported,
               fmt::format("{} is given a format that is not modelled, at {}", call.import.name,
                           in_quotes(format.substr(0, 8)))};
  format.remove_prefix(1);
  return conversion;
}

std::string printed(const std::string& format, int width, int precision, auto value) {
  std::string text(std::max(std::snprintf(nullptr, 0, format.c_str(), width, precision, value), 0), '\0');
  (void)std::snprintf(text.data(), text.size() + 1, format.c_str(), width, precision, value);
  return text;
}

// The letters that a [ conversion takes.
std::string take_set(std::string_view& format) {
  const bool is_negated = take(format, "^");
  const std::string_view listed = format.substr(0, format.find(']', 1));
  format.remove_prefix(std::min(listed.size() + 1, format.size()));
  std::string set;
  for (int byte = 1; byte < 256; ++byte) {
    bool is_listed = false;
    for (size_t at = 0; at < listed.size(); ++at) {
      const uint8_t first = listed[at];
      if (at + 2 < listed.size() && listed[at + 1] == '-') at += 2;
      is_listed |= byte >= first && byte <= static_cast<uint8_t>(listed[at]);
    }
    if (is_listed != is_negated) set += static_cast<char>(byte);
  }
  return set;
}

constexpr std::string_view blanks = " \t\n\v\f\r";

uint64_t as_narrow_long(uint64_t bits, bool is_signed, bool is_negative) {
  if (is_signed) return std::clamp<int64_t>(static_cast<int64_t>(bits), INT32_MIN, INT32_MAX);
  return (is_negative ? -bits : bits) > UINT32_MAX ? UINT32_MAX : bits;
}

// The bytes to be stored for the field that starts `field`, and its length. That is zero if it does not match.
std::pair<std::string, size_t> scanned_field(const Call& call, const std::string& field, Conversion conversion,
                                             std::string_view& format) {
  const char letter = conversion.letter;
  if (letter == 'c') return {field, field.size()};
  if (letter == 's' || letter == '[') {
    const std::string word =
        field.substr(0, letter == 's' ? field.find_first_of(blanks) : field.find_first_not_of(take_set(format)));
    return {word + '\0', word.size()};
  }
  char* end = nullptr;
  uint64_t bits = 0, size = letter == 'p' ? call.word_size : conversion.size;
  if (std::string_view("diuoxXp").contains(letter)) {
    const int base = letter == 'i' ? 0 : letter == 'o' ? 8 : letter == 'd' || letter == 'u' ? 10 : 16;
    bits = letter == 'd' || letter == 'i' ? std::strtoll(field.c_str(), &end, base)
                                          : std::strtoull(field.c_str(), &end, base);
    // glibc reads a long, which stops at its limits, and then cuts that.
    const native::Platform& platform = call.world.subject.platform;
    if (platform.system == native::System::gnu && platform.data_model.long_size == 4 && size <= 4)
      bits = as_narrow_long(bits, letter == 'd' || letter == 'i', field.starts_with('-'));
  } else {
    size = conversion.is_long ? 8 : 4;
    bits = bits_of(conversion.is_long ? std::strtod(field.c_str(), &end) : std::strtof(field.c_str(), &end), size);
  }
  return {std::string(as_text(call.world.words.bytes_of(bits, size))), end - field.c_str()};
}

}  // namespace

std::string formatted(Call& call, uint64_t format_address, const Unnamed& arguments) {
  const std::string whole(call.text(format_address));
  const c::Type integer = c::integer_type(4, true), word = c::integer_type(call.word_size, false);
  std::string text;
  for (std::string_view format = whole; !format.empty();) {
    if (!take(format, "%")) {
      text += format.front();
      format.remove_prefix(1);
      continue;
    }
    std::string flags(take_while(format, "-+ #0'"));
    const auto take_count = [&] {
      return take(format, "*") ? static_cast<int32_t>(arguments.next(integer)) : count_in(take_while(format, digits));
    };
    const int width = take_count(), precision = take(format, ".") ? take_count() : -1;
    call.charge(20 + std::abs(int64_t{width}) + std::max(precision, 0) / 16);
    const auto [size, is_long, letter] = take_conversion(call, format_address, format);
    const std::string start = '%' + flags + "*.*";
    if (letter == 's' || letter == 'c') {
      const std::string field =
          letter == 'c' ? std::string(1, static_cast<char>(arguments.next(integer)))
                        : std::string(call.text(arguments.next(word), precision < 0 ? UINT64_MAX : precision));
      const std::string padding(std::max<int64_t>(std::abs(int64_t{width}) - std::ssize(field), 0), ' ');
      text += flags.contains('-') || width < 0 ? field + padding : padding + field;
    } else if (letter == '%' || letter == '[') {
      text += letter;
    } else if (letter == 'n') {
      call.write_number(arguments.next(word), text.size(), size);
    } else if (letter == 'p') {
      text += printed("%#*.*llx", width, precision, arguments.next(word));
    } else if (call.charge(std::max(precision, 0)); std::string_view("diuoxX").contains(letter)) {
      const uint64_t bits =
          native::truncated(arguments.next(c::integer_type(std::max<uint64_t>(size, 4), false)), size);
      text += printed(start + "ll" + letter, width, precision,
                      letter == 'd' || letter == 'i' ? native::sign_extended(bits, 8 * size) : bits);
    } else {
      text += printed(start + letter, width, precision, real_from(arguments.next(c::float_type(8)), 8));
    }
  }
  return text;
}

int scanned(Call& call, uint64_t text_address, uint64_t format_address, const Unnamed& arguments) {
  const std::string whole(call.text(text_address)), whole_format(call.text(format_address));
  call.machine.trace.add_text(text_address, whole_format.substr(0, whole_format.find('%')));
  const c::Type word = c::integer_type(call.word_size, false);
  std::string_view text = whole, format = whole_format;
  int stored = 0;
  const auto ended = [&] { return text.empty() && stored == 0 ? -1 : stored; };
  while (!format.empty()) {
    call.charge(5);
    call.machine.trace.add_feature(format_address, format.size(), true);
    if (!take_while(format, blanks).empty()) {
      take_while(text, blanks);
    } else if (!take(format, "%") || format.starts_with('%')) {
      if (!take(text, format.substr(0, 1)))
        return call.machine.trace.add_text(text_address + (whole.size() - text.size()), format.substr(0, 1)), ended();
      format.remove_prefix(1);
    } else {
      const bool is_skipped = take(format, "*");
      const int width = count_in(take_while(format, digits));
      const Conversion conversion = take_conversion(call, format_address, format);
      if (conversion.letter == 'n') {
        if (!is_skipped) call.write_number(arguments.next(word), whole.size() - text.size(), conversion.size);
        continue;
      }
      if (conversion.letter != 'c' && conversion.letter != '[') take_while(text, blanks);
      const auto [bytes, length] = scanned_field(call,
                                                 std::string(text.substr(0, width != 0                 ? width
                                                                            : conversion.letter == 'c' ? 1
                                                                                                       : text.size())),
                                                 conversion, format);
      if (length == 0) return ended();
      text.remove_prefix(length);
      if (!is_skipped) call.write(arguments.next(word), bytes), ++stored;
    }
  }
  return stored;
}

}  // namespace rea::replay

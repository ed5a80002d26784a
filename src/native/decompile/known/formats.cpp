#include "native/decompile/known/formats.h"

#include <algorithm>
#include <map>
#include <mutex>

namespace rea::native {
namespace {

// There are only a dozen targets, so these are kept rather than made again for each call.
c::Type lasting_pointer(c::Type target, uint64_t size) {
  static std::mutex mutex;
  static std::map<std::pair<c::Type, uint64_t>, c::TypeNode> pointers;
  const std::scoped_lock lock(mutex);
  const c::TypeNode pointer{.kind = c::TypeKind::pointer, .size = size, .target = target};
  return &pointers.try_emplace({target, size}, pointer).first->second;
}

class FormatText {
 public:
  FormatText(std::string_view text, const Platform& platform) : rest_(text), platform_(platform) {}

  std::optional<std::vector<c::Type>> arguments(FormatStyle style) {
    for (size_t start = 0; (start = rest_.find('%')) != std::string_view::npos;) {
      rest_.remove_prefix(start + 1);
      if (take("%")) continue;
      if (!(style == FormatStyle::print ? read_print() : read_scan())) return std::nullopt;
    }
    return std::move(types_);
  }

 private:
  static constexpr std::string_view digits = "0123456789";

  // The `$` of a positional argument is met as a conversion, and so is not understood.
  bool read_print() {
    skip(platform_.system == System::gnu ? "-+ #0'I" : "-+ #0'");
    read_print_count();
    if (take(".")) read_print_count();
    const std::string_view length = take_length();
    const char conversion = take_conversion();
    if (conversion == 'm') return platform_.system != System::windows;
    if (conversion == 'c' || conversion == 'C') return add(c::integer_type(4, true));
    const c::Type type = converted(conversion, length, FormatStyle::print);
    if (type == nullptr) return false;
    if (conversion == 's' || conversion == 'S' || conversion == 'n') return add(pointer_to(type));
    return add(type->size < 4 ? c::integer_type(4, true) : type);
  }

  void read_print_count() {
    if (take("*")) {
      add(c::integer_type(4, true));
    } else {
      skip(digits);
    }
  }

  bool read_scan() {
    const bool is_discarded = take("*");
    skip(digits);
    const bool allocates = take("m");
    const std::string_view length = take_length();
    const char conversion = take_conversion();
    if (conversion == '[' && !skip_set()) return false;
    const c::Type type = converted(conversion == '[' ? 's' : conversion, length, FormatStyle::scan);
    return type != nullptr && (is_discarded || add(pointer_to(allocates ? pointer_to(type) : type)));
  }

  bool skip_set() {
    take("^");
    const size_t end = rest_.find(']', 1);  // one that comes first is a member
    if (end == std::string_view::npos) return false;
    rest_.remove_prefix(end + 1);
    return true;
  }

  // The type of the value, or of a string's characters. Null if it is not known.
  c::Type converted(char conversion, std::string_view length, FormatStyle style) const {
    const auto is_among = [&](std::string_view letters) { return letters.contains(conversion); };
    if (is_among("dinuoxXbB")) return c::integer_type(integer_size(length), is_among("din"));
    if (is_among("aAeEfFgG")) return floating(length, style);
    if (conversion == 'p') return pointer_to(c::void_type());
    if (!is_among("csCS")) return nullptr;
    const bool is_wide = length == "l" || length == "w" || (is_among("CS") && length != "h");
    if (!is_wide) return c::integer_type(1, true);
    static const c::TypeNode in_windows{c::TypeKind::integer, 2, false, "wchar_t"};
    static const c::TypeNode elsewhere{c::TypeKind::integer, 4, true, "wchar_t"};
    return platform_.system == System::windows ? &in_windows : &elsewhere;
  }

  uint64_t integer_size(std::string_view length) const {
    if (length.empty() || length == "I32") return 4;
    if (length == "hh") return 1;
    if (length == "h") return 2;
    if (length == "l") return platform_.data_model.long_size;
    if (length == "z" || length == "Z" || length == "t" || length == "I") return platform_.data_model.pointer_size;
    return 8;
  }

  c::Type floating(std::string_view length, FormatStyle style) const {
    if (length.empty()) return c::float_type(style == FormatStyle::scan ? 4 : 8);
    if (length == "l") return c::float_type(8);
    // Microsoft and MinGW disagree on `long double`, and a record would not travel as a quadruple float does.
    if (platform_.system == System::windows || (length != "L" && length != "ll")) return nullptr;
    const c::Type type = platform_.long_double();
    return type->is_scalar() || style == FormatStyle::scan ? type : nullptr;
  }

  std::string_view take_length() {
    if (platform_.system == System::windows) {
      for (const std::string_view length : {"I64", "I32", "I", "w"}) {
        if (take(length)) return length;
      }
    } else if (take("Z")) {
      return "Z";
    }
    for (const std::string_view length : {"hh", "h", "ll", "l", "L", "q", "j", "z", "t"}) {
      if (take(length)) return length;
    }
    return {};
  }

  char take_conversion() {
    if (rest_.empty()) return '\0';
    const char conversion = rest_.front();
    rest_.remove_prefix(1);
    return conversion;
  }

  bool take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  void skip(std::string_view letters) { rest_.remove_prefix(std::min(rest_.find_first_not_of(letters), rest_.size())); }

  bool add(c::Type type) {
    types_.push_back(type);
    return true;
  }

  c::Type pointer_to(c::Type target) const { return lasting_pointer(target, platform_.data_model.pointer_size); }

  std::string_view rest_;
  const Platform& platform_;
  std::vector<c::Type> types_;
};

}  // namespace

std::optional<std::vector<c::Type>> format_argument_types(std::string_view format, FormatStyle style,
                                                          const Platform& platform) {
  return FormatText(format.substr(0, format.find('\0')), platform).arguments(style);
}

}  // namespace rea::native

#include "setup/edit/json_outline.h"

#include <fmt/core.h>

#include "base/address.h"
#include "base/error.h"
#include "base/text.h"

namespace rea::setup {
namespace {

constexpr size_t deepest = 256;

class Reader {
 public:
  explicit Reader(std::string_view text) : text_(text) {}

  ReadJson read() {
    skip_space();
    if (at_ == text_.size()) return {JsonObject(), std::nullopt, comment_};
    JsonOutline outline;
    Json value = read_value(outline, 0);
    skip_space();
    if (at_ < text_.size()) fail("there is more after the end of the JSON");
    return {std::move(value), std::move(outline), comment_, trailing_comma_};
  }

 private:
  Json read_value(JsonOutline& outline, size_t depth) {
    if (depth > deepest) fail(fmt::format("it is nested over {} deep", deepest));
    outline.begin = at_;
    Json value;
    if (take("{")) {
      value = read_object(outline, depth);
    } else if (take("[")) {
      value = read_list(outline, depth);
    } else {
      value = next_is("\"") ? Json(read_string()) : read_word();
    }
    outline.end = at_;
    return value;
  }

  JsonObject read_object(JsonOutline& outline, size_t depth) {
    JsonObject object;
    read_members(outline, "}", [&] {
      if (!next_is("\"")) fail("expected a name in double quotes, or }");
      const std::string& key = outline.keys.emplace_back(read_string());
      skip_space();
      if (!take(":")) fail("expected a colon");
      skip_space();
      object[key] = read_value(outline.values.emplace_back(), depth + 1);
    });
    return object;
  }

  JsonArray read_list(JsonOutline& outline, size_t depth) {
    JsonArray list;
    read_members(outline, "]", [&] {
      outline.keys.push_back(std::to_string(list.size()));
      list.push_back(read_value(outline.values.emplace_back(), depth + 1));
    });
    return list;
  }

  void read_members(JsonOutline& outline, std::string_view closing, auto read_one) {
    for (skip_space(); !take(closing); skip_space()) {
      if (at_ == text_.size()) fail(fmt::format("the file ends before a closing {}", closing));
      if (!outline.members.empty() && !outline.members.back().comma)
        fail(fmt::format("expected a comma or {}", closing));
      const size_t begin = at_;
      read_one();
      outline.members.push_back({{begin, at_}});
      skip_space();
      if (take(",")) outline.members.back().comma = at_ - 1;
    }
    if (!trailing_comma_ && !outline.members.empty()) trailing_comma_ = outline.members.back().comma;
  }

  // Boost refuses half of a surrogate pair, which clients write when they shorten text.
  std::string read_string() {
    const size_t begin = at_++;
    while (!take("\"")) {
      if (at_ == text_.size() || static_cast<uint8_t>(text_[at_]) < ' ')
        fail("a string is not closed, or holds a control character");
      if (take("\\u")) {
        if (!parse_unsigned(text_.substr(at_, 4), 16)) fail("expected four hex digits after \\u");
      } else if (take("\\") && text_.find_first_of(R"("\/bfnrt)", at_) != at_) {
        fail("a backslash in a string must be doubled");
      }
      ++at_;
    }
    const std::string_view quoted = text_.substr(begin, at_ - begin);
    try {
      return std::string(parse_json(quoted, "a string").as_string());
    } catch (const Error&) {
      return std::string(quoted.substr(1, quoted.size() - 2));
    }
  }

  Json read_word() {
    const size_t end = std::min(text_.find_first_of(",]}/ \t\r\n", at_), text_.size());
    try {
      Json value = parse_json(text_.substr(at_, end - at_), "a value");
      at_ = end;
      return value;
    } catch (const Error&) {
      fail(next_is("```") ? "this is a Markdown fence, not JSON"
                          : "expected a value: text in double quotes, a finite number, true, false, null, { or [");
    }
  }

  void skip_space() {
    while (true) {
      at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
      if (!comment_ && next_is("/")) comment_ = at_;
      if (take("//")) {
        at_ = end_of_line(text_, at_);
      } else if (take("/*")) {
        const size_t closing = text_.find("*/", at_);
        if (closing == std::string_view::npos) fail("a comment is not closed");
        at_ = closing + 2;
      } else {
        return;
      }
    }
  }

  bool next_is(std::string_view sign) const { return text_.substr(at_).starts_with(sign); }

  bool take(std::string_view sign) {
    if (!next_is(sign)) return false;
    at_ += sign.size();
    return true;
  }

  [[noreturn]] void fail(const std::string& problem) const {
    const CodePoint next = first_code_point(text_.substr(at_));
    // These look like a space or a quote, or like nothing.
    const bool is_unusual = next.length != 0 && (next.value == 0 || next.value > '~');
    throw SyntaxError(line_number(text_, at_),
                      is_unusual ? fmt::format("{}; found U+{:04X}", problem, uint32_t{next.value}) : problem);
  }

  std::string_view text_;
  size_t at_ = 0;
  std::optional<size_t> comment_, trailing_comma_;
};

}  // namespace

ReadJson read_json(std::string_view text) { return Reader(text).read(); }

}  // namespace rea::setup

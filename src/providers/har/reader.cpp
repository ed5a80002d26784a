#include "providers/har/reader.h"

#include <fmt/core.h>

#include "base/base64.h"
#include "base/lenient_json.h"
#include "base/saved_text.h"
#include "domain/network_capture.h"

namespace rea::har {
namespace {

// Each step is false where the text ends early, or stops being JSON.
class Reader {
 public:
  Reader(std::string_view text, std::optional<uint64_t> only, const std::function<void(uint64_t, Json&)>& visit)
      : text_(text), json_(text), only_(only), visit_(visit) {}

  Archive read() && {
    const bool is_whole = read_object([&](std::string_view key) { return key == R"("log")" ? read_log() : skip(); });
    if (!has_entries_ && (is_whole || !has_log_))
      throw Error(ErrorCode::unsupported_target, "it is no pcap or pcapng file, and has no log.entries as a HAR has",
                  "Save the capture in one of these formats.");
    Coverage& coverage = archive_.coverage;
    coverage.add_scope({archive_.entry_count == 1 ? "1 entry" : fmt::format("{} entries", archive_.entry_count)});
    if (!is_whole || !json_.rest().empty()) {
      const std::string_view before = text_.substr(0, text_.size() - json_.rest().size());
      coverage.add_gap(fmt::format("the file {} after entry {}, at line {}: {} not read",
                                   is_whole ? "goes on past the end of its JSON" : "is cut off or damaged",
                                   archive_.entry_count, std::ranges::count(before, '\n') + 1,
                                   json_.rest().empty() ? "what followed was" : counted(json_.rest().size(), "byte")));
    }
    if (unread_ != 0) coverage.add_gap(fmt::format("{} of the entries could not be read; {}", unread_, first_problem_));
    if (mended_ != 0)
      coverage.add_gap(fmt::format("text that is not Unicode is shown as U+FFFD, in {} of the entries", mended_));
    return std::move(archive_);
  }

 private:
  bool skip() { return json_.value().has_value(); }

  bool read_object(const std::function<bool(std::string_view key)>& read_member) {
    if (!json_.take('{')) return false;
    while (!json_.take('}')) {
      const std::optional<std::string_view> key = json_.value();
      if (!key || !json_.take(':') || !read_member(*key)) return false;
      json_.take(',');
    }
    return true;
  }

  bool read_log() {
    has_log_ = json_.rest().starts_with('{');
    return read_object([&](std::string_view key) {
      if (key == R"("entries")") return read_entries();
      return key == R"("creator")" ? read_creator() : skip();
    });
  }

  bool read_creator() {
    const std::optional<std::string_view> text = json_.value();
    try {
      if (text) archive_.creator = parse_mended_json(*text, "the creator").json;
    } catch (const Error& error) {
      archive_.coverage.add_gap(error.message());
    }
    return text.has_value();
  }

  bool read_entries() {
    if (!json_.take('[')) return skip();
    has_entries_ = true;
    while (!json_.take(']')) {
      const std::optional<std::string_view> text = json_.value();
      if (!text) return false;
      const uint64_t number = ++archive_.entry_count;
      if (std::optional<Json> entry = only_.value_or(number) == number ? parsed(*text, number) : std::nullopt)
        visit_(number, *entry);
      json_.take(',');
    }
    return true;
  }

  std::optional<Json> parsed(std::string_view text, uint64_t number) {
    std::string problem;
    try {
      MendedJson entry = text.starts_with('{') ? parse_mended_json(text, "it") : MendedJson();
      mended_ += entry.lost_characters ? 1 : 0;
      if (member(entry.json, "request").is_object()) return std::move(entry.json);
      problem = "it has no request";
    } catch (const Error& error) {
      problem = error.message();
    }
    if (unread_++ == 0) first_problem_ = fmt::format("entry {}: {}", number, problem);
    return std::nullopt;
  }

  const std::string_view text_;
  JsonSkimmer json_;
  const std::optional<uint64_t> only_;
  const std::function<void(uint64_t, Json&)>& visit_;
  Archive archive_;
  bool has_log_ = false, has_entries_ = false;
  uint64_t unread_ = 0, mended_ = 0;
  std::string first_problem_;
};

Json* part(Json* whole, std::string_view key) {
  return whole != nullptr && whole->is_object() ? whole->get_object().if_contains(key) : nullptr;
}

void decode(Json* text) {
  if (text != nullptr && text->is_string()) *text = from_base64(text->get_string());
}

}  // namespace

Archive read_archive(Bytes file, std::optional<uint64_t> only, const std::function<void(uint64_t, Json&)>& visit) {
  std::string_view text = as_text(file);
  // Only UTF-16 is worth a copy of the whole.
  const bool is_utf16 = text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff");
  const std::string converted = is_utf16 ? saved_text(std::string(text)) : "";
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  return Reader(is_utf16 ? converted : text, only, visit).read();
}

void decode_content(Json& entry) {
  for (Json* body : {part(part(&entry, "request"), "postData"), part(part(&entry, "response"), "content")}) {
    if (body != nullptr && member(*body, "encoding") == "base64") decode(part(body, "text"));
  }
  Json* messages = part(&entry, "_webSocketMessages");
  if (messages == nullptr || !messages->is_array()) return;
  constexpr int binary_opcode = 2;
  for (Json& message : messages->get_array()) {
    if (member(message, "opcode") == binary_opcode) decode(part(&message, "data"));
  }
}

}  // namespace rea::har

// Follows the tokeniser of the HTML standard, section 13.2.5, as far as it bears on where scripts are.

#include "javascript/page.h"

#include "base/text.h"

namespace rea::javascript {
namespace {

constexpr std::string_view spaces = " \t\n\f\r", name_ends = " \t\n\f\r/>";

constexpr std::string_view raw_text_elements = "style xmp iframe noembed noframes noscript textarea title";
constexpr std::string_view script_types =
    "application/ecmascript application/javascript application/x-ecmascript application/x-javascript text/ecmascript "
    "text/javascript text/javascript1.0 text/javascript1.1 text/javascript1.2 text/javascript1.3 text/javascript1.4 "
    "text/javascript1.5 text/jscript text/livescript text/x-ecmascript text/x-javascript";
// How the names of events begin. Not every attribute that starts with "on" is a handler.
constexpr std::string_view event_stems =
    "abort after animation aux before begin blur can change click close command composition context copy cue cut dbl "
    "drag drop duration emptied end error focus form fullscreen got hash input invalid key language load lost message "
    "mouse offline online page paste pause play pointer popstate progress rate rejection repeat reset resize scroll "
    "search security seek select slot stalled storage submit suspend time toggle touch transition unhandled unload "
    "volume waiting webkit wheel";

bool is_letter(char byte) { return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z'; }

bool is_handler(std::string_view attribute) {
  static const std::vector<std::string_view> stems = split(event_stems, ' ');
  return attribute.starts_with("on") && std::ranges::all_of(attribute, is_letter) &&
         std::ranges::any_of(stems, [&](std::string_view stem) { return attribute.substr(2).starts_with(stem); });
}

struct Tag {
  std::string name;
  std::map<std::string, Span> attributes;  // the first of each name
  bool closes_itself = false;
};

class PageReader {
 public:
  explicit PageReader(std::string_view html) : html_(html) {}

  std::vector<PageScript> read() && {
    while (skip_past("<")) {
      const uint32_t start = at_ - 1;
      const std::string_view rest = html_.substr(at_);
      if (rest.starts_with("!--")) {
        skip_comment();
      } else if (foreign_depth_ > 0 && rest.starts_with("![CDATA[")) {
        skip_past("]]>");
      } else if (rest.size() > 1 && rest[0] == '/' && is_letter(rest[1])) {
        ++at_;
        if (const auto tag = take_tag(); tag && is_foreign(*tag) && foreign_depth_ > 0) --foreign_depth_;
      } else if (rest.starts_with('!') || rest.starts_with('?') || rest.starts_with('/')) {
        skip_past(">");
      } else if (const auto tag = !rest.empty() && is_letter(rest[0]) ? take_tag() : std::nullopt) {
        open(*tag, start);
      }
    }
    std::ranges::sort(scripts_, {}, [](const PageScript& script) { return script.span.start; });
    return std::move(scripts_);
  }

 private:
  static bool is_foreign(const Tag& tag) { return tag.name == "svg" || tag.name == "math"; }

  bool move_to(size_t place) { return (at_ = std::min(place, html_.size())) < html_.size(); }

  bool skip_past(std::string_view mark) { return move_to(html_.find(mark, at_)) && move_to(at_ + mark.size()); }

  // Its closing dashes may be those that opened it.
  void skip_comment() {
    const uint32_t inside = at_ + 3;
    for (++at_; move_to(html_.find("--", at_)); ++at_) {
      if (html_.substr(at_).starts_with("-->") || (at_ >= inside && html_.substr(at_).starts_with("--!>"))) return;
    }
  }

  Span take_value() {
    if (!move_to(html_.find_first_not_of(spaces, at_)) || html_[at_] != '=') return {at_, at_};
    if (!move_to(html_.find_first_not_of(spaces, at_ + 1))) return {at_, at_};
    const char quote = html_[at_];
    const bool is_quoted = quote == '"' || quote == '\'';
    const uint32_t start = at_ + (is_quoted ? 1 : 0);
    move_to(is_quoted ? html_.find(quote, start) : html_.find_first_of(" \t\n\f\r>", start));
    const Span value{start, at_};
    if (is_quoted) move_to(at_ + 1);
    return value;
  }

  std::string take_name(std::string_view ends) {
    const uint32_t start = at_;
    move_to(html_.find_first_of(ends, at_ + 1));
    return lowercase(html_.substr(start, at_ - start));
  }

  // Nothing if the page ends inside it.
  std::optional<Tag> take_tag() {
    Tag tag{take_name(name_ends)};
    for (uint32_t gap = at_; move_to(html_.find_first_not_of(" \t\n\f\r/", at_)); gap = at_) {
      if (html_[at_] == '>') {
        tag.closes_itself = at_ > gap && html_[at_ - 1] == '/';
        ++at_;
        return tag;
      }
      std::string name = take_name(" \t\n\f\r/>=");
      tag.attributes.emplace(std::move(name), take_value());
    }
    return std::nullopt;
  }

  bool is_at_tag(std::string_view opening) const {
    const size_t end = at_ + opening.size();
    return end < html_.size() && name_ends.contains(html_[end]) &&
           lowercase(html_.substr(at_, opening.size())) == opening;
  }

  // After `<!--`, a `<script` hides the next `</script`, as old pages that wrote scripts needed.
  void skip_script_text() {
    enum class State { plain, escaped, double_escaped } state = State::plain;
    for (; move_to(html_.find_first_of("<-", at_)); ++at_) {
      const std::string_view rest = html_.substr(at_);
      if (rest[0] == '-') {
        if (rest.starts_with("-->")) state = State::plain;
      } else if (is_at_tag("</script")) {
        if (state != State::double_escaped) return;
        state = State::escaped;
      } else if (state == State::plain && rest.starts_with("<!--")) {
        state = State::escaped;
      } else if (state == State::escaped && is_at_tag("<script")) {
        state = State::double_escaped;
      }
    }
  }

  std::optional<std::string_view> value_of(const Tag& tag, const std::string& attribute) const {
    const auto found = tag.attributes.find(attribute);
    if (found == tag.attributes.end()) return std::nullopt;
    return html_.substr(found->second.start, found->second.size());
  }

  std::string type_of(const Tag& script) const {
    const auto type = value_of(script, "type"), language = value_of(script, "language");
    if (type ? type->empty() : language.value_or("").empty()) return "text/javascript";
    return type ? lowercase(trimmed(*type)) : "text/" + lowercase(*language);
  }

  // SVG is written as XML, where code is often inside CDATA.
  Span without_cdata(Span code) const {
    const std::string_view text = trimmed(html_.substr(code.start, code.size()));
    if (foreign_depth_ == 0 || !text.starts_with("<![CDATA[") || !text.ends_with("]]>")) return code;
    const auto start = static_cast<uint32_t>(text.data() - html_.data());
    return {start + 9, static_cast<uint32_t>(start + text.size() - 3)};
  }

  void read_script(const Tag& tag, uint32_t start) {
    const uint32_t inside = at_;
    if (foreign_depth_ == 0 || !tag.closes_itself) skip_script_text();
    const std::string type = type_of(tag);
    if (type != "module" && std::ranges::count(split(script_types, ' '), type) == 0) return;
    auto source = value_of(tag, foreign_depth_ > 0 ? "href" : "src");
    if (!source && foreign_depth_ > 0) source = value_of(tag, "xlink:href");
    std::string url;
    for (std::string_view rest = trimmed(source.value_or("")); !rest.empty();) {
      url += rest.front();
      rest.remove_prefix(rest.starts_with("&amp;") ? 5 : 1);
    }
    if (source ? url.empty() : at_ == inside) return;
    scripts_.push_back({source ? Span{start, at_} : without_cdata({inside, at_}), url, type == "module"});
  }

  void open(const Tag& tag, uint32_t start) {
    static const std::vector<std::string_view> raw_text = split(raw_text_elements, ' ');
    for (const auto& [name, value] : tag.attributes) {
      if (value.size() != 0 && is_handler(name)) scripts_.push_back({value});
    }
    if (is_foreign(tag) && !tag.closes_itself) ++foreign_depth_;
    if (tag.name == "script") return read_script(tag, start);
    if (foreign_depth_ > 0) return;
    if (tag.name == "plaintext") move_to(html_.size());
    if (std::ranges::count(raw_text, tag.name) == 0) return;
    const std::string closing = "</" + tag.name;
    while (move_to(html_.find("</", at_)) && !is_at_tag(closing)) ++at_;
  }

  std::string_view html_;
  uint32_t at_ = 0;
  size_t foreign_depth_ = 0;  // of svg and math elements
  std::vector<PageScript> scripts_;
};

}  // namespace

std::vector<PageScript> scripts_in_page(std::string_view html) { return PageReader(html).read(); }

}  // namespace rea::javascript

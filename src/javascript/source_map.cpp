// Source maps, as ECMA-426 defines them. Nothing is fetched: a map is inside its script, or a file of the target.

#include "javascript/source_map.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/base64.h"
#include "base/error.h"
#include "base/json_list.h"
#include "base/text.h"
#include "domain/members.h"
#include "javascript/lines.h"

namespace rea::javascript {
namespace {

using Segment = SourceMap::Segment;

[[noreturn]] void fail(std::string problem) { throw Error(ErrorCode::unsupported_target, std::move(problem)); }

std::string data_in(std::string_view url) {
  const size_t comma = url.find(',');
  if (comma == std::string_view::npos) fail("its URL has no data");
  std::string data = decoded_name(url.substr(comma + 1));
  if (!lowercase(url.substr(0, comma)).ends_with(";base64")) return data;
  data.resize(std::min(data.find('='), data.size()));
  if (std::ranges::any_of(data, [](char letter) { return base64_digit(letter) < 0; })) fail("its URL is not base 64");
  return from_base64(data);
}

// Only the comments that end a script count: the same words before them may be in a string.
std::string_view named_url(std::string_view text) {
  constexpr std::string_view key = "sourceMappingURL=";
  while (!(text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1)).empty()) {
    const std::string_view line = trimmed(text.substr(text.rfind('\n') + 1));
    if (const size_t at = line.rfind(key); at != std::string_view::npos) {
      const std::string_view opening = line.substr(0, line.substr(0, at).find_last_not_of(" \t") + 1);
      std::string_view url = line.substr(at + key.size());
      if (url.ends_with("*/")) url = trimmed(url.substr(0, url.size() - 2));
      const bool is_comment = std::ranges::any_of(std::array{"//#", "//@", "/*#", "/*@"},
                                                  [&](const char* mark) { return opening.ends_with(mark); });
      if (is_comment && !url.contains('"') && !url.contains('\'') && !url.contains('`')) return url;
    }
    if (!line.starts_with("//") && !(line.starts_with("/*") && line.find("*/") == line.size() - 2)) break;
    text = text.substr(0, line.data() - text.data());
  }
  return {};
}

// Without what only says where the map or the bundler stood: "webpack://app/./src/a.js" and "../src/a.js" are alike.
std::string source_name(std::string_view root, std::string_view source) {
  const bool stands_alone = root.empty() || source.contains("://");
  const std::string whole =
      stands_alone ? std::string(source) : fmt::format("{}{}{}", root, root.ends_with('/') ? "" : "/", source);
  std::string_view name = whole;
  if (name.starts_with("webpack://")) {
    name.remove_prefix(10);
    name.remove_prefix(name.find('/', name.starts_with('@') ? name.find('/') + 1 : 0) + 1);
  }
  while (name.starts_with("./") || name.starts_with("../")) name.remove_prefix(name.find('/') + 1);
  return name.empty() ? "(unnamed)" : valid_utf8(name);
}

int64_t take_number(std::string_view& mappings) {
  uint64_t bits = 0;
  for (int shift = 0; shift < 35 && !mappings.empty() && base64_digit(mappings.front()) >= 0; shift += 5) {
    const uint64_t digit = base64_digit(mappings.front());
    mappings.remove_prefix(1);
    bits |= (digit & 31) << shift;
    if (digit < 32) return static_cast<int64_t>(bits >> 1) * ((bits & 1) != 0 ? -1 : 1);
  }
  fail("its mappings hold what is no number");
}

std::optional<uint32_t> number_of(const Json& json) {
  return json.is_int64() && std::in_range<uint32_t>(json.get_int64()) ? std::optional<uint32_t>(json.get_int64())
                                                                      : std::nullopt;
}

class MapReader {
 public:
  explicit MapReader(std::string_view script) : lines_(script) {}

  std::unique_ptr<SourceMap> read(std::string_view text) && {
    if (text.starts_with("\ufeff")) text.remove_prefix(3);
    if (text.starts_with(")]}")) text.remove_prefix(std::min(text.find('\n'), text.size()));
    add(parse_json(text, "it"), {});
    // A map of another build would give wrong names.
    if (outside_ > map_->segments.size() / 20) fail("it was made for another text");
    if (!std::ranges::is_sorted(map_->segments, {}, &Segment::offset))
      std::ranges::stable_sort(map_->segments, {}, &Segment::offset);
    return std::move(map_);
  }

 private:
  struct Start {
    int64_t line = 0, column = 0;
  };

  void add(const Json& map, Start start) {
    const Json &sections = member(map, "sections"), &mappings = member(map, "mappings");
    if (const auto version = number_of(member(map, "version")); version && version != 3)
      fail(fmt::format("it is of version {}", *version));
    if (sections.is_array()) return add_sections(rows_of(sections), start);
    if (!mappings.is_string()) fail("it has no mappings");
    const size_t first_source = map_->sources.size(), first_name = map_->names.size();
    add_sources(map);
    for (const Json& name : rows_of(member(map, "names"))) map_->names.emplace_back(text_of(name));
    add_mappings(text_of(mappings), start, first_source, first_name);
  }

  void add_sections(std::span<const Json> sections, Start outer) {
    for (const Json& section : sections) {
      const Json& offset = member(section, "offset");
      const auto line = number_of(member(offset, "line")), column = number_of(member(offset, "column"));
      if (!line || !column) fail("a section has no offset");
      const Start start{outer.line + *line, (line == 0 ? outer.column : 0) + *column};
      if (const auto at = offset_of(start)) map_->segments.push_back({*at, Segment::none, 0, 0, Segment::none});
      add(member(section, "map"), start);
    }
  }

  void add_sources(const Json& map) {
    const std::span<const Json> names = rows_of(member(map, "sources")), texts = rows_of(member(map, "sourcesContent"));
    const size_t first = map_->sources.size();
    for (size_t number = 0; number < names.size(); ++number) {
      map_->sources.push_back({source_name(text_of(member(map, "sourceRoot")), text_of(names[number]))});
      if (number < texts.size() && texts[number].is_string()) map_->sources.back().content = text_of(texts[number]);
    }
    const Json& ignored = member(map, "ignoreList");
    for (const Json& entry : rows_of(ignored.is_null() ? member(map, "x_google_ignoreList") : ignored)) {
      if (const auto number = number_of(entry); number && *number < names.size())
        map_->sources[first + *number].is_ignored = true;
    }
  }

  std::optional<uint32_t> offset_of(Start place) const {
    if (!std::in_range<uint32_t>(place.line) || !std::in_range<uint32_t>(place.column)) return std::nullopt;
    return lines_.offset_of({static_cast<uint32_t>(place.line), static_cast<uint32_t>(place.column)});
  }

  // Each number is a change from the last of its kind: column, source, its line, its column, name.
  void add_mappings(std::string_view mappings, Start start, size_t first_source, size_t first_name) {
    std::array<int64_t, 5> now{start.column};
    const auto index = [](int64_t number, size_t first, size_t end) {
      return number >= 0 && first + number < end ? static_cast<uint32_t>(first + number) : Segment::none;
    };
    for (int64_t line = start.line; !mappings.empty();) {
      size_t count = 0;
      while (!mappings.empty() && mappings.front() != ',' && mappings.front() != ';') {
        if (count == now.size()) fail("a segment has more than five numbers");
        now[count++] += take_number(mappings);
      }
      if (const auto offset = count != 0 ? offset_of({line, now[0]}) : std::nullopt) {
        const bool has_source = count >= 4 && std::in_range<int32_t>(now[2] | now[3]) && (now[2] | now[3]) >= 0;
        if (has_source && index(now[1], first_source, map_->sources.size()) == Segment::none)
          fail("a segment names a source that is not listed");
        map_->segments.push_back({*offset,
                                  has_source ? index(now[1], first_source, map_->sources.size()) : Segment::none,
                                  static_cast<uint32_t>(now[2]), static_cast<uint32_t>(now[3]),
                                  count == 5 ? index(now[4], first_name, map_->names.size()) : Segment::none});
      } else if (count != 0) {
        ++outside_;
      }
      if (mappings.starts_with(';')) ++line, now[0] = 0;
      if (!mappings.empty()) mappings.remove_prefix(1);
    }
  }

  Lines lines_;
  std::unique_ptr<SourceMap> map_ = std::make_unique<SourceMap>();
  size_t outside_ = 0;  // segments at places that the script does not have
};

const SourceFile* map_file(const Sources& sources, const SourceFile& script, std::string_view url) {
  const std::string path = path_of(script);
  if (!url.empty() && !url.contains("//")) {
    const std::filesystem::path named = decoded_name(url.substr(0, url.find_first_of("?#")));
    const SourceFile* file =
        sources.find((std::filesystem::path(path).parent_path() / named).lexically_normal().native());
    if (file != nullptr) return file;
  }
  return sources.find(path + ".map");
}

}  // namespace

std::unique_ptr<SourceMap> SourceMap::of(const Sources& sources, const SourceFile& script,
                                         std::vector<std::string>& gaps) {
  if (script.role != FileRole::script) return nullptr;
  const std::string_view url = named_url(script.text);
  const bool is_inline = url.starts_with("data:");
  const SourceFile* file = is_inline ? nullptr : map_file(sources, script, url);
  if (url.empty() && file == nullptr) return nullptr;
  try {
    if (is_inline) return MapReader(script.text).read(data_in(url));
    if (file == nullptr) {
      fail(shortened(url, 100) + (url.contains("//")    ? " is remote, and nothing is fetched"
                                  : script.name.empty() ? " is another file: give their folder as the target"
                                                        : " is missing"));
    }
    if (file->role == FileRole::unread) fail(file->problem);
    return MapReader(script.text).read(file->text);
  } catch (const Error& error) {
    gaps.push_back(fmt::format("the source map{}{} is not used: {}", script.name.empty() ? "" : " of ", script.name,
                               error.message()));
    return nullptr;
  }
}

const Segment* SourceMap::segment_at(uint32_t offset) const {
  const auto after = std::ranges::upper_bound(segments, offset, {}, &Segment::offset);
  return after != segments.begin() && std::prev(after)->source != Segment::none ? &*std::prev(after) : nullptr;
}

std::optional<std::string> SourceMap::name_at(uint32_t offset) const {
  // An expression and the name that it starts with may each have a segment there.
  for (const Segment& segment : std::ranges::equal_range(segments, offset, {}, &Segment::offset)) {
    if (segment.name != Segment::none && !names[segment.name].empty()) return names[segment.name];
  }
  return std::nullopt;
}

}  // namespace rea::javascript

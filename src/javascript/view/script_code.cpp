#include "javascript/view/script_code.h"

#include <fmt/core.h>

#include <set>

#include "base/error.h"
#include "base/reflect.h"
#include "base/text.h"
#include "domain/members.h"
#include "javascript/outline.h"
#include "javascript/view/shape.h"

namespace rea::javascript {
namespace {

// Lines and columns from zero.
struct Position {
  std::string_view name;
  uint32_t line;
  std::optional<uint32_t> column;
};

std::optional<Position> read_position(std::string_view text) {
  std::vector<uint32_t> numbers;
  while (numbers.size() < 2) {
    const size_t start = text.rfind(':') + 1;
    const std::optional<uint64_t> number = parse_unsigned(text.substr(start), 10);
    if (!number || number == 0 || number > UINT32_MAX) break;
    numbers.push_back(*number - 1);
    text = text.substr(0, std::max<size_t>(start, 1) - 1);
  }
  if (numbers.empty()) return std::nullopt;
  return Position{text, numbers.back(), numbers.size() == 2 ? std::optional(numbers[0]) : std::nullopt};
}

// The name that is `wanted`, or else the only one that ends with it. Throws `ambiguous` for several.
std::optional<std::string_view> full_name(const std::set<std::string_view>& names, std::string_view wanted) {
  constexpr size_t most_listed = 12;
  if (const auto exact = names.find(wanted); exact != names.end()) return *exact;
  std::vector<std::string_view> found;
  for (const std::string_view name : names) {
    if (!name.ends_with(wanted)) continue;
    const char before = name[name.size() - wanted.size() - 1];
    if (wanted.empty() || before == '/' || before == '!') found.push_back(name);
  }
  if (found.size() <= 1) return found.empty() ? std::nullopt : std::optional(found[0]);
  throw Error(ErrorCode::ambiguous, fmt::format("{} could be any of {} files", in_quotes(wanted), found.size()),
              "Give more of its path.")
      .with("candidates",
            JsonArray(found.begin(),
                      found.begin() + std::ssize(std::span(found).first(std::min(found.size(), most_listed)))));
}

const SourceFile* script_named(const Sources& sources, std::string_view wanted) {
  std::set<std::string_view> names;
  for (const SourceFile& file : sources.files()) {
    if (file.has_code()) names.insert(file.name);
  }
  const auto name = full_name(names, wanted);
  return name ? &*std::ranges::find(sources.files(), *name, &SourceFile::name) : nullptr;
}

// Before the name of an original source that has its script's name.
constexpr std::string_view original_mark = "source:";

struct Original {
  const SourceFile* script;
  const SourceMap* map;
  uint32_t source;
};

// Each script that was made from the source.
std::vector<Original> originals_named(const Files& files, std::string_view wanted) {
  while (wanted.starts_with("./") || wanted.starts_with("../")) wanted.remove_prefix(wanted.find('/') + 1);
  std::vector<Original> all;
  std::set<std::string_view> names;
  for (const SourceFile& file : files.sources().files()) {
    const SourceMap* map = files.map(file);
    for (uint32_t source = 0; map != nullptr && source < map->sources.size(); ++source) {
      all.push_back({&file, map, source});
      names.insert(map->sources[source].name);
    }
  }
  const auto name = wanted.empty() ? std::nullopt : full_name(names, wanted);
  std::erase_if(all, [&](const Original& one) { return one.map->sources[one.source].name != name; });
  return all;
}

std::optional<Address> address_in(const SourceFile& file, const Lines& lines, const Position& position) {
  const std::optional<uint32_t> offset = lines.offset_of({position.line, position.column.value_or(0)});
  if (!offset) return std::nullopt;
  const size_t code = position.column ? *offset : file.text.find_first_not_of(" \t", *offset);
  return file.base + std::min(code, file.text.size());
}

// The nearest segment at or before the column, or else the line's first.
std::optional<Address> address_in(const Original& original, const Position& position) {
  std::optional<std::pair<uint64_t, uint32_t>> best;
  const uint32_t column = position.column.value_or(0);
  for (const SourceMap::Segment& segment : original.map->segments) {
    if (segment.source != original.source || segment.line != position.line) continue;
    const uint64_t distance =
        segment.column <= column ? column - segment.column : uint64_t{UINT32_MAX} + segment.column;
    if (!best || distance < best->first) best = {distance, segment.offset};
  }
  return best ? std::optional(original.script->base + best->second) : std::nullopt;
}

}  // namespace

std::optional<SourcePosition> ScriptCode::position_of(Address address) const {
  const SourceFile* file = files_.sources().file_at(address);
  if (file == nullptr) return std::nullopt;
  if (address >= file->top_level()) return SourcePosition{file->name};
  const Lines& lines = files_.lines(*file);
  const uint32_t offset = address - file->base;
  const Lines::Place place = lines.place_of(offset);
  SourcePosition position{file->name, place.line + 1, place.column + 1};
  const SourceMap* map = files_.map(*file);
  const SourceMap::Segment* segment = map != nullptr ? map->segment_at(offset) : nullptr;
  if (segment != nullptr && segment->offset >= lines.start_of(place.line))
    position.original = fmt::format(
        "{}{}:{}:{}", base_name(map->sources[segment->source].name) == base_name(file->name) ? original_mark : "",
        map->sources[segment->source].name, segment->line + 1, segment->column + 1);
  return position;
}

std::optional<Address> ScriptCode::address_of(std::string_view text) const {
  const bool is_original = text.starts_with(original_mark);
  const std::optional<Position> position = read_position(text.substr(is_original ? original_mark.size() : 0));
  if (!position) return std::nullopt;
  if (const SourceFile* file = is_original ? nullptr : script_named(files_.sources(), position->name))
    return address_in(*file, files_.lines(*file), *position);
  for (const Original& original : originals_named(files_, position->name)) {
    if (const auto address = address_in(original, *position)) return address;
  }
  return std::nullopt;
}

FunctionShape ScriptCode::shape(const CodeIndex& index, const CodeIndex::Function& function) const {
  return shape_of(files_, index, function);
}

ApplicationFacts ScriptCode::application(const CodeIndex& index) const {
  return from_json<ApplicationFacts>(parse_json(Outline::of(index.provider_data()).application, "the outline"));
}

std::optional<std::string> ScriptCode::embedded_source(std::string_view name) const {
  for (const Original& original : originals_named(files_, name)) {
    if (const auto& content = original.map->sources[original.source].content) return content;
  }
  return std::nullopt;
}

}  // namespace rea::javascript

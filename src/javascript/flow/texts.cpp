#include "javascript/flow/texts.h"

#include "javascript/resolution.h"

namespace rea::javascript {
namespace {

constexpr size_t longest_text = 500, most_parts = 32;

std::string up_to_last_slash(const std::string& path) {
  return path.substr(0, std::max<size_t>(path.rfind('/') + 1, 1));
}

std::string appended(Joining how, const std::string& start, const std::string& part) {
  if (how == Joining::concatenation) return start.ends_with(hole) && part == hole ? start : start + part;
  if (how == Joining::url) {
    if (start.contains("://")) return start;
    if (part.starts_with('/')) return joined_path(up_to_last_slash(part), start);
    const size_t host = part.find("://"), path = host == std::string::npos ? host : part.find('/', host + 3);
    if (start.starts_with('/')) return part.substr(0, path) + start;
    return (path == std::string::npos ? part + '/' : up_to_last_slash(part)) + start;
  }
  if (how == Joining::resolved_path && part.starts_with('/')) return part;
  return start.starts_with('/') ? joined_path(start, "./" + part) : start + '/' + part;
}

}  // namespace

Cell TextJoiner::join(Joining how, std::vector<Cell> parts) {
  if (parts.empty()) return Cell::none;
  if (parts.size() > most_parts) return heap_.many();
  const Join& join = joins_.emplace_back(Join{how, false, heap_.open_cell(), std::move(parts)});
  for (const Cell part : join.parts) {
    heap_.watch(part, [this, &join, part](Value value) {
      // A part that has no text at all becomes a hole instead.
      if (value.sort == Sort::many || (value.sort == Sort::unknown && !heap_.texts(part).empty()))
        heap_.add(join.result, value);
      if (heap_.atom_of(value)) update(join);
    });
  }
  return join.result;
}

void TextJoiner::update(const Join& join) {
  if (heap_.values(join.result).size() > Cells::capacity) return;
  std::vector<std::string> texts;
  for (const Cell part : join.parts) {
    --heap_.steps_left;
    std::vector<std::string> options = heap_.texts(part), longer;
    if (options.empty() && !join.allows_holes) return;
    const auto is_external = [](Value value) { return value.sort == Sort::external; };
    if (options.empty() || std::ranges::any_of(heap_.values(part), is_external)) options.emplace_back(hole);
    for (const std::string& start : texts) {
      for (const std::string& option : options) longer.push_back(appended(join.how, start, option));
    }
    texts = texts.empty() ? std::move(options) : std::move(longer);
    const auto is_long = [](const std::string& text) { return text.size() > longest_text; };
    if (texts.size() > Cells::capacity || std::ranges::any_of(texts, is_long))
      return heap_.add(join.result, {Sort::many});
  }
  for (const std::string& text : texts) {
    if (text != hole)
      heap_.add(join.result, heap_.text(join.how == Joining::folder ? joined_path(up_to_last_slash(text), ".") : text));
  }
}

bool TextJoiner::fill_next_hole() {
  for (; filled_ < joins_.size(); ++filled_) {
    Join& join = joins_[filled_];
    const auto has_text = [&](Cell part) { return !heap_.texts(part).empty(); };
    if (join.allows_holes || has_text(join.result) || std::ranges::none_of(join.parts, has_text)) continue;
    join.allows_holes = true;
    update(join);
    return true;
  }
  return false;
}

}  // namespace rea::javascript

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "setup/edit/json_outline.h"

namespace rea::setup {
namespace {

// How the text around a new value is laid out. With no `step`, it is all on one line.
struct Layout {
  std::string_view line_end, step;
  std::string indent;

  Layout deeper() const { return {line_end, step, indent + std::string(step)}; }
  std::string new_line() const { return step.empty() ? "" : std::string(line_end) + indent; }
};

std::string rendered(const Json& value, const Layout& layout) {
  std::vector<std::string> parts;
  if (const JsonArray* list = value.if_array()) {
    for (const Json& element : *list) parts.push_back(rendered(element, layout));
    return '[' + joined(parts, ", ") + ']';
  }
  if (!value.is_object() || value.get_object().empty()) return json_text(value);
  const Layout inner = layout.deeper();
  for (const auto& [key, element] : value.get_object())
    parts.push_back(fmt::format("{}{}: {}", inner.new_line(), json_text(Json(key)), rendered(element, inner)));
  return '{' + joined(parts, layout.step.empty() ? ", " : ",") + layout.new_line() + '}';
}

// For a member of `object`.
Layout layout_in(std::string_view text, const JsonOutline& root, const JsonOutline& object) {
  const auto is_spread = [&](const JsonOutline& outline) {
    return outline.members.empty() ? end_of_line(text, outline.begin) < outline.end
                                   : starts_line(text, outline.members.back().begin);
  };
  Layout layout{line_end_of(text)};
  if (!is_spread(object) && !(object.members.empty() && (root.members.empty() || is_spread(root)))) return layout;
  if (!root.members.empty()) layout.step = indentation(text, root.members.back().begin);
  if (layout.step.empty()) layout.step = "  ";
  layout.indent = indentation(text, object.members.empty() ? object.begin : object.members.back().begin);
  return object.members.empty() ? layout.deeper() : layout;
}

// Clients differ on which of two members of one name counts.
std::optional<size_t> index_of(std::string_view text, const JsonOutline& outline, const std::string& key) {
  const auto first = std::ranges::find(outline.keys, key);
  if (first == outline.keys.end()) return std::nullopt;
  if (const auto second = std::find(first + 1, outline.keys.end(), key); second != outline.keys.end())
    throw SyntaxError(line_number(text, outline.members[second - outline.keys.begin()].begin),
                      in_quotes(key) + " is there twice");
  return first - outline.keys.begin();
}

const JsonOutline& descend(std::string_view text, const JsonOutline& outline, std::span<const std::string> keys) {
  return keys.empty() ? outline
                      : descend(text, outline.values[index_of(text, outline, keys[0]).value()], keys.subspan(1));
}

size_t line_of(std::string_view text, const Keys& keys) {
  const JsonOutline root = read_json(text).outline.value();
  return line_number(text, descend(text, root, keys).begin);
}

std::string assign(std::string_view text, const Keys& keys, const Json& value) {
  const std::optional<JsonOutline> root = read_json(text).outline;
  if (!root) {
    const bool ends_a_line = text.empty() || text.ends_with(line_end_of(text));
    return assign(fmt::format("{0}{1}{{}}{2}", text, ends_a_line ? "" : line_end_of(text), line_end_of(text)), keys,
                  value);
  }
  const JsonOutline& parent = descend(text, *root, std::span(keys).first(keys.size() - 1));
  const Layout layout = layout_in(text, *root, parent);
  if (const auto index = index_of(text, parent, keys.back()))
    return spliced(text, parent.values[*index], rendered(value, layout));
  return with_member(text, parent, parent.members, json_text(Json(keys.back())) + ": " + rendered(value, layout),
                     layout.step.empty() ? std::nullopt : std::optional<std::string_view>(layout.indent));
}

std::string erase(std::string_view text, const Keys& keys) {
  const JsonOutline root = read_json(text).outline.value();
  const JsonOutline& parent = descend(text, root, std::span(keys).first(keys.size() - 1));
  return without_member(text, parent, parent.members, index_of(text, parent, keys.back()).value());
}

}  // namespace

const Syntax json_syntax{[](std::string_view text) { return read_json(text).value; }, line_of, assign, erase, '/'};

}  // namespace rea::setup

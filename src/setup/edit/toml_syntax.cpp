#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "setup/edit/toml_outline.h"

namespace rea::setup {
namespace {

using Statements = std::vector<TomlStatement>;
using KeySpan = std::span<const std::string>;

// [mcp_servers.rea] gets a header, and what lies in it is written inline.
constexpr size_t deepest_header = 2;

bool starts_with(KeySpan keys, KeySpan start) {
  return keys.size() >= start.size() && std::ranges::equal(keys.first(start.size()), start);
}

std::string quoted(std::string_view text) {
  std::string spelling;
  for (const char sign : text) {
    if (sign == '"' || sign == '\\') spelling += '\\';
    spelling += static_cast<uint8_t>(sign) < ' ' || sign == 0x7f ? fmt::format("\\u{:04x}", +sign) : std::string{sign};
  }
  return '"' + spelling + '"';
}

std::string dotted(KeySpan keys) {
  const auto is_bare = [](unsigned char sign) { return std::isalnum(sign) != 0 || sign == '_' || sign == '-'; };
  Keys spellings;
  for (const std::string& key : keys)
    spellings.push_back(!key.empty() && std::ranges::all_of(key, is_bare) ? key : quoted(std::string_view(key)));
  return joined(spellings, ".");
}

std::string pair_text(KeySpan keys, const Json& value);

std::string rendered(const Json& value) {
  std::vector<std::string> parts;
  if (const JsonArray* list = value.if_array()) {
    std::ranges::transform(*list, std::back_inserter(parts), rendered);
    return '[' + joined(parts, ", ") + ']';
  }
  if (const JsonObject* table = value.if_object()) {
    for (const auto& [key, element] : *table) parts.push_back(pair_text(Keys{key}, element));
    return parts.empty() ? "{}" : "{ " + joined(parts, ", ") + " }";
  }
  return value.is_string() ? quoted(text_of(value)) : json_text(value);
}

std::string pair_text(KeySpan keys, const Json& value) { return dotted(keys) + " = " + rendered(value); }

std::string with_table(std::string_view text, Keys keys, const JsonObject& table) {
  if (keys.size() < deepest_header && table.size() == 1 && table.begin()->value().is_object()) {
    keys.emplace_back(table.begin()->key());
    return with_table(text, keys, table.begin()->value().get_object());
  }
  const std::string_view line_end = line_end_of(text);
  std::vector<std::string> lines{'[' + dotted(keys) + ']'};
  for (const auto& [key, value] : table) lines.push_back(pair_text(Keys{key}, value));
  const std::string block = joined(lines, line_end);
  if (text.empty()) return block + std::string(line_end);
  return text.ends_with('\n') ? fmt::format("{0}{1}{2}{1}", text, line_end, block)
                              : fmt::format("{0}{1}{1}{2}", text, line_end, block);
}

std::string with_line_after(std::string_view text, const TomlStatement& statement, std::string_view line) {
  const size_t at = end_of_line(text, statement.end);
  return spliced(text, {at, at}, fmt::format("{}{}{}", line_end_of(text), indentation(text, statement.begin), line));
}

// The innermost inline table that the keys lead into.
const TomlStatement* inline_table_of(const Statements& statements, KeySpan keys) {
  for (const TomlStatement& statement : statements) {
    if (!statement.value || statement.keys.size() >= keys.size() || !starts_with(keys, statement.keys)) continue;
    const TomlStatement* inner = inline_table_of(statement.pairs, keys);
    return inner != nullptr ? inner : &statement;
  }
  return nullptr;
}

// The statements that spell out one value, in the list that holds them.
struct Mentions {
  Mentions(std::string_view text, const Keys& keys)
      : outline(outline_toml(text)), table(inline_table_of(outline, keys)) {
    for (size_t index = 0; index < siblings().size(); ++index) {
      if (starts_with(siblings()[index].keys, keys)) indexes.push_back(index);
    }
  }

  const Statements& siblings() const { return table != nullptr ? table->pairs : outline; }
  std::vector<Member> members() const { return {siblings().begin(), siblings().end()}; }

  const Statements outline;
  const TomlStatement* const table;
  std::vector<size_t> indexes;
};

size_t line_of(std::string_view text, const Keys& keys) {
  const Mentions mentions(text, keys);
  return line_number(text, mentions.siblings()[mentions.indexes.at(0)].begin);
}

std::string erase(std::string_view text, const Keys& keys) {
  const Mentions mentions(text, keys);
  if (mentions.indexes.empty()) return std::string(text);
  const size_t last = mentions.indexes.back();
  if (mentions.table != nullptr)
    return erase(without_member(text, *mentions.table->value, mentions.members(), last), keys);

  const TomlStatement& statement = mentions.outline[last];
  Span span = statement;
  // A header goes with the empty line that sets it off.
  const std::string_view before = text.substr(0, span.begin), line_end = line_end_of(text);
  if (!statement.value && before.ends_with(fmt::format("{0}{0}", line_end))) span.begin -= line_end.size();
  return erase(without_lines(text, span), keys);
}

std::string assign(std::string_view text, const Keys& keys, const Json& value) {
  const Mentions mentions(text, keys);
  if (!mentions.indexes.empty()) {
    const TomlStatement& first = mentions.siblings()[mentions.indexes[0]];
    if (first.value && first.keys == keys) return spliced(text, *first.value, rendered(value));
    return assign(erase(text, keys), keys, value);
  }
  if (const TomlStatement* table = mentions.table)
    return with_member(text, *table->value, mentions.members(),
                       pair_text(KeySpan(keys).subspan(table->keys.size()), value), std::nullopt);
  if (value.is_object() && keys.size() <= deepest_header) return with_table(text, keys, value.get_object());

  const Keys parent(keys.begin(), keys.end() - 1);
  const auto neighbour = std::find_if(mentions.outline.rbegin(), mentions.outline.rend(), [&](const auto& statement) {
    return statement.value ? statement.scope <= parent.size() && starts_with(statement.keys, parent)
                           : statement.keys == parent;
  });
  if (neighbour != mentions.outline.rend()) {
    const size_t scope = neighbour->value ? neighbour->scope : parent.size();
    return with_line_after(text, *neighbour, pair_text(KeySpan(keys).subspan(scope), value));
  }
  if (parent.empty()) return fmt::format("{}{}{}", pair_text(keys, value), line_end_of(text), text);
  return with_table(text, parent, {{keys.back(), value}});
}

}  // namespace

const Syntax toml_syntax{read_toml, line_of, assign, erase, '#'};

}  // namespace rea::setup

// Many languages nearly parse as JavaScript, and a sample that ends inside a function is one large error. So the
// size of the errors tells little. What counts is constructs that parse whole, against lines that no script has.

#include "javascript/recognition.h"

#include <algorithm>
#include <set>

#include "base/saved_text.h"
#include "base/text.h"
#include "domain/patterns.h"
#include "javascript/sources.h"
#include "javascript/syntax.h"

namespace rea::javascript {
namespace {

constexpr size_t longest_header = 1 << 20, long_sample = 8 << 10, short_sample = 512;

std::string start_of(Bytes bytes, size_t size) { return saved_text(std::string(as_text(bytes).substr(0, size))); }

std::string_view after_comments(std::string_view text) {
  for (text = trimmed(text); text.starts_with("//") || text.starts_with("/*");) {
    const std::string_view close = text.starts_with("//") ? "\n" : "*/";
    const size_t end = text.find(close, 2);
    text = end == std::string_view::npos ? "" : trimmed(text.substr(end + close.size()));
  }
  return text;
}

bool opens_as_script(std::string_view code) {
  static const TextPattern opening(
      R"(^(?:(?:var|let|const)\s+[\w$]+\s*[=,;]|(?:async\s+)?function[\s*]*[\w$]*\s*\(|["']use \w+["'])"
      R"(|[!(;+~]+\s*(?:async\s*)?(?:function\b|\([\w$, ]*\)\s*=>)|export\s*(?:default|const|function|class|\{))"
      R"(|(?:define|require)\(\s*["'\[f]|import\s*[{*]|\(?(?:module|exports|window|self|globalThis)[.\[]\S+\s*=))",
      true);
  return opening.find(code.substr(0, short_sample)).has_value();
}

bool is_sound(const Syntax& syntax, const Node& node) {
  return std::ranges::none_of(syntax.errors,
                              [&](Span error) { return node.start <= error.start && error.end <= node.end; });
}

bool is_peculiar_to_scripts(const Node& node) {
  return (node.is_function() && node.kind != Kind::method) || node.kind == Kind::declaration ||
         node.kind == Kind::export_statement || node.kind == Kind::import_statement || node.is_class();
}

// Those with two words side by side, as in `int main`, `def run` and prose, or that start as a # comment does.
size_t count_foreign_lines(const Syntax& syntax) {
  std::set<size_t> lines;
  const Node* word = nullptr;
  for (const Node& node : syntax.nodes) {
    if (node.kind != Kind::identifier && node.kind != Kind::property && node.kind != Kind::shorthand) continue;
    const size_t line = syntax.text.rfind('\n', node.start) + 1;
    const std::string_view gap =
        word != nullptr && word->end < node.start ? syntax.text_of({word->end, node.start}) : "";
    const bool is_directive = syntax.text[line] == '#';
    if (is_directive || (!gap.empty() && gap.find_first_not_of(" \t") == std::string_view::npos)) lines.insert(line);
    word = &node;
  }
  return lines.size();
}

bool reads_as_script(std::string_view code, Dialect dialect, bool has_opening) {
  const Syntax syntax = parse(code, dialect);
  const auto is_telling = [&](const Node& node) { return is_peculiar_to_scripts(node) && is_sound(syntax, node); };
  const size_t telling = std::ranges::count_if(syntax.nodes, is_telling) + (has_opening ? 1 : 0);
  const bool has_call = std::ranges::count(syntax.nodes, Kind::arguments, &Node::kind) != 0;
  if (syntax.errors.empty()) return telling != 0 || has_call;
  const size_t foreign = count_foreign_lines(syntax), lines = std::ranges::count(code, '\n');
  return telling != 0 && foreign <= telling && foreign <= 1 + lines / 12;
}

}  // namespace

bool is_bytecode(Bytes bytes) {
  // The magic number is 0xc0de0000, with the size of a table in its lower half.
  constexpr size_t shortest_header = 24;
  return bytes.size() > shortest_header && bytes[2] == 0xde && bytes[3] == 0xc0 && !is_text(bytes);
}

bool is_text(Bytes bytes) {
  const std::string start = start_of(bytes, 1024);
  const auto is_control = [](uint8_t byte) { return byte < '\t' || (byte > '\r' && byte < ' '); };
  return static_cast<size_t>(std::ranges::count_if(start, is_control)) <= start.size() / 20;
}

bool has_runtime_line(Bytes bytes) {
  if (!as_text(bytes).starts_with("#!")) return false;
  static const TextPattern line(R"(^#![^\n]*[/ ](?:node|nodejs|electron|deno|bun|ts-node|tsx)(?:\s|$))", true);
  return line.find(as_text(bytes).substr(0, short_sample)).has_value();
}

bool has_script_element(Bytes page) { return lowercase(start_of(page, page.size())).contains("<script"); }

bool is_markup(std::string_view text) { return trimmed(text).starts_with('<'); }

bool is_source(Bytes bytes) {
  if (as_text(bytes).starts_with(pack_magic)) return true;
  if (!is_text(bytes)) return false;
  const std::string start = start_of(bytes, longest_header);
  if (start.starts_with("#!")) return has_runtime_line(as_bytes(start));
  if (is_markup(start)) return has_script_element(bytes);
  const std::string_view code = after_comments(start);
  const bool has_opening = opens_as_script(code);
  // The long sample may end inside a string, whose words then look like prose.
  return (has_opening && reads_as_script(code.substr(0, short_sample), Dialect::javascript, true)) ||
         std::ranges::any_of(std::array{Dialect::javascript, Dialect::typescript, Dialect::tsx}, [&](Dialect dialect) {
           return reads_as_script(code.substr(0, long_sample), dialect, has_opening);
         });
}

}  // namespace rea::javascript

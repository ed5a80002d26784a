#include <fmt/core.h>

#include "base/text.h"
#include "report/write/escaping.h"
#include "report/write/writers.h"

namespace rea::report {
namespace {

std::string line_markdown(const Line& line, bool is_in_table = false) {
  std::string text;
  for (const Span& span : line) {
    std::string part = span.kind == Span::Kind::code ? markdown_code(span.text, is_in_table) : markdown_text(span.text);
    if (span.kind == Span::Kind::badge) part = fmt::format(" **{}**{}", part, &span == &line.back() ? "" : " ·");
    // Two runs of backticks that touched would be read as one.
    if (text.ends_with('`') && part.starts_with('`')) text += ' ';
    text += span.anchor.empty() ? part : fmt::format("[{}](#{})", part, span.anchor);
  }
  return std::string(trimmed(text));
}

std::string block_markdown(const Paragraph& paragraph) { return line_markdown(paragraph.line) + "\n\n"; }

std::string block_markdown(const Quotation& quotation) {
  return fmt::format("> {}\n>\n> {}\n\n", markdown_code(single_spaced(quotation.text), false),
                     line_markdown(quotation.source));
}

std::string block_markdown(const Table& table) {
  std::string text = table.caption.empty() ? "|" : markdown_text(table.caption) + ":\n\n|", rule = "|";
  for (const std::string& column : table.columns.empty() ? std::vector<std::string>(2) : table.columns) {
    text += fmt::format(" {} |", markdown_text(column));
    rule += "---|";
  }
  text += '\n' + rule + '\n';
  for (const Table::Row& row : table.rows) {
    text += row.is_marked ? "| ▶" : "|";
    for (const Line& cell : row.cells) text += fmt::format(" {} |", line_markdown(cell, true));
    text += '\n';
  }
  return text + '\n';
}

std::string fence(std::string_view language, std::span<const CodeLine> lines, std::string_view mark) {
  std::string text;
  for (const CodeLine& line : lines) {
    if (language == "asm") text += hex(line.addresses.at(0)) + "  ";
    text += escaped(line.text).append(line.is_marked ? mark : "") + '\n';
  }
  return lines.empty() ? "" : markdown_fence(language, text);
}

std::string block_markdown(const Listing& listing) {
  return fence("c", listing.pseudocode, "  // ◀ cited") + fence("asm", listing.assembly, "  ; ◀ cited");
}

std::string block_markdown(const Diff& diff) { return fence("diff", diff.lines, "  // ◀ cited"); }

std::string block_markdown(const Graph& graph) {
  return markdown_text(graph.title) + ":\n\n" +
         (is_drawable(graph) ? markdown_fence("mermaid", as_mermaid({&graph, 1}))
                             : markdown_text(too_large_to_draw) + "\n\n");
}

std::string blocks_markdown(std::span<const Block> blocks) {
  std::string text;
  for (const Block& block : blocks) text += std::visit([](const auto& one) { return block_markdown(one); }, block);
  return text;
}

}  // namespace

std::string as_markdown(const Document& document) {
  std::string text = fmt::format("# {}\n\n", markdown_text(document.title));
  for (const Section& section : document.sections) {
    text += fmt::format("## <a id=\"{}\"></a>{}\n\n{}", html_text(section.anchor), markdown_text(section.title),
                        blocks_markdown(section.blocks));
    for (const Card& card : section.cards)
      text += fmt::format("### <a id=\"{}\"></a>{}\n\n{}\n\n{}", html_text(card.anchor), line_markdown(card.title),
                          line_markdown(card.badges), blocks_markdown(card.blocks));
  }
  return text;
}

}  // namespace rea::report

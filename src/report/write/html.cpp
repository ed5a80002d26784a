#include <fmt/core.h>

#include "base/digest.h"
#include "base/embedded.h"
#include "base/text.h"
#include "report/write/escaping.h"
#include "report/write/writers.h"

namespace rea {

// The files of page/.
std::span<const EmbeddedFile> report_page();

}  // namespace rea

namespace rea::report {
namespace {

std::string_view page_file(std::string_view name) {
  return std::ranges::find(report_page(), name, &EmbeddedFile::path)->text;
}

std::string line_html(const Line& line) {
  std::string html;
  for (const Span& span : line) {
    std::string part = html_text(span.text);
    if (span.kind == Span::Kind::code) part = fmt::format("<code>{}</code>", part);
    if (span.kind == Span::Kind::badge)
      part = fmt::format(R"(<span class="badge {}">{}</span>)", name_of(span.tone), part);
    html += span.anchor.empty() ? part : fmt::format(R"(<a href="#{}">{}</a>)", html_text(span.anchor), part);
  }
  return html;
}

std::string code_html(std::string_view line, Language language) {
  std::string html;
  for (const auto& [kind, text] : highlight(line, language))
    html += kind == TokenKind::plain ? html_text(text)
                                     : fmt::format(R"(<i class="{}">{}</i>)", name_of(kind), html_text(text));
  return html;
}

std::string pane_html(std::string_view name, std::span<const CodeLine> lines, Language language) {
  if (lines.empty()) return "";
  std::string html = fmt::format(R"(<figure><figcaption>{0}</figcaption><div class="pane {0}" tabindex="0">)", name);
  for (size_t number = 0; const CodeLine& line : lines) {
    std::vector<std::string> addresses;
    addresses.reserve(line.addresses.size());
    for (const Address address : line.addresses) addresses.push_back(hex(address));
    html += fmt::format(R"(<div{} data-at="{}"><b>{}</b>{}</div>)", line.is_marked ? R"( class="marked")" : "",
                        joined(addresses, " "), language == Language::c ? std::to_string(++number) : addresses.at(0),
                        code_html(line.text, language));
  }
  return html + "</div></figure>";
}

std::string block_html(const Paragraph& paragraph) {
  return fmt::format(R"(<p class="{}">{}</p>)", name_of(paragraph.tone), line_html(paragraph.line));
}

std::string block_html(const Quotation& quotation) {
  std::string html = "<blockquote>";
  for (const std::string_view line : split(quotation.text, '\n'))
    html += line.empty() ? "" : fmt::format("<q>{}</q>", html_text(single_spaced(line)));
  return html + fmt::format("<p>{}</p></blockquote>", line_html(quotation.source));
}

std::string block_html(const Table& table) {
  std::string html = fmt::format(R"(<div class="wide"><table{}>)", table.columns.empty() ? R"( class="facts")" : "");
  if (!table.caption.empty()) html += fmt::format("<caption>{}</caption>", html_text(table.caption));
  for (const std::string& column : table.columns)
    html += fmt::format("{}<th>{}</th>", &column == table.columns.data() ? "<tr>" : "", html_text(column));
  for (const Table::Row& row : table.rows) {
    html += row.is_marked ? R"(<tr class="marked">)" : "<tr>";
    for (const Line& cell : row.cells) html += fmt::format("<td>{}</td>", line_html(cell));
  }
  return html + "</table></div>";
}

std::string block_html(const Listing& listing) {
  return fmt::format(R"(<div class="listing">{}{}</div>)", pane_html(listing.caption, listing.pseudocode, Language::c),
                     pane_html("assembly", listing.assembly, Language::assembly));
}

std::string block_html(const Diff& diff) {
  std::string html = R"(<div class="pane diff" tabindex="0">)";
  for (const CodeLine& line : diff.lines) {
    const std::string_view text = line.text;
    const bool is_heading = text.starts_with("@@");
    const std::string_view change = text.starts_with('+') ? "added" : text.starts_with('-') ? "removed" : "";
    html += fmt::format(R"(<div class="{}{}">{}</div>)", is_heading ? "heading" : change,
                        line.is_marked ? " marked" : "", is_heading ? html_text(text) : code_html(text, Language::c));
  }
  return html + "</div>";
}

std::string block_html(const Graph& graph) {
  return fmt::format(R"(<figure><figcaption>{}</figcaption>{}</figure>)", html_text(graph.title),
                     is_drawable(graph) ? fmt::format(R"(<div class="pane graph" tabindex="0">{}</div>)", as_svg(graph))
                                        : block_html(Paragraph{{words(too_large_to_draw)}, Tone::faint}));
}

std::string blocks_html(std::span<const Block> blocks) {
  std::string html;
  for (const Block& block : blocks) html += std::visit([](const auto& one) { return block_html(one); }, block) + '\n';
  return html;
}

}  // namespace

std::string as_html(const Document& document) {
  const std::string_view style = page_file("report.css"), script = page_file("report.js");
  std::string contents, body;
  for (const Section& section : document.sections) {
    contents += line_html({words(section.title, section.anchor)});
    body += fmt::format("<section id=\"{}\"><h2>{}</h2>\n{}", html_text(section.anchor), html_text(section.title),
                        blocks_html(section.blocks));
    for (const Card& card : section.cards)
      body += fmt::format("<details id=\"{}\"{}><summary><h3>{}</h3><span>{}</span></summary>\n{}</details>\n",
                          html_text(card.anchor), card.is_open ? " open" : "", line_html(card.title),
                          line_html(card.badges), blocks_html(card.blocks));
    body += "</section>\n";
  }
  // Should any text escape, the policy still lets only our own style and script count.
  const std::string policy = fmt::format(
      "default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'sha256-{}'; script-src 'sha256-{}'",
      sha256_in_base64(as_bytes(style)), sha256_in_base64(as_bytes(script)));
  return fmt::format(R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{0}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{1}</title>
<style>{2}</style></head>
<body><nav>{3}</nav><main><h1>{1}</h1>
{4}</main><script>{5}</script></body></html>
)",
                     policy, html_text(document.title), style, contents, body, script);
}

}  // namespace rea::report

#include "report/report.h"

#include "base/digest.h"
#include "report/sections.h"
#include "report/write/writers.h"

namespace rea::report {
namespace {

// A comment on the last line, whose digest tells a report from one that somebody has edited.
std::string signature(Format format, const std::string& digest) {
  const std::string words = "Written by rea report: " + digest.substr(0, 16);
  return format == Format::dot       ? "// " + words + '\n'
         : format == Format::mermaid ? "%% " + words + '\n'
                                     : "<!-- " + words + " -->\n";
}

std::string text_in(Format format, const Document& document) {
  if (format == Format::html) return as_html(document);
  if (format == Format::markdown) return as_markdown(document);
  const std::vector<Graph> graphs = document.graphs();
  if (graphs.empty())
    throw Error(ErrorCode::not_found, "the report has no graph",
                "Name a function with --function, or a trace of calls with --evidence.");
  return format == Format::dot ? as_dot(graphs) : as_mermaid(graphs);
}

}  // namespace

std::string make_report(Session& session, const Extent& extent, Format format, const Caller& caller) {
  const std::string body = text_in(format, document_of(select(session, extent, caller)));
  return body + signature(format, sha256(as_bytes(body)));
}

bool is_report(const std::filesystem::path& path) {
  std::error_code problem;
  const auto file = std::filesystem::is_regular_file(path, problem) ? MappedFile::open(path) : std::nullopt;
  const std::string_view text = file ? as_text(file->bytes()) : "";
  const size_t end = text.rfind('\n', text.size() - 2) + 1;
  const std::string digest = sha256(as_bytes(text.substr(0, end)));
  return std::ranges::any_of(std::array{Format::html, Format::dot, Format::mermaid},
                             [&](Format format) { return text.substr(end) == signature(format, digest); });
}

}  // namespace rea::report

#include "report/report.h"

#include "report/sections.h"
#include "report/write/writers.h"

namespace rea::report {
namespace {

// The last line of each format: a comment that says who wrote it.
constexpr std::array<std::string_view, 4> signatures{"<!-- Written by rea report -->\n",
                                                     "<!-- Written by rea report -->\n", "// Written by rea report\n",
                                                     "%% Written by rea report\n"};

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
  return text_in(format, document_of(select(session, extent, caller))).append(signatures[std::to_underlying(format)]);
}

bool is_report(const std::filesystem::path& path) {
  std::error_code problem;
  const auto file = std::filesystem::is_regular_file(path, problem) ? MappedFile::open(path) : std::nullopt;
  return file &&
         std::ranges::any_of(signatures, [&](std::string_view end) { return as_text(file->bytes()).ends_with(end); });
}

}  // namespace rea::report

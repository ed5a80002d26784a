#include "domain/search.h"

#include <set>

#include "session/tool.h"

namespace rea {
namespace {

// The last rows may only give again, as text, a line that has a hit of its own.
FirstPage first_page_rows(const JsonObject& /*arguments*/, const JsonObject& data) {
  FirstPage page{{"unread", 8}, {"copies", 5}};
  const auto line_of = [](const Json& row) { return json_text(JsonArray{member(row, "member"), member(row, "line")}); };
  const auto is_line = [](const Json& row) { return member(row, "kind") == "text" && !member(row, "line").is_null(); };
  const JsonArray& rows = data.at("items").as_array();
  if (rows.empty() || !is_line(rows.back())) return page;
  std::set<std::string> shown;
  for (const Json& row : rows) {
    if (!is_line(row)) shown.insert(line_of(row));
  }
  size_t count = rows.size();
  while (count > 0 && is_line(rows[count - 1]) && shown.contains(line_of(rows[count - 1]))) --count;
  if (count != rows.size()) page["items"] = count;
  return page;
}

struct Search : SearchQuery {
  void declare(Parameters& parameters) {
    parameters.optional("pattern", pattern, "Substring, any case; hex with ?? for bytes; a number for constants");
    parameters.optional("kind", kind, "Default: functions, symbols, strings");
    parameters.optional("regex", regex, "pattern is RE2");
  }

  Answer<SearchResult> run(const CodeModel& model) const { return search(model, *this); }
  Answer<SearchResult> run(const Artifact& artifact) const { return search(artifact, *this); }
};

}  // namespace

Tool search_tool() {
  Tool tool = analysis_tool<Search>(
      {.name = "search",
       .description = "Find strings, names, bytes, constants or code, each with the functions that use it. No "
                      "pattern lists all.",
       .manual =
           "Exact matches come first. A regular expression is case-sensitive unless it starts with `(?i)`. With "
           "no hit among strings and names, all text in the file is searched, in UTF-8, Latin-1, UTF-16 and UTF-32 of "
           "either order. There a regular expression meets only UTF-8 and wide Latin-1, and in a file of text "
           "one line at a time. "
           "`used_by` holds the "
           "first 6 users (40 for up to 5 hits), and `used_by_total` counts those found. A user with `via` "
           "reaches the hit through a table or a header, and is inferred; one with `offset` refers only to the "
           "rest of the string. A constant that is in no instruction is tried negated. `types` come from debug "
           "information or metadata. `code` decompiles every function and gives the lines of pseudocode that match, "
           "each with "
           "the address of its first instruction. In a container each hit has its `member`, other files are searched "
           "as text or bytes, `unread` names what could not be, and `copies` the members with the same bytes as one "
           "that has hits. A hit in JavaScript has its `line`, and a user the line of the use; other lines that match "
           "follow, as `text`.",
       .example = R"(/usr/bin/gzip --pattern "not in gzip format")"});
  tool.first_page_rows = first_page_rows;
  tool.reads_any_bytes = true;
  return tool;
}

}  // namespace rea

#include "domain/search.h"

#include "session/tool.h"

namespace rea {
namespace {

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
           "no hit among strings and names, all text in the file is searched, UTF-32 too. `used_by` holds the "
           "first 6 users (40 for up to 5 hits), and `used_by_total` counts those found. A user with `via` "
           "reaches the hit through a table or a header, and is inferred; one with `offset` refers only to the "
           "rest of the string. A constant that is in no instruction is tried negated. `types` come from debug "
           "information. `code` decompiles every function and gives the lines of pseudocode that match, each with "
           "the address of its first instruction. In a container each hit has its `member`, other files are searched "
           "as text or bytes, `unread` names what could not be, and `copies` the members with the same bytes as one "
           "that has hits. A hit in JavaScript has its `line`, and a user the line of the use; other lines that match "
           "follow, as `text`.",
       .example = R"(/usr/bin/gzip --pattern "not in gzip format")"});
  tool.first_page_rows = [](const JsonObject& /*arguments*/, const JsonObject& /*data*/) {
    return FirstPage{{"unread", 8}, {"copies", 5}};
  };
  return tool;
}

}  // namespace rea

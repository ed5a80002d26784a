#pragma once

// A record is retained whole. A reply shows a page of it, and a call that gives the next.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "domain/evidence.h"
#include "session/parameters.h"

namespace rea {

BOOST_DEFINE_ENUM_CLASS(Detail, summary, complete)

// How much is wanted. This shapes only the reply, and so is no part of the Evidence.
struct Paging {
  std::optional<uint64_t> limit;
  Detail detail = Detail::summary;

  void declare(Parameters& parameters) {
    parameters.optional("limit", limit, "Rows per list", Bounds{1, INT32_MAX});
    parameters.optional("detail", detail, "complete: no paging");
  }
};

// How the adapter will print a reply, which decides how many rows fit.
struct Medium {
  bool json = false;
  uint64_t max_bytes = UINT64_MAX;
};

// The rows shown of a list that is longer.
struct Window {
  std::string list;
  uint64_t offset = 0;
  uint64_t count = 0;
  uint64_t total = 0;
};
BOOST_DESCRIBE_STRUCT(Window, (), (list, offset, count, total))

struct Page {
  JsonObject data;
  std::vector<Window> windows;
  std::optional<ToolCall> next;
};

struct Reply {
  Evidence evidence;
  Page page;
};

// The most rows that the usual first page of text has of some lists. It leaves the rest to the next.
using FirstPage = std::map<std::string_view, uint64_t>;

// Pages `data`, which is all or part of that of `evidence`, from `cursor` or from the start.
// Throws `resource_constraint` as soon as what was asked for is known to pass `medium.max_bytes`.
Page cut_page(const Evidence& evidence, const JsonObject& data, const std::optional<std::string>& cursor, Paging paging,
              Medium medium, const FirstPage& first_page = {});

// The error for a reply that cannot be sent, with a call that gives its first page.
Error too_large(const Evidence& evidence, uint64_t max_bytes);

// A record holds no path, so the calls that it suggests get their target only when it is shown.
void aim_at_subject(JsonObject& arguments, const Evidence& evidence);

// Such a row gets its `target` likewise.
bool is_member_row(const Json& row);

JsonObject reply_json(const Reply& reply);
// Of reply_json, given the schema of its `data`.
JsonObject reply_schema(JsonObject data_schema);

}  // namespace rea

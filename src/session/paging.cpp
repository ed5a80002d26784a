#include <fmt/core.h>

#include "base/error.h"
#include "session/record_rows.h"
#include "session/reply.h"
#include "session/text_form.h"

// The lists at the top of `data` are paged and the rest is not. Lists share a page: the next row goes to the one
// that has had least so far, and the first, which a tool puts first because it matters most, gets ten shares.
// A cursor names each unfinished list with the offset to go on from: "assembly:120,cfg:30".

namespace rea {
namespace {

// Clients move a larger result out of the model's sight.
constexpr uint64_t usual_page_bytes = 8000;
constexpr uint64_t first_list_share = 10;

// The lists that `data` names, wherever their rows are.
struct Rows {
  std::function<uint64_t(std::string_view list)> length;
  std::function<const Json&(std::string_view list, uint64_t index)> at;
};

struct List {
  Window window;
  uint64_t bytes = 0;
  uint64_t most_rows = UINT64_MAX;
  bool is_full = false;

  uint64_t end() const { return window.offset + window.count; }
};

std::vector<List> all_lists(const JsonObject& data, const Rows& rows) {
  std::vector<List> lists;
  for (const auto& [name, value] : data) {
    if (value.is_array()) lists.push_back({{name, 0, 0, rows.length(name)}});
  }
  return lists;
}

std::vector<List> lists_from(const JsonObject& data, const Rows& rows, const std::string& cursor) {
  std::vector<List> lists;
  for (const std::string_view position : split(trimmed(cursor), ',')) {
    const std::vector<std::string_view> parts = split(position, ':');
    const Json* list = data.if_contains(parts.front());
    const auto offset = parts.size() == 2 ? parse_unsigned(parts.back(), 10) : std::nullopt;
    const bool repeated =
        std::ranges::any_of(lists, [&](const List& known) { return known.window.list == parts.front(); });
    if (list == nullptr || !list->is_array() || !offset || *offset > rows.length(parts.front()) || repeated) {
      throw Error(ErrorCode::invalid_request, fmt::format("cursor {} does not fit this record", in_quotes(cursor)),
                  "Send the cursor that `next` gave with this id, or LIST:OFFSET such as items:100.");
    }
    lists.push_back({{std::string(parts.front()), *offset, 0, rows.length(parts.front())}});
  }
  return lists;
}

uint64_t size_in(Medium medium, const Json& row) { return 2 + (medium.json ? json_size(row) : row_text(row).size()); }

// About what its heading takes.
uint64_t heading_size(const List& list, const Rows& rows, Medium medium) {
  constexpr uint64_t usual = 90, bytes_of_counts = 16;
  if (medium.json) return usual;
  uint64_t size = list.window.list.size() + bytes_of_counts;
  if (const JsonObject* row = list.window.total == 0 ? nullptr : rows.at(list.window.list, 0).if_object()) {
    for (const auto& column : *row) size += column.key().size() + 1;
  }
  return std::min(size, usual);
}

ToolCall view_call(const Evidence& evidence) {
  return {"inspect_analysis_view", {{"evidence_id", short_id(evidence.id())}}};
}

// Gives each list one row, so that none looks empty, then rows while they fit. False if `max_bytes` is passed.
bool fill(std::vector<List>& lists, const Rows& rows, uint64_t used, uint64_t budget, Medium medium,
          uint64_t path_size) {
  const auto claim = [&](const List& list) {
    const bool is_done = list.is_full || list.end() == list.window.total || list.window.count == list.most_rows;
    return is_done ? UINT64_MAX : list.bytes * (&list == lists.data() ? 1 : first_list_share);
  };
  while (used <= medium.max_bytes) {
    const auto list = std::ranges::min_element(lists, {}, claim);
    if (list == lists.end() || claim(*list) == UINT64_MAX) return true;
    const Json& row = rows.at(list->window.list, list->end());
    const bool suggests_call = !member(row, "arguments").is_null() || !member(row, "probe").is_null();
    const uint64_t size = size_in(medium, row) + (suggests_call ? path_size : 0) +
                          (medium.json && is_member_row(row) ? path_size + json_size(row.at("member")) : 0);
    list->is_full = list->window.count > 0 && used + size > budget;
    if (list->is_full) continue;
    ++list->window.count;
    list->bytes += size;
    used += size;
  }
  return false;
}

Page cut(const Evidence& evidence, const JsonObject& data, const Rows& rows, const std::optional<std::string>& cursor,
         Paging paging, Medium medium, const FirstPage& first_page) {
  std::vector<List> lists = cursor ? lists_from(data, rows, *cursor) : all_lists(data, rows);
  const auto is_shown = [&](const Json& value) {
    return !value.is_array() && !(cursor && (value.is_object() || value.is_null()));
  };

  constexpr uint64_t envelope_bytes = 520;
  uint64_t used = envelope_bytes + json_size(evidence.coverage()) + json_size(evidence.record().at("limitations"));
  for (const List& list : lists) used += heading_size(list, rows, medium);
  // Each suggested call is given the target.
  JsonObject aim;
  aim_at_subject(aim, evidence);
  const uint64_t path_size = json_size(aim);
  for (const auto& [name, value] : data) used += is_shown(value) ? name.size() + json_size(value) + 4 : 0;
  // A low hard bound shrinks the usual page too. It must hold the text, escaped, and perhaps the JSON beside it.
  const bool asked_for_more = paging.limit || paging.detail == Detail::complete;
  const uint64_t budget = asked_for_more ? UINT64_MAX : std::min(usual_page_bytes, medium.max_bytes / 2);
  for (List& list : lists) {
    const auto usual = asked_for_more ? first_page.end() : first_page.find(list.window.list);
    list.most_rows = usual != first_page.end() ? usual->second : paging.limit.value_or(UINT64_MAX);
  }
  if (!fill(lists, rows, used, budget, medium, path_size)) throw too_large(evidence, medium.max_bytes);

  Page page;
  std::vector<std::string> positions;
  for (const auto& [name, value] : data) {
    if (is_shown(value)) page.data[name] = value;
    for (const List& list : lists) {
      if (list.window.list != name) continue;
      JsonArray& shown = page.data[name].emplace_array();
      for (uint64_t index = list.window.offset; index < list.end(); ++index) shown.push_back(rows.at(name, index));
      if (list.window.count < list.window.total) page.windows.push_back(list.window);
      if (list.end() < list.window.total) positions.push_back(fmt::format("{}:{}", list.window.list, list.end()));
    }
  }
  if (!positions.empty()) {
    page.next = view_call(evidence);
    page.next->arguments["cursor"] = joined(positions, ",");
    if (paging.limit) page.next->arguments["limit"] = *paging.limit;
  }
  return page;
}

}  // namespace

Page cut_page(const Evidence& evidence, const JsonObject& data, const std::optional<std::string>& cursor, Paging paging,
              Medium medium, const FirstPage& first_page) {
  const Rows rows{[&](std::string_view list) { return data.at(list).get_array().size(); },
                  [&](std::string_view list, uint64_t index) -> const Json& { return data.at(list).at(index); }};
  return cut(evidence, data, rows, cursor, paging, medium, first_page);
}

Page cut_page(RecordRows& record, const std::optional<std::string>& cursor, Paging paging, Medium medium) {
  const Rows rows{[&](std::string_view list) { return record.length(list); },
                  [&](std::string_view list, uint64_t index) -> const Json& { return record.row(list, index); }};
  return cut(record.outline(), record.outline().data(), rows, cursor, paging, medium, {});
}

Error too_large(const Evidence& evidence, uint64_t max_bytes) {
  return Error(ErrorCode::resource_constraint,
               fmt::format("the reply would pass REA_MCP_MAX_RESPONSE_BYTES ({}); the result is retained", max_bytes),
               "Read it in pages, starting with the call in `next`.")
      .with("evidence_id", Json(evidence.id()))
      .with("next", to_json(view_call(evidence)));
}

}  // namespace rea

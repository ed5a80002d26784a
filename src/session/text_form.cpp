#include "session/text_form.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/address.h"
#include "domain/brief_names.h"
#include "domain/made_up_names.h"
#include "session/reply.h"

namespace rea {
namespace {

bool is_place(const JsonObject& object) { return object.contains("address") && object.contains("name"); }
bool is_call(const JsonObject& object) {
  return object.size() == (object.contains("rationale") ? 3 : 2) && object.contains("name") &&
         member(object, "arguments").is_object();
}

// main@0x1130, or the name alone where it holds the address. Both are accepted back.
std::string place_text(const JsonObject& place) {
  const std::string address = escaped(text_of(place.at("address")));
  const std::string name = escaped(brief_name(text_of(place.at("name"))));
  const bool holds_address = name.ends_with(address) || name == parse_address(address).transform(made_up_name);
  return holds_address ? name : fmt::format("{}@{}", name, address);
}

// "save at notes.js:12", or the position alone in a file's top-level code, which is named after the file.
std::string site_text(const JsonObject& site) {
  const std::string name = escaped(text_of(site.at("name"))), position = escaped(text_of(site.at("position")));
  const std::string_view file = std::string_view(position).substr(0, position.find(':'));
  return position.contains(':') && name.ends_with(file) ? position : fmt::format("{} at {}", name, position);
}

// Values that went into a run or came out of one, where "1", 1 and null must stay apart.
bool is_run_value(std::string_view key) {
  return key == "arguments" || key == "globals" || key == "call_results" || key == "call_outputs" ||
         key == "original" || key == "candidate";
}

std::string cell(std::string_view key, const Json& value);

std::string labelled(std::string_view key, const Json& value) {
  return value == true ? escaped(key) : fmt::format("{}={}", escaped(key), cell(key, value));
}

std::string object_text(const JsonObject& object) {
  if (is_call(object)) {
    const std::string_view rationale = text_of(member(object, "rationale"));
    return escaped(fmt::format("{} {}{}{}", text_of(object.at("name")), json_text(object.at("arguments")),
                               rationale.empty() ? "" : " to learn: ", rationale));
  }
  if (object.size() == 1 && object.contains("address")) return cell("", object.at("address"));
  if (object.size() == 3 && is_place(object) && object.contains("position")) return site_text(object);
  std::vector<std::string> parts;
  for (const auto& [key, value] : object) {
    if (is_place(object) && (key == "address" || key == "name")) continue;
    parts.push_back(value.is_structured() && !is_run_value(key) ? fmt::format("{}=[{}]", escaped(key), cell(key, value))
                                                                : labelled(key, value));
  }
  if (!is_place(object)) return joined(parts, " ");
  return parts.empty() ? place_text(object) : fmt::format("{} ({})", place_text(object), joined(parts, " "));
}

std::string list_text(std::string_view key, const JsonArray& list, std::string_view separator) {
  std::vector<std::string> parts;
  for (const Json& element : list) parts.push_back(cell(key, element));
  return list.empty() ? "none" : joined(parts, separator);
}

bool is_id(std::string_view key, std::string_view text) {
  const bool names_ids = key.ends_with("_id") || key.ends_with("_ids") || key == "depends_on";
  return names_ids && key != "candidate_ids" && (text.starts_with("ev_") || text.starts_with("unk_"));
}

// It may be empty, or have blanks at its ends.
bool is_targets_text(std::string_view key) {
  return key == "value" || key == "text_preview" || key == "as_text" || key == "result_text" || key == "printed";
}

bool may_name_functions(std::string_view key) {
  return key == "name" || key == "note" || key == "reason" || key == "candidates" || key == "near_names";
}

// Null there means that one side of a comparison has none.
bool is_side(std::string_view key) {
  return key == "left" || key == "right" || key == "left_size" || key == "right_size";
}

// A path through source code or bytecode is a line for each function, and between them the code that leads on.
std::string source_path_text(JsonArray steps) {
  std::string text;
  for (Json& step : steps) {
    if (const Json code = member(step, "code"); code.is_string()) {
      const Json& site = member(step, step.get_object().contains("site") ? "site" : "at");
      text += fmt::format("\n   {}: {}", cell("", site), cell("", code));
      for (const char* shown : {"at", "site", "code"}) step.get_object().stable_erase(shown);
    }
    text += (text.empty() ? "" : "\n > ") + cell("", step);
  }
  return text;
}

// A step names its member only where the path enters it.
std::string path_text(JsonArray steps) {
  for (size_t step = steps.size(); step-- > 1;) {
    if (steps[step].is_object() && member(steps[step], "member") == member(steps[step - 1], "member"))
      steps[step].get_object().stable_erase("member");
  }
  const bool has_code = std::ranges::any_of(steps, [](const Json& step) { return member(step, "code").is_string(); });
  return has_code ? source_path_text(std::move(steps)) : list_text("", steps, " > ");
}

// Where it starts or ends as the path above it does, only the step at which they part or meet is said again.
std::string path_text_below(const JsonArray& above, JsonArray steps) {
  const auto shared_start = std::ranges::mismatch(steps, above).in1 - steps.begin();
  const auto shared_end =
      std::mismatch(steps.rbegin(), steps.rend(), above.rbegin(), above.rend()).first - steps.rbegin();
  if (shared_start > 1) {
    steps.erase(steps.begin(), steps.begin() + shared_start - 1);
    steps[0] = JsonObject{{"address", member(steps[0], "address")},
                          {"name", member(steps[0], "name")},
                          {"member", member(steps[0], "member")}};
    if (steps[0].at("member").is_null()) steps[0].get_object().stable_erase("member");
    return "... > " + path_text(std::move(steps));
  }
  if (shared_end < 2 || shared_end == std::ssize(steps)) return path_text(std::move(steps));
  steps.erase(steps.end() - shared_end, steps.end());
  return path_text(std::move(steps)) + " > ...";
}

std::string cell(std::string_view key, const Json& value) {
  if (is_run_value(key)) return json_text(value);
  if (value.is_null()) return is_side(key) ? "-" : "unknown";
  if (is_id(key, text_of(value))) return escaped(short_id(text_of(value)));
  if (value.is_string() && may_name_functions(key)) return escaped(brief_name(value.get_string()));
  if (value.is_string()) return is_targets_text(key) ? in_quotes(value.get_string()) : escaped(value.get_string());
  if (value.is_array()) return list_text(key, value.get_array(), ", ");
  return value.is_object() ? object_text(value.get_object()) : json_text(value);
}

bool is_table_row(const Json& row) { return row.is_object() && !is_call(row.get_object()); }

bool is_code_line(const JsonObject& row) {
  return row.contains("text") && row.size() == (row.contains("addresses") ? 2 : 1);
}

std::string code_text(const JsonObject& line) {
  const JsonArray* addresses = member(line, "addresses").if_array();
  const bool has_any = addresses != nullptr && !addresses->empty();
  return cell("", line.at("text")) + (has_any ? "  // " + list_text("", *addresses, " ") : "");
}

// Text does not repeat what another key says: a member's target is TARGET!MEMBER.
bool is_implied(const Json& row, std::string_view key) {
  return (key == "scope_digest" && row.get_object().contains("target")) || (key == "target" && is_member_row(row));
}

// A user in the hit's own file does not name it again.
Json with_short_users(Json row) {
  Json* users = row.is_object() ? row.get_object().if_contains("used_by") : nullptr;
  for (Json& user : users != nullptr && users->is_array() ? std::span(users->get_array()) : std::span<Json>()) {
    if (user.is_object() && member(user, "member") == member(row, "member")) user.get_object().stable_erase("member");
  }
  return row;
}

// The keys that every row has are columns. The others follow them, each with its label, but for a listing's note.
std::string row_text(const Json& whole_row, std::span<const std::string> columns) {
  const Json row = with_short_users(whole_row);
  if (row.is_array()) return path_text(row.get_array());
  if (!is_table_row(row)) return cell("", row);
  if (is_code_line(row.get_object())) return code_text(row.get_object());
  std::vector<std::string> cells;
  for (const std::string& column : columns) {
    constexpr size_t digits_of_digest = 12;
    cells.push_back(
        cell(column, row.at(column)).substr(0, column == "sha256" && is_member_row(row) ? digits_of_digest : SIZE_MAX));
  }
  for (const auto& [key, value] : row.get_object()) {
    if (is_implied(row, key)) continue;
    if (key == "note") {
      cells.push_back("; " + cell(key, value));
    } else if (std::ranges::count(columns, std::string_view(key)) == 0) {
      cells.push_back(labelled(key, value));
    }
  }
  return joined(cells, "\t");
}

std::vector<std::string> columns_of(std::span<const Json> rows) {
  std::vector<std::string> columns;
  if (!std::ranges::all_of(rows, is_table_row) || is_code_line(rows.front().get_object())) return columns;
  for (const auto& field : rows.front().get_object()) {
    const auto has_it = [&](const Json& row) { return row.get_object().contains(field.key()); };
    if (field.key() != "note" && field.key() != "scope_digest" && !is_implied(rows.front(), field.key()) &&
        std::ranges::all_of(rows, has_it))
      columns.emplace_back(field.key());
  }
  return columns;
}

class TextForm {
 public:
  explicit TextForm(const JsonObject& reply) : reply_(reply), data_(reply.at("data").as_object()) {}

  std::string data_text() && {
    for (const auto& [key, value] : data_) add_part(escaped(key), value);
    return std::move(text_);
  }

  std::string text() && {
    add_provenance();
    for (const auto& [key, value] : data_) add_part(escaped(key), value);
    for (const Json& gap : reply_.at("coverage").at("gaps").as_array()) add_line("gap", cell("", gap));
    for (const Json& limitation : reply_.at("limitations").as_array()) add_line("limit", cell("", limitation));
    if (reply_.at("next").is_object()) add_line("next", cell("", reply_.at("next")));
    return std::move(text_);
  }

 private:
  void add_line(std::string_view label, std::string_view content) { text_ += fmt::format("{}: {}\n", label, content); }

  void add_provenance() {
    const Json& coverage = reply_.at("coverage");
    const std::string scope = scope_text(from_json<std::vector<Scope>>(coverage.at("scope")));
    std::vector<std::string> source{cell("", reply_.at("provider").at("id")), cell("", reply_.at("confidence"))};
    if (reply_.at("subject").is_object()) source.insert(source.begin(), cell("", reply_.at("subject").at("name")));
    if (reply_.at("authority") != "shipped-artifact") source.push_back(cell("", reply_.at("authority")));
    text_ = fmt::format("{} {}; coverage {}{}{}\n", short_id(text_of(reply_.at("evidence_id"))), joined(source, " "),
                        text_of(coverage.at("status")), scope.empty() ? "" : " of ", scope);
  }

  void add_part(const std::string& key, const Json& value) {
    if (key == "scope_digest" && data_.contains("target")) return;
    if (key == "facet_availability" && value.is_object()) return add_unavailable(value.as_object());
    if (key == "record") return add_line(key, escaped(json_text(value)));
    if (value.is_array()) return add_list(key, value.get_array());
    // These are said by the heading of the list, and by the line on facets.
    const bool is_count = key == "total" && data_.contains("items") && data_.at("items").is_array();
    if (is_count || (value.is_null() && !member(member(data_, "facet_availability"), key).is_null())) return;
    add_line(key, cell(key, value));
  }

  void add_unavailable(const JsonObject& facets) {
    std::map<std::string, std::vector<std::string>> by_reason;
    for (const auto& [name, facet] : facets) {
      if (member(facet, "available") == false && text_of(member(facet, "reason")) != "not requested")
        by_reason[cell("", member(facet, "reason"))].push_back(escaped(name));
    }
    for (const auto& [reason, names] : by_reason)
      add_line("unavailable", fmt::format("{} ({})", joined(names, ", "), reason));
  }

  std::optional<Window> window_of(std::string_view list) const {
    if (const Json* page = reply_.if_contains("page")) {
      for (const Json& window : page->as_array()) {
        if (text_of(window.at("list")) == list) return from_json<Window>(window);
      }
    }
    return std::nullopt;
  }

  void add_list(const std::string& key, const JsonArray& rows) {
    const std::optional<Window> window = window_of(key);
    if (window && rows.empty() && window->offset == 0)
      return add_line(key, counted(window->total, "row") + ", in next");
    if (!window && rows.empty() && reply_.at("coverage").at("status") != "complete") return add_line(key, "none found");
    if (!window && std::ranges::all_of(rows, &Json::is_string)) return add_line(key, cell(key, rows));
    const std::string count =
        window ? fmt::format("{}-{} of {}", window->offset + 1, window->offset + window->count, window->total)
               : std::to_string(rows.size());
    const auto columns = rows.empty() ? std::vector<std::string>() : columns_of({rows.data(), rows.size()});
    text_ += fmt::format("{} ({}):{}{}\n", key, count, columns.empty() ? "" : " ", escaped(joined(columns, " ")));
    for (const Json* above = nullptr; const Json& row : rows) {
      const bool follows_path = key.ends_with("paths") && above != nullptr && above->is_array() && row.is_array();
      text_ +=
          ' ' + (follows_path ? path_text_below(above->get_array(), row.get_array()) : row_text(row, columns)) + '\n';
      above = &row;
    }
  }

  const JsonObject& reply_;
  const JsonObject& data_;
  std::string text_;
};

}  // namespace

std::string reply_text(const JsonObject& reply_json) { return TextForm(reply_json).text(); }

std::string data_text(const Evidence& evidence, const JsonObject& data) {
  const JsonObject reply = reply_json({evidence, {data}});
  return TextForm(reply).data_text();
}

std::string row_text(const Json& row) { return row_text(row, columns_of({&row, 1})); }

std::string cell_text(std::string_view key, const Json& value) { return cell(key, value); }

// Several stretches of addresses are given as the one that spans them.
std::string scope_text(const std::vector<Scope>& scope) {
  std::vector<std::string> parts;
  std::vector<const Scope*> stretches;
  AddressRange span{{UINT64_MAX}, {0}};
  for (const Scope& examined : scope) {
    if (examined.start && examined.end) {
      stretches.push_back(&examined);
      span = {std::min(span.start, *examined.start), std::max(span.end, *examined.end)};
    } else {
      parts.push_back(escaped(examined.name));
    }
  }
  if (stretches.size() == 1) parts.push_back(escaped(stretches[0]->name));
  if (stretches.size() > 1) parts.push_back(hex(span.start) + '-' + hex(span.end));
  return joined(parts, ", ");
}

std::string error_text(const Error& error) {
  const JsonObject json = error.to_json();
  std::string text = fmt::format("error {}{}: {}\nremedy: {}\n", text_of(json.at("code")),
                                 json.at("retryable") == true ? " (retryable)" : "", cell("", json.at("message")),
                                 cell("", json.at("remediation")));
  for (const auto& [key, value] : json.at("details").as_object()) {
    if (key != "argument") text += fmt::format("{}: {}\n", key, cell(key, value));
  }
  return text;
}

}  // namespace rea

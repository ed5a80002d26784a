#include "report/cards.h"

#include <fmt/core.h>

#include "domain/dossier.h"
#include "report/sites.h"
#include "report/titles.h"
#include "session/text_form.h"

namespace rea::report {
namespace {

constexpr size_t most_rows = 50, most_columns = 16, most_diff_lines = 10'000, longest_cell = 2000;

Line badges_of(const Grounds& grounds) {
  Line badges{badge(name_of(grounds.confidence)), badge(name_of(grounds.coverage.status), "coverage ")};
  if (grounds.authority != Authority::shipped_artifact) badges.push_back(badge(name_of(grounds.authority)));
  return badges;
}

class RecordCard {
 public:
  RecordCard(const Selection& selection, const Exhibit& exhibit)
      : selection_(selection), exhibit_(exhibit), evidence_(exhibit.evidence), data_(evidence_.data()) {}

  Card make() && {
    const Grounds grounds = evidence_.grounds();
    Card card{evidence_.id(), title_of(selection_, exhibit_), badges_of(grounds)};
    card.is_open = selection_.is_narrowed || !exhibit_.cited_by.empty() || !exhibit_.related_to.empty();
    const Line outcome = outcome_of(exhibit_);
    card.badges.insert(card.badges.begin(), outcome.begin(), outcome.end());
    add_provenance();
    if (grounds.authority == Authority::controlled_replay) add_inputs();
    if (evidence_.operation() == "analyze_function" && address_in(member(data_, "function"))) {
      add_code(card);
    } else if (Graph calls = call_graph(selection_, exhibit_); !calls.nodes.empty()) {
      blocks_.emplace_back(std::move(calls));
    }
    add_data();
    std::ranges::move(caveats_of(exhibit_), std::back_inserter(blocks_));
    card.blocks = std::move(blocks_);
    return card;
  }

 private:
  void add_provenance() {
    const Question question = evidence_.question();
    Line line{code(short_id(evidence_.id())),
              words(fmt::format(" from {} {}", question.provider.id, question.provider.version))};
    if (!exhibit_.is_retained) line.push_back(words(", read for this report and not by the agent"));
    const auto add_links = [&](std::string_view label, const auto& ids) {
      for (bool is_first = true; const std::string& id : ids)
        line.insert(line.end(), {words(std::exchange(is_first, false) ? label : ", "), record_link(selection_, id)});
    };
    add_links(" · made from ", question.links);
    const auto ids_of = [&](const std::set<size_t>& numbers) {
      std::vector<std::string> ids;
      ids.reserve(numbers.size());
      for (const size_t number : numbers) ids.push_back(selection_.findings[number - 1].evidence_id);
      return ids;
    };
    add_links(" · cited by ", ids_of(exhibit_.cited_by));
    add_links(" · related to ", ids_of(exhibit_.related_to));
    blocks_.emplace_back(Paragraph{std::move(line), Tone::faint});
  }

  void add_inputs() {
    Table inputs{"The run was given"};
    Listing source;
    for (const auto& [key, value] : evidence_.question().parameters) {
      if (key == "source" && text_of(value).contains('{')) {
        for (const std::string_view line : split(text_of(value), '\n'))
          source.pseudocode.push_back({std::string(line)});
      } else if (key != "target" && key != "function") {
        inputs.rows.push_back({{{words(key)}, cell(key, value)}});
      }
    }
    blocks_.emplace_back(std::move(inputs));
    source.caption = "source";
    if (!source.pseudocode.empty()) blocks_.emplace_back(std::move(source));
  }

  void add_code(Card& card) {
    const Exhibit* check = selection_.find(exhibit_.check.value_or(""));
    card.badges.push_back(
        badge(check != nullptr ? text_of(member(check->evidence.data(), "verdict")) : "unchecked", "pseudocode "));
    if (check != nullptr) card.badges.back().anchor = check->evidence.id();
    std::ranges::move(code_blocks(exhibit_), std::back_inserter(blocks_));
    std::vector<std::string> borrowed;
    for (const std::string_view facet : {"pseudocode", "assembly", "cfg"}) {
      shown_.insert(facet);
      if (exhibit_.fuller && member(data_, facet).is_null()) borrowed.emplace_back(facet);
    }
    if (!borrowed.empty())
      blocks_.emplace_back(
          Paragraph{{words(fmt::format("The record has no {}: that was read from the same bytes for this report.",
                                       joined(borrowed, " or ")))},
                    Tone::faint});
    shown_.insert("facet_availability");
    for (const auto& [name, value] : data_) {
      const std::string_view reason = text_of(member(member(member(data_, "facet_availability"), name), "reason"));
      if (reason.empty()) continue;
      shown_.insert(name);
      if (reason != not_requested)
        blocks_.emplace_back(
            Paragraph{{words(fmt::format("Unavailable: {} ({})", std::string_view(name), reason))}, Tone::warning});
    }
  }

  void add_data() {
    Table facts;
    std::vector<Block> lists;
    for (const auto& [key, value] : data_) {
      const std::span<const Json> rows = rows_of(value);
      if (shown_.contains(key) || key == "next_calls") continue;
      if (key == "diff" && !rows.empty()) {
        add_diff(rows);
      } else if (!rows.empty() && rows.front().is_structured()) {
        lists.emplace_back(table_of(key, rows));
      } else {
        const bool is_none_seen = value.is_array() && rows.empty() && evidence_.coverage().at("status") != "complete";
        const Json text(fmt::format("{}: {}", std::string_view(key), cell_text(key, value)));
        facts.rows.push_back({{{words(key)}, is_none_seen ? Line{words("none found")} : cell(key, value)},
                              exhibit_.marks.quoted({&text, 1}).front()});
      }
    }
    if (!facts.rows.empty()) blocks_.emplace_back(std::move(facts));
    std::ranges::move(lists, std::back_inserter(blocks_));
  }

  void add_diff(std::span<const Json> rows) {
    const std::vector<bool> quoted = exhibit_.marks.quoted(rows);
    Diff diff;
    for (size_t index = 0; index < rows.size(); ++index) {
      if (index < most_diff_lines || quoted[index])
        diff.lines.push_back({std::string(text_of(member(rows[index], "text"))), {}, quoted[index]});
    }
    if (diff.lines.size() < rows.size())
      diff.lines.push_back({fmt::format("@@ {} more lines are not shown", rows.size() - diff.lines.size())});
    blocks_.emplace_back(std::move(diff));
  }

  Line cell(std::string_view key, const Json& value) const {
    if (key == "status" || key == "confidence" || key == "verdict") return {badge(cell_text(key, value))};
    if (key.ends_with("_id") && selection_.find(std::string(text_of(value))) != nullptr)
      return {record_link(selection_, std::string(text_of(value)))};
    if (key == "used_by" && !rows_of(value).empty()) {
      Line users;
      for (const Json& user : rows_of(value)) users.insert(users.end(), {cell("", user).front(), words(" ")});
      return users;
    }
    const std::optional<Address> function = key == "left" ? std::nullopt : address_in(value);
    const std::string anchor = function ? selection_.dossier_of(evidence_, *function) : "";
    return {code(shortened(cell_text(key, value), longest_cell), anchor == evidence_.id() ? "" : anchor)};
  }

  // The first rows, and any other that is quoted.
  Table table_of(std::string_view name, std::span<const Json> rows) const {
    const std::vector<bool> quoted = exhibit_.marks.quoted(rows);
    std::vector<size_t> shown;
    for (size_t index = 0, marked = 0; index < rows.size(); ++index) {
      const bool is_dull = name == "functions" && member(rows[index], "status") == "unchanged";
      if (quoted[index] ? ++marked <= most_rows : index < most_rows && !is_dull) shown.push_back(index);
    }
    Table table{shown.size() == rows.size() ? std::string(name)
                                            : fmt::format("{}: {} of {}", name, shown.size(), rows.size())};
    std::set<std::string> keys;
    for (const size_t index : shown) {
      for (const auto& field : rows[index].is_object() ? rows[index].get_object() : JsonObject{{"path", nullptr}}) {
        const std::string_view key = field.key();
        if (key != "probe" && keys.emplace(key).second && keys.size() <= most_columns) table.columns.emplace_back(key);
      }
    }
    if (keys.size() > most_columns) table.caption += fmt::format(", in {} of {} columns", most_columns, keys.size());
    for (const size_t index : shown) {
      const Json& row = rows[index];
      std::vector<Line>& cells = table.rows.emplace_back(std::vector<Line>(), quoted[index]).cells;
      for (const std::string& column : table.columns) {
        if (!row.is_object()) {
          cells.push_back({code(shortened(row_text(row), longest_cell))});
        } else {
          cells.push_back(row.get_object().contains(column) ? cell(column, row.at(column)) : Line());
        }
      }
      const std::optional<Address> function = address_in(row);
      const auto column = std::ranges::find(table.columns, "name");
      if (function && column != table.columns.end() && row.get_object().contains("name"))
        cells[column - table.columns.begin()].front().anchor = selection_.dossier_of(evidence_, *function);
    }
    return table;
  }

  const Selection& selection_;
  const Exhibit& exhibit_;
  const Evidence& evidence_;
  const JsonObject& data_;
  std::set<std::string_view> shown_;  // fields that have a block of their own
  std::vector<Block> blocks_;
};

}  // namespace

Card record_card(const Selection& selection, const Exhibit& exhibit) { return RecordCard(selection, exhibit).make(); }

}  // namespace rea::report

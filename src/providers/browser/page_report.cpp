#include "providers/browser/page_report.h"

#include "base/text.h"

namespace rea::browser {
namespace {

std::vector<ElementRow> element_rows(const Json& elements, Wording& wording) {
  std::vector<ElementRow> rows;
  for (const Json& element : rows_of(elements)) {
    const auto field = [&](std::string_view key) { return text_of(member(element, key)); };
    rows.push_back({std::string(field("selector")), std::string(field("kind")),
                    unless_empty(wording.text(field("label"), 80)), unless_empty(wording.brief_url(field("url"))),
                    unless_empty(member(element, "secret") == true ? wording.secret(field("value"))
                                                                   : wording.value(field("name"), field("value"), 80)),
                    unless_empty(std::string(field("state")))});
  }
  return rows;
}

std::vector<StorageRow> storage_rows(const Json& items, Wording& wording, Coverage& coverage) {
  std::vector<StorageRow> rows;
  for (const Json& item : rows_of(items)) {
    if (const Json& gap = member(item, "gap"); gap.is_string()) {
      coverage.add_gap(shortened(text_of(gap), 200));
      continue;
    }
    const std::string_view key = text_of(member(item, "key"));
    StorageRow row{string_of(member(item, "area")), wording.text(key, 200)};
    if (const Json& value = member(item, "value"); value.is_string())
      row.value = row.area == "cookie" ? wording.secret(text_of(value)) : wording.value(key, text_of(value), 200);
    rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace

void PageReading::teach_passwords(Wording& wording) const {
  for (const Json& element : rows_of(member(outline, "elements"))) {
    if (member(element, "secret") == true) wording.learn_secret(text_of(member(element, "value")));
  }
}

void PageReading::report(Observation& observation, const Scripts& scripts, Wording& wording, Coverage& coverage) const {
  auto& elements = observation.elements.emplace();
  auto& lines = observation.page_text.emplace();
  if (outline.is_object()) {
    elements = element_rows(member(outline, "elements"), wording);
    lines.emplace();
    for (const Json& line : rows_of(member(outline, "lines"))) lines->push_back({wording.text(text_of(line), 300)});
    for (const Json& gap : rows_of(member(outline, "gaps"))) coverage.add_gap(shortened(text_of(gap), 200));
  }
  if (auto& rows = observation.storage.emplace(); storage.is_array()) rows = storage_rows(storage, wording, coverage);
  if (auto& rows = observation.listeners.emplace(); listeners) {
    rows.emplace();
    for (const Listener& listener : *listeners) {
      rows->push_back({listener.selector, listener.events});
      if (listener.site) rows->back().function = scripts.spelled(*listener.site);
    }
  }
}

}  // namespace rea::browser

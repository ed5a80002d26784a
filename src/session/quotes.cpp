#include "session/quotes.h"

#include <algorithm>
#include <cstring>

#include "base/json_list.h"
#include "base/text.h"
#include "session/text_form.h"

namespace rea {
namespace {

void add_values(const Json& json, std::string& values) {
  if (json.is_string()) values.append(json.get_string()).append("\n");
  for (const Json& element : rows_of(json)) add_values(element, values);
  if (!json.is_object()) return;
  for (const auto& field : json.get_object()) add_values(field.value(), values);
}

// An analyst's comment would otherwise prove itself.
void drop_comments(Json& json) {
  for (Json& element : json.is_array() ? std::span(json.get_array()) : std::span<Json>()) drop_comments(element);
  if (!json.is_object()) return;
  JsonObject& fields = json.get_object();
  fields.stable_erase("analyst_comment");
  for (auto& field : fields) {
    const std::string_view text =
        field.key() == "text" || field.key() == "note" || field.key() == "code" ? text_of(field.value()) : "";
    const size_t start = field.key() == "note"                       ? text.find("analyst: ")
                         : trimmed(text).starts_with("// analyst: ") ? 0
                                                                     : std::string_view::npos;
    start != std::string_view::npos ? field.value().get_string().resize(start) : drop_comments(field.value());
  }
}

// std::string::find can take time in step with the product of the lengths.
bool has(std::string_view text, std::string_view part) {
  return memmem(text.data(), text.size(), part.data(), part.size()) != nullptr;
}

std::string without_json_spacing(std::string text) {
  std::erase(text, ' ');
  return text;
}

}  // namespace

QuotableForms forms_of_quote(std::string_view quote) {
  const std::string wanted = single_spaced(quote);
  return {wanted, wanted, wanted.contains("\":") ? without_json_spacing(wanted) : ""};
}

QuotableForms forms_of_row(const Json& row) {
  std::string values;
  add_values(row, values);
  const auto ended = [](const std::string& text) { return text.empty() ? text : text + ' '; };
  return {ended(single_spaced(row_text(row))), ended(single_spaced(values)),
          without_json_spacing(json_text(row)) + ','};
}

Quotable::Quotable(const Evidence& evidence) {
  Json data = evidence.data();
  drop_comments(data);
  text_ = data_text(evidence, data.get_object());
  // A path is shown whole at the top of a page.
  for (const char* list : {"paths", "possible_paths"}) {
    for (const Json& path : rows_of(member(data, list))) text_ += row_text(path) + '\n';
  }
  std::string values;
  add_values(data, values);
  forms_ = {single_spaced(text_), single_spaced(values), without_json_spacing(json_text(data))};
}

bool Quotable::holds(std::string_view quote) const {
  const QuotableForms wanted = forms_of_quote(quote);
  return has(forms_[0], wanted[0]) || has(forms_[1], wanted[1]) || (!wanted[2].empty() && has(forms_[2], wanted[2]));
}

std::optional<std::string> Quotable::nearest(std::string_view quote) const {
  constexpr size_t longest = 300;
  const std::string wanted = lowercase(single_spaced(quote.substr(0, longest)));
  const std::vector<std::string_view> words = split(wanted, ' ');
  std::pair<size_t, std::string_view> best;
  for (const std::string_view line : split(text_, '\n')) {
    const std::string lowered = lowercase(line);
    size_t shared = 0;
    for (const std::string_view word : words) shared += has(lowered, word) ? word.size() : 0;
    if (shared > best.first) best = {shared, line};
  }
  return best.first == 0 ? std::nullopt : std::optional(shortened(single_spaced(best.second), longest));
}

}  // namespace rea

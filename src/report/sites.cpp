#include "report/sites.h"

#include "report/marks.h"

namespace rea::report {
namespace {

void add_path(const Json& path, std::vector<Site>& sites) {
  const std::span<const Json> steps = rows_of(path);
  for (size_t step = 1; step < steps.size(); ++step) {
    if (const auto caller = address_in(steps[step - 1])) sites.push_back({*caller, address_in(steps[step], "at")});
  }
}

void add_row(std::string_view list, const Json& row, std::vector<Site>& sites) {
  const std::optional<Address> address = address_in(row);
  if (row.is_array()) return add_path(row, sites);
  if (const auto function = address_in(member(row, "function")))
    sites.push_back({*function, address ? address : address_in(row, "at")});
  if (address && (list == "functions" || member(row, "kind") == "function" || !member(row, "origin").is_null()))
    sites.push_back({*address});
  for (const Json& user : rows_of(member(row, "used_by"))) {
    if (const auto function = address_in(user)) sites.push_back({*function, address, address});
  }
  if (const auto function = address_in(row, "right")) sites.push_back({*function});
}

}  // namespace

std::optional<Address> address_in(const Json& json, std::string_view key) {
  return parse_address(text_of(member(json, key)));
}

std::span<const Json> rows_of(const Json& list) {
  return list.is_array() ? std::span(list.get_array()) : std::span<const Json>();
}

std::vector<Site> sites_of(const Evidence& evidence, const std::string& quote) {
  std::vector<Site> sites;
  for (const auto& [list, value] : evidence.data()) {
    const std::span<const Json> rows = rows_of(value);
    const std::vector<bool> quoted = Marks{{quote}}.quoted(rows);
    for (size_t index = 0; index < rows.size(); ++index) {
      if (quoted[index]) add_row(list, rows[index], sites);
    }
  }
  if (!sites.empty()) return sites;
  if (const auto function = address_in(member(evidence.data(), "function"))) sites.push_back({*function});
  if (const auto paths = rows_of(member(evidence.data(), "paths")); !paths.empty()) add_path(paths.front(), sites);
  return sites;
}

}  // namespace rea::report

#include "report/sites.h"

namespace rea::report {
namespace {

void add_path(const Json& path, std::vector<Site>& sites) {
  const std::span<const Json> steps = rows_of(path);
  for (size_t step = 1; step < steps.size(); ++step) {
    if (const auto caller = address_in(steps[step - 1]))
      sites.push_back(
          {*caller, address_in(steps[step], "at"), {}, std::string(text_of(member(steps[step - 1], "member")))});
  }
}

void add_row(std::string_view list, const Json& row, std::vector<Site>& sites) {
  const std::optional<Address> address = address_in(row);
  if (row.is_array()) return add_path(row, sites);
  const size_t first = sites.size();
  if (const auto function = address_in(member(row, "function")))
    sites.push_back({*function, address ? address : address_in(row, "at")});
  if (address && (list == "functions" || member(row, "kind") == "function" || !member(row, "origin").is_null()))
    sites.push_back({*address});
  for (const Json& user : rows_of(member(row, "used_by"))) {
    if (const auto function = address_in(user)) sites.push_back({*function, address, address});
  }
  if (const auto function = address_in(row, "right")) sites.push_back({*function});
  for (Site& site : std::span(sites).subspan(first)) site.member = text_of(member(row, "member"));
}

}  // namespace

std::optional<Address> address_in(const Json& json, std::string_view key) {
  return parse_address(text_of(member(json, key)));
}

SiteFinder::SiteFinder(const Evidence& evidence) : data_(evidence.data()) {
  for (const auto& field : data_) lists_.emplace_back(rows_of(field.value()));
}

std::vector<Site> SiteFinder::sites_of(std::string_view quote) const {
  std::vector<Site> sites;
  for (auto quotable = lists_.begin(); const auto& [list, rows] : data_) {
    for (const size_t row : quotable++->touched_by(quote)) add_row(list, rows.at(row), sites);
  }
  if (!sites.empty()) return sites;
  if (const auto function = address_in(member(data_, "function"))) sites.push_back({*function});
  if (const auto paths = rows_of(member(data_, "paths")); !paths.empty()) add_path(paths.front(), sites);
  return sites;
}

}  // namespace rea::report
